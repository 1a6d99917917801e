"""Whether the coefficients predict a column."""

from pathlib import Path
from typing import TYPE_CHECKING

from ..core.tensor import Ranks
from ..model.tables import write_csv
from ..progress import Steps
from .groups import Groups
from .jobs import in_one_step
from .tool import Tool

if TYPE_CHECKING:
    import pandas as pd


class Prediction(Tool):
    topic = "prediction"
    depends_on = frozenset({"loaded", Groups.table_topic})

    def forget(self) -> None:
        self.table: pd.DataFrame | None = None

    def run(self, column: str, ranks: Ranks) -> None:
        if (cohort := self.workspace.tool(Groups).cohort) is None:
            return

        def steps() -> Steps[pd.DataFrame]:
            from ..analysis.prediction import predict_steps

            return (yield from predict_steps(cohort, column, ranks))

        def take(table: pd.DataFrame) -> None:
            self.table = table
            self.announce()

        self.workspace.jobs.start(self.topic, steps(), take, "Predicting")
        self.workspace.update(error="", notice="")

    def save(self, path: Path) -> None:
        if (table := self.table) is not None:
            self.workspace.save(path, in_one_step(lambda: write_csv(table, path), "Saving"))

    @property
    def python(self) -> str:
        if self.table is None:
            return ""
        line = "guesses = g3d.predict(cohort, {column!r}, ranks={ranks})".format(**self.table.attrs)
        return f"{self.workspace.tool(Groups).python}\n{line}".strip()
