"""The tutorial's own commands, in order, on the real example."""

import json
import re
import subprocess
from pathlib import Path

import pandas as pd

from mitoflow.assays.contract import Method
from mitoflow.datasets.manifest import fingerprints
from mitoflow.mlops.manifests import scan_data
from mitoflow.mlops.verdict import Scores, objections
from mitoflow.mlops.workspace import Workspace
from mitoflow.training.comparison import Difference
from tests.manual import code_in, text_of
from tests.reviewing import Client, Served
from tests.running import edit_params, environment

PAGE = "docs/tutorial.md"
ENDINGS = re.findall(r"^\| `(.+?)` \|", text_of(PAGE, "7. Promote"), re.M)


class Reader:
    """Types one block of the page after another."""

    def __init__(self):
        self.blocks, self.folder = code_in(PAGE, "sh"), Path.cwd()

    def types(self, expected, statuses=(0,)):
        lines = (block := self.blocks.pop(0)).splitlines()
        assert expected in block
        # The README's test runs the same installs, in an empty environment.
        installs = [line for line in lines if line.startswith("pip ")]
        assert set(installs) <= set("".join(code_in("README.md", "sh")).splitlines())
        ended = subprocess.run(
            ["sh", "-e", "-c", "\n".join(line for line in lines if line not in installs)],
            cwd=self.folder,
            env=environment(),
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        print(block, ended.stdout)
        assert ended.returncode in statuses and "Traceback" not in ended.stdout
        self.folder = self.folder.joinpath(*re.findall(r"^cd (.+)", block, re.M))
        return ended.stdout

    def reviews(self):
        """Twenty nuclei of the tab Check: rejects one, changes one, and agrees with the rest."""
        command, folder = self.blocks.pop(0).rsplit(maxsplit=1)
        assert command == "mitoflow review"
        calls = nuclei().set_index(["field", "nucleus"])["class"]
        with Served(folder) as server:
            client = Client(server)
            client.ask(server.link)
            for place, nucleus in enumerate(json.loads(client.ask("api/instructive")[1])[:20]):
                call = calls[nucleus["field"], nucleus["number"]]
                decision = {0: "reject", 1: "mitotic"}.get(place, call)
                assert client.ask("api/decisions", nucleus | {"decision": decision})[0] == 200
            server.interrupt()


def nuclei():
    return pd.read_csv("results/nuclei.csv")


def shorten(params):
    params["micronuclei"]["segment"]["train"]["steps"] = 20


def test_the_tutorial_as_written():
    reader = Reader()
    reader.types("pip install")
    printed = reader.types("mitoflow example")
    assert "Found 10 fields" in printed and "Note:" not in printed
    assert "Permission is hereby granted" in Path("demo/CREDIT.txt").read_text("utf-8")
    counted = pd.read_csv("results/conditions.csv").query("measure == 'micronucleated'")
    assert set(counted["condition"]) == {"HeLa", "HFF", "MCC13"}
    assert counted["p_value"].isna().all() and set(counted["flags"]) == {"few nuclei"}
    assert counted["fraction"].max() > 0.2

    reader.reviews()
    assert len(pd.read_csv("results/review_log.csv")) == 20
    assert (nuclei()["class"] == "rejected").sum() == 1
    before = (nuclei()["class"] == "micronucleated").sum()
    assert "Changed: " in reader.types("mitoflow report")
    assert (nuclei()["class"] == "micronucleated").sum() > before

    reader.types("mitoflow init")
    reader.types("-delete")
    assert "Imported 10 field(s)" in reader.types("data import")
    items = scan_data(Workspace(reader.folder), "micronuclei")
    example = items[(items["dataset"] == "results") & (items["phenotype"] == "")]
    assert (len(example), (example["split"] == "test").sum()) == (10, 2)
    for method in ("segment", "clsa", "phenotype"):
        seen = set(Method("micronuclei", method).shipped_model().description["data"]["items"])
        assert not any(seen & fingerprints(row) for row in example.to_dict("records"))

    edit_params(reader.folder, shorten)
    assert re.search(r"micronuclei +1 +candidate", reader.types("dvc repro"))
    printed = reader.types("mitoflow promote", statuses=(0, 2))
    assert "test item(s) of results:" in printed and "5 test item(s) of mnfinder:" in printed
    assert any(ending in printed for ending in ENDINGS)
    assert "is in production" in reader.types("--force")
    assert "version 1 (production)" in reader.types("mitoflow trace").splitlines()[0]
    assert "the shipped weights are used" in reader.types("mitoflow rollback")
    assert not reader.blocks


def test_the_refusals_are_quoted_as_promote_words_them():
    def scores(f1, errors):
        return Scores(Difference({}, f1, 0.8, None, 1, (errors, 10)), ["data"], 1)

    better, same, worse = scores(0.9, 5), scores(0.8, 10), scores(0.7, 15)
    shipped = Method("micronuclei", "segment").shipped_model().origin
    cases = (worse, same), (better, worse), (same, scores(0.795, 11))
    for ending, (lab, public) in zip(ENDINGS[1:], cases, strict=True):
        (objection,) = objections(lab, public, shipped)
        assert ending in objection
