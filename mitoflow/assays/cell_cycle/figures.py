"""What both reports show: Grad-CAM galleries, and the marker's threshold."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from matplotlib.ticker import LogLocator

from mitoflow.assays.cell_cycle.classifier import GradCam, centred
from mitoflow.imaging import Array
from mitoflow.reports.embedding import data_uri
from mitoflow.reports.figures import figure
from mitoflow.reports.pictures import jpeg

SHOWN, TILE = 12, 80


def gallery(grad_cam: GradCam, crops: Array) -> bytes:
    """A column for each cell: its channels, then the evidence for each class over the first."""
    images, maps = centred(crops, grad_cam.description), grad_cam(crops)
    low, high = np.percentile(images, [0.5, 99.7], axis=(0, 2, 3))[..., None, None]
    grey = (255 * ((images - low) / (high - low + 1e-9)).clip(0, 1)).astype(np.uint8)
    columns = []
    for planes, by_class in zip(grey, maps, strict=True):
        tiles = [cv2.cvtColor(plane, cv2.COLOR_GRAY2BGR) for plane in planes]
        for heat in (255 * by_class / max(by_class.max(), 1e-9)).astype(np.uint8):
            tiles.append(
                cv2.addWeighted(
                    tiles[0], 0.45, cv2.applyColorMap(heat, cv2.COLORMAP_INFERNO), 0.7, 0
                )
            )
        columns.append(np.vstack([cv2.resize(tile, (TILE, TILE)) for tile in tiles]))
    return jpeg(np.hstack(columns))


def marker_histogram(path: Path, marker: Mapping[str, Any]) -> str:
    with figure(path, 4.8, 2.6) as drawn:
        axes, limits = drawn.subplots(), np.exp(marker["thresholds"])
        axes.stairs(marker["counts"], np.exp(marker["edges"]), fill=True, color="#cfe1ee")
        for limit in limits:
            axes.axvline(limit, color="#d55e00")
        title = f"{' | '.join(marker['classes'])} at {', '.join(f'{at:.3g}' for at in limits)}"
        axes.set(
            xscale="log",
            xlabel=f"{marker['channel']} over its background",
            ylabel="Training cells",
            title=title,
        )
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter("{x:g}")
        axes.xaxis.set_minor_formatter("")
    return data_uri(path)
