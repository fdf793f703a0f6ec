"""How often the check for reversed answers is right, on random samples of human judgments."""

import numpy as np
from common import LAB, run_sections, table

from pyro_vice import read_triplets
from pyro_vice.io.misreading import CLEAR, direction

STUDIES = (
    *("eggs30_anchor", "faces36_anchor", "shapes300_anchor", "shapes64_anchor", "words30_anchor"),
    *("animals37_anchor_counts", "textures25_quadruplet_counts"),
)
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


if __name__ == "__main__":
    run_sections(__doc__, reversed_answers)
