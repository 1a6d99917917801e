"""Running a workspace's jobs by hand, and checking its words against its pixels."""

import re

import numpy as np
import pytest
from reference import rmse

from g3dpca_napari.workspace.readout import readout
from g3dpca_napari.workspace.workspace import Workspace


class Driven(Workspace):
    """Jobs advance only when told to, and a dropped one still reports, as a late thread would."""

    def __init__(self):
        super().__init__()
        self.running = []
        self.jobs.started.connect(self.running.append)

    def advance(self, job=0, steps=10**9):
        chosen = self.running[job % len(self.running)]
        try:
            for _ in range(steps):
                self.jobs.report(chosen, next(chosen.steps))
            return
        except StopIteration as stop:
            end, outcome = self.jobs.complete, stop.value
        except Exception as error:
            end, outcome = self.jobs.fail, error
        self.running.remove(chosen)
        end(chosen, outcome)

    def settle(self):
        while self.running:
            self.advance()
        return self

    @property
    def words(self):
        return readout(self.state, self.comparison)


def first_number(text):
    found = re.search(r"\d+(\.\d+)?", text)
    return float(found[0]) if found else None


def assert_true_of(headline, details, original, reconstruction, axis, index):
    """`original` and `reconstruction` have axes x, y, z."""
    close = {"rel": 2e-3, "abs": 1e-5}
    assert first_number(headline) == pytest.approx(rmse(original, reconstruction), **close)
    planes = (each.take(index, axis) for each in (original, reconstruction))
    assert first_number(details) == pytest.approx(rmse(*planes), **close)


def assert_training_status_is_true(headline, state):
    """The mean gives away who trained the model, whatever the bookkeeping says."""
    assert "fault" not in state.error
    training = state.shown.training
    if training is None:
        assert "training set unknown" in headline
        return
    mean = np.mean([state.cohort[i] for i in training.subjects], axis=0)
    np.testing.assert_allclose(state.shown.cores.basis.mean, mean, atol=1e-5 * abs(mean).max())
    assert ("held out" in headline) == (state.subject not in training.subjects)
    assert ("preview" in headline) == (state.shown_ranks != state.shown.ranks)
