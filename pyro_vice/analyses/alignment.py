"""A run beside other descriptions of its items: networks, word vectors, ratings or other runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.spatial.distance import squareform
from sklearn.metrics.pairwise import cosine_similarity, euclidean_distances

from pyro_vice.analyses.agreement import likeness, partners
from pyro_vice.analyses.correlator import Correlator
from pyro_vice.analyses.descriptions import Description, describe
from pyro_vice.analyses.item_statistics import (
    Jackknife,
    LinearMaps,
    matrix_correlation,
    mean_over_items,
)
from pyro_vice.data.judgments import Judgments
from pyro_vice.errors import InputError, warn
from pyro_vice.io import files
from pyro_vice.io.properties import Picked
from pyro_vice.phrases import by_reason, counted, quoted
from pyro_vice.posterior.coordinates import coordinates
from pyro_vice.posterior.frozen import Floats, Posterior
from pyro_vice.posterior.prediction import predict
from pyro_vice.posterior.similarity import Rows
from pyro_vice.runs.privacy import short_names
from pyro_vice.runs.run import Run
from pyro_vice.tasks.ceiling import Bounded
from pyro_vice.tasks.choice import shared_credit
from pyro_vice.tasks.pair_scores import pair_means

SIMILARITIES = ("dot", "cosine", "correlation", "distance")
FEWEST_ITEMS, MOST_ITEMS = 10, 5000
FEWEST_ROWS, MOST_ROWS = 30, 50_000
MOST_MATCHED = 100  # of more columns than this, some would match a dimension by chance

_SCORE_COLUMNS = [
    f"{prefix}{column}"
    for prefix in ("", "mapped_", "run_")
    for column in ("{0}", "{0}_lower", "{0}_upper", "cross_entropy")
] + ["chance", "noise_ceiling"]
_CONTRAST_COLUMNS = ["first", "second", "contrast", "difference", "lower", "upper", "p"]


@dataclass(frozen=True, eq=False)
class Alignment:
    """The result of `align_run`. docs/alignment.md explains the columns."""

    table: pd.DataFrame  # a row for each description
    dimensions: pd.DataFrame  # a row for each description and each of the run's dimensions
    items: tuple[str, ...]  # those that all have, on which every figure rests
    judged: str  # which judgments were predicted
    ceiling: Bounded | None  # the noise ceiling of the study that those are from
    contrasts: pd.DataFrame  # the first description against each other one, in paired tests

    @property
    def measure(self) -> str:
        """The score's column: "accuracy" for choices, and "r" for answers that are numbers."""
        return "r" if "r" in self.table else "accuracy"


def align_run(
    run: Run,
    features: Any,
    test: Any = None,
    *,
    similarity: str = "dot",
    feature_items: Any = None,
    subset: Any = None,
    **reading: Any,
) -> Alignment:
    """Compare `run` with other descriptions of its items, on the items that all of them have.

    Args:
        features: A table, an array, a `Run`, or the path of one; or several, by name.
        test: The judgments to predict, with `read_triplets`' keywords. By default, those that
            the run holds predictions for that were made without them.
        similarity: How features, as they are, say that two items are alike: "dot", "cosine",
            "correlation" or "distance".
        feature_items: The items of the rows of a matrix that has no labels.
        subset: Use only these items.
    """
    from pyro_vice.analyses import probing  # `align --help` must not wait for torch

    if similarity not in SIMILARITIES:
        raise InputError(f"`similarity` must be one of {', '.join(SIMILARITIES)}.")
    others = {k: describe(run, k, source, feature_items) for k, source in _named(features).items()}
    items = _shared_items(run, others, subset)
    judged, own, source, ceiling = _judgments(run, items, test, reading)
    rows = run.rows(items)
    ours = run.similarity("choice", items).to_numpy()
    rules = probing.rules_among(run.predictor, rows)
    ranked, targets = _ranked(ours), probing.vectors_of(rules)
    measure = "accuracy" if judged is None or judged.values is None else "r"
    table, dimensions, contrasts, first = [], [], [], None

    def mapped(maps: LinearMaps) -> Floats:
        assert judged is not None
        return probing.chances_after_map(maps, rules, judged)

    for name, other in others.items():
        places = [other.rows[item] for item in items]
        values = other.values[places]
        if other.run is None:
            given = other.similarities
            theirs = (
                _similarities(values, similarity) if given is None else given[places][:, places]
            )
            their_rules, inputs = [probing.rule_from(theirs)], values
        else:
            theirs = other.run.similarity("choice", [other.labels[at] for at in places]).to_numpy()
            their_rules = probing.rules_among(other.run.predictor, places)
            inputs = probing.vectors_of(their_rules)
            _warn_if_trained_on(other, name, places, judged)
        if not np.ptp(inputs, axis=0).any():
            raise InputError(f"In {name}, all the shared items have the same values.")
        maps = LinearMaps(inputs, targets)
        row: dict[str, Any] = {"features": name, "columns": values.shape[1]}
        row |= {"items_shared": len(other.rows), "items": len(items)}
        row |= {"judgments": 0 if judged is None else judged.total}
        row |= {column.format(measure): np.nan for column in _SCORE_COLUMNS}
        if judged is not None:
            as_given, after = probing.chances_as_given(their_rules, judged), mapped(maps)
            row |= _scores("", as_given, judged) | _scores("mapped_", after, judged)
            scored = _Scored(name, maps.features, _gain(as_given, judged), _gain(after, judged))
            if (first := first or scored) is not scored:
                both = LinearMaps(np.hstack([first.features, maps.features]), targets)
                contrasts += _contrasts(first, scored, _gain(mapped(both), judged))
            row |= _scores("run_", own, judged) | {"chance": judged.chance * (measure != "r")}
            row["noise_ceiling"] = (ceiling and ceiling.value) or np.nan
        row |= _columns("pearson", matrix_correlation(ours, theirs))
        row |= _columns("spearman", matrix_correlation(ranked, _ranked(theirs)))
        table.append(row)
        dimensions.append(_dimension_table(run, name, rows, maps, other, places))
    by_dimension = pd.concat(dimensions, ignore_index=True)
    paired = pd.DataFrame(contrasts, columns=_CONTRAST_COLUMNS)
    return Alignment(pd.DataFrame(table), by_dimension, items, source, ceiling, paired)


