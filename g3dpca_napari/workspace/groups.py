"""A participants table, and the column that subjects are coloured and grouped by."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .jobs import in_one_step
from .tool import Tool

if TYPE_CHECKING:
    from ..model.participants import Participants

MOST_NUMBERED_GROUPS = 5  # with more values than this, numbers are a measure and not a label


class Groups(Tool):
    topic = "groups"

    def forget(self) -> None:
        self.participants: Participants | None = None
        self.column = ""

    def open(self, path: Path) -> None:
        if (cohort := self.workspace.state.cohort) is None:
            return

        def read() -> "Participants":
            from ..model.participants import read_participants

            return read_participants(path, cohort.names)

        def take(participants: "Participants") -> None:
            self.participants = participants
            self.workspace.update(error="")
            self.choose(participants.table.columns[0])

        self.workspace.jobs.start(self.topic, in_one_step(read), take, "Reading the table")

    def choose(self, column: str) -> None:
        self.column = column
        self.announce()

    @property
    def measure(self) -> np.ndarray | None:
        """Each subject's value, where the column is a measure such as age."""
        if self.participants is None:
            return None
        values = self.participants.table[self.column]
        is_measure = values.dtype == float and values.nunique() > MOST_NUMBERED_GROUPS
        return values.to_numpy() if is_measure else None

    @property
    def groups(self) -> dict[str, list[int]]:
        """Subjects by label. A measure is split at its median."""
        if self.participants is None:
            return {}
        labels = self.participants.table[self.column].dropna()
        if self.measure is not None:
            median = labels.median()
            labels = (labels > median).map({False: f"up to {median:g}", True: f"over {median:g}"})
        elif labels.dtype == float:
            labels = labels.map("{:g}".format)
        return {str(name): list(rows) for name, rows in labels.groupby(labels).groups.items()}

    @property
    def mismatch(self) -> str:
        if self.participants is None:
            return ""
        lists = {
            "Not in the table": self.participants.unmatched_subjects,
            "In the table but not loaded": self.participants.unmatched_rows,
        }
        return "\n".join(f"{title}: {', '.join(names)}" for title, names in lists.items() if names)
