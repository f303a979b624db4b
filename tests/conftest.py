import json
import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", max_examples=30, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")

LOOPBACK = json.loads(os.environ.get("MITOFLOW_LOOPBACK", "{}"))
# No test may reach a developer's own servers.
for name in ("MLFLOW_TRACKING_URI", "MLFLOW_REGISTRY_URI", "RAY_ADDRESS", *LOOPBACK):
    os.environ.pop(name, None)
os.environ["MLFLOW_ALLOW_PICKLE_DESERIALIZATION"] = "false"
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
MIRROR = Path(os.environ.get("MITOFLOW_DATA_MIRROR") or Path(__file__).parents[2] / "shared/data")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file's tests share their fixtures, and so their process. The long files start first."""
    items.sort(key=lambda item: item.path.parent.name not in ("mlops", "lab"))
    for item in items:
        item.add_marker(pytest.mark.xdist_group(f"{item.path.parent.name}.{item.path.stem}"))
        if item.path.parent.name == "lab":
            item.add_marker(pytest.mark.lab)


@pytest.fixture(scope="session")
def loopback():
    """The addresses and passwords of the servers."""
    return LOOPBACK or pytest.skip("needs the servers that `make test-lab` starts")


@pytest.fixture(autouse=True)
def outside_the_repository(tmp_path, monkeypatch):
    """Within it, its own production model would be used."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public():
    """The one file or folder of the public data that fits a pattern."""

    def find(pattern):
        found = sorted(MIRROR.glob(pattern))
        if not found:
            pytest.skip(f"needs {pattern} from the public data; set MITOFLOW_DATA_MIRROR")
        return found[0]

    return find


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    if not program:
        pytest.skip("needs Chromium on the PATH")
    flags = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    """A Selenium driver, with no network. What it downloads lands in its `downloads`."""
    from selenium import webdriver

    program = shutil.which("firefox-esr") or shutil.which("firefox")
    tools = Path(__file__).parents[1] / ".tools/page/bin"
    geckodriver = shutil.which("geckodriver") or shutil.which("geckodriver", path=tools)
    if not (program and geckodriver):
        pytest.skip("needs Firefox and geckodriver on the PATH")
    options, downloads = webdriver.FirefoxOptions(), tmp_path_factory.mktemp("downloads")
    options.binary_location = program
    for argument in ("--headless", "--width=1366", "--height=850"):
        options.add_argument(argument)
    preferences = {
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "datareporting.policy.dataSubmissionEnabled": False,
        "dom.push.connection.enabled": False,
        "dom.ipc.processPrelaunch.enabled": False,
        "browser.download.folderList": 2,
        "browser.download.dir": str(downloads),
        "browser.download.alwaysOpenPanel": False,
        "browser.download.viewableInternally.enabledTypes": "",
    }
    for name, value in preferences.items():
        options.set_preference(name, value)
    environment = os.environ | {"MOZ_DISABLE_NONLOCAL_CONNECTIONS": "1"}
    # With a driver's path, Selenium neither downloads one nor sends statistics.
    with webdriver.Firefox(
        options, webdriver.FirefoxService(geckodriver, env=environment)
    ) as driver:
        driver.downloads = downloads
        driver.implicitly_wait(30)
        yield driver
