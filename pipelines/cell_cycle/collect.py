"""Both networks on `jurkat`, their channels and frequencies; gains, `hacat`, and Grad-CAM."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import pandas as pd

from mitoflow.assays.cell_cycle.search import variant_name
from mitoflow.storage import read_json
from pipelines.cell_cycle.cue import peaks_on_the_cue
from pipelines.cell_cycle.fields import hacat, simulated_gains
from pipelines.cell_cycle.frequencies import composed
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent
ARTIFACTS, RAW = HERE / "artifacts/cell_cycle", HERE / "raw"


def main() -> None:
    results, scores = method_results(HERE), defaultdict(list)
    for name, own in results.items():
        described = read_json(ARTIFACTS / name / "model/model.json")
        own |= {key: described[key] for key in ("parameters", "channels", "validation")}
        own |= {
            "best_pair": next(iter(described["baselines"])),
            "tuned": read_json(ARTIFACTS / name / "tuned.json"),
        }
    trials = read_json(ARTIFACTS / "cnn/search/trials.json")
    for trial in (one for one in trials if one["reports"]):
        scores[variant_name(trial["variant"])].append(trial["reports"][-1]["score"])
    results |= {
        "trials": {
            name: {"run": len(own), "median": float(np.median(own)), "best": max(own)}
            for name, own in scores.items()
        },
        "frequencies": composed(RAW / "cell_cycle/jurkat", ARTIFACTS / "slim/model"),
        "gains": simulated_gains(),
        "hacat": hacat(RAW / "divisions/hacat"),
        "skipped": sum(not trial["reports"] for trial in trials),
        "steel_dwass": pd.read_csv(ARTIFACTS / "cnn/search/steel_dwass.csv").to_dict("records"),
        "grad_cam": {
            "data": "simulated",
            "peak_on_cue": peaks_on_the_cue(False),
            "with_shuffled_labels": peaks_on_the_cue(True),
        },
    }
    write_results(HERE, results)


if __name__ == "__main__":
    main()
