"""Drawn fields in each format and sample sheet that `features` times."""

import json
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import tifffile
import zarr

from tests.drawing import Drawn, draw_field, save
from tests.imaging import writers

FIRST_SEED = 7000  # beyond those of the tests
ARMS, DOSES, REPLICATES = ("+S9", "-S9"), (3, 10, 30), (1, 2)


def fields(count: int, side: int) -> Iterator[tuple[Drawn, np.ndarray]]:
    """Each with a stack (2, Y, X) of its DNA and a marker that a third of the nuclei have."""
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        drawn = draw_field(seed, (side, side), micronucleated=0.15)
        marker = np.where(drawn.nuclei % 3 == 1, drawn.image, drawn.image // 4)
        yield drawn, np.stack([drawn.image, marker])


def tiff(path: Path, stack: np.ndarray, **options: bool) -> None:
    tifffile.imwrite(path, stack, ome=True, metadata={"axes": "CYX"}, **options)


def czi(path: Path, stack: np.ndarray) -> None:
    with writers.czi.create_czi(str(path), compression_options="zstd1:") as file:
        for channel, plane in enumerate(stack):
            file.write(plane, plane={"C": channel})
        file.write_metadata(channel_names={0: "DAPI", 1: "GFP"})


def ome_zarr(path: Path, stack: np.ndarray) -> None:
    axes = [{"name": "c", "type": "channel"}, *({"name": name, "type": "space"} for name in "yx")]
    group = zarr.open_group(path, mode="w")
    group.create_array("0", data=stack, chunks=(1, 128, 128))
    group.attrs["ome"] = {"multiscales": [{"axes": axes, "datasets": [{"path": "0"}]}]}


def qptiff(path: Path, stack: np.ndarray) -> None:
    tag = "PerkinElmer-QPI-ImageDescription"
    with tifffile.TiffWriter(path) as file:
        for name, plane in zip(("DAPI", "Opal 520"), stack, strict=True):
            xml = f'<?xml version="1.0"?><{tag}><Name>{name}</Name></{tag}>'
            file.write(plane, description=xml, software="PerkinElmer-QPI", metadata=None)


FORMATS: dict[str, tuple[str, Callable[[Path, np.ndarray], object]]] = {
    "Zstd CZI": (".czi", czi),
    "OME-Zarr": (".zarr", ome_zarr),
    "LSM": (".lsm", lambda path, stack: writers.lsm(path, stack[None, [0, 1, 1]], 5e-7)),
    "STK": (".stk", lambda path, stack: writers.stk(path, stack[[0, 0]], 1)),
    "QPTIFF": (".qptiff", qptiff),
    "BigTIFF": (".btf", lambda path, stack: tiff(path, stack, bigtiff=True)),
    "DeltaVision": (".dv", lambda path, stack: writers.deltavision(path, stack[None, None])),
}


def geojson(path: Path, labels: np.ndarray) -> None:
    outlines, _ = cv2.findContours(np.uint8(labels > 0), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    rings = ([*outline[:, 0].tolist(), outline[0, 0].tolist()] for outline in outlines)
    shapes = [{"geometry": {"type": "Polygon", "coordinates": [ring]}} for ring in rings]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": shapes}))


def in_every_format(folder: Path, count: int) -> None:
    """A folder for each of `FORMATS`; `TIFF`, `masks` and `GeoJSON`; and `load_data.csv`."""
    kinds, rows = FORMATS | {"TIFF": (".tif", tiff)}, []
    for name in (*kinds, "GeoJSON"):
        (folder / name).mkdir(parents=True)
    for number, (drawn, stack) in enumerate(fields(count, 320)):
        for name, (suffix, write) in kinds.items():
            write(folder / name / f"field{number}{suffix}", stack)
        save(folder / f"masks/field{number}.tif", drawn.nuclei.astype(np.uint16))
        geojson(folder / f"GeoJSON/field{number}.geojson", drawn.nuclei)
        image = save(folder / f"planes/field{number}.tif", drawn.image)
        rows.append({"FileName_DNA": image.name, "PathName_DNA": "planes"})
    pd.DataFrame(rows).to_csv(folder / "load_data.csv", index=False)


def screen(folder: Path, substances: int) -> int:
    """The same fields under several sheets, each with more of a design. Returns their number."""
    series = product((f"substance {number}" for number in range(substances)), DOSES)
    treatments = [("DMSO", "", "vehicle"), ("mitomycin C", "1 µM", "positive")]
    treatments += [(name, f"{dose} µM", "") for name, dose in series]
    rows = [("untreated", "", "start", "", replicate) for replicate in REPLICATES]
    rows += [(*what, *where) for what in treatments for where in product(ARMS, REPLICATES)]
    sheet = pd.DataFrame(rows, columns=["condition", "dose", "role", "arm", "replicate"])
    sheet["image"] = [f"field{number}.tif" for number in sheet.index]
    folder.mkdir(parents=True)
    for name, (_, stack) in zip(sheet["image"], fields(len(sheet), 192), strict=True):
        tiff(folder / name, stack)

    sheet.to_csv(folder / "test.csv", index=False)
    sheet[["image"]].to_csv(folder / "plain.csv", index=False)
    sheet = sheet.assign(arm=sheet["arm"].replace("", ARMS[0])).drop(columns="role")
    sheet.to_csv(folder / "doses.csv", index=False)
    named = sheet["condition"] + sheet.pop("dose").str.replace(" µM", "x").radd(" ")
    sheet.assign(condition=named.str.strip()).to_excel(folder / "arms.xlsx", index=False)
    earlier = np.random.default_rng(FIRST_SEED).binomial(2000, 0.15, 20 * substances)
    history = pd.DataFrame({"micronucleated": earlier, "scored": 2000})
    history.to_csv(folder / "history.csv", index=False)
    return len(sheet)
