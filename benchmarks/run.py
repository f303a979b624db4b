"""Times each assay as its users call it, beside a peer or a baseline in the same run."""

import argparse
import platform
import tempfile
from contextlib import chdir
from importlib import import_module
from pathlib import Path

import mitoflow
from mitoflow.assays.contract import assay_names
from mitoflow.batch.workers import usable_cores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a command that counts the folder {images} into {out}")
    parser.add_argument("--only", nargs="+", choices=assay_names(), default=assay_names())
    arguments = parser.parse_args()
    print(f"{usable_cores()} cores, {platform.machine()}, mitoflow {mitoflow.__version__}")
    for assay in arguments.only:
        print(f"\n| {assay} | time | peak memory | |\n| --- | --- | --- | --- |")
        benchmark = import_module(f"benchmarks.{assay}")
        # Out of any workspace, so that its production models are not used.
        with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
            benchmark.run(Path(scratch), arguments.peer)


if __name__ == "__main__":
    main()
