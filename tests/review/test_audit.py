"""The audit's sample, its estimator, and what it makes of a results folder."""

import cv2
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mitoflow
from mitoflow.errors import MitoflowError
from mitoflow.results.decided import reviewed_sources
from mitoflow.review.auditing import Auditing
from mitoflow.review.results import Results
from mitoflow.statistics import corrected, inference, priority_sampling
from mitoflow.statistics.corrected import Answers, Population
from mitoflow.statistics.inference import Estimate


@given(st.lists(st.floats(0.01, 100), min_size=2, max_size=8), st.integers(2, 8))
def test_each_object_is_weighted_to_one_wherever_the_sample_stops(weights, size):
    weights, random, draws = np.array(weights) ** 0.25, np.random.default_rng(0), 600
    weighted = np.zeros(len(weights))
    for _ in range(draws):
        drawn, priorities = priority_sampling.draw(weights, size + 1, random)
        weighted[drawn] += 1 / priority_sampling.inclusion(weights[drawn], priorities[-1])
    assert weighted / draws == pytest.approx(1, abs=0.35)


def audited(random, frequencies, answers, size=1500):
    """A model that misses a third, most with a sign, in replicates of these frequencies."""
    stratum = np.repeat(np.arange(len(frequencies)), size)
    true = random.random(len(stratum)) < frequencies[stratum]
    called = random.random(len(true)) < np.where(true, 2 / 3, 0.005)
    sign = random.random(len(true)) < np.where(true, 0.7, 0.05)
    weights, every = np.where(called | sign, 0.45, 0.07), np.ones(len(true), bool)
    drawn, priorities = priority_sampling.draw(weights, answers, random)
    probability = priority_sampling.inclusion(weights, priorities[-1])
    counts = np.bincount(stratum, called), np.bincount(stratum).astype(float)
    least = (np.full(len(frequencies), probability[kind].min()) for kind in (~called, called))
    given = (column[drawn] for column in (stratum, probability, called, every, true, every))
    truth = {"frequency": true.mean(), "sensitivity": called[true].mean()}
    truth["false_positive_rate"] = called[~true].mean()
    return corrected.corrected(Population(*counts, *least), Answers(*given)), truth, counts


@pytest.mark.parametrize(("frequency", "answers"), [(0.03, 100), (0.1, 40), (0.1, 300)])
def test_the_estimate_is_unbiased_and_its_intervals_cover(frequency, answers):
    random = np.random.default_rng(1)
    trials = [audited(random, np.full(3, frequency), answers)[:2] for _ in range(400)]
    ratios = [found.frequency.value / truth["frequency"] for found, truth in trials]
    assert np.mean(ratios) == pytest.approx(1, 0.05)
    for name in trials[0][1]:
        limits = [(getattr(found, name), truth[name]) for found, truth in trials]
        assert np.mean([each.low <= true <= each.high for each, true in limits]) >= 0.93, name


def test_the_interval_takes_in_the_variation_between_replicates():
    random, covered = np.random.default_rng(2), []
    for _ in range(60):
        found, _, counts = audited(random, random.beta(4, 36, 3), 1500)
        whole = corrected.frequency_over_replicates(found, inference.fraction(*counts))
        covered.append([each.low <= 0.1 <= each.high for each in (found.frequency, whole)])
    in_images, over_replicates = np.mean(covered, 0)
    assert in_images < 0.6 and over_replicates >= 0.9


def test_a_ratio_of_estimates_with_symmetric_limits_is_fiellers():
    fold = corrected.ratio(Estimate(6, 4, 8), Estimate(2, 1.5, 2.5))
    assert [(6 - 2 * limit) ** 2 for limit in (fold.low, fold.high)] == pytest.approx(
        [2**2 + (0.5 * limit) ** 2 for limit in (fold.low, fold.high)]
    )


def answer(auditing, count, choose):
    audit = auditing.latest()
    for draw in auditing.waiting(audit)[:count]:
        auditing.answer(audit.number, draw, choose(audit.sample["draws"][draw]))


def test_an_audit_is_taken_up_again_changes_no_call_and_ignores_the_review(out, counted):
    def blind_to_f1(draw):
        return "normal" if draw["field"] == "f1" else draw["call"]

    before = {name: pd.read_csv(out / f"{name}.csv") for name in ("nuclei", "fields")}
    Auditing(Results(out)).start(seed=0)
    answer(Auditing(Results(out)), 10, blind_to_f1)
    assert set(Results(out).rebuild().audit.conditions["flags"]) == {
        "withheld: fewer than 20 answers"
    }
    answer(Auditing(results := Results(out)), 100, blind_to_f1)
    table = results.rebuild().audit.conditions.query("measure == 'micronucleated'")
    pd.testing.assert_frame_equal(pd.read_csv(out / "nuclei.csv"), before["nuclei"])
    shares = before["fields"]["micronucleated_fraction"]
    assert table["fraction"].tolist() == pytest.approx([shares[[0, 2]].mean(), shares[3] / 2])
    assert table["images_high"].tolist() == pytest.approx(table["fraction"].tolist())
    fold = table.iloc[1]
    assert fold["fold_change_low"] < fold["fold_change"] < fold["automatic_fold_change"]
    assert "Blinded audit" in (out / "report.html").read_text("utf-8")

    # Correcting the very errors that the audit found must not take them off a second time.
    wrong = [row for row in results.objects("f1") if row["class"] == "micronucleated"]
    results.decide(row | {"decision": "normal"} for row in wrong)
    again = results.rebuild().audit.conditions.query("measure == 'micronucleated'")
    pd.testing.assert_frame_equal(again, table)
    assert all(row["decided"] for row in reviewed_sources(out, results.analyser)[1][0][2])

    results.decide([{"field": "f0", "decision": "reject"}])
    assert len(results.rebuild().audit.answers) == 48
    with pytest.raises(MitoflowError, match="was audited"):
        mitoflow.count(counted[0] / "samples.csv", out, control="DMSO", diameter=26)


def test_answers_count_up_to_the_first_that_is_missing(out):
    auditing = Auditing(results := Results(out))
    auditing.start(seed=0)
    answer(auditing, 30, lambda draw: draw["call"])
    auditing.answer(1, 12, "")
    counted = results.rebuild().audit.answers
    assert len(counted) == 12 and auditing.state()["waiting"][:2] == [12, 30]
    assert (counted["probability"] < 1).all()


def test_a_picture_shows_its_nucleus_alone_in_grey_even_without_the_originals(out):
    auditing = Auditing(results := Results(out))
    auditing.start(seed=0)
    original = cv2.imdecode(np.frombuffer(auditing.picture(1, 0), np.uint8), -1)
    assert original.shape == (84, 84) and original[42, 42] > 3 * np.median(original)
    assert "f0" not in str(auditing.state())
    for entry in results.entries.values():
        entry["inputs"] = dict.fromkeys(entry["inputs"], "as if the file had changed")
    results.originals = type(results.originals)(results.run, results.analyser.selection)
    kept = cv2.imdecode(np.frombuffer(auditing.picture(1, 0), np.uint8), -1)
    assert 0 < np.abs(kept.astype(int) - original).mean() < 6
