"""The offline page's journeys in Firefox."""

import shutil

import pandas as pd
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.wait import WebDriverWait

from tests.reports.screens import SHOWN
from tests.revising import revise

BRIGHTEST = """const [canvas] = arguments;
const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
return data.reduce((most, value, place) => (place % 4 === 2 ? Math.max(most, value) : most), 0);"""


def test_a_sent_page_is_read_explored_decided_on_and_saved(firefox, counted, tmp_path):
    def find(selector):
        return firefox.find_element("css selector", selector)

    def until(condition):
        WebDriverWait(firefox, 30, 0.05).until(lambda _: condition())

    def text_of(selector):
        script = "return document.querySelector(arguments[0])?.textContent ?? ''"
        return firefox.execute_script(script, selector)

    def saved(name):
        path = firefox.downloads / name
        until(lambda: path.is_file() and path.stat().st_size)
        return path

    firefox.get(shutil.copy(counted / "report.html", tmp_path / "sent.html").as_uri())
    find("body.ready")
    assert SHOWN in find("#findings li.hit").text
    find(".plot .saving button:last-child").click()
    assert saved("micronucleated.png").stat().st_size > 10_000
    find("#files a[download='conditions.csv']").click()
    assert saved("conditions.csv").read_bytes() == (counted / "conditions.csv").read_bytes()

    firefox.find_elements("css selector", "a.well")[2].click()
    until(lambda: text_of("#view h1") == "Well B03, replicate 0")
    assert firefox.execute_script(BRIGHTEST, find(".card canvas.drawn")) > 100
    number = find(".card.focused").get_attribute("data-number")
    ActionChains(firefox).send_keys("1").perform()
    find(".card.changed")
    find(".field-card").click()
    assert firefox.execute_script(BRIGHTEST, find("#viewer.drawn")) > 100
    ActionChains(firefox).send_keys(Keys.ARROW_RIGHT).perform()
    until(lambda: text_of("#inspector h2").startswith("Nucleus 1"))
    find("#search").send_keys("zoe", Keys.ENTER)
    until(lambda: "4 fields" in text_of("#view .heading"))

    firefox.refresh()
    find("#save").click()
    results = shutil.copytree(counted, tmp_path / "out")
    revise(results, saved("review.csv"))
    nuclei = pd.read_csv(results / "nuclei.csv").query("`class` != original_class")
    assert nuclei[["field", "nucleus", "class"]].to_numpy().tolist() == [
        ["f2", int(number), "normal"]
    ]
