"""What a release promises: Python names, flags, and the JSON of every gallery layout.

`python -m tests.released.surface` records it all again. Do that for a release, or to correct a
wrong result, and say in the commit which result it was.
"""

import contextlib
import enum
import functools
import hashlib
import importlib
import inspect
import io
import json
import sys
import typing
from pathlib import Path
from unittest import mock

import typer

from cktile_engine import ck
from cktile_viz.cli import main
from cktile_viz.gallery import layout_names

FOLDER = Path(__file__).parent
MODULES = "cktile_engine", "cktile_engine.ck", "cktile_engine.advice", "cktile_gpu"
_LONGEST_LIST = 400  # characters; a longer list of numbers is kept as its hash

_FOR_EACH_LAYOUT = "inspect {} --arrays", "list {}", "export {}", "swizzle {}"
_ONCE = (
    "gallery",
    "catalogue",
    "inspect gallery:gemm-a --reader gallery:mfma-a --lds-strides 72,1",
    "inspect gallery:gemm-a --lengths 40,60 --pad --target gfx950 --dtype fp8",
    "inspect gallery:gemm-a-wave32 --target sm_90 --strides 4100,1",
    "export gallery:gemm-a --format json",
    "transform gallery:gemm-a --reduce 1",
    "compare gallery:attention-s gallery:attention-p",
    "sweep gallery:gemm-a --over kM=32,64 --over dtype=fp16,fp32",
    "suggest --tile 64x64 --threads 256",
    "suggest --tile 64x64 --threads 256 --reader gallery:mfma-a",
)


def commands():
    layouts = [f"gallery:{name}" for name in layout_names()]
    return [*(form.format(layout) for layout in layouts for form in _FOR_EACH_LAYOUT), *_ONCE]


def answer(command):
    out = io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True)
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(io.StringIO()):
        try:
            main([*command.split(), "--json"])
        except SystemExit as stop:
            status = int(stop.code)
    return {"status": status, "json": _shortened(json.loads(out.buffer.getvalue() or "null"))}


def _shortened(value):
    if isinstance(value, dict):
        return {key: _shortened(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    text = json.dumps(value)
    if '"' not in text and len(text) > _LONGEST_LIST:
        return f"sha256:{hashlib.sha256(text.encode()).hexdigest()[:16]}"
    return [_shortened(each) for each in value]


def flags():
    """By command, and then by each spelling of a flag or by an argument's place."""
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as run:
        main(["--help"])
    group = typer.main.get_command(run.call_args.args[0])
    return {name: _flags_of(each) for name, each in {"": group, **group.commands}.items()}


def _flags_of(command):
    found = {}
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    hints = typing.get_type_hints(command.callback)
    for each in command.params:
        kinds = _classes_in(hints.get(each.name))
        facts = {
            "required": each.required,
            "repeats": each.multiple or each.nargs == -1,
            "takes a value": not getattr(each, "is_flag", False),
            "default": json.loads(json.dumps(each.default, default=str)),
            "choices": {str(choice): True for kind in kinds for choice in kind},
        }
        if each in arguments:
            found[f"argument {arguments.index(each)}"] = facts
        else:
            found |= dict.fromkeys([*each.opts, *each.secondary_opts], facts)
    return found


def python_api():
    """Every exported name, and every class of ours that can be reached from one, by its path."""
    pending = [
        f"{module}:{name}" for module in MODULES for name in importlib.import_module(module).__all__
    ]
    exported, found, seen = set(pending), {}, set()
    for path in pending:
        subject = follow(path)
        if path not in exported and subject in seen:
            continue
        found[path] = describe(path)
        if inspect.isclass(subject):
            seen.add(subject)
            for name in _members(subject):
                pending += (f"{path}.{name}/{i}" for i in range(len(_yields(subject, name))))
        elif inspect.isfunction(subject):
            pending += (f"{path}./{i}" for i in range(len(_yields(subject, ""))))
    return found


def follow(path):
    """`module:name.member/0` is the first of our classes in that member's type."""
    module, _, rest = path.partition(":")
    name, *steps = rest.split(".")
    subject = getattr(importlib.import_module(module), name)
    for step in steps:
        member, _, place = step.partition("/")
        subject = _yields(subject, member)[int(place)]
    return subject


def describe(path):
    subject = follow(path)
    if not inspect.isclass(subject):
        return {"call": _parameters(subject)} if callable(subject) else {}
    found = {"members": {name: _member(subject, name) for name in _members(subject)}}
    if "/" not in path:  # a class that is only ever returned need not be made the same way
        found["bases"] = {base.__name__: True for base in subject.__mro__[1:] if _is_kept(base)}
        if not issubclass(subject, enum.Enum):
            found["call"] = _parameters(subject)
    return found


def _is_ours(kind):
    return inspect.isclass(kind) and kind.__module__.startswith("cktile_")


def _is_kept(base):
    return issubclass(base, BaseException) or base in (str, int, tuple)


def _members(kind):
    if issubclass(kind, enum.Enum):
        return list(kind.__members__)
    own = filter(_is_ours, kind.__mro__)
    names = {name for base in own for name in (*vars(base), *inspect.get_annotations(base))}
    return sorted(name for name in names if not name.startswith("_"))


def _member(kind, name):
    if issubclass(kind, enum.Enum):
        return {"value": kind[name].value}
    member = getattr(kind, name, None)
    is_method = inspect.isfunction(member) or inspect.ismethod(member)
    return {"call": _parameters(member) if is_method else None}


def _parameters(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:  # an exception that takes what its base takes
        return []
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _text(each.default)]
        for each in parameters
    ]


def _text(default):
    is_plain = isinstance(default, int | float | str | tuple | None)
    return repr(default).replace(sys.executable, "python") if is_plain else "given"


@functools.cache
def _yields(subject, name):
    member = getattr(subject, name, None) if name else subject
    function = getattr(member, "fget", None) or getattr(member, "func", member)
    if inspect.isfunction(function) or inspect.ismethod(function):
        hint = typing.get_type_hints(function, localns=vars(ck)).get("return")
    else:
        hint = typing.get_type_hints(subject).get(name)
    return list(dict.fromkeys(_classes_in(hint)))


def _classes_in(hint):
    if _is_ours(hint):
        yield hint
    for part in typing.get_args(hint):
        yield from _classes_in(part)


def recorded(name):
    lines = (FOLDER / f"{name}.jsonl").read_text(encoding="utf-8").splitlines()
    return dict(map(json.loads, lines))


def _record(name, entries):
    lines = (json.dumps(entry, ensure_ascii=False) + "\n" for entry in entries.items())
    (FOLDER / f"{name}.jsonl").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    _record("python", python_api())
    _record("flags", flags())
    _record("answers", {command: answer(command) for command in commands()})
