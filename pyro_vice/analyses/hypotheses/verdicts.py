"""A verdict for each column of a hypothesis, and for each set of classes among its columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

from pyro_vice.analyses.hypotheses.classes import sets_of_classes
from pyro_vice.analyses.hypotheses.regression import Effect, Regression
from pyro_vice.analyses.hypotheses.shuffles import has_pattern, lookalikes, shuffle_p
from pyro_vice.data.hypothesis import Property
from pyro_vice.data.judgments import Judgments
from pyro_vice.threads import usual_torch

LEVEL = 0.025  # one-sided, like each end of a 95% interval
MAX_MARGIN = 2  # in smallest effects; a small study must not rule one out by a stray low estimate


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """Whether the choices follow one property. docs/hypotheses.md explains the fields."""

    column: str
    kind: str
    effect: float
    low: float
    high: float
    p: float
    smallest_effect: float
    step: float
    is_testable: bool
    has_rivals: bool
    alike: tuple[str, ...]
    opposites: tuple[str, ...] = ()

    @property
    def verdict(self) -> Literal["supported", "absent", "undecided"]:
        if self.p <= LEVEL and self.low > 0:
            return "supported"
        is_narrow = self.high - self.effect < MAX_MARGIN * self.smallest_effect
        return "absent" if is_narrow and self.high < self.smallest_effect else "undecided"


@usual_torch()
def judge(
    judgments: Judgments, hypothesis: Sequence[Property], smallest_effect: float
) -> list[Verdict]:
    """Test each column beside the others, and then each set of classes as one column."""

    def test(column: Property, effect: Effect, others: list[Property]) -> Verdict:
        rivals = [other.vectors for other in others]
        return Verdict(
            column=column.name,
            kind=column.kind,
            effect=effect.size,
            low=effect.size - effect.margin,
            high=effect.size + effect.margin,
            p=shuffle_p(Regression(judgments, rivals).residuals(), column.vectors, rivals),
            smallest_effect=smallest_effect,
            step=column.step,
            is_testable=has_pattern(column.vectors),
            has_rivals=bool(others),
            alike=tuple(others[other].name for other in lookalikes(column.vectors, rivals)),
        )

    # A column and its opposite draw one distinction, so the first stands for both.
    stand_in: dict[Property, Property] = {}
    for column in hypothesis:
        stand_in[column] = next(filter(column.is_opposite_of, stand_in.values()), column)
    tested = list(dict.fromkeys(stand_in.values()))

    effects = Regression(judgments, [column.vectors for column in tested]).effects()
    found = {
        column: test(column, effect, [other for other in tested if other is not column])
        for column, effect in zip(tested, effects, strict=True)
    }
    verdicts = []
    for column, twin in stand_in.items():
        opposites = tuple(x.name for x in hypothesis if stand_in[x] is twin and x is not column)
        verdicts.append(replace(found[twin], column=column.name, opposites=opposites))

    for together, members in sets_of_classes(hypothesis):
        replaced = [stand_in[member] for member in members]
        others = [other for other in tested if other not in replaced]
        effect = next(Regression(judgments, [x.vectors for x in (together, *others)]).effects())
        verdicts.append(replace(test(together, effect, others), kind="classes"))
    return verdicts
