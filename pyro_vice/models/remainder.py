"""The remainder: what the dimensions leave over."""

import pyro
import torch
from torch import Tensor

from pyro_vice.models.declaring import Declared, Declaring
from pyro_vice.models.lean import Normals, Scales
from pyro_vice.models.own import with_some_lapses
from pyro_vice.models.rule import ChoiceRule, Term, added, distance

AXES = 16  # of the space in which the items have their positions
SCALE, GAIN = (0.3, 1.0), (0.25, 1.4)  # each a LogNormal's median and spread


def principal_axes(values: dict[str, Tensor]) -> dict[str, Tensor]:
    """The positions turned to their principal axes, which changes no prediction.

    Structure that lies across many axes keeps all their scales wide, and a chain is slow to gather
    it into a few by itself.
    """
    positions, own = (values["remainder"] * values["remainder_scale"]).split((AXES, 1), dim=-1)
    columns = torch.cat([positions @ torch.linalg.eigh(positions.T @ positions)[1], own], dim=-1)
    scale = ((0.04 + columns.square().sum(0)) / (len(columns) + 1)).sqrt()
    return {"remainder": columns / scale, "remainder_scale": scale}


class Remainder(Declaring):
    """Gives each item a position in a signed space, and a term of its own, with learned scales.

        scale ~ LogNormal(log 0.3, 1)           one a column
        position, own = scale x Normal(0, 1)    items x (16 + 1)
        gain ~ LogNormal(log 0.25, 1.4)         one a feature
        lapse ~ Beta(1, 4) / 4                  unless the rule has lapses already
        similarity = gain x the features' + the continua's - |position - position| + own + own

    A column that the data do not need shrinks to nearly nothing, and so does a feature's gain.
    """

    declared = Declared(
        axes={"remainder": ("item", "remainder_column"), "remainder_scale": ("remainder_column",)},
        # In a wide space a continuum can unfold.
        start={
            "remainder": (0, 1),
            "remainder_scale": (0.55, 0),
            "gain": (0.7, 0),
            "lapse": (0.05, 0),
        },
        rival_start={"gain": 0.05},  # the remainder goes first
        moves={"remainder": principal_axes},
    )

    def __call__(self, rule: ChoiceRule) -> ChoiceRule:
        (n_items, n_dimensions), device = rule.embedding.shape, rule.embedding.device
        rule = with_some_lapses(rule)
        scale = pyro.sample("remainder_scale", Scales(*SCALE, AXES + 1, device))
        standard = pyro.sample("remainder", Normals(1.0, (n_items, AXES + 1), device))
        positions, own = (standard * scale).split((AXES, 1), dim=-1)
        if n_dimensions:
            gain = pyro.sample("gain", Scales(*GAIN, n_dimensions, device))
            rule = rule.with_dimensions(vectors=rule.embedding * gain.sqrt())
        return rule.plus(Term(positions, distance), Term(own, added))


remainder = Remainder()
