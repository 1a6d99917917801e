"""What every part of the dock has in common. Panels hold no state: they show the workspace."""

from typing import Any, ClassVar

from ..workspace.state import State
from .attachment import Attachment


class Panel:
    topics: ClassVar[frozenset[str]]  # the changes that it shows
    title: ClassVar[str] = ""  # of its tab, if it is one
    body: Any

    def __init__(self, attachment: Attachment) -> None:
        self.attachment = attachment
        self.viewer, self.workspace = attachment.viewer, attachment.workspace
        self.body = self.build()

    @property
    def state(self) -> State:
        return self.workspace.state

    def build(self) -> Any:
        raise NotImplementedError

    def refresh(self, topics: frozenset[str]) -> None:
        raise NotImplementedError
