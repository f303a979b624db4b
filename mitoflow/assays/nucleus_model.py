"""The shipped models of nuclei, for the assays that cut cells out of a field."""

from mitoflow.assays.contract import Method
from mitoflow.inference.models import GRAPH, open_model
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.nuclei.maps import Thresholds
from mitoflow.nuclei.phenotypes import PhenotypeClassifier
from mitoflow.nuclei.segmenter import Segmenter


def nucleus_segmenter(hardware: Hardware) -> Segmenter:
    """Always the shipped one, so that a promotion elsewhere never changes these assays' crops."""
    model = open_model(Method.named("micronuclei").shipped)
    # The second look serves only micronuclei.
    looks = [load_graph(model.folder / GRAPH, hardware)]
    return Segmenter(looks, Thresholds(**model.description["thresholds"]))


def shipped_classifier(hardware: Hardware) -> PhenotypeClassifier:
    model = open_model(Method.named("micronuclei", "phenotype").shipped)
    return PhenotypeClassifier.load(model, hardware)
