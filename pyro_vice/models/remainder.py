"""The remainder: what the sparse, non-negative dimensions leave over."""

from typing import ClassVar

import pyro

from pyro_vice.models.lean import Columns, Variances
from pyro_vice.models.rule import ChoiceRule, Term, added, distance

SIGNED, POSITIONS = 8, 16
RATE, GAIN_RATE = 0.02, 0.1


class Remainder:
    """Adds signed columns, a position and a term of its own to each item, with learned scales.

        variance ~ InverseGamma(0.5, 0.02)      one a column
        remainder ~ Normal(0, sqrt(variance))   items x (signed columns, position, item term)
        gain ~ InverseGamma(0.5, 0.1)           one a dimension
        similarity = gain x the dimensions' + signed . signed - |position - position| + the terms

    A column that the data do not need shrinks to nearly nothing, and so does a dimension's gain.
    """

    axes: ClassVar[dict[str, tuple[str, ...]]] = {
        "remainder": ("item", "remainder_column"),
        "remainder_variance": ("remainder_column",),
    }
    # The centre and spread from which a sampler starts.
    start: ClassVar[dict[str, tuple[float, float]]] = {
        "remainder": (0, 0.2),
        "remainder_variance": (0.2**2, 0),
        "gain": (1.0, 0),
        "lapse": (0.03, 0),
    }

    def __call__(self, rule: ChoiceRule) -> ChoiceRule:
        n_items, n_dimensions = rule.embedding.shape
        device, widths = rule.embedding.device, (SIGNED, POSITIONS, 1)
        variance = pyro.sample("remainder_variance", Variances(RATE, sum(widths), device))
        values = pyro.sample("remainder", Columns(variance, n_items))
        signed, positions, own = values.split(widths, dim=-1)
        if n_dimensions:
            gain = pyro.sample("gain", Variances(GAIN_RATE, n_dimensions, device))
            rule = rule.with_dimensions(vectors=rule.embedding * gain.sqrt())
        more = Term(signed), Term(positions, distance), Term(own, added)
        return rule.replace(terms=rule.terms + more)


remainder = Remainder()
