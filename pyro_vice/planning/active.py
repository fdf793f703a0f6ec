"""The next batch of trials, chosen by what their answers are expected to teach."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import entr
from tqdm import tqdm

from pyro_vice.data.judgments import ACTIVE, Judgments
from pyro_vice.errors import InputError
from pyro_vice.planning.balance import balanced_trials, deal, level_positions
from pyro_vice.planning.lists import Request, make_lists
from pyro_vice.planning.questions import Keys, Questions, Rows
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import DRAWS
from pyro_vice.runs.run import Run

POWER = 4  # higher is greedier; lower keeps a batch more varied
CANDIDATES = 30  # for each trial that is chosen
FEWEST_CANDIDATES, MOST_CANDIDATES = 20_000, 1_000_000
RANDOM_SHARE = 0.2


def design_batch(
    run: Run,
    participants: int,
    trials: int,
    *,
    random_share: float = RANDOM_SHARE,
    task: str | None = None,
    shown: int | None = None,
    shared: int = 0,
    repeats: int = 0,
    catch: int = 0,
    first_participant: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> pd.DataFrame:
    """Lists like those of `design_trials`, with trials on which the run's draws disagree.

    A `random_share` of each person's trials is random instead, for a fair score. The task is by
    default the run's, and participants are numbered on from the run's.
    """
    model = run.predictor
    if model.is_point:
        raise InputError(
            "This embedding has no uncertainty, so it cannot tell which trials would teach most. "
            "Give a run that `pyro-vice fit` made with the default method."
        )
    if not 0 <= random_share <= 1:
        raise InputError(f"`random_share` is between 0 and 1, such as 0.2, not {random_share}.")
    questions = Questions(model.design.task_like(task, shown), len(run.items))
    first = _next_participant(run) if first_participant is None else first_participant
    request = Request(participants, trials, shared, repeats, catch, first, seed)
    request.check(questions)
    n_random = max(round(random_share * trials), int(random_share > 0 and trials > 1))
    n_active = trials - n_random

    def own_trials(random: np.random.Generator, avoid: Keys) -> dict[str, Rows]:
        rows = balanced_trials(questions, participants * n_random, random, avoid)
        fair = deal(questions, rows, participants, random)
        wanted = np.clip(CANDIDATES * participants * n_active, FEWEST_CANDIDATES, MOST_CANDIDATES)
        wanted = min(wanted, questions.most_planned)
        pool = questions.sample(max(wanted, trials), random, avoid)
        values = information(model, questions.as_judgments(pool, run.items), run.draws, progress)
        keys, chosen = questions.keys(pool), []
        # Where candidates are few, a good one goes to several people, but to nobody twice.
        together = max(1, len(pool) // (CANDIDATES * max(1, n_active) + n_random))
        for group in np.array_split(fair, -(-participants // together)):
            free = np.flatnonzero(~np.isin(keys, questions.keys(group)))
            picked = free[choose(values[free], len(group) * n_active, random)]
            chosen.append(pool[random.permutation(picked)])
        rows = level_positions(questions, np.concatenate(chosen), random)
        return {"random": fair, ACTIVE: rows.reshape(participants, n_active, rows.shape[1])}

    return make_lists(questions, run.items, request, own_trials)


def information(
    model: Posterior, candidates: Judgments, draws: int = DRAWS, progress: bool = False
) -> Floats:
    """For each trial, the mutual information between its first choice and the model, in nats.

    It is high where each draw is sure of the answer and the draws disagree. For a rating, it is
    the variance of its mean over the draws, as a share of the largest.
    """
    from pyro_vice.posterior.rules import Asked, rule_of

    # Of the average person: no number of trials would settle how people differ.
    asked = Asked(candidates, replace(model.design, people=(), has_sides=False))
    chances, entropy, count = np.zeros(asked.shape), np.zeros(len(candidates)), 0
    each, is_numeric = model.each(draws, mirrored=False), candidates.tasks[0].response.is_numeric
    for draw in tqdm(each, total=draws, unit="draw", leave=False, disable=not progress or None):
        own = asked.predict(rule_of(model, draw))[0]
        chances += own
        entropy += (np.square(own, dtype=float) if is_numeric else entr(own)).sum(1)
        count += 1
    if is_numeric:
        variance = entropy / count - (chances[:, 0] / count) ** 2
        return np.maximum(variance / max(variance.max(), 1e-300), 1e-12)
    return np.maximum(entr(chances / count).sum(1) - entropy / count, 1e-12)


def choose(values: Floats, count: int, random: np.random.Generator) -> Rows:
    """Positions drawn without replacement, in proportion to a power of `values`.

    The very best trials would all ask about the same few items, and teach the same thing.
    """
    return np.argsort(-POWER * np.log(values) - random.gumbel(size=len(values)))[:count]


def _next_participant(run: Run) -> int:
    people = run.split.everything.people if run.split else ()
    return 1 + max((int(name) for name in people if name.isdecimal() and len(name) < 10), default=0)
