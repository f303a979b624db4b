"""The code in the manual's pages, for the tests that run it."""

import re

from tests.running import ROOT


def text_of(page, heading=None):
    """The whole page, or the part under one of its `##` headings."""
    text = (ROOT / page).read_text("utf-8")
    return text.split(f"\n## {heading}\n")[1].split("\n## ")[0] if heading else text


def code_in(page, language, heading=None):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", text_of(page, heading), re.M | re.S)
    return [code for marked, code in blocks if marked == language]
