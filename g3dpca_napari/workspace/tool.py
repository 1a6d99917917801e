"""What the tabs' states have in common."""

from collections.abc import Mapping
from typing import Any, ClassVar

from .scene import Scene, View
from .workspace import Workspace


class Tool:
    """Results that a tab shows. They go, with their job, when what they depend on changes."""

    topic: ClassVar[str]  # announced when the results change; also the lane of its jobs
    depends_on: ClassVar[frozenset[str]] = frozenset({"loaded"})

    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace
        self.forget()
        workspace.outdated.connect(self._outdate)
        workspace.changed.connect(self._heard, priority=1)

    def forget(self) -> None:
        """Set every result to its empty value."""

    def announce(self) -> None:
        self.workspace.announce(self.topic)

    def show(
        self, caption: str, *views: View, fields: Mapping[str, Any] = {}, **options: Any
    ) -> None:
        """`options` are the scene's, and `fields` change in the state at the same time."""
        self.workspace.show(Scene(views, caption, self, **options), **fields)

    @property
    def showing(self) -> bool:
        scene = self.workspace.state.scene
        return scene is not None and scene.owner is self

    def _outdate(self, topics: frozenset[str]) -> None:
        if topics & self.depends_on:
            self.forget()

    def _heard(self, topics: frozenset[str]) -> None:
        if topics & self.depends_on:
            self.workspace.jobs.drop(self.topic)
            self.announce()
