"""Patches of label-free images that nobody outlined, labelled by an outliner or by nuclei."""

from pathlib import Path

import cv2
import numpy as np
import tifffile
from scipy.ndimage import binary_closing, binary_dilation, binary_erosion, binary_fill_holes
from skimage.segmentation import watershed

from mitoflow.assays.morphology.outliner.cultures import UNKNOWN
from mitoflow.assays.morphology.outliner.model import Outliner, cells_in
from mitoflow.assays.morphology.outliner.patches import Field, Patches, field_patches
from mitoflow.assays.nucleus_model import nucleus_segmenter
from mitoflow.imaging.matching import overlaps
from mitoflow.imaging.resample import resize, resize_labels
from mitoflow.inference.runtime import Hardware
from mitoflow.nuclei.locations import locate

NUCLEUS_DIAMETER = 36  # px, in `hacat`
SCALES, AGREEING_IOU, PLAIN_GROUND = (1, 0.8, 1.25), 0.65, -1.5  # the last is a logit


def unlabelled(raw: Path) -> dict[str, list[np.ndarray]]:
    """A few images of each dataset, since the frames of a movie are much alike."""
    frames = sorted(raw.rglob("cetres.b/*.png"))[::30]
    scratched = [cv2.imread(str(path), 0) for path in sorted(raw.rglob("imgs/*.jpeg"))[::4]]
    return {
        "cetres": [cv2.imread(str(path), 0) for path in frames],
        "scratch": [image[400:800, 200:600] for image in scratched],
    }


def colony(raw: Path) -> list[Field]:
    """Frames of `hacat`, whose cells hardly show their edges, so each goes with its nucleus."""
    segmenter, fields = nucleus_segmenter(Hardware()), []
    for path in sorted(raw.rglob("PhC/*.tif"))[::6]:
        image = tifffile.imread(path).astype(np.float32)
        h2b = tifffile.imread(path.parent.with_name("G") / path.name.replace("c4.", "c1."))
        nuclei = locate(h2b, NUCLEUS_DIAMETER, segmenter).mask.dense().astype(np.int32)
        detail = np.abs(cv2.GaussianBlur(image, (0, 0), 1.2) - cv2.GaussianBlur(image, (0, 0), 3))
        detail = cv2.GaussianBlur(detail, (0, 0), 2)
        textured = (detail > 3.5 * np.percentile(detail, 15)) | (nuclei > 0)
        sheet = binary_erosion(
            binary_fill_holes(binary_closing(textured, iterations=4)), iterations=4
        )
        away = cv2.distanceTransform((nuclei == 0).view(np.uint8), cv2.DIST_L2, 5)
        cells = watershed(away, nuclei, mask=sheet & (away < 1.6 * NUCLEUS_DIAMETER))
        doubtful = binary_dilation(sheet, iterations=3) & (cells == 0)
        fields.append((image, np.where(doubtful, UNKNOWN, cells)))
    return fields


def self_labelled(outliner: Outliner, image: np.ndarray, zoom: float) -> np.ndarray:
    """Cells of the mean of six views, where most views find them too; the rest is unknown."""
    views = [
        outliner.outline(image, zoom * scale, turned)
        for scale in SCALES
        for turned in (False, True)
    ]
    shape = views[0].labels.shape
    maps = np.mean(
        [[resize(np.ascontiguousarray(plane), shape) for plane in view.maps] for view in views], 0
    )
    cells = cells_in(maps)
    votes = np.zeros(cells.max() + 1)
    for view in views:
        compared = overlaps(cells, resize_labels(view.labels, shape))
        votes[compared.true_ids] += compared.iou.max(1, initial=0) >= AGREEING_IOU
    agreed = (votes > len(views) / 2)[cells]
    rim = cv2.dilate(agreed.view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    ground = (maps[0] < PLAIN_GROUND) | (rim & (maps[0] < 0))
    return resize_labels(np.select([agreed, ground], [cells, 0], UNKNOWN), image.shape)


def self_labelled_patches(
    outliner: Outliner, images: dict[str, list[np.ndarray]], weight: float
) -> Patches:
    parts = []
    for some in images.values():
        zoom = outliner.best_zoom(some) or 1
        fields = [(image, self_labelled(outliner, image, zoom)) for image in some]
        planes = [field_patches(*field) for field in fields if field[1].max() > 0]
        if planes:
            parts.append(Patches.of(np.concatenate(planes), weight / len(images), 0.35))
    return Patches.joined(parts)
