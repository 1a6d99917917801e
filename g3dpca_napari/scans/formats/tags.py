"""What a header or a sidecar says a scan is, as against where it lies."""

import re
from dataclasses import dataclass, field

_MAP_TYPE = re.compile(r"\b([TR][12] MAP|[TR]2 STAR MAP|ADC|FA|QSM)\b")
OUR_MARK = "g3dpca result"  # starts the description in every NIfTI file that this program writes


@dataclass(frozen=True)
class Tags:
    modality: str = ""  # in DICOM's terms, such as "CT"
    image_type: tuple[str, ...] = ()  # likewise
    unit: str = ""
    calibrated: bool = False  # the numbers are declared to mean something, even with no unit
    description: str = field(default="", repr=False)  # free text, to be matched and never shown
    ours: bool = False  # this program wrote it


def declared_map(image_type: tuple[str, ...]) -> str:
    """The quantitative map that DICOM's ImageType declares, such as "T1 MAP"."""
    match = _MAP_TYPE.search(" ".join(image_type).replace("_", " "))
    return match[0] if match else ""
