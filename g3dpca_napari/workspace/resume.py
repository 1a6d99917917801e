"""Saving the work, and taking it up again. A fit is repeated, which keeps the file small."""

import os
from dataclasses import dataclass, fields, replace
from functools import partial
from math import isclose
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..core.ranks import checked_ranks
from ..errors import InputError
from ..model.file import model_from
from ..progress import Progress, Steps
from ..scans import AVERAGE, LoadOptions, table_of
from ..wording import some_of
from .experiment import Experiment
from .explore import Explore
from .groups import Groups
from .models import fitted_steps, opened_on
from .prediction import Prediction
from .regression import Regression
from .sources import (
    Loaded,
    Opened,
    Request,
    Sample,
    public_sample,
    search_and_prepare,
    synthetic_sample,
    with_tick,
)
from .state import State
from .work_file import WORK_SUFFIX, WorkFile, columns_of, digest
from .workspace import FIT, LOAD, OPEN, Workspace

if TYPE_CHECKING:
    from ..analysis.effect import Question
    from ..reporting.study import Study

NAMES_WARNING = "Unlike a model, it holds the names and paths of the scans."
MODEL = "model_"
AS_THEY_WERE = ("axis", "crosshair", "threshold", "baseline", "volume_change", "norm", "tab")
SAME = 1e-4  # of an RMSE; another machine's arithmetic moves it by less


def open_source(workspace: Workspace, source: Any, **options: Any) -> None:
    """Load scans, or take up saved work if that is what `source` is."""
    one = source[0] if isinstance(source, list) and len(source) == 1 else source
    if isinstance(one, str | os.PathLike) and Path(one).suffix.lower() == WORK_SUFFIX:
        open_work(workspace, Path(one))
    else:
        workspace.load(source, **options)


def open_file(workspace: Workspace, path: Path) -> None:
    """Open saved work, or else a model."""
    if path.suffix.lower() == WORK_SUFFIX:
        open_work(workspace, path)
    else:
        workspace.open_model(path)


def save_work(workspace: Workspace, path: Path) -> None:
    state, file = workspace.state, WorkFile(path)
    if (loaded := state.loaded) is None:
        return
    groups, study = workspace.tool(Groups), workspace.tool(Experiment).study
    modes, effect = workspace.tool(Explore).modes, workspace.tool(Regression).effect
    guesses = workspace.tool(Prediction).table
    people = groups.path and {"path": file.relative(groups.path), "id_column": groups.id_column}
    file.work = {
        "people": people,
        "column": groups.column,
        "modes": modes and modes.ranks,
        "effect": effect and [vars(effect.question), effect.of_volume_change],
        "prediction": None if guesses is None else [guesses.attrs[k] for k in ("column", "ranks")],
        "experiment": study and _packed_study(study),
        "place": {
            "subject": loaded.cohort.names[state.subject],
            **{name: getattr(state, name) for name in ("ranks", "point", *AS_THEY_WERE)},
        },
    }

    def steps() -> Steps[None]:
        file.work |= _packed_scans(file, loaded) | _packed_model(file, state)
        paths = [*loaded.cohort.files, *filter(None, [groups.path])]
        file.work["files"] = yield from _digests(file, [file.relative(each) for each in paths])
        file.write()

    workspace.save(path, steps(), warning=NAMES_WARNING)


def open_work(workspace: Workspace, path: Path) -> None:
    def deliver(found: _Resumed) -> None:
        workspace.jobs.drop(FIT, OPEN)
        workspace.show(**found.fields, pending=False, error="", notice="")
        groups, experiment = workspace.tool(Groups), workspace.tool(Experiment)
        groups.choose(found.column)
        ask_again = partial(_ask_again, workspace, found)
        groups.open(*found.people, ask_again) if found.people else ask_again()
        experiment.study = found.study
        experiment.announce()
        if found.modes:
            workspace.tool(Explore).find_modes(found.modes)
        workspace.update(error=" ".join(found.warnings))

    def abandon() -> None:
        loaded = workspace.state.loaded
        workspace.update(request=loaded and loaded.request)

    workspace.jobs.start(LOAD, _resume_steps(WorkFile(path)), deliver, "Opening the work", abandon)


