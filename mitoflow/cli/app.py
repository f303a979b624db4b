"""The `mitoflow` command."""

import errno
import gc
import io
import os
import sys
from typing import Annotated

import typer

from mitoflow import __version__, startup
from mitoflow.cli import analysis, data, doctor, models, stages
from mitoflow.cli.options import examples
from mitoflow.errors import MitoflowError
from mitoflow.mlops.environment import set_defaults

EXTRAS = {
    "train": "dvc great_expectations huggingface_hub mlflow onnx optuna psutil ray ruamel "
    "safetensors torch torchvision",
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for commands in (analysis, data, stages, models, doctor):
    app.add_typer(commands.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"mitoflow {__version__}")
        raise typer.Exit


@app.callback(epilog=examples("example demo", "count images/ --out results/", "init lab"))
def mitoflow(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From microscope images of dividing cells to numbers a biologist can publish."""


def main() -> None:
    # The cores are shared out by field; idle BLAS threads would only spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    set_defaults()
    startup.own_process = True
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a console may lack a name's letters
    try:
        app(windows_expand_args=False)  # a pattern such as `*_w1*` is for mitoflow to match
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        for extra in (extra for extra, names in EXTRAS.items() if package in names.split()):
            _fail(f'this needs {package}; in the mitoflow folder, run: pip install ".[{extra}]"')
        raise
    except (MitoflowError, OSError) as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            place = f" at {error.filename}" if error.filename else ""
            _fail(
                f"the disk is full{place}. Finished work is kept. Free some space, and run the "
                "command again"
            )
        _fail(str(error))
    finally:
        gc.freeze()  # or Python searches every library for garbage on its way out


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
