"""The Python that reproduces what the dock shows."""

import os
from dataclasses import fields
from typing import Any

from ..scans.options import LoadOptions
from .sources import Sample
from .state import State


def script(state: State) -> str:
    if state.loaded is None:
        return ""
    request, cohort, fitted = state.loaded.request, state.loaded.cohort, state.fitted
    arguments = [_source(request.source), *_options(request.options, bool(cohort.skipped))]
    lines = ["import numpy as np", "", "import g3dpca_napari as g3d", ""]
    if request.like:
        lines.append(f"opened = g3d.load_model({_source(request.like.path)})")
        lines.append(f"cohort = opened.prepare({', '.join(arguments)})")
    else:
        lines.append(f"cohort = g3d.load_cohort({', '.join(arguments)})")
    if fitted is None:
        return "\n".join(lines) + "\n"
    if fitted.training is None:
        lines.append("model = opened")
    elif out := [name for i, name in enumerate(cohort.names) if i not in fitted.training.subjects]:
        lines.append(f"training = cohort.including(set(cohort.names) - set({out!r}))")
        lines.append(f"model = g3d.fit(training, ranks={fitted.ranks})")
    else:
        lines.append(f"model = g3d.fit(cohort, ranks={fitted.ranks})")
    shown = "model" if state.ranks == fitted.ranks else f"model.cut({state.ranks})"
    lines += [
        f"original = cohort[cohort.names.index({cohort.names[state.subject]!r})]",
        f"residual = original - {shown}.reconstruct(original)",
        "print(np.sqrt(np.mean(residual**2, dtype=float)))",
    ]
    return "\n".join(lines) + "\n"


def _source(source: Any) -> str:
    if isinstance(source, Sample):
        return source.python
    if isinstance(source, str | os.PathLike):
        return repr(os.fspath(source))
    if all(isinstance(each, str | os.PathLike) for each in source):
        return repr([os.fspath(each) for each in source])
    return "volumes"  # layers have no path: the user supplies a list of g3d.Volume


def _options(options: LoadOptions, any_bad: bool) -> list[str]:
    values = {each.name: getattr(options, each.name) for each in fields(options)}
    values["skip_bad"] = any_bad
    given = {name: value for name, value in values.items() if value not in (None, (), "auto")}
    return [
        f"{name}={_source(value) if isinstance(value, os.PathLike) else repr(value)}"
        for name, value in given.items()
        if value is not False
    ]
