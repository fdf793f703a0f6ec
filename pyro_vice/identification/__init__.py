"""Name a concept from its features. Nothing here imports torch."""

from pyro_vice.identification.classifier import CollocationClassifier
from pyro_vice.identification.collocation import (
    CollocationWeighting,
    category_validity,
    cue_validity,
    maximum_collocation,
)

__all__ = [
    "CollocationClassifier",
    "CollocationWeighting",
    "category_validity",
    "cue_validity",
    "maximum_collocation",
]
