import os

import numpy as np
import pandas as pd
from mitoflow.assays.spots import CLASSES, pause

from mitoflow.inference.models import GRAPH
from mitoflow.inference.runtime import Hardware, load_graph
from mitoflow.inputs.stained import plan_stained
from mitoflow.results.classes import class_counts, class_measures
from mitoflow.results.prediction import predicting

COLUMNS, OPTIONS = {"class": "string"}, set()
if os.environ.get("DVC_STAGE", "").startswith("register"):  # it reads COLUMNS, and calls nothing
    pause("register")


def call(forward, image):
    return CLASSES[forward(image.astype(np.float32)[None, None]).argmax()]


def predict_array(model, image):
    return pd.DataFrame({"class": [call(load_graph(model.folder / GRAPH, Hardware()), image)]})


def predict(request, model):
    forward = load_graph(model.folder / GRAPH, Hardware())
    images, failures = plan_stained(request.inputs, request.options.planes)
    with predicting(request, model.identity(), images, failures, []) as prediction:
        for one, called in prediction.each(images, lambda one: call(forward, one.read([0])[0])):
            prediction.add(one, class_counts([called], CLASSES))
        _, summary = prediction.summarise(class_measures(CLASSES))
        pause("count")
        return prediction.report(summary, __package__)
