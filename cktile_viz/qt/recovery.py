"""Copies of unsaved tabs, which the next window opens if this one is killed.

Each window keeps one file and holds a lock on it, so a file whose lock is free was left behind.
"""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec
from PySide6.QtCore import QLockFile

from cktile_engine.document import Document
from cktile_viz.qt.state.tab import Tab
from cktile_viz.sources import version_in
from cktile_viz.writing import write_atomically


class _Copy(msgspec.Struct):
    document: Document
    saved: Document
    path: str | None
    original: bytes = b""  # older versions kept none

    @staticmethod
    def of(tab: Tab) -> "_Copy":
        path = str(tab.path) if tab.path else None
        return _Copy(tab.document, tab.saved, path, tab.original.data)

    def as_tab(self) -> Tab:
        tab = Tab.of(self.saved, Path(self.path) if self.path else None)
        if tab.path and self.original:
            tab.original = version_in(self.original, tab.path)
        tab.document = tab.remembered = self.document
        return tab


class Recovery:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / f"{uuid4().hex}.json"
        self._lock = _lock_of(self._file)

    def keep(self, tabs: list[Tab]) -> str | None:
        """Writes the copies, and returns what went wrong, if anything."""
        try:
            if not tabs:
                self._file.unlink(missing_ok=True)
                self._lock.unlock()
                return None
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError as failure:
            return f"cannot make {self._folder}: {failure.strerror}" if tabs else None
        if not (self._lock.isLocked() or self._lock.tryLock(0)):
            return f"cannot write in {self._folder}"
        return write_atomically(self._file, msgspec.json.encode(list(map(_Copy.of, tabs))))

    def left_behind(self) -> list[Tab]:
        """The tabs that crashed windows have left. This window takes their copies over."""
        tabs: list[Tab] = []
        for file in sorted(self._folder.glob("*.json")):
            lock = _lock_of(file)
            if file == self._file or not lock.tryLock(0):
                continue
            with suppress(OSError, msgspec.DecodeError):
                tabs += map(_Copy.as_tab, msgspec.json.decode(file.read_bytes(), type=list[_Copy]))
                if self.keep(tabs) is None:
                    file.unlink()
            lock.unlock()
        return tabs


def _lock_of(file: Path) -> QLockFile:
    lock = QLockFile(f"{file}.lock")
    lock.setStaleLockTime(0)  # only the death of its process frees it, never its age
    return lock
