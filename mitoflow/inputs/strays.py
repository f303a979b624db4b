"""Other stains that share no part of a name with their DNA file, as in `12_DAPI` and `13_EdU`."""

import re
from collections import defaultdict
from difflib import get_close_matches

from mitoflow.inputs.channel_files import FileSet
from mitoflow.inputs.file_names import Token
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.stains import is_dna

DIGITS = re.compile(r"\d+")
MOST_PATTERNS = 48  # pairs of them whose pixels are compared


def with_strays(sets: list[FileSet], headers: Headers) -> list[FileSet]:
    """Where only some files say that they are DNA, pair them in order, and see if they line up."""
    folders: dict[str, dict[str, list[FileSet]]] = defaultdict(lambda: defaultdict(list))
    for files in (files for files in sets if len(files.stacks) == 1 and not files.whole):
        name = files.name
        pattern = f"{DIGITS.sub('#', name.key)} {headers.channel_name(name.path)}"
        if not name.instrument:  # whose names have said all that goes together
            folders[name.folder.place][pattern].append(files)
    verdicts: dict[tuple[str, str], bool] = {}
    joined = set()
    for patterns in folders.values():
        of_dna = [pattern for pattern in patterns if is_dna(pattern)]
        for pattern in (pattern for pattern in patterns if of_dna and not is_dna(pattern)):
            if len(verdicts) >= MOST_PATTERNS and not any(key[0] == pattern for key in verdicts):
                continue
            (nearest,) = get_close_matches(pattern, of_dna, 1, 0)
            fields, strays = patterns[nearest], patterns[pattern]
            if (pattern, nearest) not in verdicts:
                verdicts[pattern, nearest] = _line_up(fields, strays, headers)
            if not verdicts[pattern, nearest]:
                continue
            if len(fields) != len(strays):
                for stray in strays:
                    stray.fault = (
                        "similarly named files show the same cells as those like "
                        f"{fields[0].name.path.name}, but their numbers differ"
                    )
                continue
            for field, stray in zip(fields, strays, strict=True):
                first, other = _differences(nearest, pattern)
                field.tokens = [*(field.tokens or [Token(first)]), Token(other)]
                field.stacks += stray.stacks
                field.channels = len(field.stacks)
                joined.add(id(stray))
    return [files for files in sets if id(files) not in joined]


def _line_up(fields: list[FileSet], strays: list[FileSet], headers: Headers) -> bool:
    places = {(0, 0), (len(fields) // 2, len(strays) // 2), (len(fields) - 1, len(strays) - 1)}
    pairs = ((fields[a].name.path, strays[b].name.path) for a, b in sorted(places))
    return any(headers.relation(*pair) in ("stains", "alike") for pair in pairs)


def _differences(first: str, second: str) -> list[str]:
    """The words of each that the other lacks, or else all of it."""
    ours, theirs = (re.findall(r"[^\W_]+", pattern) for pattern in (first, second))
    return [
        " ".join([word for word in words if word not in others] or words) or "other"
        for words, others in ((ours, theirs), (theirs, ours))
    ]
