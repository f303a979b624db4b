"""Microscopes drawn at random: from a specimen's thickness to what the camera records."""

from dataclasses import dataclass

import cv2
import numpy as np

from mitoflow.assays.divisions.synthetic.cells import log_uniform
from mitoflow.assays.divisions.synthetic.specimen import Specimen
from mitoflow.imaging import Array

# `phase` follows the light through a phase ring. `ring` and `spot` paint a rounded cell's look
# directly, since a thin phase object is a poor model of a ball.
KINDS = {"phase": 0.22, "ring": 0.4, "spot": 0.15, "brightfield": 0.13, "dic": 0.1}
WAVELENGTHS = (0.85, 1.15)  # of the middle one; white light washes out the finest fringes


def blurred(image: Array, sigma: float) -> Array:
    if sigma < 3:
        return cv2.GaussianBlur(image, (0, 0), sigma)
    box = (round(2 * sigma) | 1,) * 2
    return cv2.blur(cv2.blur(cv2.blur(image, box), box), box)


@dataclass(frozen=True)
class Microscope:
    kind: str
    sharpness: float  # px of blur
    halo: float  # px
    edge: float  # how steeply a spread cell rises
    seams: float  # how far the sheet dips between neighbours
    thickness: float  # of a spread cell, in radians; under 0 in negative phase contrast
    ball: float  # of a rounded cell, in spread cells
    rim: float  # the brightness of a rounded cell's edge, and of its middle
    middle: float
    rim_depth: float
    shadow: float
    glare: float  # how much of a rounded cell's brightness spills around it
    borders: float  # the brightness of the lines where cells meet
    shear: Array  # x, y: the direction of DIC or of oblique light
    defocus: float
    noise: float  # of the cells' contrast

    @classmethod
    def drawn(
        cls, random: np.random.Generator, radius: float, kind: str | None = None
    ) -> "Microscope":
        """For rounded cells of `radius` px."""
        kind = kind or str(random.choice(list(KINDS), p=list(KINDS.values())))
        angle, strength = random.uniform(0, 2 * np.pi), log_uniform(random, 0.7, 7)
        oblique = 1 if kind == "dic" else random.uniform(0, 0.5) * (random.random() < 0.3)
        return cls(
            kind=kind,
            sharpness=log_uniform(random, 0.4, 1.5),
            halo=radius * log_uniform(random, 0.15, 0.9),
            edge=log_uniform(random, 3, 20),
            seams=random.uniform(0.1, 1),
            thickness=log_uniform(random, 0.3, 1.2) * (1 if random.random() < 0.9 else -1),
            ball=random.uniform(3, 8),
            rim=strength * (random.uniform(0, 1) if kind == "spot" else 1),
            middle=strength * random.uniform(*((0.6, 1.6) if kind == "spot" else (-0.45, 0.45))),
            rim_depth=random.uniform(0.4, 0.97),
            shadow=random.uniform(0, 0.6),
            glare=random.uniform(-0.6, 0.9),
            borders=random.uniform(0, 1.5) * (random.random() < 0.6),
            shear=oblique * np.array([np.cos(angle), np.sin(angle)], np.float32),
            defocus=random.choice([-1, 1]) * random.uniform(0.4, 1),
            noise=log_uniform(random, 0.02, 0.3),
        )

    def picture(self, specimen: Specimen, focus: float = 1) -> Array:
        """(Y, X), about 0 on bare ground. `focus` widens the blur."""
        inside = specimen.sheet + self.seams * (specimen.seams - specimen.sheet)
        flat = 0.55 * np.minimum(self.edge * inside, 1) + 0.6 * specimen.sheet
        covered = np.minimum(2.5 * specimen.balls, 1)
        flat = flat * (1 - covered) + specimen.contents
        path = blurred(flat + 1.6 * self.ball * specimen.balls, 0.6)
        if self.kind == "phase":
            image = self._through_phase_ring(self.thickness * path)
        elif self.kind in ("ring", "spot"):
            image = self._painted(flat, specimen.balls, covered)
            # A border is bright only in places, which come and go.
            meeting = np.minimum(12 * specimen.sheet, 1) * np.maximum(1 - 7 * specimen.seams, 0)
            image += self.borders * meeting * np.maximum(0.5 + specimen.unrest, 0) * (1 - covered)
        else:
            path = blurred(flat + 0.5 * self.ball * specimen.balls, self.sharpness)
            lens = path - blurred(path, 1 + self.halo / 4)
            slope_x, slope_y = (cv2.Sobel(path, -1, *order) / 8 for order in ((1, 0), (0, 1)))
            image = self.shear[0] * slope_x + self.shear[1] * slope_y
            image += self.defocus * (0.15 if self.kind == "dic" else 1) * lens
            image -= self.shadow * 0.7 * np.hypot(slope_x, slope_y)  # steep edges lose light
        return blurred(image.astype(np.float32), self.sharpness * focus)

    def _through_phase_ring(self, path: Array) -> Array:
        """The ring dims the undiffracted light and turns it by a quarter of a wave."""
        image = np.zeros_like(path)
        for wavelength in WAVELENGTHS:
            real, imaginary = np.cos(path / wavelength), -np.sin(path / wavelength)
            direct_real, direct_imaginary = blurred(real, self.halo), blurred(imaginary, self.halo)
            passed = 0.35 + self.shadow
            image += (real - direct_real - passed * direct_imaginary) ** 2 - passed**2
            image += (imaginary - direct_imaginary + passed * direct_real) ** 2
        return image

    def _painted(self, flat: Array, balls: Array, covered: Array) -> Array:
        body = flat + 0.5 * covered
        inner = 1 / (1 + np.exp(-12 * (balls - self.rim_depth)))
        edge = blurred(covered * np.minimum(1.5 * balls, 1), 1) * (1 - inner)
        glow = 1.5 * self.rim * edge + self.middle * inner
        halo = blurred(glow, self.halo)
        return blurred(body, self.halo) - body + glow + self.glare * halo
