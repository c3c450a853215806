"""The whole map as CSV, one row per register. It holds numbers only."""

import io

import numpy as np

from cktile_engine.layout import Layout


def export_csv(layout: Layout) -> str:
    encoding, traversal = layout.encoding, layout.traversal
    thread, register = np.indices(layout.distribution.elements.shape)
    columns = {
        "thread": thread,
        "wave": thread // encoding.num_lanes,
        "lane": thread % encoding.num_lanes,
        "register": register,
        "access": traversal.access_of_register[register],
        "place_in_vector": traversal.place_in_vector[register],
        **{f"x{x}": layout.distribution.coords[..., x] for x in range(len(encoding.hs))},
        "offset": layout.placement.accessed_offsets,
        "valid": layout.placement.valid[:, traversal.access_of_register],
    }
    rows, text = np.stack([column.ravel() for column in columns.values()], axis=-1), io.StringIO()
    np.savetxt(text, rows, "%d", ",", header=",".join(columns), comments="")
    return text.getvalue()
