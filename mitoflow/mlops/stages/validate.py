"""Builds an assay's manifest, and stops the pipeline unless it meets every expectation."""

from mitoflow.assays.contract import declared
from mitoflow.datasets import manifest, suites
from mitoflow.errors import MitoflowError
from mitoflow.mlops.manifests import scan_data
from mitoflow.mlops.workspace import Workspace
from mitoflow.storage import building, fresh_folder


def validate(workspace: Workspace, assay: str) -> str:
    settings = workspace.params(assay).data
    dataset = declared(assay).dataset
    with building(workspace.artifact(assay, "manifest")) as out:
        table = scan_data(workspace, assay)
        rules = manifest.common_rules(settings.smallest_class_share) + dataset.rules(settings)
        docs = fresh_folder(workspace.artifact(assay, "data_docs"))
        page = f"Data Docs: {docs / 'index.html'}"
        if faults := suites.validate(table, rules, assay, docs):
            advice = f"Fix these, or list them under {assay}.data.exclude. {page}"
            raise MitoflowError(
                "\n".join([f"the data of {assay} failed validation", *faults, advice])
            )
        # Two files, so that training can neither see the test items nor be rerun by them.
        tested = table["split"] == "test"
        manifest.write_manifest(table[~tested], out / "development.json")
        manifest.write_manifest(table[tested], out / "test.json")
    sizes = ", ".join(f"{(table['split'] == split).sum()} {split}" for split in manifest.SPLITS)
    return f"{assay}: {sizes}. {page}"
