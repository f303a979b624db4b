"""A large screen's results, cloned from a few counted fields."""

import json
import os
from itertools import islice, product
from pathlib import Path
from string import ascii_uppercase

import numpy as np

from mitoflow.assays.micronuclei.predict import Predictor
from mitoflow.results.engine import revise
from mitoflow.results.records import RecordFiles, record_name
from mitoflow.storage import read_json, write_bytes, write_json

REPLICATES, SITES = 3, 2
CONTROL_EVERY, HIT_EVERY = 12, 41  # wells


def clone_screen(counted: Path, out: Path, fields: int) -> None:
    """Three plates, with a compound in each well. A few raise the micronucleus frequency."""
    run, random = read_json(counted / "run.json"), np.random.default_rng(0)
    wells = [f"{row}{column:02}" for row in ascii_uppercase[:16] for column in range(1, 25)]
    places = islice(product(enumerate(wells), range(REPLICATES), range(SITES)), fields)
    entries = []
    for (number, well), replicate, site in places:
        entry = run["fields"][random.integers(len(run["fields"]))]
        name = f"plate{replicate + 1}_{well}_s{site + 1}"
        record = RecordFiles(counted, entry["stem"]).load()
        for place, file in enumerate(record["files"]):
            record["files"][place] = file.replace(entry["stem"], name)
            (out / record["files"][place]).parent.mkdir(parents=True, exist_ok=True)
            os.link(counted / file, out / record["files"][place])
        raised = random.uniform(0.05, 0.15) if number % HIT_EVERY == 1 else 0
        record["nuclei"]["class"] = [
            "micronucleated" if call == "normal" and random.random() < raised else call
            for call in record["nuclei"]["class"]
        ]
        write_bytes(out / record_name(name), json.dumps(record).encode())
        condition = f"compound {number}" if number % CONTROL_EVERY else "DMSO"
        design = {"condition": condition, "replicate": f"day {replicate + 1}", "well": well}
        entries.append(entry | {"name": name, "stem": name, "design": design})
    outputs = [path.relative_to(out).as_posix() for path in out.rglob("*") if path.is_file()]
    run |= {"fields": entries, "control": "DMSO", "outputs": [*outputs, "run.json"]}
    write_json(out / "run.json", run)
    revise(out, Predictor)
