"""Trial lists: which participant sees which items, in what order and where on the screen."""

import io
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pyro_vice.data.judgments import ACTIVE, SAMPLING
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.pictures import read_items_or_pictures
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.phrases import counted
from pyro_vice.planning.balance import balanced_trials, connect, deal
from pyro_vice.planning.questions import Keys, Questions, Rows


@dataclass(frozen=True)
class Request:
    """How many lists are wanted, and how many trials of each kind in one."""

    participants: int
    trials: int
    shared: int = 0
    repeats: int = 0
    catch: int = 0
    first_participant: int = 1
    seed: int = 0

    def check(self, questions: Questions) -> None:
        for name, value in vars(self).items():
            least = int(name in ("participants", "trials"))
            if not isinstance(value, int | np.integer) or value < least:
                raise InputError(
                    f"`{name}` must be a whole number, {least} or more, not {value!r}."
                )
        task, different = questions.task, self.trials + self.shared
        if different > questions.count:
            raise InputError(
                f"{questions.n_items} items make only "
                f"{counted(questions.count, f'different {task.name} trial')}, and each list would "
                f"need {different:,}. Lower `trials`{' or `shared`' if self.shared else ''}; "
                "`repeats` shows a person some trials twice."
            )
        if self.repeats > different:
            raise InputError(
                f"`repeats` can be at most {different:,}, which shows every trial twice."
            )
        rows = int(self.participants) * int(different + self.repeats + self.catch)
        if rows > questions.most_planned:
            raise InputError(
                f"The lists would have {rows:,} rows; the limit is {questions.most_planned:,}. "
                "Make them in waves, each with its own `first_participant`."
            )


def design_trials(
    items: Any,
    participants: int,
    trials: int,
    *,
    task: str = "odd-one-out",
    shown: int | None = None,
    shared: int = 0,
    repeats: int = 0,
    catch: int = 0,
    first_participant: int = 1,
    seed: int = 0,
) -> pd.DataFrame:
    """Balanced random lists, with a row a trial and the items in screen order.

    `items` is a list of names, a file of them or a folder of pictures. A trial has `shown` items;
    an anchor is `item_1`. Each list has `trials` of its own. Added to these are `shared` trials
    that everyone answers, `repeats` of the person's other trials, and `catch` trials that show an
    item twice. The column `sampling` says which is which. Unless the task is the odd one of three,
    a column `task` names it.

    >>> lists = design_trials(list("abcdef"), participants=2, trials=4)
    >>> list(lists.columns), len(lists)
    (['participant', 'trial', 'item_1', 'item_2', 'item_3', 'sampling'], 8)
    """
    labels = read_items_or_pictures(items)
    if task == "rank" and not shown:
        raise InputError("Say with `shown` how many items a rank trial shows, the anchor included.")
    questions = Questions(Task(task, shown or 0), len(labels))
    request = Request(participants, trials, shared, repeats, catch, first_participant, seed)
    request.check(questions)
    if participants * trials < (needed := -(-(len(labels) - 1) // (questions.task.size - 1))):
        raise InputError(
            f"It takes at least {needed:,} trials to link {len(labels):,} items with each other, "
            f"and the lists would have {participants * trials:,}. Raise `participants` or `trials`."
        )

    def own_trials(random: np.random.Generator, avoid: Keys) -> dict[str, Rows]:
        rows = balanced_trials(questions, participants * trials, random, avoid)
        rows = connect(questions, rows, random, avoid)
        return {"random": deal(questions, rows, participants, random)}

    return make_lists(questions, labels, request, own_trials)


def make_lists(
    questions: Questions,
    labels: Sequence[str],
    request: Request,
    own_trials: Callable[[np.random.Generator, Keys], dict[str, Rows]],
) -> pd.DataFrame:
    """`own_trials` gives people x trials x items for each mark, without the shared questions."""
    # A later wave gets other trials, though nobody thought to change the seed.
    random = np.random.default_rng([request.seed, request.first_participant])
    people, size = request.participants, questions.task.size

    def for_each_person(rows: Rows) -> Rows:
        return questions.shuffled(rows.reshape(-1, size), random).reshape(rows.shape)

    shared = balanced_trials(questions, request.shared, random)
    kinds = own_trials(random, questions.keys(shared))
    kinds["shared"] = for_each_person(np.tile(shared, (people, 1, 1)))
    catch = _catch_trials(questions, people * request.catch, random)
    kinds["catch"] = for_each_person(catch.reshape(people, request.catch, size))
    rows = np.concatenate(list(kinds.values()), axis=1)
    marks = np.repeat(list(kinds), [part.shape[1] for part in kinds.values()])
    times = random.random(rows.shape[:2])

    # Repeats are drawn from the first half of a list, and come half a list later.
    in_order = np.argsort(times[:, marks != "catch"], axis=1)
    early = in_order[:, : max(request.repeats, in_order.shape[1] // 2)]
    again = random.permuted(early, axis=1)[:, : request.repeats]
    person = np.arange(people)[:, None]
    rows = np.concatenate([rows, for_each_person(rows[person, again])], axis=1)
    times = np.concatenate([times, times[person, again] + 0.5], axis=1)
    # An actively chosen trial is no fairer a test the second time.
    marks_again = np.where(marks[again] == ACTIVE, f"{ACTIVE} repeat", "repeat").astype(object)
    marks = np.concatenate([np.tile(marks.astype(object), (people, 1)), marks_again], axis=1)

    order, length = np.argsort(times, axis=1), times.shape[1]
    shown = np.array(labels, dtype=object)[rows[person, order].reshape(-1, size)]
    is_plain = questions.task == Task("odd-one-out")  # which the reader takes for granted
    return pd.DataFrame(
        {
            "participant": np.repeat(np.arange(people) + request.first_participant, length),
            "trial": np.tile(np.arange(length) + 1, people),
            **{f"item_{place + 1}": shown[:, place] for place in range(size)},
            SAMPLING: marks[person, order].ravel(),
            **({} if is_plain else {"task": questions.task.name}),
        }
    )


def changed_by_psychopy(lists: pd.DataFrame) -> list[str]:
    """The items' names that PsychoPy would not show as they are, if it read the lists as CSV.

    >>> changed_by_psychopy(pd.DataFrame({"item_1": ["007", "1.10", "None", "-less", "cat"]}))
    ['007', '1.10', 'None', '-less']
    """
    names = pd.unique(lists.filter(like="item_").to_numpy().ravel())
    write_csv(pd.DataFrame({"name": names}), text := io.StringIO())
    changed = []
    # PsychoPy reads with pandas, and then makes numbers and lists of the texts that look like them.
    for name, cell in zip(names, pd.read_csv(io.StringIO(text.getvalue()))["name"], strict=True):
        with suppress(AttributeError, ValueError):
            cell = float(cell.replace(",", "."))
        if pd.isna(cell) or str(cell) != name or name[0] + name[-1] == "[]":
            changed.append(name)
    return changed


def _catch_trials(questions: Questions, count: int, random: np.random.Generator) -> Rows:
    """One pair that the task compares is an item and itself."""
    rows = questions.uniform(count, random)
    first, second = questions.task.pairs[0]
    rows[:, second] = rows[:, first]
    return rows
