"""The look of every figure, and its way to a file."""

import io
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure

from mitoflow.reports.palette import PALETTE as PALETTE
from mitoflow.reports.wording import wrapped
from mitoflow.storage import write_bytes

Margins = tuple[float, float, float, float]  # left, bottom, right and top, in inches
STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.prop_cycle": f"cycler(color={PALETTE})",
    "legend.frameon": False,
    "svg.fonttype": "none",  # text stays editable
    "svg.hashsalt": "mitoflow",
    "text.parse_math": False,  # a condition with dollar signs is a name, not a formula
}


def group_lines(
    axes: Any,
    lines: Sequence[tuple[str, Any, Any]],
    legend: bool = True,
    link: Callable[[str], str] | None = None,
    **style: Any,
) -> None:
    """Draw (group, x, y), with one colour and one entry in the legend for each group."""
    handles: dict[str, Any] = {}
    order = {name: place for place, name in enumerate(dict.fromkeys(name for name, *_ in lines))}
    for name, x, y in lines:
        turn, place = divmod(order[name], len(PALETTE))
        dashes = ("-", "--", ":")[turn % 3]
        (handles[name],) = axes.plot(x, y, dashes, color=PALETTE[place], lw=1.2, ms=3, **style)
        handles[name].set_url(link and link(name))
    if legend and 1 < len(handles) <= 3 * len(PALETTE):
        names = list(map(wrapped, handles))
        key = axes.legend(handles.values(), names, loc="upper left", bbox_to_anchor=(1, 1))
        for name, text in zip(handles, key.get_texts(), strict=True):
            text.set_url(link and link(name))


@contextmanager
def figure(
    path: Path, width: float, height: float, margins: Margins | None = None
) -> Iterator[Figure]:
    """A figure, sized in inches, that is saved as SVG or PNG when the block ends.

    With `margins` its labels need not be measured to find them, which is quicker.
    """
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the reader's fonts draw the text
        drawn = Figure(figsize=(width, height), layout=None if margins else "constrained")
        if margins:
            left, bottom, right, top = margins
            drawn.subplots_adjust(
                left / width, bottom / height, 1 - right / width, 1 - top / height
            )
        yield drawn
        if path.suffix == ".svg" and (layout := drawn.get_layout_engine()):
            # `savefig` would draw all of it once more, only to have the layout made.
            FigureCanvasSVG(drawn).figure.set_dpi(FigureCanvasSVG.fixed_dpi)
            layout.execute(drawn)
            drawn.set_layout_engine(None)
        content = io.BytesIO()
        metadata = {"Date": None} if path.suffix == ".svg" else {}
        drawn.savefig(content, format=path.suffix[1:], dpi=150, metadata=metadata)
    write_bytes(path, content.getvalue())
