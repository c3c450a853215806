"""What an engineer would call a kernel and its stages.

A tile keeps the name of the kernel argument that it was loaded from, up to the last multiply:

    A load ─ A LDS write ─ A LDS read ─ multiply ─ epilogue LDS write ─ epilogue LDS read ─ E store
"""

import re

from cktile_engine.capture.ir import Function, Node
from cktile_engine.capture.steps import Step
from cktile_engine.capture.tile_types import dtype_of
from cktile_engine.document.stages import unused_name
from cktile_engine.path.stage import StageRole

_LAUNCHER = "kentry"
_VERBS = {
    StageRole.GLOBAL_LOAD: "load",
    StageRole.GLOBAL_STORE: "store",
    StageRole.REGISTERS: "shuffle",
}
_GEMM_ARRAYS = {"as": "a", "bs": "b", "ds": "d"}
_LONGEST_PRODUCT = 16  # characters


class Names:
    def __init__(self, kernel: Function, steps: list[Step]) -> None:
        self._kernel, self._taken = kernel, list[str]()
        self._multiplies = [each for each in steps if each.role is StageRole.MULTIPLY]
        self._tensors: dict[Step, str] = {}

    def of(self, step: Step) -> str:
        assert step.role
        op, verb = step.operation.op, _VERBS.get(step.role, step.role.label)
        verb = (
            "update"
            if op.startswith("update")
            else "transpose"
            if op == "transpose_tile2d"
            else verb
        )
        return self._unused("" if self._multiplies == [step] else self.tensor_of(step), verb)

    def after(self, step: Step, verb: str) -> str:
        return self._unused(self._tensor_after(step), verb)

    def tensor_of(self, step: Step) -> str:
        if step not in self._tensors:
            self._tensors[step] = ""  # a loop may lead back to it
            self._tensors[step] = self._in_global_memory(step) or self._from_inputs(step)
        return self._tensors[step]

    def _in_global_memory(self, step: Step) -> str:
        state, is_global = step.calls[0].state, step.role and step.role.in_global_memory
        roots = [each.root for each in state.pointers] if state and is_global else []
        first, *others = {_argument_name(self._kernel, each) for each in roots} or {""}
        return "" if others else tensor_name(first)

    def _from_inputs(self, step: Step) -> str:
        names = [self._tensor_after(each) for each in step.inputs if each]
        joined = ("" if all(map(str.isupper, names)) else "-").join(filter(None, names))
        return joined if len(joined) <= _LONGEST_PRODUCT or len(names) < 2 else names[-1]

    def _tensor_after(self, step: Step) -> str:
        return "epilogue" if step in self._multiplies[-1:] else self.tensor_of(step)

    def _unused(self, tensor: str, verb: str) -> str:
        self._taken.append(unused_name(f"{tensor} {verb}".strip(), self._taken))
        return self._taken[-1]


def kernel_name(kernel: Function) -> str:
    """The name of the kernel's functor. CK launches every kernel through the same template."""
    about = kernel.about
    launched = about.named_arguments.get("Kernel")
    if about.name.startswith(_LAUNCHER) and isinstance(launched, Node):
        return launched.name
    given = [dtype_of(each) if isinstance(each, Node) else str(each) for each in about.arguments]
    return f"{about.name}<{', '.join(given)}>" if given else about.name


def function_title(function: Node) -> str:
    """A function's display name: the class for a functor, the enclosing function for a lambda."""
    scope = function.get("scope")
    if scope is None or scope.kind != "DICompositeType":
        return function.name
    if not scope.name:
        return (
            function_title(scope.function) if scope.function.kind == "DISubprogram" else "a lambda"
        )
    return scope.name if function.name == "operator()" else function.name


def tensor_name(argument: str) -> str:
    """
    >>> [tensor_name(each) for each in ("as_ptr", "q_ptr", "p_x_residual", "p_gamma", "from")]
    ['A', 'Q', 'x_residual', 'gamma', 'from']
    """
    stem = re.sub(r"^(p|ptr)_(?=.)|(?<=.)(_ptrs?|_grid|_)$", "", argument)
    stem = _GEMM_ARRAYS.get(stem, stem)
    return stem.upper() if len(stem) == 1 else stem


def _argument_name(kernel: Function, root: str) -> str:
    """The name of the kernel parameter, or of its member, that a global pointer comes from."""
    first, *offsets = root.split("+")
    names = [each.rpartition(" ")[2] for each in kernel.arguments]
    # The launcher's own parameters are one pack, and the functor that it calls has their names.
    functors = (each.about for each in kernel.callees if each.described)
    called = next((each for each in functors if each.name == "operator()"), kernel.about)
    about = called if kernel.about.name.startswith(_LAUNCHER) else kernel.about
    parameters = [p for p in about.all("retainedNodes") if p.number("arg") and p.name != "this"]
    if len(parameters) != len(names):  # an empty struct is not passed
        parameters = [each for each in parameters if not _is_empty(each.type_of())]
    if first not in names or len(parameters) != len(names):
        return ""
    parameter = parameters[names.index(first)]
    kind = parameter.type_of()
    member = (
        _member_at(kind, int(offsets[0])) if kind and offsets[:1] != ["None"] and offsets else ""
    )
    return member or parameter.name


def _is_empty(kind: Node | None) -> bool:
    return kind is not None and kind.kind == "DICompositeType" and not any(kind.members())


def _member_at(kind: Node, offset: int) -> str:
    if kind.name in ("array", "tuple"):
        return ""
    for name, inner, start in kind.members():
        if start <= offset < start + inner.number("size") // 8 and not _is_empty(inner):
            return _member_at(inner, offset - start) or name
    return ""
