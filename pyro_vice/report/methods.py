"""A methods paragraph, filled in from a run."""

from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from pyro_vice.analyses.correlates import LEVEL, SHUFFLES
from pyro_vice.analyses.trust import FOUND, RELIABLE
from pyro_vice.phrases import counted
from pyro_vice.report.hypotheses import hypothesis_methods
from pyro_vice.report.people import people_methods, people_model
from pyro_vice.report.sentences.dimensions import halved
from pyro_vice.runs.run import Run
from pyro_vice.settings import CIRCLE, CONTINUUM, FEATURE, name_of

_REFERENCES = {
    "Muttenthaler et al., 2022": "Muttenthaler, L., Zheng, C. Y., McClure, P., Vandermeulen, "
    "R. A., Hebart, M. N., & Pereira, F. (2022). VICE: Variational interpretable concept "
    "embeddings. Advances in Neural Information Processing Systems, 35.",
    "Zheng et al., 2019": "Zheng, C. Y., Pereira, F., Baker, C. I., & Hebart, M. N. (2019). "
    "Revealing interpretable object representations from human behavior. International "
    "Conference on Learning Representations.",
    "Bingham et al., 2019": "Bingham, E., et al. (2019). Pyro: Deep universal probabilistic "
    "programming. Journal of Machine Learning Research, 20(28), 1-6.",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false "
    "discovery rate. Journal of the Royal Statistical Society B, 57(1), 289-300.",
}
_PRUNING = {
    "evidence": "A dimension was kept if an item's weight on it was above zero {test} and it "
    "either made held-out answers 1,000 times likelier or improved the training log likelihood "
    "by more than a penalty for its complexity (the larger of I - 20 and I / 2 + log 1000, where I "
    "is the information in its weights in nats).",
    "clusters": "Dimensions were clustered by their number of items above zero {test}, and the "
    "clusters with the lowest held-out cross-entropy were kept.",
    "threshold": "A dimension was kept if more than {min_items} items were above zero {test}.",
    "magnitude": "A dimension was kept if a weight on it exceeded 0.1.",
    "none": "No dimension was pruned.",
}
_LIKELIHOODS = {
    "dot": "Two items' similarity was the dot product of their weights, with negative ones taken "
    "as zero.",
    "own": "Each item had an additive term of its own, and a learned share of the answers were "
    "taken to be random lapses.",
    "distance": "Similarity was the negative Euclidean distance on the dimensions.",
    "temperature": "The softmax had a learned temperature.",
    "lapses": "A learned share of the answers were taken to be random lapses.",
}
_SET_ASIDE = {  # the reasons that do not read well after "as"
    "excluded participant": "from excluded participants",
    "catch trial (one item twice)": "from catch trials (one item shown twice)",
    "tie": "as tied",
    "no votes": "for having no votes",
    "an item placed twice": "for placing an item twice",
    "copy of the same pair in the other order": "for repeating a pair in the other order",
}
_CHOICES = (
    "Each choice was modelled by a softmax over the options, so that an option was the likelier "
    "the more similar the items that it kept together."
)
_REMAINDER = (
    "For prediction, the model was extended by a remainder: a learned gain for each feature, "
    "a position in 16 signed dimensions compared by Euclidean distance and an additive term for "
    "each item (Normal priors with learned scales), and a lapse rate."
)
_CORRELATES = (
    "A dimension's best correlate is the property of the items with the strongest Pearson r, if "
    f"that beat the strongest r of any pair in {SHUFFLES} permutations of the items (p ≤ {LEVEL})."
)
_SAMPLER = (
    "The full model was sampled by {sampler_steps:,} steps of underdamped Langevin dynamics, of "
    "which {draws} draws were kept; the dimensions that we report are those of the variational fit."
)


