"""People: each person's own way of choosing, drawn from a population whose spread is learned."""

from dataclasses import replace

import pyro
from torch import Tensor

from pyro_vice.errors import InputError
from pyro_vice.models.declaring import Declared, Declaring
from pyro_vice.models.lean import Normals, Rare, Spreads
from pyro_vice.models.rule import ChoiceRule, Term, added

# The prior scale of each trait's spread between people.
SCALES = {"precision": 0.5, "lapse": 1.5, "weights": 0.5, "remainder": 0.5, "side": 0.5}
BOUNDS = {"precision": 1.5, "lapse": 8.0, "weights": 2.0, "remainder": 2.0, "side": 4.0}
_AXES = {"weights": ("dimension",), "remainder": ("weighted_column",), "side": ("place",)}


class People(Declaring):
    """Gives each person a precision, weights, a lapse rate and a bias to places on the screen.

        spread ~ HalfNormal(its scale)          one a trait, a dimension and a remainder's column
        deviation = spread x Normal(0, 1)       one a person; softly bounded, then centred
        precision, weights = exp(deviation)
        logit(lapse) = logit(the typical lapse) + deviation
        side bias = the typical bias + deviation

    The site `person_TRAIT` holds the standard scores, and `spread_TRAIT` their unit.
    """

    declared = Declared(
        axes={
            **{f"person_{name}": ("participant", *_AXES.get(name, ())) for name in SCALES},
            **{f"spread_{name}": axes for name, axes in _AXES.items()},
            "side": ("place",),
        },
        start={
            **{f"person_{name}": (0, 0.3) for name in SCALES},
            **{f"spread_{name}": (0.6 * scale, 0) for name, scale in SCALES.items()},
            "side": (0, 0),
            "lapse": (0.03, 0),
        },
    )

    def __call__(self, rule: ChoiceRule) -> ChoiceRule:
        design, device = rule.design, rule.embedding.device
        if not design.people:
            raise InputError("The likelihood 'people' needs judgments with a participant column.")

        def deviations(trait: str, *shape: int) -> Tensor:
            spread = pyro.sample(f"spread_{trait}", Spreads(SCALES[trait], shape, device))
            standard = Normals(1.0, (len(design.people), *shape), device)
            scores = pyro.sample(f"person_{trait}", standard)
            # Unless they are bounded and centred, a chain lets most people's precision fall as
            # the items' vectors grow, without end.
            bounded = (scores * (spread / BOUNDS[trait])).tanh()
            return BOUNDS[trait] * (bounded - bounded.mean(0))

        def weighted(trait: str, terms: list[Term]) -> dict[Term, Term]:
            if not sum(widths := [term.width for term in terms]):
                return {}
            parts = deviations(trait, sum(widths)).exp().split(widths, dim=-1)
            return {
                term: replace(term, weights=_times(term.weights, own))
                for term, own in zip(terms, parts, strict=True)
            }

        dimensions = rule.dimension_terms
        others = [x for x in rule.terms if x not in dimensions and x.similarity is not added]
        own = weighted("weights", dimensions) | weighted("remainder", others)
        typical = pyro.sample("lapse", Rare(20, device)) if rule.lapse is None else rule.lapse
        rule = rule.replace(
            terms=tuple(own.get(term, term) for term in rule.terms),
            sharpness=_times(rule.sharpness, deviations("precision").exp()),
            lapse=(typical.logit() + deviations("lapse")).sigmoid(),
        )
        if not design.has_sides or rule.side_bias is not None:
            return rule
        places = max(len(task.options) for task in design.tasks)
        usual = pyro.sample("side", Normals(SCALES["side"], (places,), device))
        return rule.replace(side_bias=usual + deviations("side", places))


def _times(earlier: Tensor | None, factor: Tensor) -> Tensor:
    return factor if earlier is None else earlier * factor


people = People()
