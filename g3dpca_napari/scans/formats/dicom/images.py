"""What one DICOM file's header says."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import pydicom
from pydicom.uid import UID

from ..header import Refused
from . import DAMAGED
from .attributes import Vector, by_frame, holders, number, one_a_frame, picked, text, values
from .scaling import Scaling, scaling_of

_SHARED = (
    "SOPClassUID ImageType Modality SeriesDescription ProtocolName PatientName PatientID "
    "PatientBirthDate EchoTime EchoNumbers StudyInstanceUID SeriesInstanceUID SeriesNumber "
    "ImageOrientationPatient SamplesPerPixel PhotometricInterpretation NumberOfFrames Rows Columns "
    "PixelSpacing BitsAllocated PixelRepresentation PixelPaddingValue SpacingBetweenSlices "
    "AcquisitionMatrix BitsStored PixelPaddingRangeLimit ComplexImageComponent"
)
_OWN = (
    "SOPInstanceUID InstanceNumber ImagePositionPatient RescaleSlope RescaleIntercept "
    "RescaleType Units RealWorldValueMappingSequence TemporalPositionIdentifier AcquisitionNumber "
    "SharedFunctionalGroupsSequence PerFrameFunctionalGroupsSequence"
)
_SHARED_TAGS = [pydicom.tag.Tag(keyword) for keyword in _SHARED.split()]
_UIH_TILES = 0x00651051  # the private sequence in which United Imaging places a mosaic's tiles
_TAGS: list[Any] = [*_SHARED_TAGS, *map(pydicom.tag.Tag, _OWN.split()), 0x00650010, _UIH_TILES]
_MOST_FRAMES = 1_000_000


@dataclass(frozen=True)
class Acquisition:
    """What the files of one series have in common."""

    patient: tuple[str, str, str] = field(repr=False)  # ID, name and date of birth
    study: str = field(repr=False)
    series: str = field(repr=False)
    description: str = field(repr=False)
    number: int
    modality: str
    image_type: tuple[str, ...]
    echo: tuple[float, float]  # number and time
    size: tuple[int, int]  # columns and rows
    frames: int
    tiles: int  # along one side of a mosaic, and otherwise 1
    colour: bool
    pixel_bytes: int
    slice_gap: float
    padding: tuple[int, ...]  # as stored: none, or the value and the other end of its range


@dataclass(frozen=True)
class Image:
    """A slice, a mosaic of slices, or a file's frames of one sort."""

    path: Path
    acquisition: Acquisition
    uid: str = field(repr=False)
    instance: int
    frames: tuple[int, ...]  # which of its file's frames, or of its mosaic's tiles
    times: tuple[Vector, ...]  # of its frames: they sort the slices of one plane into volumes
    orientations: tuple[Vector, ...]  # of its frames, in LPS
    positions: tuple[Vector, ...]  # likewise
    pixel_size: Vector  # along a row, then down a column
    scaling: Scaling
    truncated: bool


