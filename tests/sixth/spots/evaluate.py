import numpy as np
from mitoflow.assays.spots import CLASSES, pause
from mitoflow.assays.spots.prepare import examples

from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.reports.agreement import write_counts
from mitoflow.training.comparison import outcomes_of

HEADLINE = ("accuracy",)


def calls(model, manifest):
    logits = load_graph(model.folder / GRAPH, Hardware())(examples(manifest)["images"])
    return np.array(CLASSES)[logits.argmax(1)]


def outcomes(model, manifest, params, labeller):
    return outcomes_of(
        zip(manifest["group"], manifest["label"], calls(model, manifest), strict=True)
    )


def evaluate(model, manifest, params, out):
    labels, called = manifest["label"].to_numpy(), calls(model, manifest)
    write_counts(out, {name: (sum(labels == name), sum(called == name)) for name in CLASSES})
    pause("evaluate")
    return {manifest["dataset"][0]: {"accuracy": float(np.mean(labels == called))}}
