"""Rounded cells followed from frame to frame, so that each divides once however long it waits."""

import numpy as np

from mitoflow.imaging import Array
from mitoflow.imaging.matching import pairs_within

FARTHEST_STEP = 12  # px at the working scale, half a cell: a neighbour is never that close
LONGEST_GAP = 2  # steps for which a cell may go unseen, or be seen as two
SHORTEST_CYCLE = 30  # steps, about six hours; a daughter that stays round may divide after it


class Follower:
    """Fed the cells of each frame in order."""

    def __init__(self, step: int) -> None:
        self.gap, self.tracks = (LONGEST_GAP + 1) * step, 0
        self.recent = np.zeros((0, 4))  # track, frame, x, y

    def follow(self, frame: int, places: Array) -> Array:
        """The track of each of `places`, (N, 2), from which the stage's movement has been taken."""
        recent = self.recent[self.recent[:, 1] >= frame - self.gap]
        tracks, continued = np.full(len(places), -1), np.zeros(len(recent), bool)
        pairs = pairs_within(places[:, 0], recent[:, 2], FARTHEST_STEP)
        apart = np.hypot(*(places[pairs[:, 0]] - recent[pairs[:, 1], 2:]).T)
        for cell, last in pairs[np.argsort(apart)[: np.sum(apart <= FARTHEST_STEP)]].tolist():
            if tracks[cell] < 0 and not continued[last]:
                tracks[cell], continued[last] = recent[last, 0], True
        new = np.flatnonzero(tracks < 0)
        tracks[new] = self.tracks + np.arange(len(new))
        self.tracks += len(new)
        seen = np.column_stack([tracks, np.full(len(places), frame), places])
        self.recent = np.vstack([recent[~continued], seen])
        return tracks


def once_each(frames: Array, tracks: Array, scores: Array, step: int) -> Array:
    """The indices, in order, of the events that no better one of the same cell stands for."""
    kept: list[int] = []
    divided: dict[float, list[float]] = {}
    for index in np.argsort(-scores, kind="stable").tolist():
        earlier = divided.setdefault(tracks[index], [])
        if all(abs(frames[index] - frame) > SHORTEST_CYCLE * step for frame in earlier):
            earlier.append(frames[index])
            kept.append(index)
    return np.array(sorted(kept), int)