class ImageReader:
    """Reads headers, and decodes what a series' files share only once, which halves the time."""

    def __init__(self) -> None:
        self._known: dict[tuple[Any, ...], tuple[Acquisition | None, Any]] = {}

    def read(self, path: Path) -> list[Image]:
        """The images in `path`: none for a report, a directory, a plan and the like."""
        try:
            # pydicom would log the odd values that it meets, and they may be the patient's.
            with pydicom.config.disable_value_validation():
                return self._read(path)
        except PermissionError:
            raise
        except Exception:
            raise Refused(DAMAGED) from None  # the error may quote the header

    def _read(self, path: Path) -> list[Image]:
        with path.open("rb") as stream:
            data = pydicom.dcmread(stream, stop_before_pixels=True, force=True, specific_tags=_TAGS)
            remaining = -stream.tell() + stream.seek(0, 2)
        key = tuple(str(getattr(data.get_item(tag), "value", "")) for tag in _SHARED_TAGS)
        if key not in self._known or self._known[key][0] is None:
            self._known[key] = _acquisition(data), data
        acquisition, shared = self._known[key]
        if acquisition is None:
            return []
        positions = by_frame(data, "PlanePositionSequence", "ImagePositionPatient", data)
        if tiles := _tile_positions(data) if "VFRAME" in acquisition.image_type else ():
            across = math.ceil(math.sqrt(len(tiles)))
            size = acquisition.size[0] // across, acquisition.size[1] // -(-len(tiles) // across)
            acquisition, positions = (
                replace(acquisition, size=size, frames=len(tiles), tiles=1),
                tiles,
            )
        syntax = data.file_meta.get("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian)
        plain = syntax.is_transfer_syntax and not syntax.is_compressed and not syntax.is_deflated
        preface = 8 if plain and syntax.is_implicit_VR else 12  # the pixels' tag and length
        spacing = by_frame(data, "PixelMeasuresSequence", "PixelSpacing", shared)
        frames, instance = acquisition.frames, int(number(data, "InstanceNumber"))
        time = number(data, "TemporalPositionIdentifier"), number(data, "AcquisitionNumber")
        indices = by_frame(data, "FrameContentSequence", "DimensionIndexValues", data)
        image = Image(
            path,
            acquisition,
            str(data.get("SOPInstanceUID", "")),
            instance,
            tuple(range(frames)),
            tuple((*time, instance, *own) for own in one_a_frame(indices, frames, ())),
            by_frame(data, "PlaneOrientationSequence", "ImageOrientationPatient", shared),
            positions,
            spacing[0][::-1] if spacing else (1.0, 1.0),
            scaling_of(data, frames),
            truncated=plain and remaining < acquisition.pixel_bytes + preface,
        )
        return _by_sort(image, data) if "PerFrameFunctionalGroupsSequence" in data else [image]


def _tile_positions(data: Any) -> tuple[Vector, ...]:
    tiles = data[_UIH_TILES].value if _UIH_TILES in data else ()
    if isinstance(tiles, bytes):  # the file does not say what type its private attributes have
        tiles = pydicom.values.convert_SQ(tiles, True, True)
    return tuple(tuple(map(float, each.ImagePositionPatient)) for each in tiles or ())


def _by_sort(image: Image, data: Any) -> list[Image]:
    """Part an enhanced file's echoes, and its magnitude and phase, as classic files are parted."""
    told = image.acquisition
    types = [
        tuple(
            str(word).upper()
            for word in (
                *(values(each.get("FrameType")) or told.image_type),
                *values(each.get("ComplexImageComponent")),
            )
        )
        for each in holders(data, "MRImageFrameTypeSequence", data)
    ]
    echoes = by_frame(data, "MREchoSequence", "EffectiveEchoTime", data)
    times = [round(each[0], 1) for each in one_a_frame(echoes, told.frames, told.echo[1:])]
    sorts = defaultdict(list)
    for frame, time in enumerate(times):
        sorts[types[frame if len(types) == told.frames else 0], time].append(frame)
    images, order = [], sorted(set(times))
    for (image_type, time), own in sorts.items():
        frames, echo = tuple(own), order.index(time) + 1 if order[1:] else told.echo[0]
        images.append(
            replace(
                image,
                acquisition=replace(
                    told, image_type=image_type, echo=(echo, time), frames=len(own)
                ),
                frames=frames,
                times=picked(image.times, frames),
                orientations=picked(image.orientations, frames),
                positions=picked(image.positions, frames),
                scaling=image.scaling.of(frames),
            )
        )
    return images


def _acquisition(data: Any) -> Acquisition | None:
    sop_class = UID(data.get("SOPClassUID") or data.file_meta.get("MediaStorageSOPClassUID", ""))
    modality = str(data.get("Modality", "")).upper()
    if not data.get("Rows") or not data.get("Columns"):
        if "Image Storage" in sop_class.name or not sop_class.is_valid:
            raise Refused(DAMAGED)
        return None
    if modality in ("SEG", "RTDOSE") or "Spectroscopy" in sop_class.name:
        return None
    image_type = tuple(str(word).upper() for word in values(data.get("ImageType")))
    size = int(data.Columns), int(data.Rows)
    frames = int(number(data, "NumberOfFrames")) or 1
    if frames > _MOST_FRAMES:
        raise Refused(DAMAGED)
    samples = int(number(data, "SamplesPerPixel")) or 1
    matrix = max(values(data.get("AcquisitionMatrix")), default=0) or 64
    padding = tuple(
        # Signed, but often written as unsigned.
        each - 2**16 if data.get("PixelRepresentation") and each >= 2**15 else each
        for each in map(data.get, ("PixelPaddingValue", "PixelPaddingRangeLimit"))
        if isinstance(each, int)
    )
    return Acquisition(
        patient=(
            text(data, "PatientID"),
            text(data, "PatientName"),
            text(data, "PatientBirthDate"),
        ),
        study=text(data, "StudyInstanceUID"),
        series=text(data, "SeriesInstanceUID"),
        description=text(data, "SeriesDescription") or text(data, "ProtocolName"),
        number=int(number(data, "SeriesNumber")),
        modality=modality,
        image_type=image_type,
        echo=(number(data, "EchoNumbers"), round(number(data, "EchoTime"), 1)),
        size=size,
        frames=frames,
        tiles=max(2, max(size) // matrix) if {"MOSAIC", "VFRAME"} & {*image_type} else 1,
        colour=samples > 1 or "PALETTE" in text(data, "PhotometricInterpretation"),
        pixel_bytes=math.prod(size) * frames * int(number(data, "BitsAllocated")) // 8,
        slice_gap=abs(number(data, "SpacingBetweenSlices")),
        padding=padding,
    )
