"""Any method on the test sequences. Single crops are scored alone, and composed into sequences."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.decomposition import PCA

from mitoflow.assays.mitosis.classifier import Classifier, as_input
from mitoflow.assays.mitosis.examples import Examples, gather
from mitoflow.assays.mitosis.figures import label_matrices
from mitoflow.assays.mitosis.framing import Framing
from mitoflow.assays.mitosis.params import Params
from mitoflow.assays.mitosis.pictures import COLOURS
from mitoflow.assays.mitosis.scores import calls
from mitoflow.assays.mitosis.train import trained_network
from mitoflow.imaging import Array
from mitoflow.imaging.levels import otsu
from mitoflow.inference.models import COMPOSED, Model
from mitoflow.inference.runtime import Hardware
from mitoflow.reports import agreement
from mitoflow.reports.figures import figure
from mitoflow.results.workers import usable_cores
from mitoflow.training.comparison import Outcomes, outcomes_of
from mitoflow.training.scores import class_scores

HEADLINE = (".decoded.macro_f", "crops.macro_f")

COMPOSED_SEQUENCES = 200
DRAWN = 50


def outcomes(model: Model, manifest: pd.DataFrame, params: Params, labeller: Model) -> Outcomes:
    """Frame by frame. Single crops are called alone, and nothing is composed."""
    classifier, rows = Classifier.load(model, Hardware(threads=usable_cores())), []
    names = np.array(classifier.names)
    for _, items in manifest.groupby("dataset"):
        examples = gather(items, classifier.names, Framing.of(model))
        sequences = [frames for frames in examples.items if len(frames)]
        found = calls(classifier, examples, sequences, params.scoring.transitions)
        groups = items["group"][examples.lengths > 0]
        each = zip(groups, found.labelled, found.undecoded, found.decoded, strict=True)
        for group, labels, alone, decoded in each:
            called = decoded if len(labels) > 1 else alone
            rows += [(group, *pair) for pair in zip(names[labels], names[called], strict=True)]
    return outcomes_of(rows)


def evaluate(model: Model, manifest: pd.DataFrame, params: Params, out: Path) -> dict[str, Any]:
    classifier = Classifier.load(model, Hardware(threads=torch.get_num_threads()))
    names, metrics, counts = classifier.names, dict[str, Any](), dict[str, tuple[int, int]]()
    for dataset, items in manifest.groupby("dataset"):
        examples = gather(items, names, Framing.of(model))
        scores = metrics[dataset] = {}
        if len(singles := examples.singles) and not classifier.memory:
            called = classifier.of_frames(examples.crops[singles]).argmax(1)
            scores["crops"] = class_scores(examples.stages[singles], called, names)
        kinds = {"sequences": examples.sequences, COMPOSED: examples.composed(COMPOSED_SEQUENCES)}
        for kind, sequences in ((kind, some) for kind, some in kinds.items() if some):
            found = calls(classifier, examples, sequences, params.scoring.transitions)
            title = f"{dataset}, {kind}"
            scores[kind], stem = found.scores(), f"{dataset}_{kind}"
            lengths = zip(
                found.durations(found.labelled), found.durations(found.decoded), strict=True
            )
            counts |= {f"{stem}/{number}": pair for number, pair in enumerate(lengths)}
            true, called = np.concatenate(found.labelled), np.concatenate(found.decoded)
            agreement.confusion_matrix(out / f"{stem}_confusion.png", true, called, names, title)
            panels = {
                "Labelled": found.labelled,
                "Network": found.undecoded,
                "Decoded": found.decoded,
            }
            label_matrices(
                out / f"{stem}_labels.png", {k: v[:DRAWN] for k, v in panels.items()}, names, title
            )
            scores[kind] |= _look_inside(
                model, examples, sequences[: DRAWN // 2], out / stem, title
            )
    agreement.write_counts(out, counts)
    return metrics


def _look_inside(
    model: Model, examples: Examples, sequences: list[Array], stem: Path, title: str
) -> dict[str, float]:
    """Draw the embeddings' first three components and, if there are any, the reconstructions."""
    if model.method == "graph" and not Framing.of(model).wide:  # only its exported graph runs
        return {}
    network, side = trained_network(model).eval(), model.description["side"]
    with torch.no_grad():
        inputs = [
            torch.from_numpy(as_input(examples.crops[sequence], side)) for sequence in sequences
        ]
        seen = [network(frames[None, :, None]) for frames in inputs]
    embeddings = np.concatenate([sequence.embedding[0].numpy() for sequence in seen])
    places = np.pad(embeddings, ((0, 3), (0, 3)), "edge")  # PCA needs three of each
    places, labels = PCA(3).fit_transform(places)[:-3], examples.stages[np.concatenate(sequences)]
    with figure(stem.with_name(f"{stem.name}_embeddings.png"), 8.4, 3.6) as drawn:
        for axes, other in zip(drawn.subplots(1, 2), (1, 2), strict=True):
            for stage, name in enumerate(examples.names):
                of_stage = places[labels == stage]
                axes.scatter(of_stage[:, 0], of_stage[:, other], 8, COLOURS[name], label=name)
            axes.set(xlabel="PC 1", ylabel=f"PC {other + 1}")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1))
        drawn.suptitle(title)
    if seen[0].reconstruction is None:
        return {}

    rebuilt = np.concatenate(
        [sequence.reconstruction[0, :, 0].sigmoid().numpy() for sequence in seen]
    )
    masks = np.array([frame > otsu(frame) for frame in rebuilt])
    true = as_input(255 * examples.masks[np.concatenate(sequences)].astype(np.uint8), side) > 0.5
    shown = np.linspace(0, len(sequences[0]) - 1, 12).astype(int)
    rows = [inputs[0].numpy()[shown], rebuilt[shown], masks[shown]]
    with figure(stem.with_name(f"{stem.name}_reconstructions.png"), 9, 2.7) as drawn:
        axes = drawn.subplots()
        axes.imshow(np.vstack([np.hstack(list(row)) for row in rows]), "gray")
        axes.set_yticks((np.arange(3) + 0.5) * side, ["input", "rebuilt", "mask"])
        axes.set(xticks=[], title=title)
    return {"mask_dice": float(2 * (masks & true).sum() / max(1, masks.sum() + true.sum()))}
