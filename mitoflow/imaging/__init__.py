"""Files to arrays, and what is done to plain arrays: levels, labels, tiles, matching."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]
