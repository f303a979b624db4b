"""Outlines that were saved as shapes, drawn as label images: ImageJ's ROIs and QuPath's GeoJSON.

In both, whole coordinates lie on the pixels' corners, not their centres.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array

Part = Literal["nuclei", "cells"]  # which outline to take of a cell that has both
Window = tuple[slice, slice]


def from_rois(path: Path, shape: tuple[int, ...]) -> Array:
    import roifile

    rois = roifile.roiread(path)
    ids = np.zeros(shape, np.int32)
    kinds = roifile.ROI_TYPE
    for number, roi in enumerate(rois if isinstance(rois, list) else [rois], 1):
        if roi.roitype in (kinds.LINE, kinds.FREELINE, kinds.POLYLINE, kinds.ANGLE, kinds.POINT):
            raise MitoflowError(f"the ROI {roi.name} is a line or a point, and encloses nothing")
        window, y, x = _centres(shape, roi.top, roi.left, roi.bottom, roi.right)
        if roi.roitype == kinds.OVAL:
            down = (2 * y - roi.top - roi.bottom) / max(1, roi.bottom - roi.top)
            across = (2 * x - roi.left - roi.right) / max(1, roi.right - roi.left)
            ids[window][np.hypot(down, across) < 1] = number
            continue
        for corners in roi.coordinates(multi=True):
            ids[window][_inside(corners, y, x)] = number
    return ids


def from_geojson(path: Path, shape: tuple[int, ...], part: Part) -> Array:
    content = json.loads(path.read_text("utf-8-sig"))
    features = content if isinstance(content, list) else content.get("features", [content])
    # Where cells were detected, the annotations are the regions that they were sought in.
    detected = [feature for feature in features if _kind(feature) in ("cell", "detection")]
    geometries = (
        (part == "nuclei" and feature.get("nucleusGeometry")) or feature.get("geometry", feature)
        for feature in detected or features
    )
    objects = [_drawn(geometry, shape) for geometry in geometries if geometry]
    ids, regions = np.zeros(shape, np.int32), []
    largest_first = sorted(enumerate(objects, 1), key=lambda entry: -entry[1][1].sum())
    for number, (window, inside) in largest_first:
        below = np.unique(ids[window][inside])
        if len(below) == 1 and below[0] and objects[below[0] - 1][1].sum() > 4 * inside.sum():
            regions.append(below[0])
        ids[window][inside] = number
    return ids if detected else np.where(np.isin(ids, regions), 0, ids)


def _kind(feature: dict[str, Any]) -> str:
    properties = feature.get("properties") or {}
    stated = properties.get("objectType") or properties.get("object_type") or feature.get("id")
    return str(stated).removeprefix("Path").removesuffix("Object").lower()


def _drawn(geometry: dict[str, Any], shape: tuple[int, ...]) -> tuple[Window, Array]:
    kind = geometry.get("type")
    if kind not in ("Polygon", "MultiPolygon"):
        raise MitoflowError(
            f"holds a {kind or 'part'}, which is not an outline and encloses nothing"
        )
    polygons = [geometry["coordinates"]] if kind == "Polygon" else geometry["coordinates"]
    rings = [np.array(ring, float)[:, :2] for polygon in polygons for ring in polygon]
    corners = np.concatenate(rings)
    (left, top), (right, bottom) = corners.min(0), corners.max(0)
    if top > shape[0] or left > shape[1]:
        raise MitoflowError(
            f"has an outline at x = {left:.0f}, y = {top:.0f}, outside the image of {shape[1]} x "
            f"{shape[0]} px; was it drawn on another image?"
        )
    window, y, x = _centres(shape, int(top), int(left), int(bottom), int(right))
    return window, np.logical_xor.reduce([_inside(ring, y, x) for ring in rings])  # with holes


def _centres(
    shape: tuple[int, ...], top: int, left: int, bottom: int, right: int
) -> tuple[Window, Array, Array]:
    window = np.s_[max(0, top - 1) : max(0, bottom + 1), max(0, left - 1) : max(0, right + 1)]
    y, x = np.meshgrid(
        *(np.arange(n)[side] + 0.5 for n, side in zip(shape, window, strict=True)), indexing="ij"
    )
    return window, y, x


def _inside(corners: Array | Sequence[Sequence[float]], y: Array, x: Array) -> Array:
    from matplotlib.path import Path as Outline

    points = np.column_stack([x.ravel(), y.ravel()])
    return Outline(corners).contains_points(points).reshape(x.shape)
