"""Handing the layout and its pictures to other programs."""

from PySide6.QtCore import QByteArray, QMimeData
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QApplication

from cktile_engine.codegen.encoding import alias_for, export_ck, export_function
from cktile_engine.editing.templated import export_formulas
from cktile_engine.findings import InputError
from cktile_engine.reports.tables import csv_pieces
from cktile_engine.wording import count
from cktile_viz.qt.files import Files
from cktile_viz.qt.path.strip import PathStrip
from cktile_viz.qt.state.workspace import Workspace
from cktile_viz.qt.tile.panel import TilePanel


class Exports:
    def __init__(
        self, workspace: Workspace, tile: TilePanel, strip: PathStrip, files: Files
    ) -> None:
        self._workspace, self._tile, self._strip, self._files = workspace, tile, strip, files

    def copy_formulas(self, *, function: bool = False) -> None:
        self._copy(export_formulas(self._workspace.snapshot.resolution, function=function), "C++")

    def copy_encoding(self, *, numbers: bool = False) -> None:
        if (entry := self._workspace.snapshot.resolution.entry) and entry.encoding:
            self._copy(export_ck(entry.encoding, alias_for(entry.name), numbers=numbers), "C++")

    def copy_functions(self) -> None:
        resolution = self._workspace.snapshot.resolution
        if resolution.entry and resolution.layout:
            stem = alias_for(resolution.entry.name)
            try:
                self._copy(export_function(resolution.layout, stem), "C++")
            except InputError as refusal:
                self._workspace.said.emit(f"Not copied: {refusal}")

    def copy_kernel(self) -> None:
        if text := self._kernel():
            self._copy(text, "C++")

    def save_kernel(self) -> None:
        if (text := self._kernel()) and (
            path := self._files.ask_where("Export the Kernel", ".cpp", "C++")
        ):
            self._files.write(path, text.encode())

    def _kernel(self) -> str | None:
        from cktile_engine.reports.gemm_kernel import (
            export_kernel,
        )  # the start does not wait for it

        try:
            return export_kernel(path) if (path := self._workspace.snapshot.path) else None
        except InputError as refusal:
            self._workspace.said.emit(f"Not done: {refusal}")
            return None

    def copy_map(self) -> None:
        if layout := self._workspace.snapshot.resolution.layout:
            content, data = QMimeData(), QByteArray()  # as text, Qt would hold two bytes for each
            for piece in csv_pieces(layout):
                data.append(piece.encode())
            content.setData("text/plain", data)
            QApplication.clipboard().setMimeData(content)
            lines = 1 + layout.encoding.num_threads * layout.encoding.thread_buffer_size
            self._workspace.said.emit(f"Copied {count(lines, 'line')} of CSV.")

    def save_map(self) -> None:
        layout = self._workspace.snapshot.resolution.layout
        if layout and (path := self._files.ask_where("Export the Map", ".csv", "CSV")):
            self._files.write(path, map(str.encode, csv_pieces(layout)))

    def copy_png(self) -> None:
        if data := self._picture(as_svg=False):
            QApplication.clipboard().setImage(QImage.fromData(data))
            self._workspace.said.emit("Copied the view as a picture.")

    def copy_svg(self) -> None:
        if data := self._picture(as_svg=True):
            content = QMimeData()
            content.setData("image/svg+xml", QByteArray(data))
            content.setText(data.decode())
            QApplication.clipboard().setMimeData(content)
            self._workspace.said.emit("Copied the view as SVG.")

    def save_picture(self, suffix: str) -> None:
        self._save("Export the View", suffix, self._picture(as_svg=suffix == ".svg"))

    def save_path(self, suffix: str) -> None:
        self._save("Export the Data Path", suffix, self._strip.export(as_svg=suffix == ".svg"))

    def _save(self, title: str, suffix: str, data: bytes | None) -> None:
        if data and (path := self._files.ask_where(title, suffix, suffix[1:].upper())):
            self._files.write(path, data)

    def _picture(self, *, as_svg: bool) -> bytes | None:
        if (data := self._tile.active.page.export(as_svg=as_svg)) is None:
            self._workspace.said.emit("This view has no picture.")
        return data

    def _copy(self, text: str, language: str) -> None:
        QApplication.clipboard().setText(text)
        self._workspace.said.emit(f"Copied {count(len(text.splitlines()), 'line')} of {language}.")
