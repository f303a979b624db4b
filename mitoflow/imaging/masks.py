"""Masks that other programs and people have made: label images, ROI sets and GeoJSON."""

from pathlib import Path

import cv2
import numpy as np
import tifffile

from mitoflow import disk
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array, outlines
from mitoflow.imaging.formats import picture, tiff_pages
from mitoflow.imaging.scene import check_size, naming

ROI_SUFFIXES = {".zip", ".roi"}
PICKLED_SUFFIX = ".npy"
MASK_SUFFIXES = ROI_SUFFIXES | {".tif", ".tiff", ".png", ".geojson", PICKLED_SUFFIX}
WHITES = (2**8 - 1, 2**16 - 1, 2**24 - 1)


def read_mask(path: Path, shape: tuple[int, ...], part: outlines.Part = "nuclei") -> Array:
    """Ids as they are in the file, (Y, X) int32. In a colour mask each colour is an id."""
    if copy := disk.home.copy_of(path):
        return _read(copy, shape, part)
    return disk.home.call(_read, path, shape, part)


def _read(path: Path, shape: tuple[int, ...], part: outlines.Part) -> Array:
    suffix = path.suffix.lower()
    with naming(path):
        if suffix == PICKLED_SUFFIX:
            raise MitoflowError(
                "Cellpose's _seg.npy is a pickle, which can run code when it is opened. Save the "
                "masks as images: File > Save masks as PNG/tif, or --save_tif on its command line"
            )
        if suffix in ROI_SUFFIXES:
            return outlines.from_rois(path, shape)
        if suffix in (".geojson", ".json"):
            return outlines.from_geojson(path, shape, part)
        if suffix == ".png":
            check_size(picture.scenes(path, None)[0].shape)
            ids = picture.decode(path)
        else:
            with tiff_pages.refusing_losses(), tifffile.TiffFile(path) as file:
                check_size((file.series[0].size, 1))
                tiff_pages.check_whole(file.pages.first)
                ids = file.asarray(maxworkers=1)
        if ids.ndim == 3 and ids.shape[:2] == shape and ids.shape[2] in (3, 4):
            ids = ids[..., :3].astype(np.int32) @ np.array([1, 2**8, 2**16], np.int32)
        if ids.shape != shape:
            raise MitoflowError(f"the mask's shape is {ids.shape}, and its image's {shape}")
        if ids.min() < 0 or (ids.dtype.kind == "f" and (ids % 1 != 0).any()):
            raise MitoflowError("not a label image: its values are not whole numbers from 0")
        ids = _on_black(ids.astype(np.int32))
        if ids.min() > 0:
            raise MitoflowError("no pixel is 0; a mask's background must be 0")
        return ids


def _on_black(ids: Array) -> Array:
    """Swap black and white where white is the ground: the largest region, and most of the edge."""
    white = ids == (brightest := int(ids.max()))
    if _edge(white).mean() <= 0.5 or white.all():
        return ids
    if brightest not in WHITES and ids[~white].any():
        return ids
    (_, regions, areas, _), (_, _, others, _) = (
        cv2.connectedComponentsWithStats(side.view(np.uint8), connectivity=4)
        for side in (white, ~white)
    )
    largest = 1 + areas[1:, cv2.CC_STAT_AREA].argmax()
    is_ground = areas[largest, cv2.CC_STAT_AREA] > others[1:, cv2.CC_STAT_AREA].max()
    if not is_ground or (_edge(regions) == largest).mean() <= 0.5:
        return ids
    return np.where(white, 0, np.where(ids == 0, brightest, ids))


def _edge(pixels: Array) -> Array:
    return np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
