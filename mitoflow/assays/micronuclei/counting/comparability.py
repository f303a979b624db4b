"""Which comparisons with the control a difference in imaging, and not in biology, could decide.

Each limit is where, on validation fields spoilt by degrees, a fold change left 0.8 to 1.25.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.counting.settings import CountSettings
from mitoflow.statistics.groups import GROUP, REPLICATE, Key, controls_of, facing_rows, keys_of
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import Withheld

OF_MICRONUCLEI = ("micronucleated", "abnormal")
OF_PHENOTYPES = ("mitotic", "apoptotic")
# A whole nucleus bears this many times the blur or noise, in variance, that a micronucleus does.
PHENOTYPE_TOLERANCE = 2.5
SAME_SCALE = 1.25
FINE_ENOUGH = 25  # px across a nucleus; above it, magnification does not move the count
MOVED = 0.2  # of a frequency: what a nuisance may add or take away
POLYLOBED_BY_CONTACT = 1.0  # the rise in that frequency, for a rise in the outline that is touched
MISSED_CONDENSED = 0.03  # of mitotic and dying cells, which pass for interphase
FEWEST_NUCLEI = 10  # with fewer, the quality of the images is not known
SIDES = ("", "_control")
MEANS = ["blur", "noise", "contact", "diameter"]
SUMS = [
    "scored",
    "condensed",
    "nuclei",
    "micronucleated",
    "abnormal",
    "stray_specks",
    "open",
    "near",
    "area",
]


def at_another_scale(fields: pd.DataFrame) -> pd.Series:
    """The fields of each group that has any whose area cannot be set against the control's."""
    controls = controls_of(fields)
    usual = fields.groupby([*GROUP, "plate"])["diameter"].median().to_dict()
    places = zip(keys_of(fields), fields["plate"], strict=True)
    ratio = fields["diameter"] / [
        usual.get((*controls.get(key, ()), plate), np.nan) for key, plate in places
    ]
    of_controls = fields["diameter"][fields["is_control"]].median()
    ratio = ratio.mask(fields["role"] == "start", fields["diameter"] / of_controls)
    off = (np.abs(np.log(ratio.astype(float))) > np.log(SAME_SCALE)) & (fields["nuclei"] > 0)
    off &= fields["pixel_size"].isna().any()
    return off.groupby([fields[key] for key in (*GROUP, "role")]).transform("any")


def withheld(fields: pd.DataFrame, settings: CountSettings) -> Withheld:
    """`fields` has the figures of `field_quality`, and the counts."""
    kept = fields[(fields["left_out"] == "") & (fields["role"] != "start")]
    area = kept["pixels"] / kept["diameter"] ** 2
    kept = kept.assign(
        area=area,
        open=area * kept["open_ground"],
        near=area * kept["near_ground"],
        **{name: kept[name].astype(float).fillna(0) * kept["scored"] for name in MEANS},
    )
    cultures = kept.groupby(REPLICATE)[[*MEANS, *SUMS]].sum().reset_index()
    rows, control_rows = facing_rows(cultures, controls_of(fields))
    figures = cultures[[*MEANS, *SUMS]].to_numpy(float)
    # An independent culture faces its part of all the control's cultures.
    facing = [figures[members].mean(0) for members in control_rows]
    pairs = cultures.iloc[rows].reset_index(drop=True)
    pairs = pairs.join(pd.DataFrame(facing, columns=[*MEANS, *SUMS]).add_suffix(SIDES[1]))
    if pairs.empty:
        return {}
    # Replicates are compared each with its own control, so they weigh the same on both sides.
    weights = 1 / (1 / pairs["scored"] + 1 / pairs["scored_control"])
    for side in SIDES:
        for name in MEANS:
            pairs[name + side] *= weights / pairs[f"scored{side}"].clip(lower=1)
    totals = pairs.drop(columns="replicate").assign(weight=weights).groupby(GROUP).sum()

    causes: dict[tuple[str, ...], dict[str, list[str]]] = {}
    for key, row in totals.to_dict("index").items():
        if any(
            MISSED_CONDENSED * row[f"condensed{side}"] > MOVED * row[f"scored{side}"]
            for side in SIDES
        ):
            causes[key] = {
                name: ["nearly all cells are mitotic or apoptotic"] for name in OF_MICRONUCLEI
            }
        if min(row["scored"], row["scored_control"]) < FEWEST_NUCLEI or not row["weight"]:
            continue
        treated, untreated = (
            {name: row[name + side] / row["weight"] for name in MEANS}
            | {name: row[name + side] for name in SUMS}
            for side in SIDES
        )
        for cause, measures in _differences(treated, untreated, settings):
            for measure in measures:
                causes.setdefault(key, {}).setdefault(measure, []).append(cause)
    return causes