@dataclass(frozen=True, eq=False)
class _Resumed:
    fields: dict[str, Any]  # of the state
    warnings: list[str]
    people: tuple[Path, str | None] | None
    column: str
    study: Study | None
    modes: tuple[int, ...] | None
    effect: tuple[Question, bool] | None
    prediction: tuple[str, tuple[int, ...]] | None


def _ask_again(workspace: Workspace, found: _Resumed) -> None:
    """Statistics are seeded, so the questions are enough. What was doubted stays on show."""
    error = workspace.state.error
    if found.effect:
        workspace.tool(Regression).test(*found.effect, show=False)
    if found.prediction:
        workspace.tool(Prediction).run(*found.prediction)
    workspace.update(error=error)


def _digests(file: WorkFile, paths: list[str]) -> Steps[dict[str, str]]:
    found = {}
    for done, path in enumerate(paths):
        yield Progress("Checking the files", done, len(paths))
        found[path] = digest(file.located(path))
    return found


def _packed_scans(file: WorkFile, loaded: Loaded) -> dict[str, Any]:
    """A table and not the folder, so that files added since change nothing."""
    request, cohort = loaded.request, loaded.cohort
    chosen = replace(loaded.prepared_with, keep_flagged=request.options.keep_flagged)
    options = {each.name: getattr(chosen, each.name) for each in fields(chosen)}
    options |= {"region": file.packed_region(chosen.region), "kind": None}
    if not isinstance(chosen.template, int | None) and chosen.template not in (
        AVERAGE,
        *(each.name for each in cohort.records),
    ):
        options["template"] = {"path": file.relative(chosen.template)}
    packed = {
        "options": options,
        "ticked_out": sorted(set(request.options.exclude) - set(chosen.exclude)),
    }
    if isinstance(request.source, Sample):
        return packed | {"sample": request.source.python}
    assert request.listing is not None
    rows, used = request.listing.rows, request.listing.chosen(chosen.kind)
    places = [place for place, row in enumerate(rows) if row in used and row.scan]
    if not all(rows[place].path for place in places):
        raise InputError("Layers have no files to come back to. Save them, and load those files.")
    table = table_of(request.listing).loc[places].drop(columns="skipped")
    table["name"] = [used[rows[place]].name for place in places]
    persons = {each.name: each.person for each in cohort.records if each.available}
    table["person"] = table["name"].map(persons).fillna(table["person"])
    return packed | {"scans": columns_of(table.assign(scan=table["scan"].map(file.relative)))}


def _packed_model(file: WorkFile, state: State) -> dict[str, Any]:
    if opened := state.opened:
        file.arrays |= {MODEL + key: each for key, each in opened.model.arrays().items()}
        return {"opened": file.relative(opened.path)}
    model = state.model
    held_out = sorted(state.held_out)
    return (
        {"fit": {"ranks": model.ranks, "held_out": held_out, "rmse": model.rmse}} if model else {}
    )


def _packed_study(study: Study) -> dict[str, Any]:
    tables = {"table": columns_of(study.table), "curve": columns_of(study.curve)}
    how = {"folds": study.folds, "shared_sums": study.shared_sums}
    return {"rank_sets": study.rank_sets, **how, **tables}


def _request(file: WorkFile) -> Request:
    import pandas as pd

    work, options = file.work, dict(file.work["options"])
    options["region"] = file.unpacked_region(options["region"])
    if isinstance(options["template"], dict):
        options["template"] = file.located(options["template"]["path"])
    like = None
    if "opened" in work:
        arrays = {k.removeprefix(MODEL): v for k, v in file.arrays.items() if k.startswith(MODEL)}
        like = Opened(model_from(arrays), file.located(work["opened"]))
    if "sample" in work:
        samples = {each.python: each for each in (synthetic_sample(), public_sample())}
        return Request(samples[work["sample"]], LoadOptions(**options), like)
    table = pd.DataFrame(work["scans"])
    table["scan"] = [str(file.located(each)) for each in table["scan"]]
    there = table["scan"].map(os.path.exists)
    if not there.any():
        raise InputError(
            f"None of the scans is where {file.path.name} expects it, such as "
            f"{table['scan'][0]}. Move the file together with the scans."
        )
    gone = set(table["name"][~there])
    options["exclude"] = set(options["exclude"]) - gone
    if not isinstance(options["keep_flagged"], bool):
        options["keep_flagged"] = set(options["keep_flagged"]) - gone
    table["skipped"] = there.map({True: "", False: "missing"})
    return Request(table, LoadOptions(**options), like)


