"""Colours that stay apart for colour-blind readers."""

PALETTE = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#d55e00", "#56b4e9"]
NOT_SCORED, REJECTED_COLOUR = "#8a9399", "#6b4b3e"
VERDICTS = {"higher": "#d55e00", "lower": "#0072b2", "unclear": "#9aa4aa", "control": "#1c2226"}