def inherited(causes: Withheld, measures: Sequence[Measure]) -> dict[Key, dict[str, list[str]]]:
    """Further measures are spoilt as micronuclei are, if they count those; else as phenotypes."""
    like = {m.name: "micronucleated" if m.counted == "micronuclei" else "mitotic" for m in measures}
    return {
        key: {name: list(why) for name, why in by_measure.items()}
        | {name: list(by_measure[other]) for name, other in like.items() if other in by_measure}
        for key, by_measure in causes.items()
    }


def _differences(
    treated: dict[str, float], control: dict[str, float], settings: CountSettings
) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each cause in words, with the measures that it bears on."""

    def spoilt(excess: float) -> tuple[str, ...]:
        phenotypes = OF_PHENOTYPES if abs(excess) > PHENOTYPE_TOLERANCE else ()
        return (*OF_MICRONUCLEI, *phenotypes) if abs(excess) > 1 else ()

    def moves(measure: str, added: float) -> bool:
        frequencies = (side[measure] / side["scored"] for side in (treated, control))
        return abs(added) > MOVED * max(frequencies)

    sizes = sorted([treated["diameter"], control["diameter"]])
    if sizes[1] > SAME_SCALE * sizes[0]:
        size = f"nuclei of {treated['diameter']:.0f} px, compared with {control['diameter']:.0f} px"
        if sizes[0] < FINE_ENOUGH:
            yield f"scale differs ({size} in the control)", OF_MICRONUCLEI

    noise = (treated["noise"] ** 2 - control["noise"] ** 2) / settings.noise_difference**2
    yield f"noise is {'higher' if noise > 0 else 'lower'} than in the control", spoilt(noise)
    blur = (treated["blur"] - control["blur"]) / settings.blur_difference
    if abs(noise) <= PHENOTYPE_TOLERANCE or blur * noise > 0:  # much noise passes for sharpness
        yield f"focus is {'worse' if blur > 0 else 'better'} than in the control", spoilt(blur)

    # Specks lie anywhere, so those on open ground tell how many were taken for micronuclei.
    strays, ground = (treated[name] + control[name] for name in ("stray_specks", "open"))
    if strays and treated["open"] and control["open"]:
        part = treated["open"] / ground
        surprise = (treated["stray_specks"] - strays * part) / (strays * part * (1 - part)) ** 0.5
        denser, sparser = (treated, control) if surprise > 0 else (control, treated)
        density = (
            denser["stray_specks"] / denser["open"] - sparser["stray_specks"] / sparser["open"]
        )
        false = density * denser["near"] / denser["scored"]
        moved = tuple(name for name in OF_MICRONUCLEI if abs(surprise) > 2 and moves(name, false))
        yield f"{'more' if surprise > 0 else 'fewer'} debris particles than in the control", moved

    # A drug that makes lobes raises contact too, but does not pack more nuclei into a field.
    contact = treated["contact"] - control["contact"]
    packing = np.log(treated["nuclei"] / treated["area"] * control["area"] / control["nuclei"])
    if abs(contact) > settings.contact_difference and packing * np.sign(contact) > 0.15:
        hidden = ("micronucleated",) if abs(contact) > 5 * settings.contact_difference else ()
        lobed = ("abnormal",) if hidden or moves("abnormal", POLYLOBED_BY_CONTACT * contact) else ()
        yield f"{'more' if contact > 0 else 'less'} crowded than the control", (*hidden, *lobed)
