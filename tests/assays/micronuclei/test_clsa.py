from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import mitoflow
from mitoflow.assays.micronuclei.clsa import signature
from mitoflow.assays.micronuclei.clsa.anchors import candidates
from mitoflow.assays.micronuclei.clsa.feedback import feed_back
from mitoflow.assays.micronuclei.clsa.loss import assign, yolo_loss
from mitoflow.assays.micronuclei.clsa.regions import Layers, Regions, colour_layers, find_regions
from mitoflow.assays.micronuclei.clsa.settings import Analysis, ClsaSettings
from mitoflow.assays.micronuclei.clsa.yolo import SIZES, Yolo
from mitoflow.nuclei.patches import Patch
from tests.drawing import draw_field

PAPER = Analysis(k=15, mu=4)


def shape(diameter, aspect=1.0, angle=0.0, bump=None):
    """An ellipse in a square field, and the centre of its bump at that bearing, if any."""
    side = int(diameter * 3)
    y, x = np.mgrid[:side, :side] - side / 2
    turned = (x + 1j * y) * np.exp(-1j * angle)
    long, short = diameter / 2 * aspect**0.5, diameter / 2 / aspect**0.5
    edge = (1 - np.hypot(turned.real / long, turned.imag / short)) * short
    image, centre = np.clip(edge + 0.5, 0, 1), None
    if bump is not None:
        radius = diameter / 9
        at = complex((long + radius / 2) * np.cos(bump), (short + radius / 2) * np.sin(bump))
        image = np.maximum(image, 0.8 * np.clip(radius - abs(turned - at) + 0.5, 0, 1))
        centre = at * np.exp(1j * angle) + side / 2 * (1 + 1j)
    return cv2.GaussianBlur(image.astype(np.float32), (0, 0), diameter / 30), centre


def read(image):
    regions = find_regions(colour_layers(image, PAPER), np.array([[len(image) / 2] * 2 + [6, 6]]))
    regions = replace(regions, nuclei=np.minimum(regions.nuclei, 1))
    rows, columns = regions.windows[1]
    return regions.readings([1])[1], complex(columns.start, rows.start)


@given(st.floats(14, 150), st.floats(1, 2.5), st.floats(0, np.pi))
def test_an_ellipse_never_fires(diameter, aspect, angle):
    reading, _ = read(shape(diameter, aspect, angle)[0])
    assert len(reading.layers) >= 3 and reading.strength < PAPER.mu


@given(st.floats(24, 150), st.floats(1, 1.8), st.floats(0, np.pi), st.floats(0, 2 * np.pi))
def test_a_bump_fires_at_its_place(diameter, aspect, angle, bearing):
    image, centre = shape(diameter, aspect, angle, bearing)
    reading, corner = read(image)
    assert reading.strength > PAPER.mu and reading.outward
    assert abs(complex(*reading.place) + corner - centre) < 0.25 * diameter


@pytest.mark.parametrize(("height", "fires"), [(5.2, False), (6.2, True)])
def test_a_bump_must_show_in_three_consecutive_layers(height, fires):
    values = np.zeros((96, 96), np.float32)
    cv2.circle(values, (82, 48), 7, height, cv2.FILLED)
    cv2.circle(values, (48, 48), 31, 15, cv2.FILLED)
    # The darkest layer that is read starts at 3, so the bump shows in two layers or in three.
    bounds = np.arange(14) + 1.9
    nuclei = (values > 0).astype(np.int32)
    reading = Regions(Layers(values, bounds, values > 0), nuclei, 0 * nuclei, 1).readings([1])[1]
    assert (reading.strength > PAPER.mu) == fires


def test_the_energy_is_equation_2():
    curve = np.random.default_rng(0).normal(size=100)
    haar = (curve - np.roll(curve, 1)) / np.sqrt(2)
    slope = np.roll(haar, -1) - haar
    literal = sum(np.roll(slope, -t) for t in range(1, 11))
    assert np.allclose(signature.energy(curve), np.roll(literal, 6))
    assert list(signature.middle_layers(15)) == list(range(4, 13))


def test_nuclei_that_touch_are_left_to_the_detector():
    one, _ = shape(30)
    pair = np.maximum(np.roll(one, -13, 1), np.roll(one, 13, 1))
    regions = find_regions(
        colour_layers(pair, PAPER), np.array([[32, 45, 30, 30], [58, 45, 30, 30]])
    )
    assert regions.nuclei[45, [32, 58]].tolist() == [1, 2]
    assert [reading.strength for reading in regions.readings([1, 2]).values()] == [0, 0]


def test_feedback_takes_the_box_from_a_nucleus_that_a_person_missed():
    pixels = np.hstack([shape(30)[0], shape(30, bump=1.0)[0]])
    nuclei = cv2.connectedComponents((pixels > 0.5).view(np.uint8))[1]
    patch = Patch(pixels, nuclei, 0 * nuclei, 30, True)
    assert feed_back(patch, PAPER, 2).abnormal.tolist() == [nuclei[45, 135]]
    assert not feed_back(patch, PAPER, 0).abnormal.size


def test_targets_decode_to_their_boxes():
    boxes = np.array([[30.0, 41, 28, 34], [90, 80, 60, 50]])
    targets = torch.from_numpy(assign(boxes, 128))
    outputs = torch.cat([targets[:, :2].logit(1e-6), targets[:, 2:4].clamp(1e-6).log()], 1)
    outputs = torch.cat([outputs, torch.where(targets[:, 4:] == 1, 9, -9).expand(-1, 2)], 1)[None]
    found, _ = candidates(lambda _: outputs.numpy(), np.zeros((128, 128), np.float32), 0.5)
    assert np.allclose(found[found[:, 0].argsort()], boxes, atol=0.01)
    assert yolo_loss(outputs, targets[None], squared=True) < 1e-3


def test_the_paper_preset_is_darknet_53_and_learns():
    settings = ClsaSettings(preset="paper")
    assert (settings.crop, settings.batch, settings.steps, settings.loss) == (
        416,
        24,
        100_000,
        "squared",
    )
    torch.manual_seed(0)
    network = Yolo(SIZES["paper"])
    backbone = [
        m
        for part in (network.stem, network.stages)
        for m in part.modules()
        if isinstance(m, torch.nn.Conv2d)
    ]
    assert len(backbone) == 52
    assert sum(p.numel() for p in network.parameters()) == pytest.approx(61.5e6, rel=0.01)
    with torch.no_grad():
        assert network(torch.zeros(1, 1, 416, 416)).shape == (1, 3 * (13**2 + 26**2 + 52**2), 6)
    image, targets = (
        torch.rand(2, 1, 64, 64),
        torch.from_numpy(assign(np.array([[30.0, 30, 28, 30]]), 64)).expand(2, -1, -1),
    )
    before = yolo_loss(network(image), targets, squared=True)
    before.backward()
    torch.optim.SGD(network.parameters(), 1e-6).step()
    assert yolo_loss(network(image), targets, squared=True) < before


def test_the_shipped_method_gives_detached_micronuclei_to_their_parents():
    drawn = draw_field(3)
    nuclei = mitoflow.count(drawn.image, method="clsa").nuclei
    assert len(nuclei) == 16
    assert (nuclei["class"] != "normal").sum() == drawn.micronuclei.max()
