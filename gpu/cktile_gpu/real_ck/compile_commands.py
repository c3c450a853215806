"""A source's flags, from the `compile_commands.json` that its build system wrote."""

import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import msgspec

from cktile_engine.findings import InputError
from cktile_engine.hardware.targets import TARGETS

_NAME = "compile_commands.json"
_PATH_FLAG = re.compile(r"(-I|-isystem|-idirafter|-iquote|-include(?!-)|--sysroot=?)(.*)")
_WITH_VALUE = (
    "-D",
    "-U",
    "-mllvm",
    "-Xclang",
    "-Xarch_device",
    "-Xarch_host",
    "-x",
    "-o",
    "-MT",
    "-MF",
)
# Keep only flags that affect the device code. Others could load a plug-in or write files.
_KEPT = re.compile(
    r"-[DU]|-O[123s]|-std=|--rocm-|--gcc-|--gpu-max"
    r"|-f(no-)?(\w+-math|fp-|gpu-(?!rdc)|hip-|unroll|\w*-?vectorize|strict-|offload-uniform)"
    r"|-f(bracket-depth|template-depth|constexpr-)"
    r"|-m(no-)?(wavefront|cumode|unsafe-fp|amdgpu|code-object|tgsplit)"
)
_CODE_OPTION = re.compile(
    r"--?(amdgpu|enable|disable|lsr|inline|unroll|greedy|misched)-[-\w]+(=\w+)?"
)


class _Entry(msgspec.Struct):
    directory: str
    file: str
    command: str = ""
    arguments: list[str] = []


class BuildCommand(NamedTuple):
    database: Path
    compiler: str
    flags: tuple[str, ...]
    target: str | None  # the first that it is built for, and that we know


def build_command(source: Path, given: str | None) -> BuildCommand | None:
    """Without `given`, the file is looked for above the source and in the `build` folders there."""
    if given:
        path = Path(given).expanduser()
        if found := _command_in(path / _NAME if path.is_dir() else path, source):
            return found
        raise InputError(f"{given} has no command for {source}")
    nearby = (folder / within / _NAME for folder in source.parents for within in ("", "build"))
    return next(
        filter(None, (_command_in(each, source) for each in nearby if each.is_file())), None
    )


def _command_in(database: Path, source: Path) -> BuildCommand | None:
    try:
        entries = msgspec.json.decode(database.read_text("utf-8-sig"), type=list[_Entry])
        for entry in (each for each in entries if Path(each.file).name == source.name):
            folder = database.parent.absolute() / entry.directory
            if (folder / entry.file).resolve() == source.resolve():
                words = entry.arguments or shlex.split(entry.command)
                compiler = next((each for each in words if not each.endswith("ccache")), "")
                built_for = re.findall(r"(?:offload-arch|amdgpu-target)=(\S+)", " ".join(words))
                names = re.findall(r"gfx\w+", " ".join(built_for))
                target = next((each for each in names if each in TARGETS), None)
                return BuildCommand(database, compiler, tuple(_flags(words[1:], folder)), target)
    except OSError as failure:
        raise InputError(f"cannot read {database}: {failure.strerror}") from None
    except ValueError as failure:
        raise InputError(f"{database} is not a compilation database: {failure}") from None
    return None


def _flags(words: list[str], folder: Path) -> Iterator[str]:
    rest = iter(words)
    for word in rest:
        if with_path := _PATH_FLAG.fullmatch(word):
            flag, path = with_path[1], with_path[2] or next(rest, "")
            is_on_include_path = flag == "-include" and not (folder / path).exists()
            yield from (flag.removesuffix("="), path if is_on_include_path else str(folder / path))
        elif word in _WITH_VALUE:
            value = next(rest, "")
            if word in ("-D", "-U") or (word == "-mllvm" and _CODE_OPTION.fullmatch(value)):
                yield from (word, value)
            elif word == "-Xarch_device":
                yield from _flags([value], folder)
        elif _KEPT.match(word):
            yield word