def _resume_steps(file: WorkFile) -> Steps[_Resumed]:
    yield Progress("Opening the work")
    with file.damage_named():
        work, request = file.read().work, _request(file)
        saved, place, fit = dict(work["files"]), dict(work["place"]), work.get("fit")
    now = yield from _digests(file, list(saved))
    missing = [path for path in saved if not now[path]]
    changed = [path for path in saved if now[path] not in ("", saved[path])]
    warnings = [
        f"{what} since this work was saved: {some_of(paths)}."
        for what, paths in (("Missing", missing), ("Changed", changed))
        if paths
    ]
    loaded = yield from search_and_prepare(request)
    for name in set(work["ticked_out"]) & set(loaded.cohort.names):
        loaded = with_tick(loaded, name, included=False)
    cohort = loaded.cohort
    state = State().on_loading(loaded)
    if request.like:
        state |= opened_on(request.like, cohort)
    name = place.pop("subject")
    state["subject"] = cohort.names.index(name) if name in cohort.names else 0
    state |= {key: place[key] for key in AS_THEY_WERE if key in place}

    def on_grid(indices: Any, last: int = 0) -> tuple[int, ...]:
        return tuple(min(i, n - last) for i, n in zip(indices, cohort.shape, strict=True))

    state["ranks"] = checked_ranks(on_grid(place["ranks"]), cohort.shape)
    state["point"] = on_grid(place["point"], last=1)
    if fit:
        held_out = frozenset(fit["held_out"]) & set(cohort.names)
        ranks = on_grid(fit["ranks"])
        norm = state["norm"]
        model, fitted = yield from fitted_steps(cohort, ranks, held_out, state["subject"], norm)
        state |= {"model": model, "fitted": fitted, "held_out": held_out}
        if not isclose(model.rmse, fit["rmse"], rel_tol=SAME, abs_tol=1e-6):
            warnings.append(
                f"The training RMSE was {fit['rmse']:.4g}, and is now {model.rmse:.4g}."
            )
    study = work["experiment"]
    if study and warnings:
        warnings.append("Run the experiment again.")
    people = work["people"] if work["people"] and work["people"]["path"] not in missing else None
    effect, prediction = work.get("effect"), work.get("prediction")
    if effect:
        from ..analysis.effect import Question

        asked: Any = {k: tuple(v) if isinstance(v, list) else v for k, v in effect[0].items()}
        asked["ranks"] = asked["ranks"] and on_grid(asked["ranks"])
        effect = Question(**asked), effect[1]
    return _Resumed(
        state,
        warnings,
        people and (file.located(people["path"]), people["id_column"]),
        work["column"],
        _study(study, loaded) if study and not warnings else None,
        work["modes"] and on_grid(work["modes"]),
        effect,
        prediction and (prediction[0], on_grid(prediction[1])),
    )


def _study(packed: dict[str, Any], loaded: Loaded) -> Study:
    import pandas as pd

    from ..reporting.study import Study

    table, curve = (pd.DataFrame(packed[key]) for key in ("table", "curve"))
    for each in (table, curve):
        each["ranks"] = [ranks and tuple(ranks) for ranks in each["ranks"]]
    rank_sets = [tuple(each) for each in packed["rank_sets"]]
    how = packed.get("folds"), packed.get("shared_sums", False)  # which format 1 lacks
    return Study(loaded.cohort, rank_sets, table, curve, *how)
