"""This method's detector is the shared segmenter."""

from mitoflow.nuclei.segmenter import Segmenter

load = Segmenter.load
