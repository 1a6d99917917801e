"""A guided tour: it sets the real controls at each stop, and gives the user's state back."""

from dataclasses import replace

from .parts import Parts
from .sources import synthetic_sample
from .state import State
from .tool import Tool
from .tours.course import Course, Material, Stop
from .tours.method import METHOD
from .workspace import FIT, LOAD

GIVEN_BACK = (
    *("model", "opened", "fitted", "lesson_fit", "ranks", "held_out", "subject", "axis", "point"),
    *("baseline", "volume_change", "norm", "scene", "covered", "wide"),
)


class Tour(Tool):
    topic = "tour"
    course = METHOD
    _awaiting_sample = False
    _wide_before: bool | None = None  # which is given back even if other scans end the tour

    def forget(self) -> None:
        self.position = 0
        self._material: Material | None = None
        self._before: State | None = None

    @property
    def stop(self) -> Stop | None:
        """The current stop with its numbers filled in, or None outside a tour."""
        if self._material is None:
            return None
        stop, numbers = self.course.stops[self.position], self._material.numbers
        return replace(
            stop, text=stop.text.format_map(numbers), question=stop.question.format_map(numbers)
        )

    def can_run(self, course: Course) -> bool:
        """Whether it can on the loaded scans. If not, starting it loads the sample instead."""
        loaded = self.workspace.state.loaded
        return loaded is not None and course.suits(loaded.request)

    def start(self, course: Course = METHOD) -> None:
        if self._material:
            return
        self.course, workspace = course, self.workspace
        if self.can_run(course):
            steps = course.material(workspace.state)
            workspace.jobs.start(self.topic, steps, self._begin, "Preparing the tour")
        else:
            workspace.jobs.drop(self.topic)
            workspace.load(synthetic_sample(), **course.sample_options)
            self._awaiting_sample = True

    def move(self, by: int) -> None:
        if self.position + by >= len(self.course.stops):
            self.end()
        elif self._material:
            self.position = max(0, self.position + by)
            self._set_up(self._material)

    def end(self) -> None:
        before, self._wide_before = self._before, None
        self.forget()
        if before:
            self.workspace.jobs.drop(FIT, Parts.topic)
            self.workspace.update(**{field: getattr(before, field) for field in GIVEN_BACK})
        self.announce()

    def _heard(self, topics: frozenset[str]) -> None:
        if "loaded" in topics and self._wide_before is not None:
            wide, self._wide_before = self._wide_before, None
            self.workspace.update(wide=wide)
        super()._heard(topics)
        if self._awaiting_sample and "jobs" in topics and not self.workspace.jobs.busy(LOAD, FIT):
            self._awaiting_sample = False
            if self.can_run(self.course):
                self.start(self.course)

    def _begin(self, material: Material) -> None:
        self._material, self._before = material, self.workspace.state
        self._wide_before = self._before.wide
        middle = tuple(length // 2 for length in self._before.shape or ())
        self.workspace.update(axis=2, point=middle, wide=True)
        self._set_up(material)

    def _set_up(self, material: Material) -> None:
        self.workspace.jobs.drop(FIT, Parts.topic)
        plain = {"volume_change": False, "norm": False, "covered": False, "pending": False}
        self.workspace.update(opened=None, lesson_fit=None, **plain)
        material.show(self.workspace, self.course.stops[self.position])
        self.announce()
