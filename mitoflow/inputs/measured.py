"""The channels that `--measure` names, and what their columns are called."""

import re
from collections.abc import Iterable

from mitoflow.errors import MitoflowError


def measured_channels(typed: Iterable[str | int]) -> dict[str, str]:
    """Each channel as typed, by its name in the tables. `PH3=d1` calls the channel `d1` PH3."""
    channels: dict[str, str] = {}
    for text in map(str, typed):
        label, _, channel = (part.strip() for part in text.rpartition("="))
        word = label or re.sub(r"\.(tiff?|png|jpe?g|bmp)$", "", channel, flags=re.IGNORECASE)
        name = re.sub(r"[\W_]+", "_", word).strip("_")
        if not (name and channel):
            raise MitoflowError(f"--measure {text!r} names no channel; write CH or NAME=CH")
        # R does not take a column's name that starts with a digit.
        if name[0].isdecimal():
            name = f"channel_{name}" if name.isdecimal() else f"marker_{name}"
        if channels.get(name) != channel and name.casefold() in map(str.casefold, channels):
            raise MitoflowError(
                f"--measure names two channels {name}; tell them apart with NAME=CH"
            )
        channels[name] = channel
    return channels
