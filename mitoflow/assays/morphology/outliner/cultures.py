"""Simulated cultures, from sparse fibroblasts to closed sheets, under several kinds of optics."""

import cv2
import numpy as np

from mitoflow.imaging import Array

UNKNOWN = -1  # in a label image: pixels that teach nothing
FLAT_CULTURES = 0.35
OPTICS = {"phase": 0.66, "defocus": 0.16, "relief": 0.12, "glow": 0.06}


def _blur(plane: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(plane, (0, 0), sigma)


def _grain(random: np.random.Generator, side: int, size: float) -> Array:
    """Noise of unit deviation, whose specks are about `size` px across."""
    coarse = random.standard_normal((int(side / max(size, 1)) + 2,) * 2, np.float32)
    noise = cv2.resize(coarse, (side, side), interpolation=cv2.INTER_CUBIC)
    return noise / noise.std()


def _centres(random: np.random.Generator, side: int, diameter: float, cover: float) -> Array:
    """(N, 2), apart from one another and gathered in colonies."""
    ground = _grain(random, side, diameter * random.uniform(1.5, 5))
    fertile = ground <= np.quantile(ground[::4, ::4], min(1, cover * random.uniform(1, 2.5)))
    wanted = max(1, min(400, round(cover * 1.3 * (side / diameter) ** 2)))
    centres = np.zeros((0, 2))
    for point in random.uniform(0, side, (12 * wanted, 2)):
        apart = np.hypot(*(centres - point).T).min(initial=np.inf) > 0.62 * diameter
        if apart and fertile[int(point[1]), int(point[0])] and len(centres) < wanted:
            centres = np.vstack([centres, point])
    return centres


def _outline(random: np.random.Generator, arms: float) -> Array:
    """The radius at 128 angles, of a shape with the area of the unit disc."""
    angles = np.linspace(-np.pi, np.pi, 128)
    radius = 1 + sum(
        random.uniform(0, 0.22) / n * np.cos(n * angles + random.uniform(0, 7)) for n in range(2, 9)
    )
    for arm in range(random.integers(2, 6)):
        direction = random.normal(arm * np.pi, 0.25) if arm < 2 else random.uniform(0, 7)
        away = np.abs((angles - direction + np.pi) % (2 * np.pi) - np.pi)
        radius = radius + arms * random.uniform(0.2, 1) * np.exp(-away / random.uniform(0.1, 0.35))
    return radius / np.sqrt(np.mean(radius**2))


def _grow(random: np.random.Generator, side: int, diameter: float, flat: bool) -> tuple[Array, ...]:
    """Labels; the distance from each cell's middle, 1 at its free edge; the same for its nucleus;
    and which cells have rounded up."""
    cover = random.choice([0.12, 0.25, 0.45, 0.7, 1.0])
    arms, stretch = 2.2 * random.random() ** 1.5, random.uniform(0.1, 1.1)
    arms, stretch = (0.3 * arms, 0.7 * stretch) if flat else (arms, stretch)
    rounding, nucleus = random.choice([0, 0.04, 0.3], p=[0.4, 0.5, 0.1]), random.uniform(0.35, 0.6)
    bend = [0.07 * diameter * _grain(random, side, 1.1 * diameter) for _ in "xy"]
    ragged = 1 + random.uniform(0.01, 0.07) * _grain(random, side, diameter / 7)
    rows, columns = np.indices((side, side), np.float32)
    places = columns + bend[0] + 1j * (rows + bend[1])
    grain = random.uniform(0.2, 2) * _grain(random, side, 5 * diameter)
    labels, nearest = np.zeros((side, side), np.int32), np.ones((side, side), np.float32)
    nuclei, rounded = np.full((side, side), 9, np.float32), [False]
    for number, (x, y) in enumerate(_centres(random, side, diameter, cover), 1):
        radius = diameter / 2 * random.lognormal(0, 0.18) * (1.35 if flat else 1 + 0.35 * cover**2)
        reach = int(4.5 * radius)
        box = np.s_[
            max(0, int(y) - reach) : int(y) + reach, max(0, int(x) - reach) : int(x) + reach
        ]
        rounded.append(random.random() < rounding)
        if rounded[-1]:
            distance = np.hypot(columns[box] - x, rows[box] - y) / (0.3 * diameter)
            inner, won = distance + 9, distance < 1
        else:
            turn = np.exp(1j * (grain[int(y), int(x)] + random.normal(0, 0.7)))
            local = (places[box] - complex(x, y)) * np.complex64(turn / radius)
            long = np.exp(stretch * random.uniform(0.1, 1) / 1.5)
            along, across = local.real / long, local.imag * long
            angle = ((np.arctan2(across, along) + np.pi) * (127 / (2 * np.pi))).astype(int)
            distance = np.hypot(along, across) / _outline(random, arms)[angle] * ragged[box]
            inner = np.hypot(local.real / long**0.5, local.imag * long**0.5) * 2 * radius
            inner, won = inner / (nucleus * diameter), distance < nearest[box]
        labels[box][won], nuclei[box][won] = number, inner[won]
        nearest[box][won] = distance[won] * (0.3 if rounded[-1] else 1)
    return labels, nearest, nuclei, np.array(rounded)


def _thickness(
    random: np.random.Generator, diameter: float, grown: tuple[Array, ...]
) -> tuple[Array, Array]:
    """The optical path through the cells, about 1 in a body, and through the debris."""
    labels, distance, nuclei, rounded = grown
    side, unit, body = len(labels), diameter / 36, labels > 0
    ids, kernel = labels.astype(np.float32), np.ones((2, 2), np.uint8)
    interior = body & (cv2.dilate(ids, kernel) == cv2.erode(ids, kernel))
    depth = cv2.distanceTransform(interior.view(np.uint8), cv2.DIST_L2, 3) / unit
    dome = (1 - distance).clip(0) ** random.uniform(0.6, 2)
    seam = random.uniform(0.1, 1) * np.exp(-depth / random.uniform(0.7, 4))
    seam *= (1 + 0.4 * _grain(random, side, diameter / 2)).clip(0, 1.2)
    path = (random.uniform(0.15, 0.8) + random.uniform(0.2, 1.3) * dome) * (1 - seam) * body
    nucleus = _blur(((nuclei < 1) & (depth > 1.5)).astype(np.float32), 0.6 * unit)
    path += random.uniform(-0.25, 0.15) * nucleus
    path += (
        random.uniform(0, 0.5) * nucleus * (nuclei < 0.75) * (_grain(random, side, 4 * unit) > 1.2)
    )
    cytoplasm = body * (1 - 0.8 * nucleus)
    for size in (1.3, 2.5, 6):
        specks = _grain(random, side, size * unit)
        path += random.uniform(0.01, 0.13) * specks * cytoplasm * (0.35 + dome)
    granules = _grain(random, side, 1.8 * unit)
    path += random.uniform(0, 0.7) * cytoplasm * dome * np.sign(granules) * (np.abs(granules) > 1.8)
    ruffles = (_grain(random, side, 7 * unit) - 0.3).clip(0) * np.exp(-((depth - 1.5) ** 2) / 2)
    path += random.uniform(0, 0.45) * ruffles * body
    path *= random.lognormal(0, 0.25, len(rounded))[labels]
    ball = np.sqrt((1 - (distance / 0.3) ** 2).clip(0)) * (3.5 + 0.25 * specks)
    path = np.where(rounded[labels], ball, path)
    debris = np.zeros((side, side), np.float32)
    for x, y in random.integers(side, size=(random.choice([0, 8, 60]), 2)).tolist():
        radius = int(unit * random.exponential(1.2))
        cv2.circle(debris, (x, y), radius, random.uniform(0.1, 1.2), -1)
    return path.astype(np.float32), _blur(debris * (1 + 0.3 * granules), random.uniform(0.4, 1.5))


def _epithelium(random: np.random.Generator, diameter: float, grown: tuple[Array, ...]) -> Array:
    """The optical path through flat cells, which show their nuclei far better than their edges."""
    labels, distance, nuclei, rounded = grown
    side, unit, body = len(labels), diameter / 36, labels > 0
    ids, kernel = labels.astype(np.float32), np.ones((2, 2), np.uint8)
    edges = (cv2.dilate(ids, kernel) != cv2.erode(ids, kernel)).astype(np.float32)
    free = _blur((~body).astype(np.float32), 1.2 * unit) * body
    nucleus = _blur(((nuclei < 1) & body).astype(np.float32), 0.5 * unit)
    ring = np.exp(-(((nuclei - 1) / random.uniform(0.3, 1)) ** 2)) * (1 - nucleus) * body
    path = random.uniform(0.05, 0.3) * body + random.uniform(0, 0.4) * (1 - distance).clip(0)
    path += ring * (
        random.uniform(0.1, 0.6) + random.uniform(0, 0.2) * _grain(random, side, 1.6 * unit)
    )
    path += random.uniform(-0.1, 0.35) * nucleus
    nucleoli = (nuclei < 0.7) * (_grain(random, side, random.uniform(2, 4) * unit) > 1.1)
    path += random.uniform(0.2, 0.8) * nucleus * nucleoli
    patchy = (0.7 + 0.6 * _grain(random, side, diameter / 3)).clip(0)
    path += random.uniform(-0.9, 0.4) * _blur(edges, random.uniform(0.5, 1.3) * unit) * patchy
    path += random.uniform(0, 1.2) * free * patchy
    for size in (1.5, 4):
        path += random.uniform(0.01, 0.06) * body * _grain(random, side, size * unit)
    return np.where(rounded[labels], 3, path).astype(np.float32)


def _image(random: np.random.Generator, path: Array, unit: float, optics: str) -> Array:
    if optics == "phase":  # the ring takes out what is broad, which leaves halo and shade-off
        halo = _blur(path, unit * random.uniform(1.5, 5)) + _blur(
            path, unit * random.uniform(3, 12)
        )
        shift = (path - min(0.5, random.uniform(0.36, 0.6)) * halo) * random.uniform(0.4, 1.6)
        return random.uniform(0.2, 1.3) * (1 - np.cos(shift)) - np.sin(shift)
    if optics == "glow":
        return path
    if optics == "relief":  # differential interference, or oblique light
        angle, (down, right) = random.uniform(0, 7), np.gradient(_blur(path, 0.7 * unit))
        return np.cos(angle) * right + np.sin(angle) * down + random.uniform(-0.05, 0.05) * path
    near = unit * random.uniform(0.5, 1.8)
    lens = _blur(path, near) - _blur(path, 1.7 * near)
    return np.tanh(2 * lens) * random.choice([1, 1, -1]) - random.uniform(0, 0.08) * path


def draw_culture(random: np.random.Generator, side: int, diameter: float) -> tuple[Array, Array]:
    """A float32 (side, side) image of cells about `diameter` px across, and their labels."""
    flat = random.random() < FLAT_CULTURES
    grown = _grow(random, side, diameter, flat)
    labels, rounded = grown[0], grown[-1]
    path, debris = _thickness(random, diameter, grown)
    if flat:
        path = _epithelium(random, diameter, grown)
    optics = str(random.choice(list(OPTICS), p=list(OPTICS.values())))
    if random.random() < 0.04:  # a bare dish
        path, labels = 0 * path, 0 * labels
    image = _blur(_image(random, path + debris, diameter / 36, optics), random.uniform(0.4, 1))
    if optics == "phase":  # a ball is thick enough to reverse the contrast
        image = image + random.uniform(0.5, 2.5) * _blur(rounded[labels].astype(np.float32), 1.5)
    contrast = max(float(np.percentile(np.abs(image - np.median(image)), 99)), 0.02)
    for size, most in ((1, 0.07), (4, 0.025), (40, 0.06)):
        image = image + contrast * random.uniform(0.1, 1) * most * _grain(random, side, size)
    if optics == "phase":  # people differ on whether to outline the bright balls
        labels = np.where(rounded[labels], UNKNOWN, labels)
    return image.astype(np.float32), labels
