"""From whatever the user chose to a cohort."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError
from ..progress import Steps, finish
from ..wording import some_of
from .assembly import assemble
from .cohort import Cohort
from .find.discovery import discover
from .find.listing import Listing, Row
from .find.masks import masks_of
from .find.reading import read_volume
from .find.table import table_of
from .formats.units import factor_between
from .load_warnings import warn_about
from .options import AVERAGE, LoadOptions, check_voxels
from .prepare.pipeline import Inputs, prepare
from .prepare.stages import Reference, Work
from .prepare.unreadable import Unreadable, damage_in
from .scan import Scan
from .waiting import called

if TYPE_CHECKING:
    import pandas as pd


def find_scans(source: Any, *, index: int | None = None) -> pd.DataFrame:
    """The table of scans: a row for everything found, which `load_cohort` takes as it stands.

    Its columns are `scan` (the path), `name`, `kind`, `person` and `skipped`, which is empty or the
    reason. `series` and `index` are there where a path alone does not pick out a volume.

    Args:
        source: Whatever `load_cohort` takes.
        index: Which volume to take from files that hold several.

    Returns:
        A DataFrame, to correct as you wish.

    Example:
        >>> import nibabel
        >>> nibabel.Nifti1Image(cohort[0], cohort.affine).to_filename("sub-01_T1w.nii")
        >>> g3d.find_scans(".").kind.tolist()
        ['T1w']
    """
    return table_of(finish(discover(source, index=index)))


def load_cohort(
    source: Any,
    *,
    align: str = "auto",
    normalize: str = "auto",
    template: str | int | os.PathLike[str] | None = None,
    shape: tuple[int, ...] | None = None,
    spacing: float | tuple[float, ...] | None = None,
    region: Any = None,
    kind: str | None = None,
    skip_bad: bool = False,
    keep_flagged: bool | Collection[str] = False,
    exclude: Collection[str] = (),
    index: int | None = None,
    voxel_size: float | tuple[float, ...] | None = None,
) -> Cohort:
    """Read scans and bring them onto one grid and one scale of intensity.

    Args:
        source: A folder, a file, a glob, a list of paths or Volumes, or a table of scans as a
            DataFrame or a file.
        align: "auto" registers scans unless they share a grid and are already aligned,
            "similarity" always does, and "none" trusts the headers. "deformable" goes on to warp
            each scan to a sharp template.
        normalize: "auto" scales scans in arbitrary units and keeps the numbers of CT, PET and
            maps, "robust" always scales, and "none" never does.
        template: "average", which is the default, or one scan: a subject's name, an index or a
            path. A box or single mask without `template` lies on the first scan, which then is it.
        shape: A box of this many voxels, centred on the template's centre of mass.
        spacing: The size of a voxel in mm, as one number or three.
        region: A mask (path, Volume or array) or two corners in mm, on the template; or subjects'
            own masks, as a folder, a list or a dict by name. Scans are aligned on it, the grid is
            cut to its box, and outside a mask all is background.
        kind: The contrast to load where there are several, such as "T1w".
        skip_bad: Load the rest if some files cannot be read.
        keep_flagged: Keep all doubtful scans, or those with these names.
        exclude: Names of scans to leave out, as if their files were not there.
        index: Which volume to take from files that hold several.
        voxel_size: The size of a voxel in mm, for files that state none.

    Returns:
        The cohort. A warning names whatever was left out or had to be guessed.

    Example:
        >>> g3d.load_cohort(g3d.synthetic_heads()[:3], spacing=6).spacing
        (6.0, 6.0, 6.0)
    """
    options = LoadOptions(
        align=align,
        normalize=normalize,
        template=template,
        shape=shape,
        spacing=spacing,
        region=region,
        kind=kind,
        skip_bad=skip_bad,
        keep_flagged=keep_flagged,
        exclude=exclude,
        index=index,
        voxel_size=voxel_size,
    )
    cohort = finish(load_steps(source, options))
    warn_about(cohort)
    return cohort


def load_steps(
    source: Any, options: LoadOptions, model: Reference | None = None, work: Work | None = None
) -> Steps[Cohort]:
    """`load_cohort` with progress, and with no warning. `source` may also be a Listing.

    For a `model`, only the options that choose scans count.
    """
    listing = yield from discover(source, index=options.index, voxel_size=options.voxel_size)
    chosen = _in_one_unit(listing.chosen(kind_for(listing, options.kind, model)), options, model)
    scans = yield from _checked_scans(listing, chosen, options)
    inputs = Inputs(scans, options, model=model)
    if model is None:
        every = [row.scan for row in chosen.values() if row.scan]
        _check_grid(scans, options)
        templates = yield from called("Finding the template", _templates, scans, every, options)
        inputs = replace(inputs, templates=templates, region=(yield from _region(every, options)))
    work = work or Work()
    work = replace(
        work, keeps=work.keeps and all(scan.files for scan in [*scans, *inputs.templates])
    )
    try:
        prepared = yield from prepare(inputs, work)
    except Unreadable as error:
        errors = {row.name: row.skipped for row in chosen.values() if row.unreadable}
        raise Unreadable(errors | error.errors, error.others) from None
    return assemble(listing, chosen, prepared, options, model)


def kind_for(listing: Listing, wanted: str | None, model: Reference | None) -> str | None:
    """Where there is a choice and the user made none, a model takes its own kind."""
    own = model.preparation.kind if model else ""
    is_open = wanted is None and len(listing.kinds) > 1 and not listing.as_given
    return own if is_open and own and own in listing.kinds else wanted


def _in_one_unit(
    chosen: dict[Row, Row], options: LoadOptions, model: Reference | None
) -> dict[Row, Row]:
    """Units that differ by a factor become the model's, or else the commonest of them."""
    scans = [row.scan for row in chosen.values() if row.scan and row.name not in options.exclude]
    units = [unit for unit, _ in Counter(sorted(scan.unit for scan in scans)).most_common()]

    def converted(row: Row) -> Row:
        for unit in [model.preparation.unit] if model else units:
            if row.scan and (gain := factor_between(row.scan.unit, unit)):
                return (
                    row
                    if unit == row.scan.unit
                    else replace(row, scan=row.scan.converted(unit, gain))
                )
        return row

    return {key: converted(row) for key, row in chosen.items()}


