"""DICOM: pydicom sorts files into series and reads their slices; dcm2niix unpacks mosaics.

Nothing that a header says in free text, or about the patient, is ever put in a message.
"""

from pathlib import Path

DAMAGED = "it is not a whole DICOM file. Copy or export the series again."
SUFFIXES = (".dcm", ".dicom", ".dic", ".ima")

# Old files have no preamble, and start at once with one of the first elements of group 8.
_BARE_STARTS = tuple(b"\x08\x00" + bytes([element, 0]) for element in (0, 1, 5, 8, 0x12, 0x16))


def is_dicom(path: Path) -> bool:
    """Whether the file starts as DICOM does, whatever its name."""
    with path.open("rb", buffering=0) as stream:
        start = stream.read(132)
    return start[128:] == b"DICM" or start.startswith(_BARE_STARTS)
