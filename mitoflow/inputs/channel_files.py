"""Putting a field together where each of its channels is a file of its own."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from mitoflow.inputs.channel_tokens import (
    Slot,
    channel_slots,
    double_slots,
    folder_slot,
    place_slots,
    word_slots,
)
from mitoflow.inputs.copies import UNPROCESSED
from mitoflow.inputs.file_names import FileName, Stack, Token, plain
from mitoflow.inputs.headers import Headers
from mitoflow.inputs.stains import DNA_DYES, DNA_STAINS, NUCLEI, mentions

MOST_CHANNELS = 8  # more files than this, differing in one word, are fields
MOST_DOUBTS = 24  # sets of words whose pixels are compared
NO_STAIN = re.compile(
    r"[\d# .-]+(?:[nuµμm]m|h|gy)?|(?![rgb])[a-z]|[a-p]\d\d?|wt|ko"
    r"|(?:ctrl|control|dmso|(?:un)?treated|vehicle|drug|mock).*"
    r"|(?:img|image|field|fov|pos|site|well|rep|sample|series|snap|xy|[fmstz])[ -]?[\d#]*",
    re.IGNORECASE,
)


@dataclass(slots=True)
class FileSet:
    """The files of one field at one time: for each channel, those of its Z planes."""

    stacks: list[Stack]
    tokens: list[Token] = field(default_factory=list)  # none if the channels lie inside the files
    fault: str = ""
    rest: str = ""  # what their names share
    by_folder: bool = False  # each channel has a folder
    channels: int = 0  # before some were chosen
    whole: bool = False  # each file holds all channels
    markers: dict[str, Stack] = field(default_factory=dict)  # to measure, in files of their own

    @property
    def name(self) -> FileName:
        return self.stacks[0][0]

    @property
    def paths(self) -> list[Path]:
        return [name.path for stack in (*self.stacks, *self.markers.values()) for name in stack]


Member = tuple[Token, Stack]


def channel_families(stacks: Sequence[Stack], headers: Headers, compare: bool) -> list[FileSet]:
    """Group files of one channel. With `compare`, pixels settle what names and headers do not."""
    judge = _Judge(headers, compare)
    families: list[FileSet] = []

    def gather(slots: Callable[[FileName], Iterable[Slot]], by_folder: bool = False) -> None:
        nonlocal stacks
        groups: dict[tuple[str, str], dict[int, Member]] = defaultdict(dict)
        for stack in stacks:
            folder = stack[0].folder
            place = folder.place
            if by_folder:
                place = place.replace(str(folder.named), str(folder.named.parent))
            for rest, token in slots(stack[0]):
                groups[place, rest].setdefault(id(stack), (token, stack))
        placed: set[int] = set()
        shared = [(rest, group) for (_, rest), group in groups.items() if len(group) > 1]
        for rest, group in sorted(shared, key=lambda entry: -_listed(entry[1].values())):
            free = [member for key, member in group.items() if key not in placed]
            if len(members := judge.channels(free, rest, by_folder)) > 1:
                tokens, files = [token for token, _ in members], [stack for _, stack in members]
                families.append(FileSet(files, tokens, "", rest, by_folder, len(files)))
                placed.update(map(id, files))
        stacks = [stack for stack in stacks if id(stack) not in placed]

    gather(lambda name: channel_slots(name) + word_slots(name))
    gather(double_slots)
    gather(place_slots)
    in_each_folder = {stack[0].folder.place: stack[0] for stack in stacks}.values()
    if any(folder_slot(name)[1].listed for name in in_each_folder):
        gather(lambda name: [folder_slot(name)], by_folder=True)

    # A file whose siblings are missing is still the channel that its name says.
    known = {token.text.lower() for family in families for token in family.tokens}
    written = defaultdict(set)
    for name in (stack[0] for stack in stacks):
        if name.channel and name.channel[1].number is not None:
            written[name.folder.place].add(name.channel[1].text.lower())
    known.update(*(texts for texts in written.values() if len(texts) > 1))
    foldered = any(family.by_folder for family in families)
    for stack in stacks:
        name = stack[0]
        slots = [*channel_slots(name), *double_slots(name), *word_slots(name)] if known else []
        slots += [folder_slot(name)] if foldered else []
        tokens = [token for _, token in slots if token.text.lower() in known][:1]
        in_folder = bool(tokens) and foldered and tokens[0].text == name.folder.named.name
        families.append(FileSet([stack], tokens, by_folder=in_folder))
    return families


def without_merged(sets: Sequence[FileSet], headers: Headers) -> list[FileSet]:
    """Of `a` and its split `a_ch1` and `a_ch2`, keep `a` only if it holds the raw channels."""
    split = {
        (files.name.folder.place, plain(UNPROCESSED.sub("", files.rest))): files
        for files in sets
        if len(files.stacks) > 1
    }
    dropped = set()
    for files in (files for files in sets if split and not files.tokens):
        if family := split.get((files.name.folder.place, plain(files.name.key))):
            scene = headers.first(files.name.path)
            if scene and len(scene.channels) > 1:
                raw = not scene.photograph and len(scene.channels) >= len(family.stacks)
                dropped.add(id(family if raw else files))
    return [files for files in sets if id(files) not in dropped]


def _listed(members: Iterable[Member]) -> int:
    return sum(token.listed for token, _ in members)


class _Judge:
    def __init__(self, headers: Headers, compare: bool) -> None:
        self.headers, self.compare = headers, compare
        self.verdicts: dict[frozenset[str], list[bool]] = defaultdict(list)
        self.fields: dict[str, bool] = {}  # whether an unknown word names a field

    def channels(self, group: list[Member], rest: str, by_folder: bool) -> list[Member]:
        """Those of the files, alike but for their tokens, that are channels of one field."""
        group = list({token.text: (token, stack) for token, stack in group}.values())
        if len(numbered := [member for member in group if member[0].number is not None]) > 1:
            wells = any(re.fullmatch(r"[ABD-P]\d\d?", token.text) for token, _ in group)
            if wells or len({token.number for token, _ in numbered}) < len(numbered):
                return []
            return numbered if _listed(numbered) or self._line_up(numbered) else []
        if any(token.text.isdecimal() and not token.listed for token, _ in group):
            group = [member for member in group if not member[0].text.isdecimal()]  # no wavelength
        stains = [member for member in group if member[0].listed]
        members = [m for m in group if m[0].listed or not NO_STAIN.fullmatch(m[0].text)]
        if len(members) > MOST_CHANNELS:
            members = stains
        if len(members) < 2:
            return []
        dyes = sum(mentions(DNA_DYES, token.text) for token, _ in stains)
        if by_folder:  # which may as well be conditions, such as a GFP line and an RFP line
            asked = (self.headers.selection.first or "").lower()
            named = dyes == 1 or (len(stains) > 1 and asked in (t.text.lower() for t, _ in stains))
        else:
            last_word = any(re.fullmatch(rf"dna|{NUCLEI}", t.text, re.I) for t, _ in stains)
            named = dyes > 0 or len(stains) > 1 or (last_word and rest.endswith("*"))
        if named:
            dna = next((m for m in stains if mentions(f"{DNA_STAINS}|{NUCLEI}", m[0].text)), None)
            return [m for m in members if m[0].listed or not (dna and self._is_a_field(m, dna))]
        if not stains and (by_folder or not plain(rest)):
            return []
        stated = self.headers.name_channels([stack[0].path for _, stack in members])
        return members if stated or self._line_up(members) else []

    def _is_a_field(self, member: Member, stain: Member) -> bool:
        """Beside `dapi_1`, a name such as `noc_1` is another stain unless it shows other cells."""
        word = member[0].text
        if not self.compare or (word not in self.fields and len(self.fields) >= MOST_DOUBTS):
            return False
        if word not in self.fields:
            first, second = (stack[len(stack) // 2].path for _, stack in (stain, member))
            self.fields[word] = self.headers.other_fields(first, second)
        return self.fields[word]

    def _line_up(self, members: list[Member]) -> bool:
        """Tried on up to three fields with these tokens, and then held for all."""
        tokens = frozenset(token.text for token, _ in members)
        if not self.compare or (tokens not in self.verdicts and len(self.verdicts) >= MOST_DOUBTS):
            return False
        verdicts = self.verdicts[tokens]
        if len(verdicts) < 3 and not any(verdicts):
            nuclear = any(mentions(f"{DNA_STAINS}|{NUCLEI}", text) for text in tokens)
            first, *others = (stack[len(stack) // 2].path for _, stack in members)
            relations = (self.headers.relation(first, other) for other in others[:3])
            verdicts.append(any(r == "stains" or (nuclear and r != "apart") for r in relations))
        return any(verdicts)
