"""`run.json` of earlier releases, as today's format has it."""

from mitoflow.results.analysis import Run
from mitoflow.results.decisions import COLUMNS, NOUNS, fields_under
from mitoflow.results.provenance import fingerprint
from mitoflow.storage import safe_name


def upgraded(run: Run) -> Run:
    run = _from_format_1(run) if run.get("format") == 1 else run
    return _from_format_2(run) if run.get("format") == 2 else run


def _from_format_2(run: Run) -> Run:
    """Its decisions have no author and no time. They enter the log when that is first written."""
    review = [
        {name: decision.get(name, "") for name in COLUMNS}
        | {"number": next(filter(None, map(decision.get, NOUNS)), "")}
        for decision in (*run.pop("set_aside", ()), *run["review"])
    ]
    return run | {"format": 3, "review": review}


def _from_format_1(run: Run) -> Run:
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
    new: Run = {"metadata": {}, "companions": {}, "labels": None}
    # Which control the count was given is unknown, so the one in force stays unless another is.
    return new | run | {"format": 2, "review": review, "original_control": None}


def predates_records(run: Run) -> bool:
    """Whether its tables and its report are all that it has."""
    return run["complete"] and any("key" not in entry for entry in run["fields"])
