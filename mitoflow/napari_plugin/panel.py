"""The panel that steps through fields, changes calls and saves."""

from pathlib import Path
from typing import Any

import napari
from magicgui.widgets import ComboBox, Container, FileEdit, Label, PushButton
from napari.layers import Layer

from mitoflow.errors import MitoflowError
from mitoflow.napari_plugin.corrections import save_corrections
from mitoflow.napari_plugin.layers import CALLS, KEY, colours, field_layers
from mitoflow.results.analysis import REJECTED
from mitoflow.review.results import Results


class Panel(Container):  # type: ignore[misc]
    """Leaving a field stores its corrections. Saving also works them into the tables."""

    def __init__(self, viewer: "napari.viewer.Viewer") -> None:
        self.viewer = viewer
        self.results: Results | None = None
        self.folder = FileEdit(label="Results", mode="d")
        self.field = ComboBox(label="Field", choices=self._fields)
        self.call = ComboBox(label="Call", choices=self._calls)
        self.give = PushButton(text="Give this call to the selected points")
        self.save = PushButton(text="Save corrections")
        self.outcome = Label()
        parts = [self.folder, self.field, self.call, self.give, self.save, self.outcome]
        super().__init__(widgets=parts)
        self._follow_layers()
        viewer.layers.events.inserted.connect(self._follow_layers)
        self.folder.changed.connect(self._open)
        self.field.changed.connect(self._step)
        self.give.clicked.connect(self._give_call)
        self.save.clicked.connect(self._save)

    def _fields(self, _: Any) -> list[str]:
        return list(self.results.entries) if self.results else []

    def _calls(self, _: Any) -> list[str]:
        return [*self.results.calls, REJECTED] if self.results else []

    def _layers(self) -> list[Any]:
        return [layer for layer in self.viewer.layers if KEY in layer.metadata]

    def _follow_layers(self, _: Any = None) -> None:
        """They may also have come from a folder that was dropped on the window."""
        if layers := self._layers():
            origin = layers[-1].metadata[KEY]
            self.results = origin.results
            with self.field.changed.blocked(), self.folder.changed.blocked():
                self.reset_choices()
                self.field.value, self.folder.value = origin.field, origin.results.folder

    def _open(self, folder: Path) -> None:
        if (folder / "run.json").is_file():
            results = Results(folder)
            self._show(results, next(iter(results.entries)))

    def _step(self, field: str) -> None:
        if self.results:
            self._show(self.results, field)

    def _show(self, results: Results, field: str) -> int | None:
        """Returns how many corrections were stored first. If they cannot be, the layers stay."""
        try:
            saved, layers = save_corrections(self._layers()), field_layers(results, field)
        except MitoflowError as error:
            self.outcome.value = str(error)
            self._follow_layers()
            return None
        for layer in self._layers():
            self.viewer.layers.remove(layer)
        for data in layers:
            self.viewer.add_layer(Layer.create(*data))
        self.outcome.value = f"{saved} stored; save to update the tables" if saved else ""
        return saved

    def _give_call(self) -> None:
        for layer in self._layers():
            if (origin := layer.metadata[KEY]).role == CALLS and layer.selected_data:
                layer.features.loc[list(layer.selected_data), "call"] = self.call.value
                layer.face_color = colours(origin.results, list(layer.features["call"]))

    def _save(self) -> None:
        if (results := self.results) and self._show(results, self.field.value) is not None:
            results.rebuild()
            self.outcome.value = "Saved. The tables and the report are up to date."
