"""Reading clang's log: each error as one line, with the part of the unit that caused it."""

import re
from collections.abc import Iterator

from cktile_gpu.real_ck.toolchain import Compiler

_MAX_LENGTH = 400
_ERROR = re.compile(r"(?P<place>.*?)(?::\d+)?: (?:fatal )?error: (?P<message>.*)")
_REASON = re.compile(r"(?P<place>.*?)(?::\d+)?: note: (?!in |while |expanded )(?P<message>.*)")
_TRAIL = re.compile(r": note: .*(requested here|required here|in call to|while substituting)")
_PART = re.compile(r"(?:In file included from )?[a-z]+#(\d+):")
_OWN_VARIABLE = "constexpr variable 'cktile_viz_"


def read_errors(log: str, compiler: Compiler) -> Iterator[tuple[int | None, str]]:
    """Each error, with the last part that its includes and its trail lead to.

    A part uses only earlier ones, so the last is the one that asked for what failed.
    """
    parts: set[int] = set()
    includers: set[int] = set()
    message, lacks_reason = "", False
    for line in log.replace(f"{compiler.ck_include}/", "").splitlines():
        if match := _PART.match(line):
            includers.add(int(match[1]))
        if line.startswith("In file included from"):
            continue
        here, includers = includers, set()
        if error := _ERROR.fullmatch(line):
            if message:
                yield max(parts, default=None), message
            parts, message = here, _worded(error, compiler)
            # Such an error leaves it to a note to say why, or which limit was reached.
            lacks_reason = "constant expression" in line
        elif _TRAIL.search(line):
            parts |= here
        elif lacks_reason and (note := _REASON.fullmatch(line)):
            reason, lacks_reason = _worded(note, compiler), False
            message = reason if _OWN_VARIABLE in message else f"{message} ({reason})"
    if message:
        yield max(parts, default=None), message


def _worded(diagnostic: re.Match[str], compiler: Compiler) -> str:
    place = re.sub(r"^([a-z]+)#\d+", r"\1", diagnostic["place"])
    message = diagnostic["message"].replace("ck_tile::", "")
    message = message.replace("step limit", f"step limit of {compiler.limits.constexpr_steps}")
    message = re.sub(r" due to requirement '.{160,}': ", ": ", message)
    if len(message) > _MAX_LENGTH:
        # The middle is spelled-out types.
        half = _MAX_LENGTH // 2
        message = f"{message[:half]} … {message[-half:]}"
    return f"{place}: {message}"
