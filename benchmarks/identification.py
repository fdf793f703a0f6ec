"""Concept identification on the Leuven data of De Deyne et al. (2008), one rater held out.

    python benchmarks/identification.py [PART ...]

The data folder is PYRO_VICE_DATA (default ../shared/data). `l1` is the slowest part.
"""

import argparse
import os
import sys
import time
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.optimize import nnls
from scipy.special import expit
from sklearn.base import BaseEstimator
from threadpoolctl import threadpool_limits

from pyro_vice.identification import CollocationClassifier, maximum_collocation
from pyro_vice.identification.collocation import Floats, fill_unknown
from pyro_vice.identification.description import rank_concepts
from pyro_vice.identification.domains import read_domains
from pyro_vice.identification.evaluation import Fold, baselines, leave_one_rater_out, rater_folds
from pyro_vice.identification.ratings import Ratings, read_ratings

DATA = Path(os.environ.get("PYRO_VICE_DATA", Path(__file__).parents[2] / "shared" / "data"))
LEUVEN = DATA / "leuven"
PAPER_ACCURACY = 0.84

paper = CollocationClassifier.from_paper


def methods(ratings: Ratings) -> pd.DataFrame:
    """The default, the baselines and the two lassos, with all settings chosen in training."""
    models = {"default": CollocationClassifier(), **baselines()}
    table = _compare(ratings, models | _with_and_without_weights("lasso", "nonnegative"))
    table["x logistic"] = table["CPU s"] / table.loc["logistic regression", "CPU s"]
    table.loc["reported by the paper", "all %"] = 100 * PAPER_ACCURACY
    return table


def l1(ratings: Ratings) -> pd.DataFrame:
    """The L1-error variant."""
    return _compare(ratings, _with_and_without_weights("l1_error"))


def steps(ratings: Ratings) -> pd.DataFrame:
    """From the paper to the default, each row adding one change, at fixed settings."""
    changes = {
        "paper, penalty 0.05": {"penalty": 0.05},
        "+ weight_power 0.25": {"weight_power": 0.25},
        "+ normalize": {"normalize": True},
        "+ concept means as atoms": {"atoms": "means"},
        "+ penalty 0.7": {"penalty": 0.7},
        "+ smoothing 20": {"smoothing": 20},
        "+ noise_discount 2": {"noise_discount": 2},
    }
    models, so_far = {}, {}
    for name, change in changes.items():
        so_far |= change
        models[name] = paper(**so_far)
    return _compare(ratings, models)


def readings(ratings: Ratings) -> pd.DataFrame:
    """Other readings of the paper's weighted non-negative lasso: accuracy (%) by penalty."""
    domains = read_domains(LEUVEN / "domains.csv", ratings.words)
    # A word in two domains counts in the last, so that each is tested once.
    domain_of = {word: domain for domain, words in domains.items() for word in words}
    hits = defaultdict(lambda: defaultdict(list))
    for fold in rater_folds(ratings):
        for penalty in (0.3, 0.05, 0.01):
            for name, predicted in _readings(fold, penalty, domain_of):
                hits[penalty][name].extend(predicted == fold.words)
    return pd.DataFrame(hits).map(np.mean) * 100


def weights(ratings: Ratings) -> pd.DataFrame:
    """Where the paper's weights put the squared loss, by how often training raters ticked."""
    rows = []
    for fold in rater_folds(ratings):
        ticks = np.nansum(fold.training, axis=0)
        squared = maximum_collocation(fold.training, fold.training_words) ** 2
        queries = np.nan_to_num(fold.queries)
        for name, some in (("1 to 9", (ticks > 0) & (ticks < 10)), ("50 or more", ticks >= 50)):
            rows.append(
                {
                    "ticks in training": name,
                    "% of query ticks": 100 * queries[:, some].sum() / queries.sum(),
                    "% of query energy": 100
                    * (queries @ (squared * some)).sum()
                    / (queries @ squared).sum(),
                }
            )
    return pd.DataFrame(rows).groupby("ticks in training").mean()


def lists(ratings: Ratings) -> pd.DataFrame:
    """Five random features that the held-out rater ticked, all others unknown."""
    random = np.random.default_rng(0)
    places = defaultdict(list)
    for some in ratings.sets():
        for rater, fold in enumerate(rater_folds(some)):
            others = replace(some, values=np.delete(some.values, rater, axis=0))
            model = CollocationClassifier().fit(fold.training, fold.training_words)
            for query, word in zip(fold.queries, fold.words, strict=True):
                listed = random.permutation(np.flatnonzero(query == 1))[:5]
                ranking = rank_concepts(others, [some.features[feature] for feature in listed])
                places["rank_concepts"].append(list(ranking["concept"]).index(word))
                partial = np.where(np.isin(np.arange(len(query)), listed), 1, np.nan)
                places["classifier"].append(list(model.rank([partial])[0]).index(word))
    table = pd.DataFrame(places)
    return 100 * pd.DataFrame({"first %": (table < 1).mean(), "top five %": (table < 5).mean()})


