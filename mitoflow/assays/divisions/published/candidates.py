"""Bright regions (section II-B), and their linking into sequences of patches (II-C)."""

import cv2
import numpy as np

from mitoflow.assays.divisions.contrast import GREY, UNIT, Frame
from mitoflow.assays.divisions.windows import BEFORE, Viewer, Window
from mitoflow.imaging import Array
from mitoflow.imaging.resample import squares

SIDE, LINKED = 32, 3
# The exposure at which Y passes a neutral Cb: only halos and rounded cells stay above it.
NEUTRAL = GREY + 2 * UNIT
DISK = (np.hypot(*np.ogrid[-3:4, -3:4]) <= 3).astype(np.uint8)


def bright_border(frame: Frame) -> Array:
    """Y − Cb, held at 0."""
    neutral = NEUTRAL if frame.blueness is None else NEUTRAL + frame.blueness
    return np.clip(frame.grey - np.float32(1) * neutral, 0, 255).astype(np.uint8)


def bright_regions(frame: Frame) -> Array:
    border = bright_border(frame)
    if not border.any():
        return np.zeros((0, 3))
    middle = border.sum() / np.count_nonzero(border)
    sigmoid = 255 / (1 + np.exp(-(np.arange(256) - middle) / (0.5 * middle)))
    _, mask = cv2.threshold(cv2.LUT(border, sigmoid.astype(np.uint8)), 0, 1, cv2.THRESH_OTSU)
    mask = cv2.morphologyEx(cv2.medianBlur(mask, 3), cv2.MORPH_OPEN, DISK)
    outlines, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    moments = [
        moment for moment in map(cv2.moments, outlines) if moment["m00"]
    ]  # with any holes filled
    centres = np.array([(m["m10"] / m["m00"], m["m01"] / m["m00"]) for m in moments]).reshape(-1, 2)
    return np.column_stack([centres, np.ones(len(centres))])  # negatives are sampled evenly


def follow(places: Array, following: Array) -> Array:
    """Each place's successor: the nearest centroid within its patch. Without one it stays."""
    if not len(following) or not len(places):
        return places
    offsets = np.abs(places[:, None] - following[:, :2])
    apart = np.where((offsets <= SIDE / 2).all(2), np.hypot(*offsets.transpose(2, 0, 1)), np.inf)
    return np.where(np.isfinite(apart.min(1))[:, None], following[apart.argmin(1), :2], places)


def linked_patches(window: Window, places: Array) -> Array:
    """(N, LINKED, SIDE, SIDE): the sequence that starts at each place."""
    patches = np.full((len(places), LINKED, SIDE, SIDE), GREY, np.uint8)
    for time, seen in enumerate(window[BEFORE : BEFORE + LINKED]):
        if seen:
            places = follow(places, seen.candidates) if time else places
            patches[:, time] = squares(seen.frame.grey, places, SIDE, GREY)
    return patches


VIEWER = Viewer(bright_regions, linked_patches, with_colour=True)
