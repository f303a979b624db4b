"""The audit, drawn many times over a composed screen, with the public labels as its answers."""

import copy
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from mitoflow.assays.micronuclei.labels.truth import Truth
from mitoflow.imaging import Array
from mitoflow.results.audit import Frame
from mitoflow.results.records import Record
from mitoflow.review.results import Results
from mitoflow.statistics import corrected, inference, priority_sampling
from mitoflow.statistics.groups import keys_of
from mitoflow.statistics.inference import Estimate
from mitoflow.statistics.measures import Measure
from mitoflow.statistics.summary import summarise
from pipelines.micronuclei.composition import calls_on, count_screen
from pipelines.micronuclei.mixing import mixed_fields, pooled

Labels = Mapping[str, Mapping[int, bool]]  # by field and nucleus: whether it has a micronucleus
DRAWS, ANSWERS = 2000, (300, 900)  # the answers are shared by the three conditions
CONTROL = "1%"


def audited_screen(truths: Sequence[Truth], **options: Any) -> dict[str, Any]:
    fields = list(mixed_fields(pooled(truths)))
    with tempfile.TemporaryDirectory() as folder:
        counts = count_screen((field[:3] for field in fields), CONTROL, out=folder, **options)
        labels: dict[str, dict[int, bool]] = defaultdict(dict)
        for name, (*_, cells, kinds) in enumerate(fields):
            found = calls_on(cells, counts, str(name))["nucleus"]
            for nucleus, kind in zip(found, kinds, strict=True):
                if nucleus == nucleus:
                    labels[str(name)][int(nucleus)] = kind or labels[str(name)].get(nucleus, False)
        return repeated_audits(Path(folder), labels)


def repeated_audits(folder: Path, labels: Labels) -> dict[str, Any]:
    """A nucleus that is no composed cell, such as a piece of one, cannot be scored."""
    results, random = Results(folder), np.random.default_rng(0)
    records = {name: results.record(name) for name in results.entries}
    models = {
        "shipped": records,
        "threshold_misses_a_third": _missing_a_third(records, None),
        "misses_a_third_without_trace": _missing_a_third(records, random),
    }
    scores: dict[str, Any] = {"data": "composed", "draws": DRAWS}
    for model, found in models.items():
        screen = _Screen(results, found, labels)
        scores[model] = {str(answers): screen.audits(answers, random) for answers in ANSWERS}
    return scores


def _missing_a_third(
    records: dict[str, Record], random: np.random.Generator | None
) -> dict[str, Record]:
    """Its least certain calls are lost; or, with `random`, any, and every sign of them too."""
    records = copy.deepcopy(records)
    called = [
        (random.random() if random else record["nuclei"]["trace"][row], name, row)
        for name, record in records.items()
        for row, call in enumerate(record["nuclei"]["class"])
        if call == "micronucleated"
    ]
    for _, name, row in sorted(called)[: len(called) // 3]:
        nuclei, specks = records[name]["nuclei"], records[name]["micronuclei"]
        nuclei["class"][row] = "normal"
        for speck in np.flatnonzero(np.array(specks["nucleus"]) == row + 1):
            specks["scored"][speck], specks["nucleus"][speck] = False, 0 if random else row + 1
        if random:
            nuclei["trace"][row] = -20
    return records


class _Screen:
    def __init__(self, results: Results, records: dict[str, Record], labels: Labels) -> None:
        designs = results.tabulator.designs
        sources = ((results.entries[n], records[n], designs[n]["condition"]) for n in records)
        frame = Frame.of(results.tabulator, sources)
        names, numbers, calls, *_ = zip(*frame.objects, strict=True)
        truth = [labels[name].get(number) for name, number in zip(names, numbers, strict=True)]
        self.weights, objects = frame.weights, pd.DataFrame([designs[name] for name in names])
        self.conditions = objects["condition"].to_numpy(str)
        self.replicates = objects["replicate"].factorize()[0]
        self.verdicts = np.array(
            [
                np.equal(calls, "micronucleated"),
                ~np.isin(calls, ("mitotic", "apoptotic")),
                [kind is True for kind in truth],
                [kind is not None for kind in truth],
            ]
        )
        objects = objects.assign(events=1 * self.verdicts[0], total=1 * self.verdicts[1])
        measure = Measure("micronucleated", "events", "total")
        table = summarise(objects.assign(left_out=""), [measure], CONTROL).conditions
        self.automatic = {
            key[2]: row for key, row in zip(keys_of(table), table.itertuples(), strict=True)
        }

    def audits(self, answers: int, random: np.random.Generator) -> dict[str, Any]:
        members = {name: np.flatnonzero(self.conditions == name) for name in self.automatic}
        true = {name: np.divide(*self.verdicts[2:, rows].sum(1)) for name, rows in members.items()}
        trials = defaultdict(list)
        for _ in range(DRAWS):
            drawn, priorities = priority_sampling.draw(self.weights, answers, random)
            probability = priority_sampling.inclusion(self.weights, priorities[-1])
            found = {}
            for name, rows in members.items():
                sample, row = drawn[self.conditions[drawn] == name], self.automatic[name]
                found[name] = self._corrected(rows, sample, probability)
                spread = Estimate(row.fraction, row.ci_low, row.ci_high)
                images = found[name].frequency
                whole = corrected.frequency_over_replicates(found[name], spread)
                fold = corrected.fold_over_replicates(
                    found[name],
                    found[CONTROL],
                    (row.fraction, self.automatic[CONTROL].fraction),
                    Estimate(row.fold_change, row.fold_change_low, row.fold_change_high),
                )
                simple = random.hypergeometric(
                    *np.bincount(~self.verdicts[2, rows]), len(sample)
                ) / len(sample)
                trials[name].append(
                    {
                        "answers": len(sample),
                        "bias": images.value / true[name] - 1,
                        "coverage_in_images": images.low <= true[name] <= images.high,
                        "coverage": whole.low <= true[name] <= whole.high,
                        "fold_coverage": fold.low <= true[name] / true[CONTROL] <= fold.high,
                        "width_in_images": images.high - images.low,
                        "width": whole.high - whole.low,
                        "simple_width": corrected.counting_error(simple, len(sample)).sum(),
                    }
                )
        return {
            name: {"true": true[name], "automatic": self.automatic[name].fraction}
            | pd.DataFrame(rows).mean().drop(["fold_coverage"] * (name == CONTROL)).to_dict()
            | {"simple_width_with_replicates": self._simple(members[name], answers // 3, random)}
            for name, rows in trials.items()
        }

    def _corrected(self, rows: Array, sample: Array, probability: Array) -> corrected.Corrected:
        counts = [np.bincount(self.replicates[rows], kind[rows]) for kind in self.verdicts[:2]]
        called = self.verdicts[0, rows]
        least = [
            np.full(len(counts[0]), probability[rows][kind].min()) for kind in (~called, called)
        ]
        given = self.replicates[sample], probability[sample], *self.verdicts[:, sample]
        return corrected.corrected(corrected.Population(*counts, *least), corrected.Answers(*given))

    def _simple(self, rows: Array, answers: int, random: np.random.Generator) -> float:
        """The mean width that a simple random sample gives, analysed by replicate as usual."""
        widths = []
        for _ in range(DRAWS // 20):
            sample = random.choice(rows, answers, replace=False)
            counts = [
                np.bincount(self.replicates[sample], kind[sample]) for kind in self.verdicts[2:]
            ]
            estimate = inference.fraction(*counts)
            widths.append(estimate.high - estimate.low)
        return float(np.mean(widths))
