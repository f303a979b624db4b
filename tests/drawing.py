"""Fields drawn in code, with their true labels."""

from dataclasses import dataclass

import cv2
import numpy as np
import tifffile


@dataclass
class Drawn:
    image: np.ndarray
    nuclei: np.ndarray
    micronuclei: np.ndarray


def draw_field(seed=0, shape=(256, 256), diameter=30, micronucleated=0.4, blur=0.9):
    """Ellipses on a jittered grid, none on the border, some with a micronucleus beside them."""
    random = np.random.default_rng(seed)
    nuclei, micronuclei = np.zeros(shape, np.int32), np.zeros(shape, np.int32)
    light = np.zeros(shape, np.float32)
    pitch, count, marks = int(2.1 * diameter), 0, 0
    for top in range(0, shape[0] - pitch + 1, pitch):
        for left in range(0, shape[1] - pitch + 1, pitch):
            x, y = np.array([left, top]) + pitch / 2 + random.uniform(-0.1, 0.1, 2) * diameter
            stretch, angle = random.uniform(1, 1.2), random.uniform(0, 180)
            ellipse = (x, y), (diameter * stretch, diameter / stretch), angle
            count += 1
            cv2.ellipse(nuclei, ellipse, count, cv2.FILLED)
            cv2.ellipse(light, ellipse, random.uniform(0.9, 1.1), cv2.FILLED)
            if random.random() < micronucleated:
                turn, away = np.radians(angle + 90), diameter * (0.5 / stretch + 0.2)
                centre = round(x + away * np.cos(turn)), round(y + away * np.sin(turn))
                marks += 1
                cv2.circle(micronuclei, centre, round(0.1 * diameter), marks, cv2.FILLED)
                cv2.circle(light, centre, round(0.1 * diameter), 0.8, cv2.FILLED)
    light = cv2.GaussianBlur(light, (0, 0), blur * diameter / 30)
    image = 300 + 2000 * light + 30 * random.standard_normal(shape, np.float32)
    return Drawn(image.astype(np.uint16), nuclei, micronuclei)


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix.lower() in (".tif", ".tiff"):
        tifffile.imwrite(path, image, **options)
    else:
        assert cv2.imwrite(str(path), image[..., ::-1] if image.ndim == 3 else image)
    return path


def save_labelled(folder, name, drawn):
    """In the layout of an imported dataset."""
    save(folder / "images" / f"{name}.tif", drawn.image)
    save(folder / "masks" / f"{name}_nuclei.tif", drawn.nuclei.astype(np.uint16))
    save(folder / "masks" / f"{name}_micronuclei.tif", drawn.micronuclei.astype(np.uint16))


def draw_arrest(seed, arrested):
    """16 cells and their (x, y). The first are tangles of chromosomes, each with a loose one."""
    random, light = np.random.default_rng(seed), np.zeros((1080, 1080), np.float32)
    centres = [(45 + 60 * column, 45 + 60 * row) for row in range(4) for column in range(4)]
    for number, centre in enumerate(4 * np.array(centres)):
        if number >= arrested:
            cv2.ellipse(light, (centre.tolist(), (132, 108), random.uniform(0, 180)), 1, cv2.FILLED)
            continue
        cv2.circle(light, centre.tolist(), 20, 1.5, cv2.FILLED)
        for away in [*random.uniform(5, 30, 26), 66]:
            direction = np.exp(2j * np.pi * random.random())
            ends = away * direction + np.array([0, 14]) * direction * np.exp(1j * random.normal())
            arm = np.zeros_like(light)
            cv2.line(
                arm, *(centre + np.column_stack([ends.real, ends.imag])).astype(int).tolist(), 1, 9
            )
            light += arm
    light = cv2.GaussianBlur(
        cv2.resize(light, (270, 270), interpolation=cv2.INTER_AREA), (0, 0), 0.9
    )
    return random.normal(300 + 2000 * light, 30).astype(np.uint16), centres
