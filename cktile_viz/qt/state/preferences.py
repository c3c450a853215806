"""What is remembered between runs. None of it is needed, so what is unreadable is forgotten."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec
from PySide6.QtCore import QSettings, QStandardPaths

from cktile_engine.document import Choice, Document
from cktile_engine.layout import Settings
from cktile_engine.tile.traversal import Order

Fields = dict[str, Any]
_MOST_RECENT = 10
_MOST_HEADERS = 200


class HeaderSetup(msgspec.Struct):
    """What the user chose for a header. Older versions stored a whole document in its place."""

    parameters: dict[str, str | int | bool] = {}
    settings: Settings = Settings()
    encoding: Choice | None = None
    lds: Choice | None = None
    dtype: str | None = None  # apart from the settings, where fp16 looks like no choice

    def __post_init__(self) -> None:
        if self.settings.dtype != Settings().dtype:  # where older versions kept it
            self.dtype = self.settings.dtype
            self.settings = _without_dtype(self.settings)

    @staticmethod
    def of(document: Document) -> "HeaderSetup":
        dtype = None if document.follows_source_type else document.settings.dtype
        settings = _without_dtype(document.settings)
        return HeaderSetup(document.parameters, settings, document.encoding, document.lds, dtype)


class BuildSetup(msgspec.Struct, frozen=True):
    """How the user last had a kernel's source compiled."""

    target: str = ""
    flags: str = ""
    compile_commands: str = ""


class OpenTab(msgspec.Struct, frozen=True):
    name: str  # a path, or `gallery:NAME`
    stage: str | None = None
    is_shown: bool = False


class Remembered(msgspec.Struct):
    recent: list[str] = []
    headers: dict[str, HeaderSetup] = {}  # by path, the latest last
    scheme: str = ""  # empty to follow the system
    geometry: bytes = b""
    docks: bytes = b""
    folded: list[str] = []  # panels
    tabs: list[OpenTab] = []
    order: Order = Order.SNAKE  # as the user last chose it, which depends on their version of CK
    ck_include: str = ""
    compiler: str = ""
    hip_include: str = ""
    builds: dict[str, BuildSetup] = {}  # by path, the latest last
    host: str = ""  # empty for this machine
    remote_commands: dict[str, str] = {}  # by host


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
        """With `since`, it stores only what has changed, so that other windows' changes stay."""
        stored, others = self._setups(path)
        setup = HeaderSetup.of(document)
        if since:
            versions = map(msgspec.to_builtins, (stored, HeaderSetup.of(since), setup))
            setup = msgspec.convert(_with_changes(*versions), HeaderSetup)
        if setup != stored:
            self.change(headers=dict([*others.items(), (_key(path), setup)][-_MOST_HEADERS:]))

    def recall(self, path: Path, document: Document) -> Document:
        """A C++ file as it was last set up. What the document already says comes first."""
        before, _ = self._setups(path)
        if before.dtype and document.settings.dtype == Settings().dtype:
            document = document.with_settings(dtype=before.dtype)
        settings = msgspec.to_builtins(before.settings) | msgspec.to_builtins(document.settings)
        return msgspec.structs.replace(
            document,
            parameters=before.parameters | document.parameters,
            settings=msgspec.convert(settings, Settings),
            encoding=document.encoding or before.encoding,
            lds=document.lds or before.lds,
        )

    def build_of(self, source: str) -> BuildSetup | None:
        return self.read().builds.get(_key(source))

    def remember_build(self, source: str, setup: BuildSetup) -> None:
        others = [each for each in self.read().builds.items() if each[0] != _key(source)]
        self.change(builds=dict([*others, (_key(source), setup)][-_MOST_HEADERS:]))

    def _setups(self, path: Path) -> tuple[HeaderSetup, dict[str, HeaderSetup]]:
        """The saved choices for this header and for the others. Old versions had other keys."""
        headers, key = self.read().headers, _key(path)
        own = [headers.pop(name) for name in list(headers) if _key(name) == key]
        return own[-1] if own else HeaderSetup(), headers


def _key(path: Path | str) -> str:
    """The same for every spelling. JSON cannot hold a name that is not UTF-8."""
    return os.path.realpath(path).encode(errors="replace").decode()


def _without_dtype(settings: Settings) -> Settings:
    return msgspec.structs.replace(settings, dtype=Settings().dtype)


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
