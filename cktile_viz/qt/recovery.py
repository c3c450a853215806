"""Copies of unsaved tabs, which the next window opens if this one is killed.

Each window keeps one file and holds a lock on it, so a file whose lock is free was left behind.
"""

from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec
from PySide6.QtCore import QLockFile, QSaveFile

from cktile_engine.document import Document
from cktile_viz.qt.state.tab import Tab


class _Copy(msgspec.Struct):
    document: Document
    saved: Document
    path: str | None


class Recovery:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._file = folder / f"{uuid4().hex}.json"
        self._lock = _lock_of(self._file)

    def keep(self, tabs: list[Tab]) -> bool:
        copies = [_Copy(d.document, d.saved, str(d.path) if d.path else None) for d in tabs]
        try:
            if not copies:
                self._file.unlink(missing_ok=True)
                self._lock.unlock()
                return True
            self._folder.mkdir(parents=True, exist_ok=True)
        except OSError:
            return not copies
        is_locked = self._lock.isLocked() or self._lock.tryLock(0)
        return is_locked and write_atomically(self._file, msgspec.json.encode(copies)) is None

    def left_behind(self) -> list[Tab]:
        """They become this window's to keep."""
        tabs: list[Tab] = []
        for file in sorted(self._folder.glob("*.json")):
            lock = _lock_of(file)
            if file == self._file or not lock.tryLock(0):
                continue
            with suppress(OSError, msgspec.DecodeError):
                for copy in msgspec.json.decode(file.read_bytes(), type=list[_Copy]):
                    path = Path(copy.path) if copy.path else None
                    tabs.append(Tab(copy.document, copy.saved, path))
                if self.keep(tabs):
                    file.unlink()
            lock.unlock()
        return tabs


def write_atomically(path: Path, data: bytes) -> str | None:
    """What went wrong, if anything. The old file then stays as it was."""
    file = QSaveFile(str(path))
    if file.open(QSaveFile.OpenModeFlag.WriteOnly):
        # A disk that fills up cuts a write short, which Qt takes for success. The next one fails.
        while data and (written := file.write(data)) > 0:
            data = data[written:]
        if not data and file.commit():
            return None
    return f"cannot write {path}: {file.errorString()}"


def _lock_of(file: Path) -> QLockFile:
    lock = QLockFile(f"{file}.lock")
    lock.setStaleLockTime(0)  # only the death of its process frees it, never its age
    return lock