def sizes(_: Ratings) -> pd.DataFrame:
    """Simulated raters, 40 concepts x 150 features: accuracy (%) by training raters."""
    models = {"default": CollocationClassifier(), "paper": paper(), **baselines()}
    del models["decision tree"]
    scores = defaultdict(lambda: defaultdict(list))
    for count in (1, 2, 5, 20):
        for seed in range(3):
            answers = _simulated_raters(count + 10, np.random.default_rng(seed))
            words = np.tile(np.arange(answers.shape[1]), len(answers))
            rows, cut = np.concatenate(answers), count * answers.shape[1]
            for name, model in models.items():
                model.fit(rows[:cut], words[:cut])
                scores[count][name].append(model.score(rows[cut:], words[cut:]))
    return pd.DataFrame(scores).map(np.mean) * 100


def _with_and_without_weights(*variants: str) -> dict[str, BaseEstimator]:
    return {
        f"{variant}, {name}": paper(variant, weight_power=power)
        for variant in variants
        for name, power in (("paper's weights", 1), ("no weights", 0))
    }


def _compare(ratings: Ratings, models: Mapping[str, BaseEstimator]) -> pd.DataFrame:
    rows = {}
    for name, model in models.items():
        start = time.process_time()
        answers = leave_one_rater_out(ratings, {name: model})
        seconds = time.process_time() - start
        correct = 100 * (answers["prediction"] == answers["word"])
        is_animal = answers["rater"].map(lambda path: Path(path).name.startswith("animal"))
        rows[name] = {
            "animals %": correct[is_animal].mean(),
            "artifacts %": correct[~is_animal].mean(),
            "all %": correct.mean(),
            "s.e. over words": correct.groupby(answers["word"]).mean().sem(),
            "CPU s": seconds,
        }
    return pd.DataFrame(rows).T


def _readings(
    fold: Fold, penalty: float, domain_of: Mapping[str, str]
) -> Iterator[tuple[str, np.ndarray]]:
    names, concepts = np.unique(fold.training_words, return_inverse=True)
    training, queries = fill_unknown(fold.training, concepts), np.nan_to_num(fold.queries)
    model = paper(penalty=penalty).fit(training, fold.training_words)
    match = model.match(queries)
    yield "as stated", names[match.ranking[:, 0]]

    losses = defaultdict(list)
    atoms, targets = training * model.weights_, queries * model.weights_
    for concept in range(len(names)):
        own = concepts == concept
        codes = match.codes[:, own]
        errors = targets - codes @ atoms[own]
        size = np.maximum(np.linalg.norm(codes, axis=1), 1e-12)
        losses["L1 norm of the residual"].append(np.abs(errors).sum(axis=1))
        losses["unweighted residual"].append(
            np.linalg.norm(queries - codes @ training[own], axis=1)
        )
        losses["residual over size of coefficients"].append(np.linalg.norm(errors, axis=1) / size)
        losses["largest sum of coefficients"].append(-codes.sum(axis=1))
        losses["residual after refitting each coded concept"].append(
            [
                nnls(atoms[own].T, target)[1] if code.any() else np.inf
                for target, code in zip(targets, codes, strict=True)
            ]
        )
    for name, loss in losses.items():
        yield name, names[np.argmin(loss, axis=0)]

    normalised = paper(penalty=penalty, normalize=True).fit(training, fold.training_words)
    yield "normalised columns", normalised.predict(queries)
    root = paper(penalty=penalty, weight_power=0.5).fit(training, fold.training_words)
    yield "weights on the squared errors (power 0.5)", root.predict(queries)

    domains = np.array([domain_of[word] for word in fold.training_words])
    by_domain = maximum_collocation(training, domains)
    plain = paper(penalty=penalty, weight_power=0).fit(training * by_domain, fold.training_words)
    yield "collocation over domains", plain.predict(queries * by_domain)

    within = np.empty_like(fold.words)
    for domain in set(domains):
        asked = np.array([domain_of[word] == domain for word in fold.words])
        model.fit(training[domains == domain], fold.training_words[domains == domain])
        within[asked] = model.predict(queries[asked])
    yield "identification within the true domain", within


def _simulated_raters(count: int, random: np.random.Generator) -> Floats:
    """Concepts in five families; raters differ in readiness, and their errors are correlated."""
    concepts, features = 40, 150
    families = np.repeat(random.normal(-2, 2, (5, features)), concepts // 5, axis=0)
    truth = families + random.normal(0, 1.3, (concepts, features))
    readiness = random.normal(0, 0.6, (count, 1, 1))
    moods = random.normal(size=(count, concepts, 3)) @ random.normal(0, 0.6, (3, features))
    return (random.random(moods.shape) < expit(truth + readiness + moods)).astype(float)


PARTS = {part.__name__: part for part in (methods, l1, readings, weights, steps, lists, sizes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)} (all)")
    chosen = parser.parse_args().parts or list(PARTS)
    if not set(chosen) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if not (files := sorted(LEUVEN.glob("*_rater*.csv"))):
        sys.exit(f"No rater tables in {LEUVEN}. Set PYRO_VICE_DATA to the folder above leuven/.")
    ratings = read_ratings(files)
    warnings.filterwarnings("ignore", "The number of unique classes")
    with threadpool_limits(1):
        for name in chosen:
            table = PARTS[name](ratings).to_string(float_format="{:.1f}".format, na_rep="")
            print(f"\n{name}: {PARTS[name].__doc__}\n{table}", flush=True)


if __name__ == "__main__":
    main()
