"""The one owner of napari's canvas. Tabs reach it only by putting a scene in the workspace."""
