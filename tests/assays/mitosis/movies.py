"""Movies in which each cell follows a script, with chromosomes drawn anew in every frame."""

import cv2
import numpy as np

from mitoflow.assays.mitosis.graph import chromatin
from mitoflow.imaging.warps import Warp

PITCH = 84


def dividing(start, lasts=40):
    """Each stage with the minute at which it begins."""
    times = start + np.array([-12, 0, 0.4 * lasts, lasts, lasts + 10, lasts + 35])
    names = ["prophase", "prometaphase", "metaphase", "anaphase", "telophase", "daughters"]
    return dict(zip(names, times, strict=True))


def arrested(start, lasts=np.inf, then="interphase"):
    return {"prophase": start - 12, "prometaphase": start, then: start + lasts}


def _figure(stage, random, seed):
    if stage in ("prometaphase", "metaphase"):
        return getattr(chromatin, stage)(random)
    own = np.random.default_rng(seed)
    if stage == "dead":
        return np.max([Warp(zoom=1.1)(chromatin.dead(own)[None], 64)[0] for _ in range(3)], 0)
    if stage == "anaphase":
        return cv2.warpAffine(
            chromatin.metaphase(random), np.array([[1, 0, 0], [0, 0.7, 9.5]]), (64, 64)
        )
    size = {"telophase": (0.36, 0.6), "daughters": (0.68, 0.82)}.get(stage, (0.9, 1.12))
    nucleus = chromatin.nucleus(own, *size)
    return nucleus * chromatin.threads(random) if stage == "prophase" else nucleus


def movie(scripts, minutes, interval, seed=0, drift=0.0):
    """(T, Y, X), with the cells in rows of four. `drift` is the deviation of a frame's shift."""
    random = np.random.default_rng(seed)
    times = np.arange(0, minutes, interval)
    frames = np.zeros((len(times), PITCH * -(-len(scripts) // 4) + 40, 4 * PITCH + 40), np.float32)
    shifts = random.normal(0, drift, (len(times), 2)).clip(-28, 28)
    for number, script in enumerate(scripts):
        home = PITCH * (np.array(divmod(number, 4))[::-1] + 0.5) + 20
        angle, amount = random.uniform(0, 180), random.uniform(0.7, 1.4)
        along = np.array([np.cos(np.radians(angle)), -np.sin(np.radians(angle))])
        for frame, time, shift in zip(frames, times, shifts, strict=True):
            stage = ["interphase", *(name for name, since in script.items() if since <= time)][-1]
            apart = {"anaphase": 10, "telophase": 15, "daughters": 17}.get(stage, 0)
            home = home + random.normal(0, 0.2 * interval**0.5, 2)
            for side in (-1, 1) if apart else (0,):
                figure = Warp(angle)(_figure(stage, random, [seed, number])[None], 64)[0]
                figure *= amount * 500 / figure.sum() / (2 if apart else 1)
                corner = home + shift + side * apart * along - 32
                place = np.column_stack([np.eye(2), corner])
                frame += cv2.warpAffine(figure, place, frame.shape[::-1])
    return (200 + 500 * frames + 12 * random.standard_normal(frames.shape)).astype(np.uint16)
