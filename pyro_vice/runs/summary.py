"""What `summary.json` holds. At run time these are plain dicts; mypy checks their keys."""

from typing import Any, NotRequired, TypedDict

from pyro_vice.protection import Input
from pyro_vice.tasks.choice import Scores

DIMENSIONS, FULL_MODEL = "the dimensions", "the full model"  # a run's two models, in words


class DataFacts(TypedDict, total=False):
    hash: str
    id_base: int | None
    reading: dict[str, Any]  # the fields of `Reading`
    validation_reading: dict[str, Any]
    validation: str  # which rows the held-out score rests on, in words
    participants: int
    training_rows: int  # that the final fit saw
    validation_rows: int
    folds: int  # held-out parts; 0 if the validation rows stayed out of the final fit
    feature_names: tuple[str, ...] | None


class DimensionFacts(TypedDict):
    dimension: str
    importance: int
    column: int | None  # of a feature, among the starting dimensions
    kind: NotRequired[str]
    share: NotRequired[float]
    established: NotRequired[bool]
    reproducibility: NotRequired[float]
    split_half: NotRequired[float]


class Share(TypedDict):
    mean: float
    sd: float


class SeedFacts(TypedDict):
    seeds: list[int]
    dimensions: list[int]
    tuning_cross_entropy: list[float]
    dimensions_mean: float
    dimensions_sd: float
    reproducible_kept: Share | None
    reproducible_pruned: Share | None
    consensus_dimensions: int
    pruned: list[DimensionFacts]


class HalvesFacts(TypedDict):
    by: str
    dimensions: list[int]
    reliable: float  # the share of the dimensions that are established


class FeatureFacts(TypedDict):
    used: bool
    strength: float
    tuning_cross_entropy_with: float
    tuning_cross_entropy_without: float


class TuningFacts(TypedDict):
    search: str
    grid_size: int
    best: dict[str, float]
    fits: list[dict[str, Any]]


class RemainderFacts(TypedDict):
    dimensions_share: float | None  # of the gain over chance; None if there is no clear gain
    sentence: str


class PeopleFacts(TypedDict):
    careless: list[str]  # with a probability above a half
    sentences: list[str]


class GroupFacts(TypedDict):
    column: str
    people: dict[str, int]  # in each group
    in_several: int  # people who are in more than one
    overall_p: float | None  # None if no weights could be tested
    sentences: list[str]


class Summary(TypedDict, total=False):
    """An imported embedding has only `imported_from`, `unlabelled`, `inputs` and `warnings`."""

    format_version: int
    task: str
    n_items: int
    n_dimensions: int
    files: dict[str, str]  # the SHA-256 hash of each
    assumed_accuracy: float  # of dimensions that were assumed, and not fitted
    imported_from: str
    unlabelled: bool  # nothing said whether its rows or its columns are the items
    inputs: list[Input]  # what the run was made from, which nothing may replace
    settings: dict[str, Any]  # `Settings.described`
    own_objects: list[str]  # which of prior, guide and likelihood the user gave as objects
    versions: dict[str, str]
    data: DataFacts
    seed: int
    training: dict[str, Any]
    dimensions: list[DimensionFacts]
    scores: dict[str, dict[str, Any]]  # each as `described_scores` gives it
    calibration: list[list[float]]
    pair_means: list[list[float]]  # predicted and observed, for some held-out pairs
    remainder: RemainderFacts
    people: PeopleFacts
    groups: GroupFacts
    features: FeatureFacts
    hypothesis: dict[str, float | None]
    seeds: SeedFacts
    halves: HalvesFacts
    tuning: TuningFacts
    placed: list[str]
    plan: dict[str, Any]  # what must be the same for the run to be resumed
    warnings: list[str]
    notes: list[str]


def described_scores(scores: Scores, rows: str, model: str) -> dict[str, Any]:
    """With the rows that were scored and the model that predicted them, in words."""
    return {"rows": rows, "model": model, **vars(scores)}
