"""Which channel of a file is the DNA, and which the cytoskeleton."""

from collections.abc import Sequence
from typing import NamedTuple

from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import Channel, Scene
from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import BRIGHTEST
from mitoflow.inputs.stains import (
    CYTOSKELETON_STAINS,
    DNA_STAINS,
    NUCLEI,
    TRANSMITTED,
    is_dna,
    mentions,
)


class Pick(NamedTuple):
    stack: int  # among the files of a field
    channel: int  # inside that file
    guessed: bool = False


def pick_channels(
    scenes: Sequence[Scene], by_file: bool, selection: Selection, file_name: str
) -> list[Pick]:
    """The selected channels of a field. With `by_file`, the files were chosen by their names."""
    scene, first, second = scenes[0], selection.first, selection.second
    if by_file or len(scenes) > 1:
        wishes = [(first, selection.option), (second, "--cytoskeleton")]
        return [
            Pick(stack, _only_stain(part, *wishes[min(stack, 1)]))
            for stack, part in enumerate(scenes)
        ]
    if selection.stain == "all":
        return [Pick(0, channel) for channel in range(len(scene.channels))]
    if first:
        pick = Pick(0, choose(scene.channels, first, selection.option))
    elif scene.photograph:
        pick = Pick(0, BRIGHTEST) if selection.movies else Pick(0, 2, guessed=True)
    elif selection.stain == "transmitted":
        pick = Pick(0, choose_transmitted(scene.channels))
    else:
        pick = Pick(0, choose_dna(scene.channels, None if selection.movies else file_name))
    if second:
        if (channel := choose(scene.channels, second, "--cytoskeleton")) == pick.channel:
            raise MitoflowError("--cytoskeleton names the DNA channel")
        return [pick, Pick(0, channel)]
    return [pick]


def pick_marker(scene: Scene, wanted: str, own_file: bool) -> int:
    """The channel to measure: in a file that was chosen for it, or else in that of the DNA."""
    if own_file:
        return _only_stain(scene, wanted, "--measure")
    return choose(scene.channels, wanted, "--measure")


def _only_stain(scene: Scene, wanted: str | None, option: str) -> int:
    """A file that holds one stain, in grey or in whichever colour it was saved."""
    if scene.photograph:
        return BRIGHTEST
    if len(scene.channels) == 1:
        return 0
    if wanted or option != "--dna":
        return choose(scene.channels, wanted or "(not given)", option)
    return choose_dna(scene.channels, None)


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


def choose_dna(channels: Sequence[Channel], file_name: str | None, option: str = "--dna") -> int:
    """The DNA channel when the user has not said. In doubt, an error and never a guess."""
    named = [i for i, channel in enumerate(channels) if is_dna(channel.name)]
    named = named or [i for i, channel in enumerate(channels) if mentions(NUCLEI, channel.name)]
    if len(named) == 1:
        return named[0]
    if len(channels) > 1:
        raise MitoflowError(f"say which channel is DNA with {option}; {_choices(channels)}")
    description = "" if file_name is None else f"{channels[0].name} {file_name}"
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
