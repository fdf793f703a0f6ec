from dataclasses import replace

import numpy as np
import pytest
from scipy.special import log_softmax

from pyro_vice import learning_curve, simulate_choices
from pyro_vice.workflow.curve import curve_fits
from pyro_vice.workflow.preparation import prepare


def test_subsets_are_drawn_vote_by_vote(judgments):
    class Recorder:
        def run(self, jobs):
            self.drawn = [job.split.train for job in jobs]
            return [None] * len(jobs)

    counted = replace(judgments[:100], votes=np.full(100, 20))
    study, runner = prepare(counted, judgments[100:200], method="spose", l1=1), Recorder()
    curve_fits(study, runner, judgments[100:200], [0.1], subsets=10, seeds=1)
    assert [part.total for part in runner.drawn] == [200] * 10
    assert all(len(part) > 70 for part in runner.drawn)
    assert (sum(part.times_shown() for part in runner.drawn) == counted.times_shown()).all()


def test_the_curve_falls_towards_the_planted_models_own_score(planted, judgments):
    others = simulate_choices(planted, 3000, seed=1)
    test = others[~np.isin(others.question_keys(), judgments[:1500].question_keys())]
    a, b, c = planted.to_numpy()[test.indices.T]
    best = -log_softmax([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)], axis=0)[0].mean()
    design = {"fractions": [0.1, 1.0], "subsets": 2, "seeds": 1, "jobs": 1}
    curve = learning_curve(judgments[:1500], test=test, likelihood="dot", **design)
    assert curve["method"].tolist() == ["VICE", "VICE", "SPoSE", "SPoSE"]
    for _, (few, many) in curve.groupby("method")["cross_entropy"]:
        assert few > many + 0.05
        assert many == pytest.approx(best, abs=0.07)
