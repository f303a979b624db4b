"""A results folder in napari, whose corrections go back into it."""
