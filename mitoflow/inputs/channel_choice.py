"""Which of a field's files are the wanted channels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from shlex import quote

from mitoflow.errors import MitoflowError
from mitoflow.inputs.channel_files import FileSet
from mitoflow.inputs.file_names import FileName, Stack, Token
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.stains import (
    CYTOSKELETON_STAINS,
    DNA_DYES,
    NEVER_BLUE,
    NUCLEI,
    OTHER_STAINS,
    TRANSMITTED,
    is_dna,
    mentions,
)

COLOURS = ("red", "green", "blue")


class Chooser:
    def __init__(self, families: Sequence[FileSet], headers: Headers) -> None:
        self.headers, self.selection = headers, headers.selection
        self.from_zero = any(token.number == 0 for files in families for token in files.tokens)
        self.colours: dict[str, str] = {}
        wanted = self.selection.first
        # A plain word means a channel where one is called so: `C01` is not the well.
        self.by_word = bool(wanted) and any(self._pick(f, wanted) is not None for f in families)
        self.by_pattern = (
            not self.by_word
            and not (wanted or "0").isdecimal()
            and any(fits(stack[0], wanted or "") for stack, _ in _split(families))
        )

    def by_patterns(self, families: Sequence[FileSet]) -> list[FileSet]:
        first, second = self.selection.first or "", self.selection.second
        if second and second.isdecimal():
            raise MitoflowError("--dna is a file-name pattern, so --cytoskeleton must be one too")
        stacks = _split(families)
        partners = {_rest(s[0], second): s for s, _ in stacks if second and fits(s[0], second)}
        marker_files = {
            wanted: _partners([stack for stack, _ in stacks], first, wanted)
            for wanted in self.selection.markers.values()
            if not wanted.isdecimal()
        }
        chosen = [files for files in families if files.whole]
        for stack, files in (entry for entry in stacks if fits(entry[0][0], first)):
            found = FileSet([stack], [Token(first)], channels=files.channels)
            if second:
                beside = [other for other in files.stacks if fits(other[0], second)]
                partner = beside[0] if len(beside) == 1 else partners.get(_rest(stack[0], first))
                if partner and partner is not stack:
                    found.stacks, found.tokens = [stack, partner], [Token(first), Token(second)]
                else:
                    found.fault = f"no file of the same field matches {second}"
            for name, wanted in self.selection.markers.items():
                apart = marker_files.get(wanted, {}).get(stack[0].path)
                if marker := self.marker_among(files, wanted) or apart:
                    found.markers[name] = marker
                else:
                    found.fault = f"no file of the same field matches --measure {wanted}"
            chosen.append(found)
        return chosen

    def by_channels(self, families: Sequence[FileSet]) -> list[FileSet]:
        wanted, option = self.selection.first, self.selection.option
        role = "DNA" if option == "--dna" else "wanted"
        picks = [self._pick(files, wanted) for files in families]
        settled = any(pick is not None for pick in picks)
        named = role == "DNA" and not wanted and any(map(self._says_dna, families))
        chosen = []
        for files, first in zip(families, picks, strict=True):
            if not files.tokens:
                chosen += [files] if files.whole else self._alone(files, named)
                continue
            if first is None and wanted in COLOURS and not settled:  # each is a picture of its own
                chosen += [FileSet([stack]) for stack in files.stacks]
                continue
            if first is None and not wanted and not settled and len(files.stacks) > 1:
                example = min(token.text.split("+")[0] for token in files.tokens)
                example = "1" if example.isdecimal() and files.tokens[0].number else quote(example)
                raise MitoflowError(
                    f"{files.name.path}: each channel is a file of its own "
                    f"({self._choices(files)}); say which is {role}, as in {option} {example}, "
                    f"or {option} '*' for all"
                )
            keep = [first]
            if self.selection.second:
                second = self._pick(files, self.selection.second, or_pattern=True)
                keep.append(None if second == first else second)
            if len(places := [place for place in keep if place is not None]) < len(keep):
                missing = role if first is None else "cytoskeleton"
                chosen.append(replace(files, stacks=files.stacks[:1], tokens=files.tokens[:1]))
                chosen[-1].fault = f"this field has no {missing} file ({self._choices(files)})"
            else:
                stacks, tokens = (
                    [files.stacks[p] for p in places],
                    [files.tokens[p] for p in places],
                )
                chosen.append(
                    FileSet(stacks, tokens, "", files.rest, files.by_folder, files.channels)
                )
                for name, marker in self.selection.markers.items():
                    if stack := self.marker_among(files, marker):
                        chosen[-1].markers[name] = stack
                    else:
                        choices = self._choices(files)
                        chosen[
                            -1
                        ].fault = f"this field has no file for --measure {marker} ({choices})"
        return chosen

    def marker_among(self, files: FileSet, wanted: str) -> Stack | None:
        place = self._pick(files, wanted, or_pattern=True)
        return None if place is None else files.stacks[place]

    def _alone(self, files: FileSet, others_are_dna: bool) -> list[FileSet]:
        """A file with no siblings is DNA, unless it says otherwise beside files that are."""
        wanted = self.selection.first
        if wanted and self.by_word and not wanted.isdecimal() and wanted not in COLOURS:
            if fits(files.name, wanted):
                files.tokens = [Token(wanted)]
            elif not _has_word(self.headers.channel_name(files.name.path), wanted):
                return []
            if self.selection.second:
                files.fault = f"no file of the same field matches {self.selection.second}"
        elif others_are_dna and not self._says_dna(files):
            said = self.headers.channel_name(files.name.path), files.name.stem
            if any(mentions(f"{OTHER_STAINS}|{CYTOSKELETON_STAINS}", text) for text in said):
                files.fault = "it names another stain, and no DNA file goes with it"
        return [files]

    def _says_dna(self, files: FileSet) -> bool:
        names = (stack[0] for stack in files.stacks)
        return any(is_dna(self.headers.channel_name(n.path)) or is_dna(n.stem) for n in names)

    def _pick(self, files: FileSet, wanted: str | None, or_pattern: bool = False) -> int | None:
        """The first test that finds any file decides. Metadata come before names."""
        if not files.tokens:
            return None
        stated = [self.headers.channel_name(stack[0].path) for stack in files.stacks]
        written = [token.text for token in files.tokens]
        if wanted and wanted.isdecimal():
            tests = [[token.number == int(wanted) - self.from_zero for token in files.tokens]]
            tests += [
                [_has_word(t, wanted) for t in texts]
                for texts in (stated, written)
                if len(wanted) > 2
            ]
        elif wanted:
            tests = [[text.lower() == wanted.lower() for text in written]]
            tests += [[_has_word(text, wanted) for text in texts] for texts in (stated, written)]
            tests += [[or_pattern and fits(stack[0], wanted) for stack in files.stacks]]
        elif self.selection.stain == "transmitted":
            tests = [
                [mentions(TRANSMITTED, _bare(t)) for t in texts] for texts in (stated, written)
            ]
        else:
            tests = [_dna_hits(texts) for texts in (stated, written)]
            tests += [[mentions(NUCLEI, _bare(t)) for t in texts] for texts in (stated, written)]
            tests += [[text.lower() == "blue" for text in written]]
        hits = next((hits for hits in tests if any(hits)), None)
        colour = wanted or ("blue" if self.selection.stain == "dna" else "")
        if hits is None and colour in COLOURS:
            hits = [
                self._colour(*member) == colour
                for member in zip(written, files.stacks, strict=True)
            ]
        return hits.index(True) if hits and sum(hits) == 1 else None

    def _colour(self, token: str, stack: Stack) -> str:
        """That in which the first field's file of this channel was saved."""
        if token not in self.colours:
            self.colours[token] = self.headers.colour(stack[len(stack) // 2].path)
        return self.colours[token]

    def _choices(self, files: FileSet) -> str:
        stated = (self.headers.channel_name(stack[0].path) for stack in files.stacks)
        pairs = zip(files.tokens, stated, strict=True)
        return ", ".join(sorted(t.text if s in t.text else f"{t.text} = {s}" for t, s in pairs))


def _dna_hits(texts: Sequence[str]) -> list[bool]:
    """`DAPI` before `DAPI+GFP`, and before `Brightfield - DAPI`, which only shares its filter."""
    hits = [is_dna(text) for text in texts]
    plainly = [hit and not mentions(NEVER_BLUE, t) for hit, t in zip(hits, texts, strict=True)]
    mixed = all(mentions(DNA_DYES, t) for hit, t in zip(hits, texts, strict=True) if hit)
    return plainly if mixed and any(plainly) else hits


def _split(families: Sequence[FileSet]) -> list[tuple[Stack, FileSet]]:
    return [(stack, files) for files in families if not files.whole for stack in files.stacks]


def _partners(stacks: Sequence[Stack], first: str, wanted: str) -> dict[Path, Stack]:
    """By each file that fits `first`, its field's file that fits `wanted`."""
    firsts, others = ([s for s in stacks if fits(s[0], pattern)] for pattern in (first, wanted))
    by_rest = {_rest(stack[0], wanted): stack for stack in others}
    by_field = defaultdict(list)
    if {s[0].path.parent for s in firsts}.isdisjoint(s[0].path.parent for s in others):
        for stack in others:  # each channel has a folder, and the names may differ too
            by_field[_without_channel(stack[0])].append(stack)
    partners = {}
    for name in (stack[0] for stack in firsts):
        alike = by_field[_without_channel(name)]
        if partner := by_rest.get(_rest(name, first)) or (len(alike) == 1 and alike[0]):
            partners[name.path] = partner
    return partners


def _without_channel(name: FileName) -> tuple[Path, str]:
    stem = re.sub(r"(?<![a-z])(ch?|w)\d+", "", name.path.stem, flags=re.IGNORECASE)
    return name.path.parent.parent, stem


def fits(name: FileName, pattern: str) -> bool:
    if not re.search(r"[*?]", pattern):
        return _has_word(name.stem + name.path.suffix, pattern)
    if "/" in pattern:  # a folder for each channel, as in `dapi/*`
        return fnmatchcase(name.path.as_posix().lower(), f"*/{pattern.lower()}")
    return any(
        fnmatchcase(text.lower(), pattern.lower()) for text in (name.path.name, name.path.stem)
    )


@lru_cache(maxsize=1024)
def _has_word(text: str, word: str) -> bool:
    """Not within a longer number: `ch1` is not `ch10`, nor `d0` the well `D03`; `w1405` is `w1`."""
    ending = r"(?!\d)" if word[-1:].isdecimal() else ""
    if re.fullmatch(r"w\d", word):
        ending = r"(?=\D|$|[3-7]\d\d)"
    return bool(re.search(re.escape(word) + ending, text, re.IGNORECASE))


def _rest(name: FileName, pattern: str) -> str:
    """The path less the pattern's literal parts: what a field's files have in common."""
    rest = f"{name.folder.place}/{name.key}{name.path.suffix}".replace("\\", "/").lower()
    for literal in filter(None, re.split(r"[*?]", pattern.lower())):
        head, found, tail = rest.rpartition(literal)
        rest = head + tail if found else rest
    return re.sub(r"[\W_]+", " ", re.sub(r"\.(tiff?|png|jpe?g|bmp)$", "", rest)).strip()


def _bare(token: str) -> str:
    return re.sub(r"^w\d", "", token)
