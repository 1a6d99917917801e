"""The JSON files that BIDS and dcm2niix put beside a scan, or above it."""

import json
from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Any

from .header import Header
from .suffixes import partner, split_suffix
from .units import real_unit

_UNREADABLE = "Its JSON sidecar is unreadable or not valid JSON, and was ignored."
_MOST_ENTITIES = 8  # each doubles the names to look for, and real files have about four


def with_sidecar(header: Header, path: Path) -> Header:
    """`header`, and what the sidecars of `path` add to it. The nearest has the last word."""
    told: dict[str, Any] = {}
    for sidecar in filter(None, [*_inherited(path), partner(path, [".json"])]):
        try:
            own = json.loads(sidecar.read_bytes())
        except OSError, ValueError:
            header = replace(header, remarks=tuple(dict.fromkeys([*header.remarks, _UNREADABLE])))
        else:
            told |= own if isinstance(own, dict) else {}
    if not told:
        return header
    image_type = told.get("ImageType") or []
    if not isinstance(image_type, list):
        image_type = str(image_type).split("\\")
    tags = replace(
        header.tags,
        modality=str(told.get("Modality") or header.tags.modality).upper(),
        image_type=tuple(str(word).upper() for word in image_type),
        unit=real_unit(told.get("Units")) or header.tags.unit,
        description=str(told.get("SeriesDescription") or told.get("ProtocolName") or "")
        or header.tags.description,
    )
    return replace(header, tags=tags)


def _inherited(path: Path) -> list[Path]:
    """BIDS applies a sidecar to every scan below it whose name has all the parts of its own."""
    *entities, suffix = split_suffix(path.name)[0].split("_")
    if not 0 < len(entities) <= _MOST_ENTITIES or not entities[0].startswith("sub-"):
        return []
    above = path.parents[:3]  # the subject's folder holds at most a session's and a modality's
    depth = next((n + 2 for n, each in enumerate(above) if each.name == entities[0]), 1)
    names = [
        "_".join([*some, f"{suffix}.json"])
        for count in range(len(entities) + 1)
        for some in combinations(entities, count)
    ]
    candidates = (folder / name for folder in reversed(path.parents[:depth]) for name in names)
    return [each for each in candidates if each.is_file()]
