"""The diameter that each movie is analysed at, or the reason to doubt it."""

from collections.abc import Sequence
from contextlib import suppress

import numpy as np

from mitoflow.assays.divisions import figures
from mitoflow.assays.divisions.contrast import WORKING_DIAMETER, luminance
from mitoflow.assays.divisions.detector import Detector, shipped_detector
from mitoflow.assays.divisions.diameter import ENOUGH, Survey, surveyed
from mitoflow.assays.divisions.plausibility import looks_fluorescent
from mitoflow.errors import MitoflowError, NeedsOption
from mitoflow.imaging import Array
from mitoflow.inputs.source import Source
from mitoflow.results.acquisitions import acquisitions
from mitoflow.results.analysis import Plan

TOO_DIFFERENT = 1.6  # a given diameter this far from the cells' finds few of their divisions
UNKNOWN_SIZE = "too few dividing cells were found to estimate their size; give --diameter"
FLUORESCENT = (
    "it looks like fluorescence, not transmitted light; choose another --channel, "
    "or use `predict mitosis` for labelled nuclei"
)


def planned(
    sources: Sequence[Source], detector: Detector, given: float | None, insist: bool, cores: int
) -> dict[str, Plan]:
    """By name: `diameter` in px and, where no rate can rest on it, a `doubt`.

    With `insist`, raises `NeedsOption` if no movie's cells can be sized.
    """
    groups = acquisitions(sources)
    if given and not detector.general:  # the shipped network may know nothing of these cells
        return {source.name: {"diameter": given} for source in sources}
    sizer = detector if detector.general else shipped_detector()
    surveys = [surveyed(members, sizer, cores) for members in groups]
    if given:
        plans = [_checked(given, survey) for survey in surveys]
    else:
        sizes = [
            _size(survey, members[0], detector)
            for survey, members in zip(surveys, groups, strict=True)
        ]
        sizes = _shared_in_microns(sizes, [members[0].pixel_size for members in groups])
        if not any(sizes) and insist and any(survey.cells_seen for survey in surveys):
            _ask_for_diameter(sources)
        plans = [
            {"diameter": size or WORKING_DIAMETER}
            | ({"doubt": UNKNOWN_SIZE} if survey.cells_seen and not size else {})
            for size, survey in zip(sizes, surveys, strict=True)
        ]
    return {s.name: plan for members, plan in zip(groups, plans, strict=True) for s in members}


def _size(survey: Survey, source: Source, detector: Detector) -> float | None:
    size = survey.of_divisions() or detector.diameters.get(source.scene.shape)
    return size or survey.of_rounded_cells()


def _shared_in_microns(
    sizes: list[float | None], pixel_sizes: list[float | None]
) -> list[float | None]:
    pairs = list(zip(sizes, pixel_sizes, strict=True))
    microns = [size * pixel for size, pixel in pairs if size and pixel]
    if not microns:
        return sizes
    typical = float(np.median(microns))
    return [size or (round(typical / pixel, 1) if pixel else None) for size, pixel in pairs]


def _checked(given: float, survey: Survey) -> Plan:
    seen = survey.of_divisions(ENOUGH)
    if not seen or 1 / TOO_DIFFERENT < given / seen < TOO_DIFFERENT:
        return {"diameter": given}
    doubt = f"dividing cells are about {seen:.0f} px across, but --diameter is {given:g}"
    return {"diameter": given, "doubt": doubt}


def _ask_for_diameter(sources: Sequence[Source]) -> None:
    for source in sources:
        with suppress(MitoflowError):  # it is reported when its own turn comes
            frame = middle_frame(source)
            break
    else:
        return
    if looks_fluorescent(frame):
        raise MitoflowError(f"{source.movie.label}: {FLUORESCENT}")
    raise NeedsOption(
        f"{source.movie.label}: {UNKNOWN_SIZE}, the width in px of a rounded cell with its halo",
        "diameter.jpg",
        figures.ruler(frame),
    )


def middle_frame(source: Source) -> Array:
    return luminance(next(source.movie.frames([len(source.movie) // 2])))