class _Scored(NamedTuple):
    name: str
    features: Floats  # as its map takes them
    as_given: Jackknife
    mapped: Jackknife


def _contrasts(first: _Scored, second: _Scored, both: Jackknife) -> list[tuple[Any, ...]]:
    """`both` is the score after one map from the features of the two."""
    differences = {
        "as they are": first.as_given.minus(second.as_given),
        "after a map": first.mapped.minus(second.mapped),
        "first adds": both.minus(second.mapped),
        "second adds": both.minus(first.mapped),
    }
    return [(first.name, second.name, k, *x.estimate(), x.p()) for k, x in differences.items()]


def _named(features: Any) -> dict[str, Any]:
    paths = features if isinstance(features, list | tuple) else [features]
    if all(map(files.is_path, paths)):
        picks = (":" + ",".join(x.columns) if isinstance(x, Picked) else "" for x in paths)
        features = dict(zip(map(str.__add__, short_names(paths), picks), paths, strict=True))
    elif not isinstance(features, Mapping):
        features = {"features": features}
    if not features:
        raise InputError("Give a table of features, or another run, to compare with.")
    return {str(name): source for name, source in features.items()}


def _shared_items(run: Run, others: dict[str, Description], subset: Any) -> tuple[str, ...]:
    for name, other in others.items():
        if len(other.rows) < FEWEST_ITEMS:
            raise InputError(
                f"{name} shares {counted(len(other.rows), 'item')} with the run, which is too few: "
                f"{FEWEST_ITEMS} are needed. It labels its rows {quoted(other.labels, 3)}, and the "
                f"run has {quoted(run.items, 3)}. Check that they name the items alike."
            )
    wanted = (run.items[row] for row in run.rows(subset))
    items = tuple(item for item in wanted if all(item in other.rows for other in others.values()))
    if len(items) < FEWEST_ITEMS:
        raise InputError(
            f"All of these together share {counted(len(items), 'item')}, which is too few: "
            f"{FEWEST_ITEMS} are needed. Align them one at a time, or widen `subset`."
        )
    if len(items) > MOST_ITEMS:
        raise InputError(
            f"Choose at most {MOST_ITEMS:,} of the {len(items):,} items with `subset`."
        )
    return items


def _judgments(
    run: Run, items: tuple[str, ...], test: Any, reading: dict[str, Any]
) -> tuple[Judgments | None, Floats, str, Bounded | None]:
    """Those that show only `items` and are numbered by them, and the run's chances for them."""
    nothing = None, np.empty((0, 2)), "", None
    if test is not None:
        judged, chances = run.read(test, **reading), None
        source = judged.reading.source or "the test data"
        if judged.reading.set_aside:
            warn(f"Set aside in {source}: {by_reason(judged.reading.set_aside)}.")
    elif run.split is not None and len(run.split.validation):
        judged, source = run.split.validation, "the run's held-out data"
        chances = run.predictions(judged).chances
    else:
        warn("The run holds no held-out judgments, so no answers are scored. Add `test`.")
        return nothing
    position = pd.Index(items).get_indexer(pd.Index(run.items))
    task, is_scored = judged.by_response()[0]
    rows = np.flatnonzero(is_scored & (position[judged.indices] >= 0).all(1))
    if judged.weights[rows].sum() < FEWEST_ROWS:
        warn(
            f"Only {counted(len(rows), 'row')} of {source} show nothing but the shared items, "
            "which is too few to score. Give more with `test`."
        )
        return nothing
    if len(rows) > MOST_ROWS:  # whole questions, so that their repeats stay together
        lots = np.random.default_rng(0).random(len(judged))[judged.distinct.group[rows]]
        rows, source = rows[lots < MOST_ROWS / len(rows)], f"a random part of {source}"
    study = run.study_of(judged)
    ceiling = task.response.ceiling(study.answered_as(task))
    judged = judged[rows] if task.response.is_numeric else replace(judged[rows], values=None)
    if chances is not None:
        chances = chances[rows]
    else:
        chances = predict(run.models(), judged, run.draws).chances
        if (share := run.seen(judged).mean()) > 0.01:
            warn(f"The run was trained on {share:.0%} of these trials, which flatters it.")
    return replace(judged, indices=position[judged.indices], items=items), chances, source, ceiling


