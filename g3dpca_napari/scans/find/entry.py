"""One file or DICOM series that a search found."""

from collections.abc import Hashable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ...errors import InputError
from ..formats.header import Header, NotAVolume, Stray
from ..formats.suffixes import split_suffix
from ..formats.tags import Tags

if TYPE_CHECKING:
    from ..formats.dicom.series import Series


@dataclass(frozen=True, eq=False)
class Entry:
    """A file or DICOM series, with its header or the reason that it has none."""

    path: Path  # of the file, or of the series' folder
    header: Header | None = None
    error: InputError | None = None
    series: Series | None = None
    number: str = ""  # of a series that shares its folder with others

    @property
    def tags(self) -> Tags:
        """A series has them even if it has no header."""
        source = self.series or self.header
        return source.tags if source else Tags()

    @property
    def stem(self) -> str:
        """The file's name without its suffix; empty for a series."""
        return "" if self.series else split_suffix(self.path.name)[0]

    @property
    def folder(self) -> Path:
        return self.path if self.series else self.path.parent

    @property
    def count(self) -> int:
        """How many volumes it holds."""
        return self.header.count if self.header else 0

    @property
    def grid(self) -> Hashable:
        """Equal for entries whose headers give the same voxels in the same place."""
        header = self.header
        return (header.shape, tuple(header.affine.round(2).flat)) if header else self

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.path} (series {self.number})" if self.number else str(self.path)

    @property
    def stray(self) -> bool:
        """Whether it is a picture, table or the like, of a sort that lies beside scans."""
        return bool(self.error and isinstance(self.error.__cause__, Stray))

    @property
    def flat(self) -> bool:
        """Whether it is sound, but no grey 3-D volume."""
        return bool(self.error and isinstance(self.error.__cause__, NotAVolume))

    def index_error(self, index: int | None) -> InputError | None:
        """What is wrong with asking for this volume."""
        if index is None or index < self.count:
            return None
        return InputError(
            f"{self.label} has no volume {index}: it holds {self.count}. "
            f"Choose an `index` from 0 to {self.count - 1}."
        )
