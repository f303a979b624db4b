"""The line in which a run says what it understood of its inputs."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from mitoflow.inputs.selection import Selection
from mitoflow.inputs.source import BRIGHTEST, Source


def summarise(
    sources: Sequence[Source], selection: Selection, passed_over: Mapping[str, Sequence[Path]]
) -> str:
    wells = {
        (source.home, source.design.get("plate"), source.design["well"])
        for source in sources
        if "well" in source.design
    }
    parts = [_counted({len(wells)}, "well")] if wells else []
    parts.append(_counted({len(sources)}, "movie" if selection.movies else "field"))
    line = f"Found {', '.join(parts)}"
    if sources:
        if selection.movies:
            line += f" of {_counted({len(s.planes) * s.scene.times for s in sources}, 'frame')}"
        elif len(times := _times(sources)) > 1:
            line += f" over {len(times)} time points"
        planes = {len(source.planes[0][0]) * source.scene.depth for source in sources}
        line += f", {_counted(planes, 'plane')}"
        if any(source.scene.assumed_z for source in sources):
            line += " (Fiji's slices, read as Z; change this with --planes)"
        line += f" and {_counted({source.imaged_channels for source in sources}, 'channel')}"
        if selection.stain == "all":
            line += f": {_listed({' + '.join(source.channel_names) for source in sources})}"
        else:
            role = "the DNA" if selection.stain == "dna" else "the channel used"
            line += f"; {role} is {_listed({_described(source, 0) for source in sources})}"
            if second := {_described(source, 1) for source in sources if len(source.channels) > 1}:
                line += f", and the cytoskeleton is {_listed(second)}"
            for name in selection.markers:
                line += f"; {name} is measured in {_marker_described(sources[0], name)}"
    passed = [
        f"{_counted({len(paths)}, 'file')} {why} ({_examples(paths)})"
        for why, paths in passed_over.items()
        if paths
    ]
    return f"{line}. Skipped: {'; '.join(passed)}." if passed else f"{line}."


def _times(sources: Sequence[Source]) -> set[str]:
    treated = (source.design for source in sources if source.design.get("role") != "start")
    return {design["time"] for design in treated if "time" in design}


def _examples(paths: Sequence[Path]) -> str:
    return paths[0].name + (", ..." if len(paths) > 1 else "")


def _counted(counts: Collection[int], noun: str) -> str:
    least, most = min(counts), max(counts)
    number = f"{most:,}" if least == most else f"{least:,} to {most:,}"
    return f"{number} {noun}" if most == 1 else f"{number} {noun}s"


def _listed(texts: Collection[str]) -> str:
    return " or ".join([*sorted(texts)[:3], *(["another"] if len(texts) > 3 else [])])


def _marker_described(source: Source, name: str) -> str:
    plane = source.markers[name][0]
    if plane.path and plane.path != source.first.path:
        return f"files such as {plane.path.name}"
    stated = "" if plane.channel == BRIGHTEST else plane.scene.channels[plane.channel].name
    return f"channel {max(plane.channel, 0) + 1}" + (f" ({stated})" if stated else "")


def _described(source: Source, place: int) -> str:
    plane, chosen = source.planes[0][place][0], source.channels[place]
    stated = "" if plane.channel == BRIGHTEST else plane.scene.channels[plane.channel].name
    if chosen.name:
        return chosen.name if stated in chosen.name else f"{chosen.name} ({stated})"
    if plane.channel == BRIGHTEST or source.imaged_channels == 1:
        return "the only channel"
    if len(plane.scene.channels) == 1:
        return "the file named in the sheet"
    return chosen.colour if plane.scene.photograph else f"channel {plane.channel + 1}"
