import pandas as pd
import pytest

import mitoflow
from tests.drawing import draw_field, save
from tests.reports.screens import HOSTILE, LONG


@pytest.fixture
def page(browser):
    with browser.new_context(offline=True, viewport={"width": 1366, "height": 768}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", faults.append)
        page.on("request", lambda sent: sent.url.startswith("http") and faults.append(sent))
        yield page
    assert not faults


@pytest.fixture(scope="session")
def counted(tmp_path_factory):
    """Three replicates of a control, two doses of a drug, and an inert one. Only read it."""
    folder, rows = tmp_path_factory.mktemp("screen"), []
    treatments = [
        ("DMSO", "", 0.1),
        (HOSTILE, "1 µM", 0.4),
        (HOSTILE, "10 µM", 0.9),
        (LONG, "", 0.1),
    ]
    for replicate in range(3):
        for column, (condition, dose, frequency) in enumerate(treatments, 1):
            seed = len(rows)
            save(folder / f"{seed}.tif", draw_field(seed, micronucleated=frequency).image)
            name = {0: "=1+1", 1: "../x #%&"}.get(seed, f"f{seed}")
            operator = "Zoë" if replicate == 1 else "Sam"
            rows.append([f"{seed}.tif", name, condition, dose, replicate, f"B{column}", operator])
    columns = ["image", "field", "condition", "dose", "replicate", "well", "operator"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "s.csv", index=False)
    mitoflow.count(folder / "s.csv", folder / "out", control="DMSO", pixel_size=0.5, diameter=30)
    return folder / "out"
