"""The trained model on every test set. Of these it has seen only other plates of `mitocheck`."""

from pathlib import Path
from typing import Any

from mitoflow.assays.mitosis.classifier import Classifier
from mitoflow.inference.models import open_model
from mitoflow.inference.runtime import Hardware
from pipelines.mitosis import movies, stills
from pipelines.results import method_results, write_results

HERE = Path(__file__).parent


def scores(raw: Path, model: Path) -> dict[str, Any]:
    classifier = Classifier.load(open_model(model), Hardware())
    return {
        "hacat": movies.on_hacat(raw / "divisions/hacat", model),
        "h2b-movie": movies.on_h2b_movie(raw / "mitosis/h2b-movie", model),
        "h2b-crops": stills.on_stages(raw / "mitosis/h2b-crops", classifier),
        "boyd": stills.on_phenotypes(raw / "micronuclei/boyd", classifier),
        "mitocheck": stills.on_phenotypes(raw / "micronuclei/mitocheck", classifier, model),
    }


def main() -> None:
    trained = method_results(HERE)
    write_results(HERE, scores(HERE / "raw", HERE / "model") | trained)


if __name__ == "__main__":
    main()
