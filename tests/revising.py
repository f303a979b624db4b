"""`mitoflow report`, without starting a process."""

from pathlib import Path

from mitoflow.assays.contract import declared
from mitoflow.results import engine
from mitoflow.results.folder import read_run


def revise(folder, review=None, sheet=None, plate_map=None, control=None):
    """`review` is a file, or the text of one."""
    if isinstance(review, str):
        Path("review.csv").write_text(review)
        review = Path("review.csv")
    analyser = declared(read_run(Path(folder))["assay"]).prediction.Predictor
    return engine.revise(Path(folder), analyser, review, sheet and Path(sheet), plate_map, control)
