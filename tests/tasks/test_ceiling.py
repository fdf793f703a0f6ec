import json
import re

import numpy as np
import pytest
from scipy.special import rel_entr, softmax

from pyro_vice import Judgments
from pyro_vice.data.judgments import join
from pyro_vice.report.page import render_report
from pyro_vice.report.sentences.scores import describe_ceiling, explain_excess
from pyro_vice.tasks.ceiling import (
    CEILING_MARGIN,
    Bounded,
    divergence,
    noise_ceiling,
    plain_divergences,
)


@pytest.mark.parametrize("spread", [0, 1.2], ids=["random", "structured"])
@pytest.mark.parametrize("times", [[2] * 1000, [6] * 1000, [30] * 80 + [1] * 3000], ids=len)
def test_the_ceiling_is_near_the_truth_or_withheld(spread, times):
    random = np.random.default_rng(1)
    truth = softmax(random.normal(0, spread, (len(times), 3)), 1)
    best = np.average(truth.max(1), weights=times)
    value, low, high = noise_ceiling([random.multinomial(times, truth)])
    assert low - 1e-9 <= best <= high
    assert value == pytest.approx(best, abs=0.04) if times[0] > 2 else value is None


def test_the_true_model_has_no_divergence_though_few_votes_suggest_one():
    random = np.random.default_rng(0)
    truth = softmax(random.normal(0, 1.2, (1500, 3)), 1)
    counts, flat = random.multinomial(6, truth), np.full_like(truth, 1 / 3)
    assert plain_divergences(counts, truth).mean() > 0.15
    assert divergence([(counts, truth)]).value < 0.02
    expected = rel_entr(truth, flat).sum(1).mean()
    assert divergence([(counts, flat)]).value == pytest.approx(expected, abs=0.02)
    assert divergence([(random.multinomial(2, truth[:50]), flat[:50])]) is None


def test_hard_questions_that_were_repeated_most_do_not_stand_for_the_others():
    random = np.random.default_rng(0)
    truth = softmax(random.normal(0, 1.8, (2000, 2)), 1)
    times = np.where((truth.max(1) < 0.7) & (random.random(2000) < 0.5), 30, 2)
    counts = random.multinomial(times, truth)
    model = softmax(np.log(truth) + random.normal(0, 0.4, truth.shape), 1)
    _, low, high = divergence([(counts, model)])
    assert low <= rel_entr(truth, model).sum(1).mean() <= high
    best = np.average(truth.max(1), weights=times)
    assert noise_ceiling([counts]).value == pytest.approx(best, abs=CEILING_MARGIN)


def test_a_divergence_far_below_zero_is_withheld():
    counts = np.random.default_rng(0).multinomial(4, [0.5, 0.5], 1000)
    assert divergence([(counts, counts / 4)]) is None  # a model that has seen the answers


def test_each_task_of_a_study_has_its_own_options():
    random, items = np.random.default_rng(0), tuple("abcdefgh")
    rows = np.argsort(random.random((8000, 8)))[:, :3]
    guessed = join([Judgments(rows[:2000], items), Judgments(rows[2000:], items, "anchor")])
    assert guessed.ceiling.value == pytest.approx(0.25 / 3 + 0.75 / 2, abs=0.01)


def test_a_run_shows_one_ceiling(fitted, judgments, study_file, run_folder, planted, command):
    ceiling = judgments.ceiling
    stored = json.loads((run_folder / "summary.json").read_text())["scores"].values()
    assert {tuple(scores["ceiling_interval"]) for scores in stored} == {ceiling[1:]}
    assert fitted.score(fitted.split.validation).ceiling_interval == ceiling[1:]
    planted.to_csv(features := run_folder.parent / "features.csv")
    aligned = command("align", run_folder, features).out
    for text in (render_report(fitted), command("inspect", study_file).out, aligned):
        assert describe_ceiling(ceiling) in text
    printed = command("evaluate", run_folder, study_file, "--paper").out
    assert float(re.search(r"the ceiling is (0\.\d+)", printed)[1]) > ceiling.high


@pytest.mark.parametrize(
    ("accuracy", "why"), [(0.6204, "^$"), (0.64, "sampling"), (0.8, "trained")]
)
def test_an_accuracy_above_the_ceiling_is_explained(accuracy, why):
    assert re.search(why, explain_excess(Bounded(0.62, 0.6, 0.63), accuracy, 0.01))
