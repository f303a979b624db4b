"""Putting a field together where each of its channels is a file of its own."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from mitoflow.errors import MitoflowError
from mitoflow.inputs.channels import DNA_STAINS, mentions
from mitoflow.inputs.file_names import ChannelToken, channel_tokens, identity


@dataclass
class FileSet:
    """The files of one field at one time: for each channel, those of its Z planes."""

    stacks: list[list[Path]]
    tokens: list[str] = field(default_factory=list)  # none if the channels lie inside the files
    fault: str = ""


def file_sets(
    paths: Sequence[Path], dna: str | None, cytoskeleton: str | None, option: str | None = "--dna"
) -> list[FileSet]:
    """`dna` and `cytoskeleton` are patterns or numbers. With no `option`, keep every channel."""
    stacks: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for path in paths:
        stacks[identity(path)].append(path)
    planes = {stack[0]: _without_projection(stack) for stack in stacks.values()}
    if dna and not dna.isdecimal() and any(_fits(path, dna) for path in planes):
        return _by_pattern(planes, dna, cytoskeleton)
    return _by_token(planes, dna, cytoskeleton, option)


def _without_projection(stack: list[Path]) -> list[Path]:
    return [path for path in stack if path.parent.name != "ZStep_0"] or stack


def _fits(path: Path, pattern: str) -> bool:
    wildcard = pattern.lower()
    if not re.search(r"[*?]", pattern):
        # Not within a longer number: `ch1` is not `ch10`, nor is `d0` the well `D03`.
        ending = r"(?!\d)" if pattern[-1].isdecimal() else ""
        return bool(re.search(re.escape(wildcard) + ending, identity(path)[1].lower()))
    if "/" in pattern:  # a folder for each channel, as in `dapi/*`
        return fnmatchcase(path.as_posix().lower(), f"*/{wildcard}")
    return any(fnmatchcase(name.lower(), wildcard) for name in (path.name, path.stem))


def _rest(path: Path, pattern: str) -> str:
    """The path less the pattern's literal parts: what a field's files have in common."""
    rest = Path(*identity(path)).as_posix().lower()
    for literal in filter(None, re.split(r"[*?]", pattern.lower())):
        head, found, tail = rest.rpartition(literal)
        rest = head + tail if found else rest
    return re.sub(r"[\W_]+", " ", re.sub(r"\.(tiff?|png|jpe?g|bmp)$", "", rest)).strip()


def _by_pattern(
    planes: dict[Path, list[Path]], dna: str, cytoskeleton: str | None
) -> list[FileSet]:
    chosen = [path for path in planes if _fits(path, dna)]
    if not cytoskeleton:
        return [FileSet([planes[path]], [dna]) for path in chosen]
    if cytoskeleton.isdecimal():
        raise MitoflowError("--dna is a file-name pattern, so --cytoskeleton must be one too")
    partners = {_rest(path, cytoskeleton): path for path in planes if _fits(path, cytoskeleton)}
    sets = []
    for path in chosen:
        partner = partners.get(_rest(path, dna))
        if partner and partner != path:
            sets.append(FileSet([planes[path], planes[partner]], [dna, cytoskeleton]))
        else:
            sets.append(FileSet([planes[path]], fault=f"no file beside it fits {cytoskeleton}"))
    return sets


def _by_token(
    planes: dict[Path, list[Path]], dna: str | None, cytoskeleton: str | None, option: str | None
) -> list[FileSet]:
    role = "DNA" if option == "--dna" else "wanted"
    tokens = {path: channel_tokens(path) for path in planes}
    siblings: dict[str, dict[Path, ChannelToken]] = defaultdict(dict)
    for path, own in tokens.items():
        for token in own:
            siblings[token.rest][path] = token
    families = [one for one in siblings.values() if len({t.text for t in one.values()}) > 1]
    known = {token.text.lower() for family in families for token in family.values()}
    from_zero = any(token.number == 0 for family in families for token in family.values())

    sets, placed = [], set()
    for path in planes:
        if path in placed:
            continue
        # A file whose siblings are missing is still the channel that its name says.
        own = [token for token in tokens[path] if token.text.lower() in known]
        family = max((siblings[token.rest] for token in own), key=len, default=None)
        if family is None:
            sets.append(FileSet([planes[path]]))
            continue
        placed |= set(family)
        if not option:
            texts = [token.text for token in family.values()] if len(family) > 1 else []
            sets.append(FileSet([planes[member] for member in family], texts))
            continue
        first = _pick(family, dna, from_zero) if dna or role == "DNA" else None
        second = _pick(family, cytoskeleton, from_zero) if cytoskeleton else None
        choices = ", ".join(sorted(token.text for token in family.values()))
        if not first and not dna and len(family) > 1:
            raise MitoflowError(
                f"{path}: each channel is a file of its own ({choices}); say which is {role}, "
                f"as in {option} {min(t.text for t in family.values())}, or {option} '*' for all"
            )
        if not first or (cytoskeleton and second in (None, first)):
            missing = "cytoskeleton" if first else role
            sets.append(
                FileSet([planes[path]], fault=f"no {missing} file among its own ({choices})")
            )
        else:
            chosen = [first, second] if second else [first]
            sets.append(FileSet([planes[p] for p in chosen], [family[p].text for p in chosen]))
    return sets


def _pick(family: dict[Path, ChannelToken], wanted: str | None, from_zero: bool) -> Path | None:
    if not wanted:
        found = [path for path, token in family.items() if mentions(DNA_STAINS, _stain(token))]
    elif wanted.isdecimal():
        found = [path for path, token in family.items() if token.number == int(wanted) - from_zero]
    else:
        found = [path for path in family if _fits(path, wanted)]
    return found[0] if len(found) == 1 else None


def _stain(token: ChannelToken) -> str:
    """MetaMorph runs a prefix into the stain, as in `w1cDAPI`."""
    return re.sub(f"({DNA_STAINS})", r" \1 ", token.text, flags=re.IGNORECASE)
