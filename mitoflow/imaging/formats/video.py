"""Videos. Their frame rate is that of playback, and says nothing of the experiment."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import cv2

from mitoflow.errors import MitoflowError
from mitoflow.imaging import Array
from mitoflow.imaging.formats import Planes
from mitoflow.imaging.scene import RGB, Read, Scene

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # faults are raised, with the file's name
NEAR = 30  # frames; a shorter jump is quicker to decode than to seek


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    video = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    try:
        if not video.isOpened():
            raise MitoflowError("cannot be read as a video; is it damaged?")
        yield video
    finally:
        video.release()


def scenes(path: Path, planes: Planes | None) -> list[Scene]:
    with _opened(path) as video:
        properties = cv2.CAP_PROP_FRAME_HEIGHT, cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_COUNT
        height, width, times = (int(video.get(key)) for key in properties)
    return [Scene((height, width), "uint8", partial(_reading, path), RGB, times, photograph=True)]


@contextmanager
def _reading(path: Path) -> Iterator[Read]:
    with _opened(path) as video:
        following = 0

        @lru_cache(1)
        def frame(time: int) -> Array:
            nonlocal following
            if 0 <= time - following <= NEAR:
                for _ in range(time - following):
                    video.grab()
            else:
                video.set(cv2.CAP_PROP_POS_FRAMES, time)
            following = time + 1
            whole, pixels = video.read()
            if not whole:
                raise MitoflowError(f"frame {time} cannot be read; is the video truncated?")
            return pixels

        yield lambda time, channel: cv2.extractChannel(frame(time), 2 - channel)
