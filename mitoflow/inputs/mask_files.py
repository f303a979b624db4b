"""Pairing images with the masks that were made from them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import READERS
from mitoflow.imaging.masks import MASK_SUFFIXES
from mitoflow.inputs.folders import find_files
from mitoflow.inputs.source import Source
from mitoflow.inputs.units import Failure

NUCLEUS_ENDINGS = (
    r"cp_masks|masks?|labels?|nuclei|stardist|seg|rois?|roiset|detections|annotations|objects"
)
CELL_ENDINGS = rf"{NUCLEUS_ENDINGS}|cells"
IMAGE_SUFFIX = re.compile(rf"(\.ome)?(({'|'.join(map(re.escape, READERS))})( - Image ?0)?)?$", re.I)


class MaskFiles:
    """Masks by the name of their image: `a.tif` has `a_cp_masks.png`, `a_nuclei.tif` and so on."""

    def __init__(self, paths: Iterable[Path], endings: str, bare: bool) -> None:
        """With `bare`, a file with just the image's name counts too."""
        self.by_name: dict[str, list[Path]] = defaultdict(list)
        self.endings = endings
        for path in paths:
            self.add(path, bare)

    def add(self, path: Path, bare: bool) -> None:
        suffix = path.suffix.lower()
        match = re.fullmatch(rf"(.+?)[ _.-]({self.endings})", path.stem, re.IGNORECASE)
        # Outlines cannot be taken for an image, so they need no ending.
        if suffix in MASK_SUFFIXES and (match or bare or suffix == ".geojson"):
            self.by_name[_image_name(match[1] if match else path.stem)].append(path)

    @property
    def paths(self) -> list[Path]:
        return [path for paths in self.by_name.values() for path in paths]

    def of(self, field: Source) -> Path | None:
        image = field.paths[0] if field.paths else Path(field.stem)
        found = self.by_name.get(_image_name(field.stem))
        if not found and field.name.endswith(image.stem):  # not one of several scenes
            found = self.by_name.get(_image_name(image.stem), [])
            if field.name != image.stem:  # the name is used in several folders
                found = [path for path in found if image.parent.name in path.parts]
        # Cellpose saves its pickle beside whatever else it is asked for.
        found = [path for path in found or () if path.suffix.lower() != ".npy"] or found
        if found and len(found) > 1:
            raise MitoflowError(f"{image}: more than one mask fits: {', '.join(map(str, found))}")
        return found[0] if found else None

    def pair(self, sources: Sequence[Source], failures: list[Failure]) -> list[Source]:
        """The sources, each with its mask. One that has none joins `failures`."""
        for source in sources:
            try:
                source.mask = self.of(source)
                if not source.mask:
                    raise MitoflowError(f"{source.label}: --masks has no mask for it")
            except MitoflowError as error:
                failures.append(Failure(source.name, source.label, str(error)))
        return [source for source in sources if source.mask is not None]


def _image_name(stem: str) -> str:
    """Less the image's own suffix, which QuPath and Fiji keep, as in `a.ome.tif - Image0`."""
    return IMAGE_SUFFIX.sub("", stem).casefold()


def pair_arrays(sources: Sequence[Source], masks: Array | Sequence[Array]) -> None:
    arrays = [masks] if isinstance(masks, np.ndarray) and masks.ndim == 2 else list(masks)
    if len(arrays) != len(sources):
        raise MitoflowError(f"there are {len(arrays)} masks for {len(sources)} fields")
    for source, mask in zip(sources, map(np.asarray, arrays), strict=True):
        if mask.shape != source.scene.shape:
            raise MitoflowError(
                f"{source.label}: its shape is {source.scene.shape}, and its mask's {mask.shape}"
            )
        source.mask = mask


def given_masks(given: Path, inputs: Sequence[object], endings: str) -> MaskFiles:
    given = given.absolute()
    if not given.exists():
        raise MitoflowError(f"--masks {given}: no such file or folder")
    if given.is_file():
        masks = MaskFiles([given], endings, bare=True)
        if len(inputs) == 1 and isinstance(inputs[0], str | Path):  # one mask for one image
            masks.by_name = {_image_name(Path(inputs[0]).stem): [given]}
        return masks
    # Among the images themselves, only a name's ending tells a mask from an image.
    places = [Path(named).absolute() for named in inputs if isinstance(named, str | Path)]
    mixed = any(
        given in (place, *place.parents) and (place.is_dir() or place.parent == given)
        for place in places
    )
    return MaskFiles(find_files(given), endings, bare=not mixed)
