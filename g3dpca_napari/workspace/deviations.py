"""How unlike the training scans each of the other loaded scans is."""

from dataclasses import replace

import numpy as np

from ..core.stack import training_subjects
from ..errors import InputError
from ..model.fitting import require_norm
from ..model.norm import Deviation
from ..progress import Progress, Steps
from .state import State
from .tool import Tool


class Deviations(Tool):
    topic = "deviations"
    depends_on = frozenset({"loaded", "fitted"})

    def forget(self) -> None:
        self.scores: dict[int, Deviation] | None = None

    def switch(self, on: bool) -> None:
        """Learn what is usual with this fit and later ones, or stop."""
        workspace, state = self.workspace, self.workspace.state
        if (cohort := state.cohort) is None:
            return
        learned = state.fitted and state.fitted.norm
        if on and not learned:
            try:
                training = training_subjects(cohort.names, cohort.persons, state.held_out)
                require_norm(cohort.shape, len({cohort.persons[each] for each in training}))
            except InputError as error:
                workspace.update(error=str(error), notice="")
                self.announce()
                return
        workspace.show(norm=on)
        if on and not learned:
            workspace.fit()

    def score(self) -> None:
        """Start on the scans that the model has not seen, unless that is done or under way."""
        jobs = self.workspace.jobs

        def take(scores: dict[int, Deviation]) -> None:
            self.scores = scores
            self.announce()

        if self.scores is None and not jobs.busy(self.topic):
            jobs.start(self.topic, ranked_deviations(self.workspace.state), take)

    def go_to(self, subject: int) -> None:
        if self.scores and (cohort := self.workspace.state.cohort):
            point = cohort.grid.voxel_at(self.scores[subject].position)
            self.workspace.show(subject=subject, point=point, crosshair=True)


def ranked_deviations(state: State) -> Steps[dict[int, Deviation]]:
    """Of the scans that the model has not seen, without their maps, by falling peak."""
    fitted, model, cohort, found = state.fitted, state.model, state.cohort, {}
    if not (state.norm and fitted and fitted.norm and model and cohort):
        return {}
    subjects = [each for each in range(len(cohort)) if not fitted.has_seen(each)]
    for done, subject in enumerate(subjects):
        yield Progress("Scoring", done, len(subjects))
        deviation = model.deviation(cohort[subject], cohort.covered(subject))
        found[subject] = replace(deviation, z=np.empty(0))
    return dict(sorted(found.items(), key=lambda item: -item[1].peak))
