from dataclasses import replace

import numpy as np
from scipy.special import softmax

from pyro_vice import Judgments
from pyro_vice.data.splits import hold_out


def test_no_fold_scores_a_row_that_it_trained_on_or_that_chose_anything(judgments):
    first = hold_out(judgments, 0.1)
    folds = [first, *first.further_folds(4, 0)]
    for fold in folds:
        used = np.concatenate([part.question_keys() for part in (fold.train, first.choosing)])
        assert not np.isin(fold.validation.question_keys(), used).any()
        assert len(fold.everything) == len(judgments)
    assert sum(len(fold.validation) for fold in folds) + len(first.choosing) == len(judgments)


def test_a_run_warns_if_it_is_scored_on_rows_that_chose_its_dimensions(plain, caplog):
    assert plain.summary["scores"]["validation"]["judgments"] == len(plain.split.validation)
    plain.score(plain.split.choosing)
    assert "not held out" in caplog.text


def test_very_many_votes_give_no_further_dimension(fit_plain, planted, judgments):
    questions = judgments.distinct.questions[:400]
    similar = (planted @ planted.T).to_numpy() + 0.02 * np.cos(np.outer(*[np.arange(24)] * 2))
    rows = np.vstack([questions[:, order] for order in ([0, 1, 2], [0, 2, 1], [1, 2, 0])])
    chances = softmax(similar[rows[:, 0], rows[:, 1]].reshape(3, -1), axis=0)
    votes = np.rint(100_000 * chances.ravel()).astype(np.int32)
    run = fit_plain(replace(Judgments(rows, judgments.items), votes=votes))
    assert len(run.dimensions) == 4
