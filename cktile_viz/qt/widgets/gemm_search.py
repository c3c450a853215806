"""Finding a warp GEMM by any words of its name, its type or its shape."""

import re

from PySide6.QtCore import QStringListModel
from PySide6.QtWidgets import QComboBox, QCompleter

from cktile_engine.catalogue.warp_gemms import WARP_GEMM_NAMES
from cktile_viz.qt.widgets.controls import NARROW


def matching_gemms(text: str) -> list[str]:
    """
    >>> matching_gemms("16x16x32 bf16")[0]
    'WarpGemmMfmaBf16Bf16F32M16N16K32'
    """
    words = text.lower().replace("×", "x").split()
    return [name for name in WARP_GEMM_NAMES if all(word in _described(name) for word in words)]


def gemm_meant(box: QComboBox) -> str:
    """What is typed, or if that is only some words of a name, the first that has them."""
    typed = box.currentText()
    return typed if typed in WARP_GEMM_NAMES else next(iter(matching_gemms(typed)), typed)


def first_gemm_for(dtype: str) -> str:
    return next(iter(matching_gemms(dtype)), WARP_GEMM_NAMES[0])


class GemmSearch(QCompleter):
    """Makes a drop-down searchable."""

    def __init__(self, box: QComboBox) -> None:
        super().__init__(box)
        self._names = QStringListModel(self)
        self.setModel(self._names)
        self.setCompletionMode(QCompleter.CompletionMode.UnfilteredPopupCompletion)
        box.setEditable(True)
        box.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        box.setSizeAdjustPolicy(NARROW)
        box.setToolTip("Type any words of it to search, such as bf16 16x16x32")
        if line := box.lineEdit():
            line.setCompleter(self)
            line.textEdited.connect(self._narrow)

    def _narrow(self, text: str) -> None:
        self._names.setStringList(matching_gemms(text))


def _described(name: str) -> str:
    """With the spellings that the name's own family lacks."""
    name = name.lower()
    shapes = ["x".join(sides) for sides in re.findall(r"m(\d+)n(\d+)k(\d+)", name)]
    types = {"fp16": r"(?<!b)f16", "fp32": "f32f32f32", "fp8": "_f8", "int8": "i8"}
    words = (word for word, form in types.items() if re.search(form, name))
    return " ".join([name, *shapes, *words])
