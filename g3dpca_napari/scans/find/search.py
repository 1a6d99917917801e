"""List the files that folders, paths and patterns lead to."""

import glob
import os
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from ...errors import InputError
from ...progress import Progress, Steps
from .. import limits
from ..formats.header import blamed_on

_NEVER_SCANS = ("__MACOSX", "__pycache__", "node_modules", "site-packages", "lost+found", "@eaDir")
_NEVER_SCANS_ON_WINDOWS = ("$RECYCLE.BIN", "System Volume Information")


@dataclass
class Search:
    """Every file found, once, by its absolute path with links left as they are."""

    files: dict[Path, bool] = field(default_factory=dict)  # whether it was chosen by name
    problems: dict[Path, str] = field(default_factory=dict)
    _visited: set[tuple[int, int] | Path] = field(default_factory=set)
    _seen: int = 0

    def add(self, sources: Iterable[str | os.PathLike[str]]) -> Steps[None]:
        """Search folders to any depth, and expand patterns such as `scans/**/*.nii`."""
        for source in sources:
            path = absolute(source)
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises where permission is denied)
                self.files |= dict.fromkeys((yield from self._walk(path)), False)
            elif os.path.lexists(path) or not glob.has_magic(os.fspath(source)):
                self.files[path] = True
            else:
                self.files |= dict.fromkeys((yield from self._expand(path)), False)

    def _expand(self, pattern: Path) -> Steps[list[Path]]:
        # glob would follow "**" round a loop of links, so that part is walked here.
        deep = pattern.parts.index("**") if "**" in pattern.parts else len(pattern.parts)
        rest = "/".join(part for part in pattern.parts[deep:] if part != "**") or "*"
        files = []
        for match in map(Path, glob.iglob(str(Path(*pattern.parts[:deep])))):  # noqa: PTH207
            yield from self._count(pattern)
            for file in (yield from self._walk(match)) if match.is_dir() else [match]:
                below = file.relative_to(match)
                if rest == "*" or any(part.match(rest) for part in (below, *below.parents)):
                    files.append(file)
        return files

    def _walk(self, root: Path) -> Steps[list[Path]]:
        files, folders = [], deque([root])
        while folders:
            folder = folders.pop()
            try:
                with blamed_on(folder):
                    for entry in self._entries(folder):
                        yield from self._count(root)
                        if is_hidden(entry.name):
                            continue
                        path = folder / entry.name
                        if not entry.is_symlink():
                            if entry.is_dir():
                                folders.append(path)
                            elif entry.is_file():
                                files.append(path)
                        elif os.path.isdir(path):  # noqa: PTH112
                            # A link to a folder above would bring in what was not chosen.
                            if not root.resolve().is_relative_to(path.resolve()):
                                folders.appendleft(path)  # last, so that real names come first
                        else:
                            files.append(path)
            except InputError as error:
                if folder == root or self._seen > limits.MAX_FILES:
                    raise
                self.problems[folder] = str(error)
        return files

    def _entries(self, folder: Path) -> Iterable[os.DirEntry[str]]:
        """What `folder` holds, or nothing if links have led here before."""
        status = folder.stat()
        identity = (status.st_dev, status.st_ino) if status.st_ino else folder.resolve()
        if identity not in self._visited:
            self._visited.add(identity)
            with os.scandir(folder) as entries:
                yield from entries

    def _count(self, root: Path) -> Steps[None]:
        self._seen += 1
        if self._seen > limits.MAX_FILES:
            raise InputError(
                f"{root} holds more than {limits.MAX_FILES:,} files, which is the limit of a "
                "search. Choose the folder that holds just the scans."
            )
        if self._seen % 500 == 1:
            yield Progress("Finding files", self._seen)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Without resolving links, whose own names are the ones that mean something."""
    if not os.fspath(path):
        raise InputError("The path is empty. Choose a folder or a file.")
    return Path(os.path.abspath(Path(path).expanduser()))  # noqa: PTH100


def files_beside(path: Path) -> list[Path]:
    """The files of the folder that holds `path`, itself among them."""
    with blamed_on(path.parent), os.scandir(path.parent) as entries:
        return [Path(each.path) for each in entries if each.is_file() and not is_hidden(each.name)]


def shared_folder(folders: Iterable[Path]) -> tuple[str, ...]:
    """The leading parts that all `folders` have; none if they are on different drives."""
    levels = zip(*{folder.parts for folder in folders}, strict=False)
    return tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, levels))


def is_hidden(name: str) -> bool:
    """Whether a file or folder belongs to the system or to a program."""
    return name.startswith(".") or name in _NEVER_SCANS or name in _NEVER_SCANS_ON_WINDOWS
