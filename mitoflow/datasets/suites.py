"""Rules as a Great Expectations suite, with its Data Docs."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from mitoflow.datasets.manifest import SPLITS, Rule
from mitoflow.startup import importing

os.environ.setdefault("GX_ANALYTICS_ENABLED", "false")

# No rule here needs a database, a cloud, a chart or a statistical test.
with importing("sqlalchemy boto3 botocore google.oauth2 google.api_core", "altair scipy.stats"):
    import great_expectations as gx
    from great_expectations.data_context.types.base import ProgressBarsConfig

MOST_NAMED = 20


def _expectation(rule: Rule) -> Any:
    kinds, common = gx.expectations, {"column": rule.column, "meta": {"complaint": rule.complaint}}
    if rule.unique:
        return kinds.ExpectColumnValuesToBeUnique(**common)
    if rule.allowed is not None:
        return kinds.ExpectColumnValuesToBeInSet(value_set=list(rule.allowed), **common)
    return kinds.ExpectColumnValuesToBeBetween(min_value=rule.low, max_value=rule.high, **common)


def validate(manifest: pd.DataFrame, rules: Sequence[Rule], name: str, docs: Path) -> list[str]:
    """Write Data Docs into `docs`, and return a line for each fault, naming its files."""
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    for site in context.get_site_names():
        context.delete_data_docs_site(site)
    store = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(docs.absolute())}
    context.add_data_docs_site(
        name,
        {
            "class_name": "SiteBuilder",
            "show_how_to_buttons": False,
            "store_backend": store,
            "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
        },
    )
    # A column is absent or empty where no item could give it; the rule on faults says why.
    checked = {
        r.complaint: r for r in rules if r.column in manifest and manifest[r.column].notna().any()
    }
    every_split = gx.expectations.ExpectColumnDistinctValuesToContainSet(
        column="split", value_set=list(SPLITS)
    )
    suite = gx.ExpectationSuite(name, [*map(_expectation, checked.values()), every_split])
    asset = context.data_sources.add_pandas(name).add_dataframe_asset("manifest")
    definition = gx.ValidationDefinition(
        name=name,
        data=asset.add_batch_definition_whole_dataframe("all"),
        suite=context.suites.add(suite),
    )
    outcome = context.validation_definitions.add(definition).run(
        batch_parameters={"dataframe": manifest},
        result_format={"result_format": "COMPLETE", "unexpected_index_column_names": ["item"]},
    )
    context.build_data_docs()

    by_item, faults = manifest.set_index("item"), []
    for result in (result for result in outcome.results if not result.success):
        rule = checked.get(result.expectation_config.meta.get("complaint"))
        if not rule:
            empty = " or ".join(sorted(set(SPLITS) - set(manifest["split"])))
            faults.append(f"no item is in the {empty} split; add more, or declare the splits")
            continue
        items = [row["item"] for row in result.result.get("unexpected_index_list", [])]
        values = by_item.loc[items, rule.shown or rule.column]
        lines = list(
            dict.fromkeys(
                str(value) if rule.shown in ("copies", "class_counts") else f"{item}: {value}"
                for item, value in values.items()
            )
        )
        more = [f"and {len(lines) - MOST_NAMED} more"] if len(lines) > MOST_NAMED else []
        faults.append("\n  ".join([f"{rule.complaint}:", *lines[:MOST_NAMED], *more]))
    return faults
