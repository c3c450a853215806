"""What is remembered between runs. None of it is needed, so what is unreadable is forgotten."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QSettings, QStandardPaths

from cktile_engine.document import Document

Fields = dict[str, Any]
_MOST_RECENT = 10
_MOST_HEADERS = 200


class Remembered(msgspec.Struct):
    recent: list[str] = []
    headers: dict[str, Document] = {}  # by path, without their source
    scheme: str = ""  # empty to follow the system
    geometry: bytes = b""
    docks: bytes = b""
    ck_include: str = ""
    host: str = ""  # empty for this machine


class Preferences:
    """Each change is made to what is on disk, so that several windows do not undo each other's."""

    def __init__(self, folder: Path | None = None) -> None:
        config = QStandardPaths.StandardLocation.GenericConfigLocation
        self.folder = folder or Path(QStandardPaths.writableLocation(config), "cktile-viz")
        self._settings = QSettings(str(self.folder / "window.ini"), QSettings.Format.IniFormat)

    def read(self) -> Remembered:
        self._settings.sync()
        with suppress(msgspec.DecodeError):
            return msgspec.json.decode(str(self._settings.value("remembered")), type=Remembered)
        return Remembered()

    def change(self, **changes: object) -> None:
        changed = msgspec.structs.replace(self.read(), **changes)
        self._settings.setValue("remembered", msgspec.json.encode(changed).decode())
        self._settings.sync()

    def note_recent(self, path: Path) -> None:
        self.change(recent=list(dict.fromkeys([str(path), *self.read().recent]))[:_MOST_RECENT])

    def remember(self, path: Path, document: Document, since: Document | None = None) -> None:
        """With `since`, only what differs from it, so that another window's changes stay."""
        headers = self.read().headers
        stored, bare = headers.pop(str(path), Document("")), _bare(document)
        if since:
            versions = (msgspec.to_builtins(each) for each in (stored, _bare(since), bare))
            bare = msgspec.convert(_with_changes(*versions), Document)
        if bare != stored:
            self.change(headers=dict([*headers.items(), (str(path), bare)][-_MOST_HEADERS:]))

    def recall(self, path: Path, document: Document) -> Document:
        """A C++ file as it was last set up. What the document already says comes first."""
        before = self.read().headers.get(str(path), Document(""))
        settings = msgspec.to_builtins(before.settings) | msgspec.to_builtins(document.settings)
        return msgspec.structs.replace(
            document,
            parameters=before.parameters | document.parameters,
            settings=msgspec.convert(settings, type(document.settings)),
            encoding=document.encoding or before.encoding,
            lds=document.lds or before.lds,
        )


def _bare(document: Document) -> Document:
    return msgspec.structs.replace(document, source="", runs=())


def _with_changes(stored: Fields, old: Fields, new: Fields) -> Fields:
    merged = dict(stored)
    for key in old | new:
        if key not in new:
            merged.pop(key, None)
        elif key in ("parameters", "settings") and isinstance(new[key], dict):
            merged[key] = _with_changes(stored[key], old[key], new[key])
        elif new[key] != old.get(key):
            merged[key] = new[key]
    return merged
