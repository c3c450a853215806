"""Compiling a real kernel for the window: the job, the choice of a kernel, and its tab."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from cktile_engine.document import Document, resolve_path
from cktile_engine.findings import InputError
from cktile_engine.reports.paths import path_changes
from cktile_engine.wording import count
from cktile_gpu import Toolchain, Worker
from cktile_viz.qt.state.gpu_jobs import GpuJobs, GpuTask
from cktile_viz.qt.state.preferences import BuildSetup, Preferences
from cktile_viz.qt.state.runner import Report
from cktile_viz.qt.state.tab import Tab
from cktile_viz.qt.state.workspace import Workspace


class Captures(QObject):
    commanded = Signal(str)  # the compiler's command line
    offered = Signal(object)  # the names of several kernels, of which one is to be chosen
    opened = Signal()
    failed = Signal(object)

    def __init__(self, workspace: Workspace, jobs: GpuJobs, preferences: Preferences) -> None:
        super().__init__(workspace)
        self._workspace, self._jobs, self._preferences = workspace, jobs, preferences
        self._found: dict[str, Document] = {}
        self._tab: Tab | None = None  # that is compiled again, or that has the early result
        self._before: Document | None = None  # what that tab had from its last compile
        jobs.heard.connect(self._hear)
        jobs.finished.connect(self._finish)

    def start(self, source: str, setup: BuildSetup, *, again: bool = False) -> None:
        """`again` puts the result in the tab on show, where Undo brings back what was there."""
        known, words = self._preferences.read(), _words(setup.flags)
        toolchain = Toolchain(
            known.ck_include or None,
            known.compiler or None,
            known.hip_include or None,
            tuple(str(Path(source).parent / Path(each).expanduser()) for each in words["-I"]),
        )
        self._preferences.remember_build(source, setup)
        self._found, self._tab = {}, self._workspace.tab if again else None
        self._before = self._tab.as_compiled() if self._tab else None

        def run(worker: Worker, report: Report) -> object:
            return worker.capture(
                source,
                toolchain,
                setup.target or None,
                defines=words["-D"],
                compile_commands=setup.compile_commands or None,
                on_command=report,
                on_paths=lambda documents: report(list(documents)),
            )

        self._jobs.submit_reporting(GpuTask.CAPTURE, run)

    def choose(self, name: str) -> None:
        document, tab = self._found[name], self._tab
        if tab is None or tab not in self._workspace.tabs:
            self._tab, self._before = Tab(document, Document("")), None
            before = self._workspace.tab
            self._workspace.show(self._tab)
            if before.is_disposable:
                self._workspace.close(before)
        else:
            shown = (
                tab.document.stage
                if tab.document.stage in [s.name for s in document.stages]
                else None
            )
            self._workspace.replace_document(tab, replace(document, stage=shown), is_undoable=True)
        self._compare()
        self.opened.emit()

    def _hear(self, news: object) -> None:
        if isinstance(news, str):
            self.commanded.emit(news)
        elif isinstance(news, list):
            self._offer(news)

    def _offer(self, documents: Sequence[Document]) -> None:
        self._found = {each.title: each for each in documents if each.stages}
        wanted = self._before.capture.kernel if self._before and self._before.capture else None
        if wanted in self._found or len(self._found) == 1:
            self.choose(wanted if wanted and wanted in self._found else next(iter(self._found)))
        elif self._found:
            self.offered.emit(list(self._found))
        else:
            reasons = (each.reason for d in documents if d.capture for each in d.capture.unread)
            self.failed.emit(InputError(f"no access can be read; of the first, {next(reasons)}"))

    def _finish(self, task: GpuTask, result: object) -> None:
        if task is not GpuTask.CAPTURE:
            return
        if not isinstance(result, tuple):
            self.failed.emit(result)
        elif not self._found:  # it came from the cache
            self._offer(result)
        else:
            self._found = {each.title: each for each in result if each.stages}
            self._complete()

    def _complete(self) -> None:
        """Adds the compiler's instructions. The user may have edited or undone in the meantime."""
        tab = self._tab
        if tab is None or tab not in self._workspace.tabs:
            return
        for steps in (tab.past, tab.future):
            steps[:] = map(self._completed, steps)
        self._workspace.replace_document(tab, self._completed(tab.document), is_undoable=False)
        self._compare()

    def _completed(self, early: Document) -> Document:
        final = self._found.get(early.capture.kernel) if early.capture else None
        if not (final and early.capture and early.capture.resources is None):
            return early
        facts = {each.name: each.compiled for each in final.stages}
        stages = tuple(replace(s, compiled=facts.get(s.name, s.compiled)) for s in early.stages)
        return replace(early, capture=final.capture, stages=stages)

    def _compare(self) -> None:
        tab, before = self._tab, self._before
        if tab and before and (now := tab.as_compiled()) and now.capture and now.capture.resources:
            found = path_changes(resolve_path(before), resolve_path(now))
            self._workspace.note_changes(tab, now.capture, found)
            self._workspace.said.emit(f"Compiled again, with {count(len(found), 'change')}.")


def _words(flags: str) -> dict[str, list[str]]:
    """The values of -I and of -D, which may follow them with or without a space."""
    try:
        words = iter(shlex.split(flags))
    except ValueError as failure:
        raise InputError(f"the flags cannot be read: {failure}") from None
    found: dict[str, list[str]] = {"-I": [], "-D": []}
    for word in words:
        if word[:2] not in found or not (value := word[2:] or next(words, "")):
            raise InputError(
                f"{word} is neither -I DIR nor -D NAME; other flags come from compile_commands.json"
            )
        found[word[:2]].append(value)
    return found
