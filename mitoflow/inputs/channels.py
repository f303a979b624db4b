"""Which channel of a file is the DNA, and which the cytoskeleton."""

import re
from collections.abc import Sequence

from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import Channel

DNA_STAINS = r"dapi|hoechst\d*|h2b|dna|draq5"
CYTOSKELETON_STAINS = r"f?actin|phalloidin|tubulin|cytoskeleton"
TRANSMITTED = r"phase|ph\d?|pc|dic|bf|bright ?field|trans(mitted)?|tl|dia"


def mentions(stains: str, text: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({stains})(?![a-z])", text, re.IGNORECASE))


def matching(channels: Sequence[Channel], wanted: str) -> list[int]:
    """The channels with this number, or else this name, this colour, or this in their name."""
    wanted = wanted.strip().casefold().replace("gray", "grey")
    if wanted.isdecimal() and 1 <= int(wanted) <= len(channels):
        return [int(wanted) - 1]
    tests = (
        [channel.name.casefold() == wanted for channel in channels],
        [channel.colour == wanted for channel in channels],
        [not wanted.isdecimal() and wanted in channel.name.casefold() for channel in channels],
    )
    return next(([i for i, hit in enumerate(hits) if hit] for hits in tests if any(hits)), [])


def choose(channels: Sequence[Channel], wanted: str, option: str) -> int:
    found = matching(channels, wanted)
    if len(found) != 1:
        fault = "more than one channel" if found else "no channel"
        raise MitoflowError(f"{option} {wanted} matches {fault}; {_choices(channels)}")
    return found[0]


def choose_dna(channels: Sequence[Channel], file_name: str, option: str = "--dna") -> int:
    """The DNA channel when the user has not said. In doubt, an error and never a guess."""
    named = [i for i, channel in enumerate(channels) if mentions(DNA_STAINS, channel.name)]
    if len(named) == 1:
        return named[0]
    if len(channels) > 1:
        raise MitoflowError(f"say which channel is DNA with {option}; {_choices(channels)}")
    description = f"{channels[0].name} {file_name}"
    if mentions(CYTOSKELETON_STAINS, description) and not mentions(DNA_STAINS, description):
        raise MitoflowError("by its name this is a cytoskeleton image; if it is DNA, give --dna 1")
    return 0


def choose_transmitted(channels: Sequence[Channel]) -> int:
    """The phase-contrast or bright-field channel when the user has not said."""
    named = [i for i, channel in enumerate(channels) if mentions(TRANSMITTED, channel.name)]
    if len(channels) > 1 and len(named) != 1:
        raise MitoflowError(f"say which channel to use with --channel; {_choices(channels)}")
    return named[0] if named else 0


def _choices(channels: Sequence[Channel]) -> str:
    described = (
        " ".join(
            filter(None, [str(number), channel.name, channel.colour and f"({channel.colour})"])
        )
        for number, channel in enumerate(channels, 1)
    )
    return f"the channels are: {', '.join(described)}"
