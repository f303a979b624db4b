"""`run.json` in format 1, as format 2 has it."""

from mitoflow.results.analysis import Run
from mitoflow.results.provenance import fingerprint
from mitoflow.results.review import COLUMNS, fields_under
from mitoflow.storage import safe_name


def upgraded(run: Run) -> Run:
    """In format 1 only micronuclei had records and a review."""
    entries = {entry["name"]: entry for entry in run["fields"]}
    for entry in entries.values():
        entry.setdefault("stem", safe_name(entry["name"]))
        # The entries of a count that did not finish name no inputs.
        entry["fingerprint"] = fingerprint(entry) if entry.get("inputs") else ""
    designs = {name: entry["design"] for name, entry in entries.items()}
    review = [dict.fromkeys(COLUMNS, "") | decision for decision in run.get("review", [])]
    for decision in review:
        seen = (entries[name]["fingerprint"] for name in fields_under(decision, designs))
        decision["fingerprint"] = " ".join(filter(None, seen))
    new: Run = {"metadata": {}, "companions": {}, "labels": None, "set_aside": []}
    # Which control the count was given is unknown, so the one in force stays unless another is.
    return new | run | {"format": 2, "review": review, "original_control": None}


def predates_records(run: Run) -> bool:
    """Whether its tables and its report are all that it has."""
    return run["complete"] and any("key" not in entry for entry in run["fields"])
