from dataclasses import replace

import numpy as np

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
