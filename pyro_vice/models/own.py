"""What is particular to an item or to a moment, and so belongs to no dimension."""

import pyro

from pyro_vice.models.declaring import Declared, Declaring
from pyro_vice.models.lean import Normals, Rare, Scales
from pyro_vice.models.rule import ChoiceRule, Term, added

SCALE = (0.3, 1.0)  # a LogNormal's median and spread


def with_some_lapses(rule: ChoiceRule) -> ChoiceRule:
    """A lapse rate of Beta(1, 4) / 4, unless the rule has one.

    Without that limit, a study with few trials an item could pass off real structure as lapses.
    """
    if rule.lapse is not None:
        return rule
    return rule.replace(lapse=pyro.sample("lapse", Rare(4, rule.embedding.device, most=0.25)))


class Own(Declaring):
    """Gives each item a term of its own, since some seem like everything, and allows for lapses.

    scale ~ LogNormal(log 0.3, 1)
    own = scale x Normal(0, 1)              one an item
    similarity = the dimensions' + own + own
    """

    declared = Declared(
        axes={"own": ("item", "own_column")},
        start={"own": (0, 0), "own_scale": (0.2, 0), "lapse": (0.03, 0)},
    )

    def __call__(self, rule: ChoiceRule) -> ChoiceRule:
        n_items, device = len(rule.embedding), rule.embedding.device
        scale = pyro.sample("own_scale", Scales(*SCALE, 1, device))
        standard = pyro.sample("own", Normals(1.0, (n_items, 1), device))
        return with_some_lapses(rule).plus(Term(standard * scale, added))


own = Own()
