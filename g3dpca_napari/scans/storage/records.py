"""A stage's result as JSON. Unlike a pickle, it can make only the classes that it is allowed."""

import json
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .store import Stored

INLINE = 64  # numbers; a larger array belongs in a file


def dumps(result: object) -> tuple[bytes, list[Stored], bool]:
    """The JSON, the files that it names, and whether those hold all of its large arrays."""
    files: list[Stored] = []
    in_memory = []

    def plain(value: Any) -> Any:
        if isinstance(value, Stored):
            files.append(value)
            return {"file": value.path.name, "shape": value.shape, "dtype": value.dtype.str}
        if isinstance(value, np.ndarray):
            in_memory.append(value.size)
            return {"array": value.tolist() if value.size <= INLINE else None}
        if is_dataclass(value):
            own = {each.name: getattr(value, each.name) for each in fields(value)}
            return {"class": type(value).__name__, **own}
        return value.item()  # a NumPy scalar

    text = json.dumps(result, default=plain).encode()
    return text, files, max(in_memory, default=0) <= INLINE


def loads(text: bytes, classes: Iterable[type], folder: Path) -> tuple[Any, list[Stored]]:
    """The result, with tuples for lists, and the files in `folder` that it names."""
    files: list[Stored] = []
    allowed = {each.__name__: each for each in classes}

    def built(entry: dict[str, Any]) -> Any:
        if "file" in entry:
            path = folder / Path(entry["file"]).name
            files.append(Stored(path, tuple(entry["shape"]), np.dtype(entry["dtype"])))
            return files[-1]
        if "array" in entry:
            return np.array(entry["array"])
        return allowed[entry.pop("class")](**{name: _frozen(each) for name, each in entry.items()})

    return _frozen(json.loads(text, object_hook=built)), files


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
