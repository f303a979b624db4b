"""Gathers the study's figures into results.json, and its default model into model/."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.assays.micronuclei.labels.layouts import LINCS_VEHICLE
from mitoflow.assays.micronuclei.labels.truth import read_image, read_truth
from mitoflow.datasets.manifest import read_manifest
from mitoflow.inference.models import Model, open_model
from mitoflow.mlops.workspace import Workspace
from mitoflow.nuclei.phenotypes import OTHER_STAIN, PHENOTYPES
from pipelines.micronuclei import arrest, audit, checks, mixing, robustness, simulation
from pipelines.micronuclei.paper_setting import paper_setting
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
ARTIFACTS, RAW = HERE / "artifacts/micronuclei", HERE / "raw/micronuclei"
SCREENS = 4000


def through_count(tested: pd.DataFrame, raw: Path, model: Model) -> dict[str, Any]:
    """The figures for which whole fields or screens are counted."""

    def truths(*datasets: str) -> list[Any]:
        rows = tested[tested["dataset"].isin(datasets)]
        return [read_truth(row) for row in rows.to_dict("records")]

    crops = tested[tested["phenotype"].isin(PHENOTYPES)]
    cells = {dataset: arrest.cutouts(rows) for dataset, rows in crops.groupby("dataset")}
    controls = [
        read_image(path)
        for well in LINCS_VEHICLE
        for path in sorted(raw.glob(f"lincs/**/{well}*-ch1*"))
    ]
    other_stains = tested[tested["phenotype"] == OTHER_STAIN]["image"]
    fields = [truth.image for truth in truths("mnfinder", "bbbc039")]
    return {
        "phenotypes": {name: arrest.recalls(cut, model=model) for name, cut in cells.items()},
        "arrest": arrest.arrest(cells["mitocheck"], model=model),
        "audit": audit.audited_screen(truths("mnfinder"), model=model),
        "mixed_screen": mixing.mixed_screen(truths("mnfinder"), model=model),
        "nuisances": robustness.spoilt_screen(controls, model=model),
        "withheld_between_real_wells": robustness.between_real_wells(raw, model=model),
        "refused": {
            "cytoplasm": robustness.refused(
                [read_image(raw / path) for path in other_stains], model=model
            ),
            "inverted": robustness.refused([image.max() - image for image in fields], model=model),
            "dna": robustness.refused(
                [truth.image for truth in truths("dsb2018", "coelho")], model=model
            ),
        },
        "change_in_count": checks.count_changes(fields, model),
        "ht29": checks.against_ph3(raw / "ht29", model),
    }


def main() -> None:
    methods = method_results(HERE)
    phenotype = open_model(ARTIFACTS / "phenotype/model")
    model = replace(open_model(HERE / "model"), companions={"phenotype": phenotype})
    tested = read_manifest(ARTIFACTS / "manifest/test.json").assign(root=RAW)
    screen = pd.read_csv(HERE / "artifacts/lincs/conditions.csv")
    columns = ["nuclei", "fraction", "fold_change", "p_value", "cytotoxicity"]
    results = methods | through_count(tested, RAW, model)
    results["lincs"] = {
        measure: rows.set_index("condition")[columns].to_dict("index")
        for measure, rows in screen.groupby("measure")
    }
    development = read_manifest(ARTIFACTS / "manifest/development.json").assign(root=RAW)
    params = Workspace(HERE).params("micronuclei")
    results["clsa_as_published"] = paper_setting(development, tested, params)
    results["statistics"] = {"data": "simulated"} | simulation.error_rates(SCREENS)
    write_results(HERE, results)


if __name__ == "__main__":
    main()
