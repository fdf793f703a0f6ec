"""Choices simulated from an embedding or any feature matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyro_vice.data.judgments import Judgments, Reading
from pyro_vice.data.tasks import Task
from pyro_vice.errors import InputError
from pyro_vice.io.tables import read_items, read_matrix
from pyro_vice.limits import MAX_ROWS

CHOSEN_FIRST = np.array([[0, 1, 2], [0, 2, 1], [1, 2, 0]])  # the columns' order, for each option
_CHUNK_VALUES = 1_000_000


def simulate_choices(
    embedding: Any,
    n_trials: int,
    *,
    task: str | None = None,
    items: Any = None,
    noise_free: bool = False,
    seed: int = 0,
) -> Judgments:
    """Answer random triplets by the softmax of dot products, or by the largest if `noise_free`.

    `embedding` is items x features, as an array, a DataFrame or a file, or it is a `Run`. It is
    used as given, negative values too. Exact ties are broken at random. The task is by default
    the run's, or odd-one-out.

    >>> simulate_choices([[2, 0], [2, 0], [0, 2]], 5, noise_free=True).indices[:, 2]
    array([2, 2, 2, 2, 2], dtype=int32)
    """
    if hasattr(type(embedding), "embedding"):
        embedding, task = embedding.embedding, task or embedding.task
    task = task or "odd-one-out"
    names = None if items is None else read_items(items)
    values, labels, _ = read_matrix(
        np.asarray(embedding) if isinstance(embedding, list) else embedding, names
    )
    if len(values) < 3:
        raise InputError(f"A triplet needs three items; the embedding has {len(values)}.")
    if not 1 <= n_trials <= MAX_ROWS or seed < 0:
        raise InputError(f"Simulate between 1 and {MAX_ROWS:,} trials, with a seed of 0 or more.")
    random = np.random.default_rng(seed)
    indices = np.empty((n_trials, 3), dtype=np.int32)
    step = max(1, _CHUNK_VALUES // values.shape[1])
    for start in range(0, n_trials, step):
        shown = random_triplets(len(values), min(step, n_trials - start), random)
        indices[start : start + step] = answer(values, shown, task, random, noise_free)
    labels = names or labels or tuple(map(str, range(len(values))))
    return Judgments(
        indices, labels, task, reading=Reading("simulated choices", rows_read=n_trials)
    )


def random_triplets(n_items: int, count: int, random: np.random.Generator) -> NDArray[np.int64]:
    """Three different items a row, uniformly."""
    a, b, c = (random.integers(n_items - taken, size=count) for taken in range(3))
    b += b >= a
    c += c >= np.minimum(a, b)
    c += c >= np.maximum(a, b)
    return np.column_stack([a, b, c])


def answer(
    values: NDArray[Any],
    shown: NDArray[Any],
    task: str,
    random: np.random.Generator,
    noise_free: bool = False,
) -> NDArray[Any]:
    """`shown`, with each row's chosen pair moved to the front."""
    a, b, c = values[shown.T]
    pairs = ((a, b), (a, c), (b, c))[: len(Task(task).options)]
    logits = np.column_stack([np.einsum("ij,ij->i", *pair) for pair in pairs])
    if noise_free:
        logits = np.where(logits == logits.max(1, keepdims=True), 0, -np.inf)
    choices = (logits + random.gumbel(size=logits.shape)).argmax(1)
    return np.take_along_axis(shown, CHOSEN_FIRST[choices], axis=1)
