"""A control against its own fields, spoilt; and real wells against one another."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import mitoflow
from mitoflow.assays.micronuclei.counting.frames import Counts
from mitoflow.assays.micronuclei.labels.truth import read_image
from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from pipelines.micronuclei.composition import count_screen, measure_rows
from pipelines.micronuclei.nuisances import CORRECTED, JUDGED

OFFSET = 2000  # keeps added noise clear of zero


def spoilt_screen(images: Sequence[Array], **options: Any) -> dict[str, Any]:
    """Each nuisance's fold changes, which should be 1; None, with the cause, where withheld."""
    random = np.random.default_rng(0)
    clean = [
        image.astype(np.float32) * (16 if image.dtype == np.uint8 else 1) + OFFSET
        for image in images
    ]

    def stored(field: Array) -> Array:
        return field.clip(0, 65535).round().astype(np.uint16)

    fields = [("control", index % 3, stored(field)) for index, field in enumerate(clean)]
    fields += [
        (
            f"{spoil.__name__}_{strength:g}",
            index % 3,
            stored(spoil(field, strength, clean[index - 1], random)),
        )
        for spoil, strengths in (CORRECTED | JUDGED).items()
        for strength in strengths
        for index, field in enumerate(clean)
    ]
    counts = count_screen(fields, "control", **options)
    micronucleated, abnormal = (
        measure_rows(counts, name) for name in ("micronucleated", "abnormal")
    )
    return {
        name: {
            "micronucleated": micronucleated["fold_change"][name],
            "abnormal": abnormal["fold_change"][name],
            "cytotoxicity": abnormal["cytotoxicity"][name],
            "withheld": _cause(abnormal["flags"][name]) or _cause(micronucleated["flags"][name]),
        }
        for name in micronucleated.index[1:]
    }


def _cause(flags: str) -> str:
    return flags.partition("withheld: ")[2].partition(";")[0]


def withheld(counts: Counts) -> list[str]:
    rows = counts.conditions[counts.conditions["flags"].str.contains("withheld")]
    return [f"{row.condition}, {row.measure}: {_cause(row.flags)}" for row in rows.itertuples()]


def between_real_wells(raw: Path, **options: Any) -> dict[str, list[str]]:
    """The comparisons that were withheld. There should be none."""
    plates = sorted({path.parent for path in (raw / "lincs").rglob("*-ch1*")})
    wells = [
        (path.name[:6], number, read_image(path))
        for number, plate in enumerate(plates)
        for path in sorted(plate.glob("*-ch1*"))
    ]
    drugs = [
        (path.parent.name, 1, read_image(path)) for path in sorted((raw / "jump").rglob("*-ch5*"))
    ]
    fields = list(map(read_image, sorted((raw / "bbbc039").rglob("images/*.tif"))))
    halves = [
        ("first" if 2 * i < len(fields) else "second", 1, field) for i, field in enumerate(fields)
    ]
    alternate = [("first" if i % 2 else "second", 1, field) for i, field in enumerate(fields)]
    screens = {
        "lincs": (wells, "r01c01"),
        "jump": (drugs, "DMSO"),
        "bbbc039_halves": (halves, "first"),
        "bbbc039_alternate": (alternate, "first"),
    }
    return {name: withheld(count_screen(*screen, **options)) for name, screen in screens.items()}


def refused(images: Sequence[Array], **options: Any) -> dict[str, int]:
    """How many of the images, each counted alone, were refused."""

    def is_refused(image: Array) -> bool:
        try:
            mitoflow.count(image, **options)
        except MitoflowError:
            return True
        return False

    return {"images": len(images), "refused": sum(map(is_refused, images))}
