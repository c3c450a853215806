"""Fits the weights of the bandwidth model to the tuning set, and to nothing else.

Usage: python -m benchmarks.model.fit
"""

import numpy as np
from numpy.typing import NDArray

from benchmarks.model import records
from cktile_engine.access.strided import StridedAccesses
from cktile_engine.analysis.bandwidth import Terms, terms_of, weigh

_TYPICAL_ERROR = 0.05  # errors beyond it count linearly, so that outliers do not steer the fit
_NUDGE, _LONGEST_STEP = 1e-4, 0.5


def fit() -> Terms:
    card, rows = records.read("tuning")
    layouts = map(records.layout_of, rows)
    terms = [terms_of(StridedAccesses.of(layout.loads), layout.target.cache) for layout in layouts]
    times = np.array([card["copy_gb_per_s"] / row["gb_per_s"] for row in rows])

    def errors(logs: NDArray[np.float64]) -> NDArray[np.float64]:
        weights = Terms(*np.exp(logs).tolist())
        return np.asarray(np.log([weigh(each, weights) for each in terms] / times))

    # Gauss-Newton on the weights' logarithms, from where every term counts alike.
    logs = np.log(0.2 / np.mean(terms, axis=0))
    for _ in range(40):
        now = errors(logs)
        slopes = np.stack([errors(logs + _NUDGE * one) - now for one in np.eye(len(logs))], 1)
        trust = (1 + (now / _TYPICAL_ERROR) ** 2) ** -0.25
        step = np.linalg.lstsq(slopes / _NUDGE * trust[:, None], now * trust)[0]
        logs -= step.clip(-_LONGEST_STEP, _LONGEST_STEP)
    return Terms(*(float(f"{weight:.3g}") for weight in np.exp(logs)))


if __name__ == "__main__":
    print(f"WEIGHTS = {fit()}")
