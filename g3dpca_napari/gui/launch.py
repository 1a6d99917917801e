"""Opening the dock, and a viewer for it."""

# Or `inspect.signature` would need the names that are imported only for type checking.
from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import napari

    from ..workspace.workspace import Workspace

WINDOW = (1680, 940)
ROOM_FOR_ALL = 1600  # on a narrower screen, napari's own panels start folded away


def view(source: Any = None, *, fit: bool = False, **options: Any) -> napari.Viewer:
    """Open a napari viewer with the dock. In a script, call `napari.run()` afterwards.

    Args:
        source: Scans, as `load_cohort` takes them, or saved work.
        fit: Fit once they are loaded.
        options: Those of `load_cohort`.

    Returns:
        The viewer, at once, while the scans still load.

    Example:
        >>> viewer = g3d.view(g3d.synthetic_heads(), fit=True)  # doctest: +SKIP
    """
    import napari

    from ..scans import LoadOptions
    from ..workspace.resume import open_source
    from .attachment import attached_to

    LoadOptions(**options)  # refuse a bad option before any window opens
    viewer = napari.Viewer(title="G3D-PCA", show=False)
    workspace, window = attached_to(viewer).workspace, attached_to(viewer).window
    if source is not None:
        open_source(workspace, source, then_fit=fit, **options)  # while the dock is being built
    open_dock(viewer)
    screen = window.screen().availableGeometry()
    workspace.update(wide=screen.width() < ROOM_FOR_ALL)
    viewer.show()
    window.resize(min(WINDOW[0], screen.width()), min(WINDOW[1], screen.height()))
    window.move(screen.center() - window.rect().center())
    return viewer


def open_dock(viewer: Any) -> Workspace:
    holder, dock = viewer.window.add_plugin_dock_widget("g3dpca-napari", "G3D-PCA")
    holder.show()
    return dock.workspace