def _checked_scans(
    listing: Listing, chosen: Mapping[Row, Row], options: LoadOptions
) -> Steps[list[Scan]]:
    """End the job on errors in headers and names, before any slow work."""
    known = {row.name for row in (*listing.rows, *chosen.values())}
    if unknown := [name for name in options.exclude if name not in known]:
        raise InputError(
            f"exclude names {', '.join(map(repr, unknown))}, but no scan is called that. "
            f"The names are like {min(known)!r}."
        )
    rows = [row for row in chosen.values() if row.name not in options.exclude]
    scans = [row.scan for row in rows if row.scan]
    errors = {row.name: row.skipped for row in rows if row.unreadable}
    if errors and not (scans and options.skip_bad):
        raise Unreadable(errors | (yield from damage_in(scans)), others=bool(scans))
    if not scans:
        raise InputError("No scan is left to include. Exclude fewer.")
    return scans


def _check_grid(scans: Sequence[Scan], options: LoadOptions) -> None:
    if isinstance(options.spacing, tuple) and options.shape is None and options.region is None:
        sizes = zip(scans[0].shape, scans[0].spacing, options.spacing, strict=True)
        check_voxels(tuple(round(count * old / new) for count, old, new in sizes))


def _templates(scans: list[Scan], every: list[Scan], options: LoadOptions) -> list[Scan]:
    """The scans to try as the template; none for the average. `every` has the excluded too."""
    wanted = options.template
    if wanted is None:
        return [] if options.region is None or options.region_is_subjects_own else scans
    if isinstance(wanted, int):
        if not -len(scans) <= wanted < len(scans):
            raise InputError(f"template is {wanted}, and must be from 0 to {len(scans) - 1}.")
        return [scans[wanted]]
    if wanted == AVERAGE:
        return []
    return [scan for scan in every if scan.name == wanted] or [_at_path(every, wanted, options)]


def _at_path(scans: Sequence[Scan], wanted: Any, options: LoadOptions) -> Scan:
    """The cohort's scan that is at this path, or else a scan from outside the cohort."""
    path = Path(wanted).expanduser()
    if not os.access(path, os.F_OK):
        raise InputError(
            f'template is {str(wanted)!r}, which is not "{AVERAGE}", a file or one of the '
            f"subjects ({some_of([scan.name for scan in scans])})."
        )
    listing = finish(discover(path, voxel_size=options.voxel_size))
    if not listing.scans:
        raise InputError(" ".join(listing.problems.values()) or f"{path} holds no template.")
    found = listing.scans[0]
    files = {each.resolve() for each in found.files}
    for scan in scans:
        if scan.files and scan.files[0].resolve() in files:
            return scan
    taken = found.name == AVERAGE or any(scan.name == found.name for scan in scans)
    return replace(found, name=f"{found.name} (template)") if taken else found


def _region(scans: Sequence[Scan], options: LoadOptions) -> Steps[Any]:
    """The region with its files read, or with each subject's own mask under that one's name."""

    def read(given: Any) -> Any:
        return read_volume(given) if isinstance(given, str | os.PathLike) else given

    region: Any = options.region
    if isinstance(region, dict):
        if unknown := sorted(set(region) - {scan.name for scan in scans}):
            raise InputError(f"region names {some_of(unknown)}, but no scan is called that.")
        return (
            yield from called("Reading the region", lambda: {k: read(v) for k, v in region.items()})
        )
    if options.region_is_subjects_own:
        size = options.voxel_size if isinstance(options.voxel_size, tuple) else None
        return (yield from masks_of(scans, region, size))
    return (yield from called("Reading the region", read, region))
