import pytest
import typer

from mitoflow.cli.app import app
from mitoflow.mlops.workspace import Workspace
from tests.drawing import draw_field, save
from tests.running import run

HEAVY = {"torch", "mlflow", "ray", "dvc", "great_expectations"}


def imported(*arguments):
    printed = run("python", "-X", "importtime", "-m", "mitoflow", *arguments)
    return {line.rpartition("|")[2].strip() for line in printed.splitlines() if "|" in line}


def test_help_imports_nothing_slow():
    modules = imported("count", "--help")
    assert "typer" in modules and not modules & (HEAVY | {"numpy", "pandas"})


@pytest.mark.parametrize("method", ["segment", "clsa"])
def test_counting_imports_neither_torch_nor_the_platform(tmp_path, method):
    save(tmp_path / "a.tif", draw_field().image)
    modules = imported("count", "a.tif", "--out", "out", "--method", method)
    assert "onnxruntime" in modules and not modules & HEAVY


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("count a.tif --out o --control DMSO", "'DMSO' is not one of the conditions: all"),
        ("count a.tif --out o --method yolo", "it has segment, clsa"),
        ("count a.tif --out o --model production", "this is not a workspace"),
        ("count a.tif --out o --set largest=1", "largest is not a known parameter"),
        ("count a.tif --out a.tif", "--out must be a folder"),
        ("count b.tif --out o", "b.tif: no such file"),
        ("report .", "not a results folder"),
        ("example .", "give a new or empty folder"),
        ("train micronuclei", "mitoflow init"),
    ],
)
def test_a_mistake_gets_a_message_and_status_2(tmp_path, arguments, message):
    save(tmp_path / "a.tif", draw_field().image)
    assert Workspace.find() is None
    assert message in run("mitoflow", *arguments.split(), status=2)


def test_the_figure_of_one_nucleus(tmp_path):
    save(tmp_path / "a.tif", draw_field(micronucleated=0).image)
    run("mitoflow", "count", "a.tif", "--out", "out", "--method", "clsa")
    assert "does not mark it" in run("mitoflow", "explain", "out", "a", "3", "--out", "n.svg")
    assert "short-window energy" in (tmp_path / "n.svg").read_text()


def test_predict_takes_every_option_of_count():
    commands = typer.main.get_command(app).commands
    count, predict = (
        {option.name for option in commands[name].params} for name in ("count", "predict")
    )
    assert "pixel_size" in count and count <= predict
