"""The viewer's settings while our layers have it, and giving them back."""

from typing import Any

from napari.components.overlays import TextOverlay

from .transition import Step

SIDES = ("left", "right")


class ViewerSettings:
    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer
        self._settings: list[tuple[Any, str, Any]] = []
        self._hidden: list[Any] = []
        self._undrawn = [("left", " ", False), ("left", "R", True), ("right", "L", True)]

    @property
    def taken(self) -> bool:
        return bool(self._settings)

    def take(self, others: list[Any]) -> None:
        """Set the viewer up for panels side by side, and hide the user's own layers."""
        self._hidden += [layer for layer in others if layer.visible]
        for layer in self._hidden:
            layer.visible = False
        canvas = self._viewer.canvas
        wanted = [
            (canvas.grid, "stride", 1),
            (canvas.grid, "shape", (1, -1)),
            (canvas.grid, "enabled", True),
            (self._viewer.scene.camera, "mouse_pan", True),
        ]
        for owner, name, value in wanted:
            self._settings.append((owner, name, getattr(owner, name)))
            setattr(owner, name, value)

    def give_back(self, keep_hidden: Any = lambda _: False) -> None:
        """`keep_hidden` tells which of the user's layers would be in the way."""
        for owner, name, value in reversed(self._settings):
            setattr(owner, name, value)
        for layer in self._hidden:
            layer.visible = not keep_hidden(layer)
        self._settings, self._hidden = [], [each for each in self._hidden if not each.visible]

    def mark_sides(self, letters: str) -> None:
        """Write a letter at each side of the canvas, or none.

        A blank stays in its place. Mesa 22's software renderer crashes napari when a layer is
        deleted while a single image, and no text, is all that the canvas draws.
        """
        if letters or self.taken:
            self._undrawn = []
        for side, letter in zip(SIDES, letters or "  ", strict=True):
            if letters or self.taken or f"g3dpca_{side}" in self._viewer.canvas.overlays:
                self._write(side, text=letter, box=bool(letters), opacity=1)

    def lettering(self, draw: Step) -> Step | None:
        """napari is slow to draw each letter for the first time, so it does that unseen."""

        def draw_one() -> None:
            side, letter, box = self._undrawn.pop(0)
            self._write(side, text=letter, box=box, opacity=0)
            draw()

        return draw_one if self._undrawn else None

    def _write(self, side: str, **shown: Any) -> None:
        overlays, name = self._viewer.canvas.overlays, f"g3dpca_{side}"
        if name in overlays:
            overlays[name].update(shown)
        else:
            look = {"position": f"middle_{side}", "box_color": "#000000b0", "color": "#f0c040"}
            overlays[name] = TextOverlay(font_size=10, visible=True, **shown, **look)
