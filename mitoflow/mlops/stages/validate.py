"""Builds an assay's manifest, and stops the pipeline unless it meets every expectation."""

from mitoflow.assays.contract import Dataset, assay_module
from mitoflow.datasets import manifest, suites
from mitoflow.errors import MitoflowError
from mitoflow.learning.models import SIMULATED
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import fresh_folder


def validate(workspace: Workspace, assay: str) -> str:
    settings = workspace.params(assay).data
    dataset: Dataset = assay_module(assay, "dataset")
    rows = []
    for name in dict.fromkeys(settings.datasets):
        folder = workspace.dataset(assay, name)
        if not (found := dataset.scan(folder, settings)):
            remedy = "simulate" if name == SIMULATED else "data fetch` or `mitoflow data import"
            raise MitoflowError(f"{folder} holds no items; run `mitoflow {remedy}`")
        rows += [row | {"dataset": name} for row in found]
    table = manifest.assemble(
        rows,
        settings.exclude,
        settings.move_to_validation,
        settings.validation_share,
        settings.test_share,
    )
    rules = manifest.common_rules(settings.smallest_class_share) + dataset.rules(settings)
    docs = fresh_folder(workspace.artifact(assay, "data_docs"))
    out = fresh_folder(workspace.artifact(assay, "manifest"))
    if faults := suites.validate(table, rules, assay, docs):
        advice = (
            f"Mend these, or list them under {assay}.data.exclude. Data Docs: {docs / 'index.html'}"
        )
        raise MitoflowError(
            "\n".join([f"the data of {assay} are not fit to train on", *faults, advice])
        )

    # Two files, so that training can neither see the test items nor be rerun by them.
    tested = table["split"] == "test"
    manifest.write_manifest(table[~tested], out / "development.json")
    manifest.write_manifest(table[tested], out / "test.json")
    sizes = ", ".join(f"{(table['split'] == split).sum()} {split}" for split in manifest.SPLITS)
    return f"{assay}: {sizes}. Data Docs: {docs / 'index.html'}"
