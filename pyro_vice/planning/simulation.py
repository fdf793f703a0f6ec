"""Choices simulated from a run, an embedding or any feature matrix."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray

from pyro_vice.data.judgments import Design, Judgments, join
from pyro_vice.data.provenance import Reading
from pyro_vice.data.tasks import TASKS
from pyro_vice.errors import InputError
from pyro_vice.io.items import read_items
from pyro_vice.io.lists import read_lists
from pyro_vice.io.properties import read_features
from pyro_vice.limits import MAX_ROWS
from pyro_vice.models.rule import ChoiceRule
from pyro_vice.models.trials import Trials
from pyro_vice.phrases import quoted
from pyro_vice.planning.questions import Questions
from pyro_vice.posterior.frozen import numbered
from pyro_vice.posterior.rules import Asked, in_chunks, rule_of
from pyro_vice.runs.kinds import require_features
from pyro_vice.runs.run import Run

_CHUNK_VALUES = 1_000_000


def simulate_choices(
    embedding: Any,
    n_trials: int,
    *,
    task: str | None = None,
    shown: int | None = None,
    picks: int | None = None,
    items: Any = None,
    noise_free: bool = False,
    seed: int = 0,
) -> Judgments:
    """Answer random trials by a choice rule, or by the highest score if `noise_free`.

    `embedding` is a `Run`, whose full model answers. Or it is items x features, as an array, a
    DataFrame or a file, whose dot products go through the softmax, negative values too, and
    whose categories are features. Exact ties are broken at random. A trial has `shown` items, of
    which `picks` are chosen in turn. These and the task are by default the run's, or odd-one-out
    of three.

    >>> simulate_choices([[2, 0], [2, 0], [0, 2]], 5, noise_free=True).indices[:, 2]
    array([2, 2, 2, 2, 2], dtype=int32)
    """
    if not 1 <= n_trials <= MAX_ROWS or seed < 0:
        raise InputError(f"Simulate between 1 and {MAX_ROWS:,} trials, with a seed of 0 or more.")
    rules, labels = rules_of(embedding, items)
    asked = rules[0].design.task_like(task, shown, picks)
    questions, random, parts = Questions(asked, len(labels)), np.random.default_rng(seed), []
    step = max(1, _CHUNK_VALUES // max(1, sum(term.vectors.shape[1] for term in rules[0].terms)))
    for start in range(0, n_trials, step):
        rows = questions.uniform(min(step, n_trials - start), random)
        parts.append(answer(rules, questions.as_judgments(rows, labels), random, noise_free))
    return replace(join(parts), reading=Reading("simulated choices", rows_read=n_trials))


def answer_lists(
    embedding: Any,
    lists: Any,
    *,
    task: str | None = None,
    picks: int | None = None,
    items: Any = None,
    seed: int = 0,
) -> pd.DataFrame:
    """Lists that `design` made, with simulated answers added, as an experiment would return them.

    An answer is the chosen item or, of two pairs, 1 or 2, or a rating.
    `embedding` is as for `simulate_choices`.
    """
    rules, labels = rules_of(embedding, items)
    table, shown = read_lists(lists, labels)
    if stated := set(table.get("task", ())) & TASKS.keys():
        if len(stated | {task or min(stated)}) > 1:
            raise InputError(
                f"The lists' column 'task' holds {quoted(sorted(stated))}. Give lists of one task, "
                "and leave out `task`."
            )
        task = min(stated)
    asked = Questions(rules[0].design.task_like(task, shown.shape[1], picks), len(labels)).task
    trials = [Trials(asked, torch.from_numpy(shown))] * len(rules)
    order = _in_turn(rules, trials, np.random.default_rng(seed)).reshape(-1, asked.picks)
    if asked.response.is_numeric:
        return table.assign(**{asked.name: order[:, 0].astype(float).round(6)})
    chosen = np.array(labels, dtype=object)[np.take_along_axis(shown, asked.columns[order, 0], 1)]
    names = [f"answer_{pick + 1}" for pick in range(asked.picks)] if asked.picks > 1 else ["answer"]
    table[names] = chosen if asked.columns.shape[1] == 1 else order + 1
    return table


def rules_of(source: Any, items: Any) -> tuple[list[ChoiceRule], tuple[str, ...]]:
    """The rules by which a run or a matrix answers, and the labels of its items."""
    names = None if items is None else read_items(items)
    if isinstance(source, Run):
        if names is not None and set(names) != set(source.items):
            raise InputError("`items` differs from the run's own list of items. Leave it out.")
        model = source.predictor
        return [rule_of(model, draw) for draw in model.typical(source.draws)], source.items
    table = features_of(source, names)
    return [ChoiceRule.of(torch.tensor(table.to_numpy()), Design())], tuple(table.index)


def features_of(source: Any, items: Sequence[str] | None) -> pd.DataFrame:
    """A matrix or a table of properties as items x features, with a feature for each category."""
    source = np.asarray(source) if isinstance(source, list) else source
    values, labels, columns = read_features(source, items)
    require_features(source, values, columns)
    rows = pd.Index(items or labels or list(map(str, range(len(values)))), name="item")
    table = pd.DataFrame(values, rows, list(numbered(values.shape[1], columns or ())))
    table.attrs["kinds"] = {}
    return table


def answer(
    rules: Sequence[ChoiceRule],
    questions: Judgments,
    random: np.random.Generator,
    noise_free: bool = False,
) -> Judgments:
    """`questions` with answers. The `rules` take the trials in turn, as a mixture would."""
    asked = Asked(questions, rules[0].design)
    indices, values = questions.indices.copy(), None
    screen = None if questions.screen is None else questions.screen.copy()
    for part, (rows, trials) in enumerate(asked.parts()):
        task, places = trials.task, np.arange(len(questions))[rows]
        if noise_free:
            chunks = in_chunks(rules[0], trials)
            answers = np.concatenate([task.response.noise_free(rules, x, random) for x in chunks])
        else:
            turns = (list(asked.parts(turn))[part][1] for turn in range(len(rules)))
            answers = _in_turn(rules, turns, random)
        if task.response.is_numeric:
            values = np.full(len(questions), np.nan, np.float32) if values is None else values
            values[places] = answers
            continue
        order = task.answer_order(answers.reshape(-1, task.picks))
        for cells in (indices, screen):
            if cells is not None:
                cells[places, : task.size] = task.rearranged(cells[places, : task.size], order)
    return replace(questions, indices=indices, screen=screen, values=values)


def _in_turn(
    rules: Sequence[ChoiceRule], turns: Iterable[Trials], random: np.random.Generator
) -> NDArray[Any]:
    """Each of n rules answers every nth trial. `turns` has the trials as each one sees them."""
    rows, answers = [], []
    for turn, (rule, trials) in enumerate(zip(rules, turns, strict=True)):
        rows.append(np.arange(turn, len(trials), len(rules)))
        chunks = in_chunks(rule, trials[turn :: len(rules)])
        answers += [trials.task.response.sample(rule, chunk, random).numpy() for chunk in chunks]
    return np.concatenate(answers)[np.concatenate(rows).argsort()]
