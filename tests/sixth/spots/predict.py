import os

import numpy as np
from mitoflow.assays.spots import CLASSES, pause

from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import load_graph
from mitoflow.results.analysis import Analysed, Analyser
from mitoflow.results.classes import CellTabulator

if os.environ.get("DVC_STAGE", "").startswith("register"):  # it reads columns, and calls nothing
    pause("register")


class Predictor(Analyser):
    tabulator, package = CellTabulator, __package__
    served_table, served_columns = "cells", {"class": "string"}

    def load(self, model):
        self.forward = load_graph(model.folder / GRAPH, self.hardware)

    def metadata(self, sources):
        return {"classes": CLASSES}

    def analyse(self, source, plan, hooks):
        pause("count")
        logits = self.forward(source.read_dna().astype(np.float32)[None, None])
        return Analysed({"cells": {"class": [CLASSES[logits.argmax()]]}})
