"""Random views of patches, as other microscopes would show them. In torch, so on the GPU."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from mitoflow.assays.morphology.outliner.patches import SIDE
from mitoflow.imaging import Array

VIEW = 160


def draw_geometry(random: np.random.Generator) -> Array:
    """(2, 3): from a place in the view to one in the patch, both running from -1 to 1."""
    angle, stretch = random.uniform(0, 2 * np.pi), 1.2 ** random.uniform(-1, 1)
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    axes = np.array([stretch * random.choice([-1, 1]), 1 / stretch]) * 1.5 ** random.uniform(-1, 1)
    shift = random.uniform(-0.6, 0.6, 2)
    return np.column_stack([turn * axes * VIEW / SIDE, shift]).astype(np.float32)


def draw_optics(random: np.random.Generator, changed: float) -> Array:
    """What `seen_through` takes. With probability `changed`, it is another kind of contrast."""
    direct, broad, relief, lens, bend = 1.0, random.uniform(-0.3, 0.5), 0.0, 0.0, 0.0
    if random.random() < changed:
        broad, bend = random.uniform(-0.7, 3), random.uniform(-0.2, 0.8)
        kind = random.random()
        if kind < 0.12:
            direct, broad = -1, -broad
        elif kind < 0.24:
            direct, broad, relief = random.uniform(-0.2, 0.3), 0, 2
        elif kind < 0.36:
            direct, broad, lens = random.uniform(-0.2, 0.2), 0, random.choice([-3, 3])
    angle = random.uniform(0, 2 * np.pi)
    shear = relief * np.cos(angle), relief * np.sin(angle)
    halo, blur = random.uniform(2, 9), 1.7 * random.random() ** 2
    gain, noise = 2.6 ** random.uniform(-1, 1), 0.4 * random.random() ** 2
    drawn = [direct, broad, *shear, lens, halo, blur, bend, gain, noise, random.normal(0, 0.15)]
    return np.array(drawn, np.float32)


def warped(patches: Tensor, geometry: Tensor) -> Tensor:
    """(N, 6, SIDE, SIDE) to (N, 6, VIEW, VIEW), with the arrows turned and the sizes scaled."""
    grid = functional.affine_grid(geometry, [len(patches), 1, VIEW, VIEW], align_corners=False)
    views = functional.grid_sample(patches.float(), grid, align_corners=False)
    (a, b), (c, d) = geometry[:, :, :2, None, None].permute(1, 2, 0, 3, 4) * (SIDE / VIEW)
    area, x, y = a * d - b * c, views[:, 2], views[:, 3]
    arrows = torch.stack([d * x - b * y, a * y - c * x], 1) * area.sign()[:, None]
    views[:, 2:4] = functional.normalize(arrows, dim=1) * torch.hypot(x, y)[:, None]
    views[:, 4] -= area.abs().log() / 2
    return views


def seen_through(images: Tensor, optics: Tensor, noise: Tensor) -> Tensor:
    """(N, Y, X) levelled images to the network's input, (N, 1, Y, X)."""
    direct, broad, shear_x, shear_y, lens, halo, blur, bend, gain, grain, offset = optics.T[
        ..., None, None
    ]
    y = 2 * torch.pi * torch.fft.fftfreq(VIEW, device=images.device)[:, None]
    x = 2 * torch.pi * torch.fft.rfftfreq(VIEW, device=images.device)
    squared = x**2 + y**2
    even = direct + broad * torch.exp(-squared * halo**2 / 2) + lens * squared / (1 + 2 * squared)
    transfer = torch.complex(even, shear_x * x.sin() + shear_y * y.sin())
    bent = images - bend * (images - torch.tanh(images)).clamp(min=0)  # weaker halos
    spectrum = torch.fft.rfft2(bent) * transfer * torch.exp(-squared * blur**2 / 2)
    seen = torch.fft.irfft2(spectrum)
    contrast = images.std((1, 2), keepdim=True) / (seen.std((1, 2), keepdim=True) + 1e-4)
    return torch.asinh((seen * contrast + grain * noise) * gain + offset)[:, None]
