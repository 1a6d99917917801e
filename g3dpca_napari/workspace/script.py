"""The Python that reproduces what the dock shows."""

import os
from dataclasses import fields, replace
from typing import TYPE_CHECKING, Any

from ..core.baselines import BASELINES
from ..scans import CHOOSING, LoadOptions
from .sources import Sample
from .state import State
from .work_file import columns_of

if TYPE_CHECKING:
    from ..reporting.study import Study


def script(state: State, study: Study | None = None, more: str = "") -> str:
    """With `study`, it ends in the experiment's tables, and then in the lines of `more`."""
    if state.loaded is None:
        return ""
    request, cohort = state.loaded.request, state.loaded.cohort
    options = replace(state.loaded.prepared_with, keep_flagged=request.options.keep_flagged)
    arguments = [
        _source(request.source),
        *_options(options, bool(cohort.skipped), bool(request.like)),
    ]
    lines = ["import numpy as np", "", "import g3dpca_napari as g3d", ""]
    if hasattr(request.source, "columns"):
        lines.insert(1, "import pandas as pd")
    if request.like:
        lines.append(f"opened = g3d.load_model({_source(request.like.path)})")
        lines.append(f"cohort = opened.prepare({', '.join(arguments)})")
    else:
        lines.append(f"cohort = g3d.load_cohort({', '.join(arguments)})")
    if ticked_out := sorted(set(request.options.exclude) - set(options.exclude)):
        lines.append(f"cohort = cohort.including(set(cohort.names) - set({ticked_out!r}))")
    lines += _result(state)
    if study:
        folds = f", folds={study.folds}" if study.folds else ""
        lines.append(f"errors = g3d.leave_one_out(cohort, {study.rank_sets}{folds})")
        lines.append(f"curve = g3d.learning_curve(cohort, {study.rank_sets[0]})")
    return "\n".join([*lines, more]).strip() + "\n"


def _result(state: State) -> list[str]:
    cohort, fitted, scene, lines = state.cohort, state.fitted, state.scene, []
    tools = [scene.python] if scene and scene.python else []
    if cohort is None:
        return tools
    original = f"original = cohort[cohort.names.index({cohort.names[state.subject]!r})]"
    if state.lesson_fit:
        return [original, "", state.lesson_fit.python]
    if fitted is None:
        return tools
    baseline = BASELINES[state.baseline] if state.baseline and fitted.training else None
    norm = ", norm=True" * bool(fitted.norm)
    if fitted.training is None:
        lines.append("training, model = cohort, opened")
    elif out := [name for i, name in enumerate(cohort.names) if i not in fitted.training.subjects]:
        lines.append(f"training = cohort.including(set(cohort.names) - set({out!r}))")
        lines.append(f"model = g3d.fit(training, ranks={fitted.ranks}{norm})")
    else:
        lines += ["training = cohort"] if tools or baseline else []
        lines.append(f"model = g3d.fit(cohort, ranks={fitted.ranks}{norm})")
    if scene and scene.subject and tools:
        return lines + tools
    name, maps = cohort.names[state.subject], []
    if state.volume_change and cohort.deformable:
        maps.append(f"volume_change = cohort.volume_change.prepared({name!r})")
    if state.norm and fitted.norm and not fitted.has_seen(state.subject):
        maps.append(f"deviation = model.deviation(original, cohort.covered({name!r})).z")
    shown = "model" if state.ranks == fitted.ranks else f"model.cut({state.ranks})"
    return [
        *lines,
        original,
        f"residual = original - {shown}.reconstruct(original)",
        "print(np.sqrt(np.mean(residual**2, dtype=float)))",
        *([f"ranks = {state.ranks}", baseline.python] if baseline else []),
        *maps,
        *tools,
    ]


def _source(source: Any) -> str:
    if isinstance(source, Sample):
        return source.python
    if isinstance(source, str | os.PathLike):
        return repr(os.fspath(source))
    if hasattr(source, "columns"):
        return _table(source)
    if all(isinstance(each, str | os.PathLike) for each in source):
        return repr([os.fspath(each) for each in source])
    return "volumes"  # layers have no path: the user supplies a list of g3d.Volume


def _table(table: Any) -> str:
    rows = table[table["skipped"] == ""].drop(columns="skipped")
    if not all(isinstance(each, str) for each in rows["scan"]):
        return "volumes"
    return f"pd.DataFrame({columns_of(rows)!r})"


def _options(options: LoadOptions, any_bad: bool, for_model: bool) -> list[str]:
    names = [each.name for each in fields(options) if not for_model or each.name in CHOOSING]
    values = {name: getattr(options, name) for name in names} | {"skip_bad": any_bad}
    usual = LoadOptions()
    return [
        f"{name}={_literal(value)}"
        for name, value in values.items()
        if _literal(value) not in (repr(getattr(usual, name)), "()")
    ]


def _literal(value: Any) -> str:
    if isinstance(value, os.PathLike | list):
        return _source(value)
    if isinstance(value, dict) and not all(isinstance(each, tuple) for each in value.values()):
        return "masks"  # painted ones have no path: the user supplies them by name
    return "mask" if hasattr(value, "ndim") or hasattr(value, "affine") else repr(value)
