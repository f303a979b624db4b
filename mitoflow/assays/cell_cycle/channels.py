"""Which of an image's channels are the model's."""

from collections.abc import Mapping
from typing import Any

from mitoflow.errors import MitoflowError
from mitoflow.imaging.scene import Channel
from mitoflow.inputs import channels
from mitoflow.inputs.options import PredictOptions
from mitoflow.inputs.source import Source


def model_channels(
    source: Source, description: Mapping[str, Any], options: PredictOptions
) -> list[int]:
    """As the user says, by name, or else by place."""
    wanted, every = description["channels"], description["all_channels"]
    if options.channel:
        given = str(options.channel).split(",")
        if len(given) != len(wanted):
            raise MitoflowError(f"--channel must name one channel for each of {', '.join(wanted)}")
        return [channels.choose(source.channels, name, "--channel") for name in given]
    names = [name.casefold() for name in source.channel_names]
    unnamed = not any(channel.name for channel in source.channels)
    if unnamed and len(names) in (len(every), len(wanted)):
        return [(every if len(names) == len(every) else wanted).index(name) for name in wanted]
    if missing := [name for name in wanted if name.casefold() not in names]:
        raise MitoflowError(
            f"the model needs the channel {missing[0]}, but the image has only "
            f"{', '.join(source.channel_names)}; map them with --channel"
        )
    return [names.index(name.casefold()) for name in wanted]


def dna_channel(source: Source, description: Mapping[str, Any], options: PredictOptions) -> int:
    if options.dna:
        return channels.choose(source.channels, str(options.dna), "--dna")
    if description["dna"] in description["channels"]:
        place = description["channels"].index(description["dna"])
        return model_channels(source, description, options)[place]
    return channels.choose_dna([Channel(name) for name in source.channel_names], "")
