"""The Pyro model, its priors and its likelihood."""

from pyro_vice.models.informed import FeaturePrior, HypothesisPrior
from pyro_vice.models.model import ViceModel
from pyro_vice.models.priors import LaplaceSpikeAndSlab, Prior, SpikeAndSlab
from pyro_vice.models.rule import ChoiceRule

__all__ = [
    "ChoiceRule",
    "FeaturePrior",
    "HypothesisPrior",
    "LaplaceSpikeAndSlab",
    "Prior",
    "SpikeAndSlab",
    "ViceModel",
]
