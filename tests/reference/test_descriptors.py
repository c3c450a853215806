import numpy as np

from cktile_engine import ck
from tests.reference.rows import assert_array, descriptor_of, each_row
from tests.support import heard

NOT_PARAMETERS = ("kind", "lower", "upper", "variant")


def transform_of(step, static):
    parameters = {key: value for key, value in step.items() if key not in NOT_PARAMETERS}
    if step["kind"] == "unmerge":
        parameters["static"] = static
    return getattr(ck, f"make_{step['kind']}_transform")(**parameters)


@each_row("descriptors")
def test_descriptor_matches_ck(row):
    static, expect = row.get("static_lengths", False), row["expect"]
    descriptor = descriptor_of(row["base"], static)
    for step in row["steps"]:
        with heard():
            descriptor = ck.transform_tensor_descriptor(
                descriptor,
                [transform_of(each, static) for each in step],
                [each["lower"] for each in step],
                [each["upper"] for each in step],
            )
    assert [*descriptor.lengths] == expect["lengths"]
    assert descriptor.element_space_size == expect["element_space_size"]
    assert [each.length for each in descriptor.guarantees] == expect["vector_lengths"]
    assert [each.stride for each in descriptor.guarantees] == expect["vector_strides"]
    indices = np.moveaxis(np.indices(descriptor.lengths), 0, -1)
    assert_array(descriptor.calculate_offset(indices), expect, "offsets")
    assert_array(descriptor.is_valid(indices).astype(int), expect, "valid")
