"""The figure of one nucleus: its layers, their outlines, and their curves."""

from pathlib import Path

import numpy as np

from mitoflow.assays.micronuclei.clsa.detector import ClsaDetector, load
from mitoflow.assays.micronuclei.clsa.signature import middle_layers
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.levels import level
from mitoflow.inference.models import Model
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.maps import nearest_label
from mitoflow.nuclei.scans import tiles_for
from mitoflow.reports.figures import PALETTE, figure
from mitoflow.results.folder import read_run
from mitoflow.results.provenance import recalled_dna
from mitoflow.results.records import RecordFiles


def explain(
    dna: Array, x: float, y: float, diameter: float, detector: ClsaDetector, path: Path
) -> str:
    """Draw the analysis of the nucleus nearest to (x, y), and return its verdict."""
    tile = max(
        tiles_for(dna.shape, diameter),
        key=lambda candidate: float(candidate.depth(np.array(y), np.array(x))),
    )
    regions = detector.regions(level(dna[tile.window], diameter).pixels, diameter)
    if not regions.windows:
        raise MitoflowError("CLSA finds no nucleus there")
    place = (np.array([y, x]) - tile.corner) * regions.nuclei.shape / dna[tile.window].shape
    nucleus = int(nearest_label(regions.nuclei)[tuple(place.astype(int))])
    reading, mu = regions.readings([nucleus])[nucleus], detector.analysis.mu
    values, bounds = regions.layers.values[regions.windows[nucleus]], regions.layers.bounds
    fires = reading.strength > mu
    verdict = (
        f"YOLO {'recognises' if nucleus <= regions.boxed else 'does not recognise'} this nucleus. "
        f"Three consecutive layers share a peak of {reading.strength:.1f} against μ = {mu:g}, "
        f"so CLSA {'marks' if fires else 'does not mark'} it."
    )
    layers = middle_layers(len(bounds) + 1)
    with figure(path, max(9, 1.3 * (len(layers) + 1)), 4.8) as drawn:
        grid = drawn.subplots(3, len(layers) + 1, sharey="row", squeeze=False)
        drawn.suptitle(verdict)
        grid[0, 0].imshow(np.digitize(values, bounds), cmap="gray", vmin=0, vmax=len(bounds))
        grid[0, 0].set_title("layers")
        if fires and reading.place:
            grid[0, 0].plot(*reading.place, "o", color=PALETTE[4], fillstyle="none", markersize=14)
        for column, layer in enumerate(layers, 1):
            picture, signature, energy = grid[:, column]
            picture.imshow(values > bounds[-layer], cmap="gray", vmin=0, vmax=1.6)
            picture.set_title(f"layer {layer}")
            if layer not in reading.layers:
                signature.text(0.5, 0.5, "not read", ha="center", transform=signature.transAxes)
                signature.set_xticks([])
                energy.set_xticks([])
                continue
            row = reading.layers.tolist().index(layer)
            picture.plot(*reading.outlines[row].T, color=PALETTE[5], linewidth=1)
            picture.plot(
                *reading.outlines[row][np.abs(reading.energies[row]) > mu].T,
                ".",
                color=PALETTE[4],
                markersize=3,
            )
            signature.plot(reading.signatures[row])
            energy.plot(reading.energies[row])
            energy.axhspan(-mu, mu, color="#e3e3e3")
        for axes in (*grid[0], *grid[1:, 0]):
            axes.set_axis_off()
        for axes, name in zip(grid[1:, 1], ("signature (%)", "short-window energy"), strict=True):
            axes.set_ylabel(name)
            axes.tick_params(labelleft=True)
    return verdict


def explain_counted(folder: Path, field: str, nucleus: int, model: Model, path: Path) -> str:
    """The same for a nucleus in a results folder, by its field and number."""
    run = read_run(folder, "micronuclei")
    entry = next(
        (known for known in run["fields"] if known["name"] == field and "key" in known), None
    )
    record = RecordFiles(folder, entry["stem"]).load() if entry else {}
    if not entry or not 1 <= nucleus <= len(record["nuclei"]["x"]):
        raise MitoflowError(f"{folder} has no nucleus {nucleus} in a field {field!r}")
    x, y = (record["nuclei"][axis][nucleus - 1] for axis in "xy")
    dna = recalled_dna(entry, run).read_dna()
    return explain(dna, x, y, record["diameter"], load(model, Hardware()), path)
