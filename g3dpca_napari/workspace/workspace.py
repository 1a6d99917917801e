"""The state of one viewer, and the main actions on it: load, fit, select."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from psygnal import Signal

from ..core.ranks import checked_ranks
from ..core.tensor import Ranks
from ..errors import InputError
from ..model.file import load_model
from ..model.model import Model
from ..progress import Steps
from ..scans import LoadOptions, warnings_about
from . import background
from .comparison import Comparison, unfitted_views
from .jobs import Jobs, in_one_step
from .models import fitted_steps, opened_on
from .scene import Scene, Space, View
from .sources import (
    Loaded,
    Opened,
    Request,
    Sample,
    prepare_steps,
    search_and_prepare,
    search_steps,
    with_tick,
)
from .state import Fitted, State

LOAD, FIT, OPEN = "load", "fit", "open"
COMPARED = frozenset(
    {"fitted", "lesson_fit", "ranks", "baseline", "gram", "volume_change", "norm", "deviation"}
)
_BACK_TO_COMPARISON: dict[str, Any] = {"scene": None, "lesson_fit": None, "covered": False}


class Workspace:
    """`changed` names the fields of `state` that changed, or whatever else was announced."""

    changed = Signal(frozenset)
    # Comes first, and its listeners announce nothing, so that nobody is told of stale results.
    outdated = Signal(frozenset)

    def __init__(self) -> None:
        self.state = State()
        self.comparison: Comparison | None = None
        self.jobs = Jobs()
        self.jobs.changed.connect(lambda: self.announce("jobs"))
        self.jobs.progressed.connect(lambda: self.announce("progress"))
        self.jobs.failed.connect(lambda message: self.update(error=message, notice=""))
        self._tools: dict[Any, Any] = {}

    def tool[Tool](self, kind: Callable[[Workspace], Tool]) -> Tool:
        """This workspace's one instance of a tab's state, which outlives the tab."""
        if kind not in self._tools:
            self._tools[kind] = kind(self)
        return self._tools[kind]

    def update(self, **fields: Any) -> None:
        """Change fields together, so that no listener sees half a change."""
        old, self.state = self.state, replace(self.state, **fields)
        self.announce(*(name for name, new in fields.items() if getattr(old, name) != new))

    def announce(self, *topics: str) -> None:
        self.outdated.emit(frozenset(topics))
        if COMPARED.intersection(topics):
            shown = self.state.shown
            self.comparison = Comparison(self.state, shown) if shown else None
        if {"fitted", "loaded"}.intersection(topics):
            self.jobs.drop(*background.LANES)
        if self.comparison and {*COMPARED, "subject", "core"}.intersection(topics):
            background.fill_in(self.jobs, self.state, self.comparison, self.announce)
        if topics:
            self.changed.emit(frozenset(topics))

    def close(self) -> None:
        """Stop all work, and tell nobody: the window is going."""
        self.changed.disconnect()
        self.jobs.started.disconnect()
        self.jobs.drop()

    # What is on the canvas

    @property
    def space(self) -> Space | None:
        if self.state.loaded:
            return Space.of(self.state.loaded).under(self.state.model)
        return Space.of_model(self.state.model) if self.state.model else None

    @property
    def scene(self) -> Scene:
        state = self.state
        if state.scene:
            return state.scene
        if self.comparison:
            return Scene(self.comparison.views, scans=state.cohort)
        if state.cohort is not None:
            return Scene(unfitted_views(state.cohort, state.pending), scans=state.cohort)
        model = state.model
        return Scene((View.of("Mean", lambda _: model.mean),) if model else ())

    def show(self, scene: Scene | None = None, **fields: Any) -> None:
        """Put a tool's scene on the canvas, or the comparison back."""
        self.update(**_BACK_TO_COMPARISON | {"scene": scene} | fields)

    def set_ranks(self, ranks: Ranks) -> None:
        if self.state.shape:
            self.show(ranks=checked_ranks(ranks, self.state.shape))

    def keep_variance(self, share: float) -> None:
        if self.state.fitted and (table := self.state.fitted.table):
            self.set_ranks(table.keeping(share))

    def go_to_slice(self, index: int) -> None:
        if shape := self.state.shape:
            point, axis = list(self.state.point), self.state.axis
            point[axis] = int(np.clip(index, 0, shape[axis] - 1))
            self.update(point=tuple(point))

    # Loading

    @property
    def can_fit(self) -> bool:
        """An opened model is only ever replaced by closing it."""
        state = self.state
        return bool(state.loaded) and not state.opened and not self.jobs.busy(LOAD, FIT, OPEN)

    def load(self, source: Any, *, then_fit: bool = False, **options: Any) -> None:
        """Load new scans. What is loaded now stays until they are ready."""
        usual = source.options if isinstance(source, Sample) else LoadOptions()
        request = Request(source, replace(usual, **options), like=self._wanted_model)
        self._load(request, (then_fit or isinstance(source, Sample)) and not request.like)

    def reload(self, **options: Any) -> None:
        """Load the same source with other options, and refit if there was a fit."""
        if request := self.state.request:
            options_now = replace(request.options, **options)
            like = self._wanted_model
            self._load(replace(request, options=options_now, like=like), self._refits and not like)

    def load_corrected(self, request: Request, table: Any) -> None:
        """Load what `request` found, as this table of scans now has it."""
        kinds = set(table["kind"][table["skipped"] == ""])
        kind = request.options.kind if request.options.kind in kinds else None
        options = replace(request.options, kind=kind)
        self._load(Request(table, options, like=self._wanted_model), self._refits)

    def choose_kind(self, kind: str) -> None:
        """Another kind has other scans, so choices that name scans are forgotten."""
        if request := self.state.request:
            self.update(request=replace(request, volumes_each=1))
            self.reload(
                kind=kind, index=None, template=None, region=None, exclude=(), keep_flagged=False
            )

    def tick(self, name: str, included: bool) -> None:
        loaded = self.state.loaded
        if loaded is None or self.jobs.busy(LOAD):
            return
        if not included and list(loaded.cohort.names) == [name]:
            self.update(error="At least one scan must stay in the cohort.")
            return
        if name in loaded.prepared_with.exclude:  # it has no volume yet
            self.reload(exclude=set(loaded.request.options.exclude) - {name})
        else:
            self._take(self._refits, with_tick(loaded, name, included))

    @property
    def _wanted_model(self) -> Opened | None:
        """The opened model, or the one for which scans are still being prepared."""
        request = self.state.request
        return request.like if request and self.jobs.busy(LOAD) else self.state.opened

    @property
    def _refits(self) -> bool:
        """Whether a change to the cohort should end in a fit, as the user has or wants one."""
        return self.jobs.busy(FIT) or (self.state.model is not None and not self.state.opened)

    def _load(self, request: Request, then_fit: bool) -> None:
        def abandon() -> None:
            if self.state.loaded:
                self.update(request=self.state.loaded.request)

        def take(loaded: Loaded) -> None:
            self._take(then_fit, loaded)
            lines = warnings_about(loaded.cohort, keywords=False)
            self.update(notice="\n".join(lines))

        def prepare(searched: Request) -> None:
            self.jobs.start(LOAD, prepare_steps(searched), take, "Reading scans", abandon)
            self.update(request=searched)

        if isinstance(request.source, Sample):  # its search finds no choice to show meanwhile
            self.jobs.start(LOAD, search_and_prepare(request), take, "Reading scans", abandon)
        else:
            self.jobs.start(LOAD, search_steps(request), prepare, "Looking for scans", abandon)
        self.jobs.drop(FIT)
        self.update(request=request, pending=False, error="", notice="")

    def _take(self, then_fit: bool, loaded: Loaded) -> None:
        fields = self.state.on_loading(loaded)
        fields["pending"] = then_fit
        if loaded.request.like and not then_fit:
            fields |= opened_on(loaded.request.like, loaded.cohort)
        self.jobs.drop(FIT)
        if then_fit:
            self._start_fit(replace(self.state, **fields))
        self.show(error="", notice="", **fields)

    # Fitting

    def fit(self, held_out: frozenset[str] | None = None) -> None:
        state = self.state
        if state.loaded and not state.opened and not self.jobs.busy(LOAD):
            self._start_fit(state if held_out is None else replace(state, held_out=held_out))
            self.update(error="", notice="")

    def _start_fit(self, state: State) -> None:
        cohort, names = state.cohort, state.held_out
        assert cohort is not None

        def deliver(result: tuple[Model, Fitted]) -> None:
            model, fitted = result
            self.show(model=model, opened=None, fitted=fitted, held_out=names, pending=False)

        steps = fitted_steps(cohort, state.ranks, names, state.subject, state.norm)
        self.jobs.start(FIT, steps, deliver, "Fitting", partial(self.update, pending=False))

    def toggle_hold_out(self) -> None:
        """Refit without the shown subject's person, or with everyone if they are out already."""
        if (cohort := self.state.cohort) is not None:
            subject = self.state.subject
            out = self.comparison is not None and self.comparison.held_out(subject)
            self.fit(frozenset() if out else frozenset([cohort.names[subject]]))

    def open_model(self, path: Path) -> None:
        def deliver(model: Model) -> None:
            opened = Opened(model, path)
            if request := self.state.request:
                self._load(replace(request, like=opened), then_fit=False)
            else:
                point = tuple(length // 2 for length in model.shape)
                self.show(model=model, opened=opened, ranks=model.ranks, point=point, error="")

        def read() -> Model:
            model = load_model(path)
            if len(model.shape) != 3:
                raise InputError(f"This model has {len(model.shape)} axes; the viewer shows 3.")
            return model

        self.jobs.start(OPEN, in_one_step(read, "Opening the model"), deliver, "Opening")

    def close_model(self) -> None:
        """Forget an opened model, and prepare the scans for their own sake again."""
        if self.state.opened:
            self.jobs.drop(LOAD)
            self.show(model=None, opened=None, fitted=None)
            self.reload()

    def save[T](
        self,
        path: Path,
        steps: Steps[T],
        then: Callable[[T], object] = lambda _: None,
        warning: str = "",
    ) -> None:
        """Write an output. Each has its own lane, so no later action can drop it."""

        def deliver(result: T) -> None:
            then(result)
            self.update(notice=f"Saved {path.name}. {warning}".strip(), error="")

        self.jobs.start(f"save {path}", steps, deliver, "Saving")