def methods_paragraph(run: Run, has_correlates: bool = False) -> tuple[str, list[str]]:
    """The text, with a line a paragraph, and its references. Empty for an imported embedding."""
    summary = run.summary
    if "settings" not in summary:
        return "", []
    settings, data, versions = summary["settings"], summary["data"], summary["versions"]
    method = "VICE (Muttenthaler et al., 2022)"
    if settings["method"] == "spose":
        method = "SPoSE (Zheng et al., 2019)"
    if _kinds(settings) or run.full is not None:
        method = f"an extension of {method}"
    people = (
        f" from {counted(data['participants'], 'participant')}" if "participants" in data else ""
    )
    test = f"at a false discovery rate of {settings['fdr']:g} (Benjamini & Hochberg, 1995)"
    n_items = len(run.items) - len(summary.get("placed", ()))
    sentences = [
        f"We embedded {n_items:,} items with {method}, as implemented in pyro_vice "
        f"{versions['pyro_vice']} on Pyro {versions['pyro']} (Bingham et al., 2019).",
        f"The model was trained on {_judgments(run):,} {run.task} judgments{people}"
        + (
            "."
            if run.is_cross_validated
            else f"; {data['validation_rows']:,} more were held out and scored."
        ),
        *_exclusions(data.get("reading", {})),
        *dict.fromkeys(
            task.response.methods or _CHOICES * (not task.response.is_numeric)
            for task in run.posterior.design.tasks
        ),
    ]
    model = len(sentences)
    sentences += [
        f"Each item had a weight on each dimension, with {_prior(settings)} and a "
        f"{settings['guide']} approximation to the posterior.",
        *(_LIKELIHOODS.get(part, f"The choice rule was our own ({part}).") for part in _parts(run)),
        f"From {settings['dimensions']} starting dimensions, we took "
        f"{summary['training']['steps']:,} Adam steps on batches of up to "
        f"{settings['batch_size']:,} judgments, at a learning rate of at most "
        f"{settings['learning_rate']:g} (seed {summary['seed']}).",
        _PRUNING[settings["pruning"]].format(test=test, **settings),
    ]
    if settings["recipe"] == "fast":
        tried = "Further dimensions were proposed from the residuals and judged alike, and the"
        opening = tried if settings["pruning"] == "evidence" else "The"
        sentences.append(f"{opening} kept dimensions were refitted.")
    if kinds := _kinds(settings):  # what came before then holds for the features alone
        sentences[model:] = [x.replace("dimension", "feature") for x in sentences[model:]] + kinds
    if run.hypothesis is not None:
        names = summary["hypothesis"]
        sentences.append(
            "The prior favoured a dimension for each hypothesised property "
            f"({', '.join(names)}), so the dimensions do not rest on behaviour alone."
        )
    if summary.get("features", {}).get("used"):
        sentences.append(
            "The prior's mean was a learned linear map of the items' features, so the embedding "
            "does not rest on behaviour alone."
        )
    if tuning := summary.get("tuning"):
        sentences.append(
            f"The settings were chosen from {tuning['grid_size']} by a {tuning['search']} search "
            "on held-out judgments that were not scored."
        )
    checks = len(sentences)
    if seeds := summary.get("seeds"):
        sentences.append(
            f"We fitted {len(seeds['seeds'])} seeds, and report the median by cross-entropy. A "
            "dimension's reproducibility is its highest correlation with a dimension of another "
            "seed, averaged over those seeds."
        )
    if run.is_cross_validated:
        share = f"{settings['validation_fraction']:.0%} of the distinct questions"
        held_out = "the validation judgments" if "validation_reading" in data else share
        sentences.append(
            f"We held out {held_out}: half to choose the dimensions, and half to score them. The "
            "chosen dimensions were then refitted to all rows."
        )
    sentences += [*_trust(run), _CORRELATES * has_correlates]
    prediction = len(sentences)
    if (full := run.full) is not None and full.draws is not None:
        sentences.append(_REMAINDER * ("remainder" in full.likelihood))
        sentences.append(people_model(run))
        sentences.append(_SAMPLER.format(**summary["training"], draws=len(full.draws)))
    if (folds := data.get("folds", 0)) > 1:
        sentences.append(
            f"To score prediction, we ran the whole search in {folds} folds, including the one "
            "above, each of which held out other questions."
        )
    paragraphs = [sentences[a:b] for a, b in pairwise([0, model, checks, prediction, None])]
    paragraphs += [[hypothesis_methods(run)], people_methods(run)]
    text = "\n".join(filter(None, (" ".join(filter(None, each)) for each in paragraphs)))
    return text, sorted(work for key, work in _REFERENCES.items() if key in text)


def _kinds(settings: Mapping[str, Any]) -> list[str]:
    kinds = settings.get("kinds") or FEATURE  # earlier runs have only features
    others = [f"a {kind}" for kind in (CONTINUUM, CIRCLE) if kind in kinds]
    return bool(others) * [
        f"Besides a sparse, non-negative feature, a dimension could be {' or '.join(others)}, "
        "on which each item had a position with a Normal prior, and similarity fell with the "
        "logarithm of distance. These were taken where they predicted clearly better than features "
        "alone, or about as well with a clearly higher evidence lower bound."
    ]


def _trust(run: Run) -> list[str]:
    table, sentences = run.dimension_table, []
    if table["share"].notna().any():
        sentences.append(
            "A dimension's share is the held-out log likelihood that was lost without it, relative "
            "to what all the dimensions gained over none."
        )
    if table["reliability"].notna().any():
        sentences.append(
            f"We split the {halved(run)} into two halves and refitted the dimensions to each. A "
            "dimension's reliability is its correlation between the halves or, if lower, between "
            f"either half and the whole. It counted as established if this was at least "
            f"{RELIABLE} and a search from scratch in either half found it again (r ≥ {FOUND}), "
            "and otherwise as tentative. The weights' intervals were widened by how far the halves "
            "disagreed."
        )
    elif "halves" in run.summary:
        sentences.append(f"We also fitted each of two halves of the {halved(run)}.")
    return sentences


def _exclusions(reading: Mapping[str, Any]) -> list[str]:
    sentences = []
    if set_aside := reading.get("set_aside"):
        parts = [f"{n:,} {_SET_ASIDE.get(why, f'as {why}')}" for why, n in set_aside.items()]
        listed = " and ".join(filter(None, [", ".join(parts[:-1]), parts[-1]]))
        sentences.append(f"Of {reading['rows_read']:,} rows, we set aside {listed}.")
    excluded = reading.get("excluded_participants", ())
    rules = " or ".join(reading.get("exclusion_rules", ()))
    if excluded:
        grounds = f" who {rules}" if rules else ""  # format 1 does not keep the rules
        sentences.append(f"We excluded {counted(len(excluded), 'participant')}{grounds}.")
    elif rules:
        sentences.append(f"No participant {rules}, so none was excluded.")
    return sentences


def _judgments(run: Run) -> int:
    data = run.summary["data"]
    if run.split is None:
        return data["training_rows"]
    return run.split.train[: data["training_rows"]].total  # any further ones placed new items


def _parts(run: Run) -> list[str]:
    return [part if isinstance(part, str) else name_of(part) for part in run.posterior.likelihood]


def _prior(settings: dict[str, Any]) -> str:
    names = {"spike": "spike", "slab": "slab", "pi": "π", "scale": "scale", "l1": "λ"}
    values = [f"{word} {settings[key]:g}" for key, word in names.items() if settings[key]]
    family = "spike-and-slab" if settings["prior"] == "hypothesis" else settings["prior"]
    return f"a {family} prior" + (f" ({', '.join(values)})" if values else "")
