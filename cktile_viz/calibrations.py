"""The calibrations that the user has saved. Their LDS rules replace the built-in ones."""

import os
from pathlib import Path

import msgspec

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import LdsRule, use_measured_rules
from cktile_gpu.reports import Calibration
from cktile_viz.writing import write_atomically


def kept_file() -> Path:
    folder = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
    return Path(folder, "cktile-viz", "calibrations.json")


def use_kept() -> None:
    """Applies the saved calibrations. If one does not fit its target, raises after the others."""
    problems = []
    for calibration in kept().values():
        try:
            _use(calibration)
        except InputError as refusal:
            problems.append(str(refusal))
    if problems:
        raise InputError("; ".join(problems))


def keep(calibration: Calibration) -> None:
    """Saves a calibration. Where it found no rule, a rule that was saved earlier stays."""
    earlier = kept().get(calibration.arch, calibration).rules
    sound = (each for each in (*earlier, *calibration.rules) if each.is_sound)
    rules = {(each.direction, each.bytes_per_lane): each for each in sound}
    calibration = msgspec.structs.replace(calibration, rules=tuple(rules.values()))
    data = msgspec.json.encode(kept() | {calibration.arch: calibration})
    try:
        kept_file().parent.mkdir(parents=True, exist_ok=True)
    except OSError as failure:
        raise InputError(f"cannot make {kept_file().parent}: {failure.strerror}") from None
    if problem := write_atomically(kept_file(), data):
        raise InputError(problem)


def kept() -> dict[str, Calibration]:
    try:
        return msgspec.json.decode(kept_file().read_text("utf-8-sig"), type=dict[str, Calibration])
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as failure:
        raise InputError(f"{kept_file()} cannot be read: {failure}") from None


def _use(calibration: Calibration) -> None:
    sound = [each for each in calibration.rules if each.is_sound]
    reads, writes = (
        {
            each.bytes_per_lane: LdsRule(each.phases, each.banks, True, each.merges_pairs, True)
            for each in sound
            if each.direction == direction
        }
        for direction in ("read", "write")
    )
    shares_words = bool(sound) and all(each.shares_words for each in sound)
    use_measured_rules(calibration.arch, reads, writes, shares_words=shares_words)
