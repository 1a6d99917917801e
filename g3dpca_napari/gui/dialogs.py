"""Asking for files and folders."""

from collections.abc import Mapping
from pathlib import Path

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QCheckBox, QFileDialog, QMessageBox, QWidget

_last_folder = Path()


def _chosen(path: str) -> Path | None:
    """The next dialog starts in the folder that holds it."""
    global _last_folder
    if not path:
        return None
    _last_folder = Path(path).parent
    return Path(path)


def folder(parent: QWidget, title: str) -> Path | None:
    return _chosen(QFileDialog.getExistingDirectory(parent, title, str(_last_folder)))


def results_folder(parent: QWidget, title: str) -> tuple[Path | None, bool]:
    """The folder, and whether the user agreed to replace any results in it."""
    chosen = folder(parent, title)
    if chosen is None or not any(chosen.glob("*.nii.gz")):
        return chosen, False
    question = f"{chosen.name} is not empty. Replace any earlier results of the same names?"
    return (chosen, True) if confirm(parent, question) else (None, False)


def files(parent: QWidget, title: str) -> list[Path]:
    """The next dialog starts beside their folder, so that nothing is saved among scans."""
    paths = list(map(Path, QFileDialog.getOpenFileNames(parent, title, str(_last_folder))[0]))
    if paths:
        _chosen(str(paths[0].parent))
    return paths


def file(parent: QWidget, title: str, kinds: str) -> Path | None:
    return _chosen(QFileDialog.getOpenFileName(parent, title, str(_last_folder), kinds)[0])


def destination(parent: QWidget, title: str, suggestion: str) -> Path | None:
    """A path with the suggestion's ending, which is new or which the user agreed to replace."""
    ending = Path(suggestion).suffix
    return destination_and_kind(parent, title, suggestion, {f"*{ending}": ending})[0]


def destination_and_kind(
    parent: QWidget, title: str, suggestion: str, kinds: Mapping[str, str]
) -> tuple[Path | None, str]:
    """`kinds` gives each of the dialog's filters its ending, for a name that has none of them."""
    start = str(_last_folder / suggestion)
    chosen, kind = QFileDialog.getSaveFileName(parent, title, start, ";;".join(kinds))
    path = _chosen(chosen)
    if not path or chosen.lower().endswith(tuple(kinds.values())):
        return path, kind
    path = Path(chosen + kinds.get(kind, next(iter(kinds.values()))))  # not yet asked about
    return path if not path.exists() or confirm(parent, f"Replace {path.name}?") else None, kind


def confirm(parent: QWidget, question: str) -> bool:
    return confirm_with_option(parent, question, "")[0]


def confirm_with_option(parent: QWidget, question: str, option: str) -> tuple[bool, bool]:
    """Whether the user agreed, and whether they ticked the option."""
    box = QMessageBox(QMessageBox.Icon.Question, "G3D-PCA", question, parent=parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setStandardButtons(QMessageBox.StandardButton.Yes | QMessageBox.StandardButton.Cancel)
    tick = QCheckBox(option)
    if option:
        box.setCheckBox(tick)
    return box.exec() == QMessageBox.StandardButton.Yes, tick.isChecked()
