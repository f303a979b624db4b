"""Names that a page must survive, and ways to look at one."""

import base64
from pathlib import Path

import cv2
import numpy as np

HOSTILE = "</script><img src=x onerror=document.title=1>$\\x$\x07\x1b"
SHOWN = HOSTILE[:-2]
LONG = "N-4-methoxyphenyl-2-trifluoromethylbenzamide_hydrochloride_60"


def open_report(page, results, address=""):
    page.goto(Path(results, "report.html").absolute().as_uri() + address)
    page.wait_for_selector("body.ready")


def pixels(canvas):
    """RGB, once the frame that may be due has been drawn."""
    address = canvas.evaluate(
        "async (node) => { await new Promise(requestAnimationFrame); return node.toDataURL(); }"
    )
    content = np.frombuffer(base64.b64decode(address.partition(",")[2]), np.uint8)
    return cv2.imdecode(content, cv2.IMREAD_COLOR)[..., ::-1].astype(int)


def photographed(canvas):
    """For a canvas that a script may not read, as it holds a picture from another file."""
    return cv2.imdecode(np.frombuffer(canvas.screenshot(), np.uint8), cv2.IMREAD_GRAYSCALE)


def near(picture, colour, tolerance=70):
    return np.abs(picture - list(bytes.fromhex(colour[1:]))).max(-1) < tolerance