def _warn_if_trained_on(
    other: Description, name: str, places: Sequence[int], judged: Judgments | None
) -> None:
    if other.run is not None and judged is not None:
        asked = replace(judged, indices=np.array(places)[judged.indices], items=other.labels)
        if (share := other.run.seen(asked).mean()) > 0.01:
            warn(
                f"{name} was trained on {share:.0%} of the questions that are scored. If it had "
                "the same answers too, that flatters its score as it is."
            )


def _similarities(values: Floats, kind: str) -> Floats:
    if kind == "dot":
        return values @ values.T
    if kind == "distance":
        return -euclidean_distances(values)
    return cosine_similarity(values - values.mean(1, keepdims=True) * (kind == "correlation"))


def _ranked(matrix: Floats) -> Floats:
    return squareform(pd.Series(squareform(matrix, checks=False)).rank().to_numpy())


def _scores(prefix: str, chances: Floats, judged: Judgments) -> dict[str, float]:
    estimate = _score(chances, judged).estimate()
    if judged.values is not None:
        return _columns(f"{prefix}r", np.clip(estimate, -1, 1).tolist())
    loss = np.average(-np.log(chances[:, 0] + 1e-30), weights=judged.weights)
    accuracy = _columns(f"{prefix}accuracy", np.clip(estimate, 0, 1).tolist())
    return accuracy | {f"{prefix}cross_entropy": float(loss)}


def _gain(chances: Floats, judged: Judgments) -> Jackknife:
    """What is compared. For choices it is the log score, which tells more than the accuracy."""
    if judged.values is not None:
        return _score(chances, judged)
    return mean_over_items(np.log(chances[:, 0] + 1e-30), judged.weights, judged.indices)


def _score(chances: Floats, judged: Judgments) -> Jackknife:
    """The accuracy or, for numbers, Pearson's r as the mean of each pair's influence on it."""
    if judged.values is None:
        return mean_over_items(shared_credit(chances), judged.weights, judged.indices)
    means = pair_means(judged), pair_means(judged, chances[:, 0])
    x, y = ((z - z.mean()) / (z.std() or 1) for z in means)
    r, pairs = float(np.mean(x * y)), judged.distinct.questions
    return mean_over_items(r + x * y - r * (x**2 + y**2) / 2, np.ones(len(x)), pairs)


def _columns(name: str, estimate: Sequence[float]) -> dict[str, float]:
    return dict(zip((name, f"{name}_lower", f"{name}_upper"), estimate, strict=True))


def _dimension_table(
    run: Run, name: str, rows: Rows, maps: LinearMaps, other: Description, places: Sequence[int]
) -> pd.DataFrame:
    if other.run is not None:
        r = strengths = likeness(_among(run.posterior, rows), _among(other.run.posterior, places))
    else:
        is_comparable = other.similarities is None and len(other.columns) <= MOST_MATCHED
        r = Correlator(run.posterior, other.values[places, : None if is_comparable else 0])(rows)
        strengths = abs(r)
    matches, strength = partners(strengths)
    matches[strength == 0] = -1  # two runs' dimensions of different kinds are no match
    values, owners = coordinates(run.posterior)
    return pd.DataFrame(
        {
            "features": name,
            "dimension": list(run.dimensions),
            "kind": list(run.posterior.kinds),
            "top_items": list(run.outlines(3).values()),
            "r2": maps.explained(values[rows], owners) if run.dimensions else [],
            "match": [other.columns[column] if column >= 0 else "" for column in matches],
            "match_r": [r[at] if at[1] >= 0 else np.nan for at in enumerate(matches)],
        }
    )


def _among(posterior: Posterior, rows: Any) -> Posterior:
    """The dimensions of only some items, to be compared and not to predict."""
    items = tuple(posterior.items[row] for row in rows)
    return Posterior(posterior.loc[rows], posterior.scale[rows], items, kinds=posterior.kinds)
