"""How often the check for reversed answers is right, on random samples of human judgments."""

import numpy as np
from common import LAB, run_sections, table

from pyro_vice import Judgments, read_triplets
from pyro_vice.io.misreading import CLEAR, direction

STUDIES = (
    *("eggs30_anchor", "faces36_anchor", "shapes300_anchor", "shapes64_anchor", "words30_anchor"),
    *("animals37_anchor_counts", "textures25_quadruplet_counts"),
)
MORE_OPTIONS = ("markers16_odd", "animals37_rank8")
SAMPLES = 40


def reversed_answers() -> str:
    """Reversing every answer flips the evidence's sign, so one reading gives both rates."""
    rng = np.random.default_rng(0)
    studies = [read_triplets(LAB / f"{name}.csv") for name in STUDIES]
    rows = []
    for size in (30, 100, 300, 1000, 3000):
        evidence = np.array(
            [
                direction(study[rng.choice(len(study), size, replace=False)])
                for study in studies
                for _ in range(SAMPLES)
            ]
        )
        rows.append((size, len(evidence), (evidence < -CLEAR).sum(), (evidence > CLEAR).sum()))
    return table(("Rows", "Samples", "Right file called reversed", "Reversed file caught"), rows)


def opposite_question() -> str:
    """With more options: people's true answers, and simulated people asked the opposite."""
    rng = np.random.default_rng(0)
    studies = [read_triplets(LAB / f"{name}.csv") for name in MORE_OPTIONS]
    rows = []
    for size in (30, 100, 300, 1000, 3000):
        right = [
            direction(study[rng.choice(len(study), min(size, len(study)), replace=False)])
            for study in studies
            for _ in range(SAMPLES)
        ]
        opposite = [direction(most_central(rng, size)) for _ in range(SAMPLES)]
        called, caught = (np.mean(np.less(evidence, -CLEAR)) for evidence in (right, opposite))
        rows.append((size, len(right), f"{called:.1%}", f"{caught:.0%}"))
    return table(("Rows", "Samples", "Right file called reversed", "Simulated one caught"), rows)


def most_central(rng: np.random.Generator, size: int) -> Judgments:
    """Of three among 30 items, the one most like the other two stands last."""
    weights = rng.exponential(size=(30, 5)) * (rng.random((30, 5)) < 0.4)
    shown = rng.random((size, 30)).argsort(axis=1)[:, :3]
    others = (weights @ weights.T)[shown[:, [1, 0, 0]], shown[:, [2, 2, 1]]]
    order = np.argsort(rng.gumbel(size=shown.shape) - others, axis=1)
    return Judgments(np.take_along_axis(shown, order, axis=1), tuple(map(str, range(30))))


if __name__ == "__main__":
    run_sections(__doc__, reversed_answers, opposite_question)
