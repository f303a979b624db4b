"""What a person has changed in a field's layers, stored in its results folder."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from mitoflow.errors import MitoflowError
from mitoflow.napari_plugin.layers import CALLS, IMAGE, KEY, MISSED, Origin, place_axes
from mitoflow.results.analysis import REJECTED
from mitoflow.results.decisions import ADD, REJECT, REMOVE


def save_corrections(layers: Iterable[Any]) -> int:
    """Returns how many there were, a mask counting as one. A layer that is gone changes nothing."""
    saved = 0
    # Masks first, since a micronucleus may have been added to a nucleus that was just drawn.
    for layer in sorted(layers, key=lambda layer: layer.metadata[KEY].role in (CALLS, MISSED)):
        origin: Origin = layer.metadata[KEY]
        if origin.role in (CALLS, MISSED):
            changes = _changed_calls if origin.role == CALLS else _changed_points
            decisions = [{"field": origin.field} | change for change in changes(layer, origin)]
            if decisions:
                origin.results.decide(decisions)
            saved += len(decisions)
        elif origin.role != IMAGE and not np.array_equal(layer.data, origin.opened_as):
            origin.results.save_mask(origin.field, origin.role, np.asarray(layer.data))
            saved += 1
    return saved


def _changed_calls(layer: Any, origin: Origin) -> Iterator[dict[str, Any]]:
    """Deleting a point rejects its object."""
    results, numbers = origin.results, layer.features["number"]
    if numbers.duplicated().any() or not numbers.isin(origin.opened_as).all():
        raise MitoflowError(
            f"a point was added to {layer.name}, which holds only the model's objects; delete it, "
            "and draw the object in its mask or put the point in the layer of missed ones"
        )
    calls = dict(zip(numbers, layer.features["call"], strict=True))
    for number in (int(row[results.noun]) for row in results.objects(origin.field)):
        call = calls.get(number, REJECTED)
        if call != origin.opened_as.get(number, call):
            yield {"number": number, "decision": REJECT if call == REJECTED else call}


def _changed_points(layer: Any, origin: Origin) -> Iterator[dict[str, Any]]:
    before, now = ({tuple(place) for place in p.tolist()} for p in (origin.opened_as, layer.data))
    for decision, places in ((REMOVE, before - now), (ADD, now - before)):
        for place in sorted(places):
            yield dict(zip(place_axes(origin.results), place, strict=True)) | {"decision": decision}
