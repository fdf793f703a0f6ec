import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from pyro import poutine
from scipy.stats import logistic

from pyro_vice import fit_embedding, read_triplets, simulate_choices
from pyro_vice.analyses.careless import like_another
from pyro_vice.data.judgments import Design
from pyro_vice.data.tasks import Task
from pyro_vice.diagnostics import diagnose, to_arviz
from pyro_vice.models import ChoiceRule
from pyro_vice.models.continua import along
from pyro_vice.models.kernel import with_similarities
from pyro_vice.models.likelihoods import Likelihood
from pyro_vice.models.trials import Trials
from pyro_vice.runs.opening import load_run
from pyro_vice.tasks.pair_scores import pair_ceiling

PAIRS = np.array(list(itertools.combinations(range(24), 2)))
TASKS = [
    Task("similarity", scale=(1, 5, 4)),
    Task("dissimilarity", scale=(0, 100, 100)),
    Task("arrangement", scale=(0, 2, 100)),
    Task("sort"),
]


def drawn(task):
    """A rule for two people, from the prior, with the values of its sites."""
    torch.manual_seed(1)
    start = ChoiceRule.of(2 * torch.rand(5, 2), Design((task,), ("ann", "bob")))
    trace = poutine.trace(Likelihood("lapses")).get_trace(start)
    sites = {k.removeprefix(f"{task.name}_"): v["value"] for k, v in trace.iter_stochastic_nodes()}
    return trace.nodes["_RETURN"]["value"], {k: v.double().numpy() for k, v in sites.items()}


def by_hand(task, x, sites, person):
    """The probability of each step, for items 0 and 1."""
    steps, alike = task.response.scale.steps, x @ x.T
    signal = alike[0, 1] - alike[np.triu_indices(5, 1)].mean()
    gaps = np.exp([sites["gaps"][k * min(14, steps - 1) // (steps - 1)] for k in range(steps - 1)])
    shares = np.r_[0, gaps.cumsum() / gaps.sum()]
    cuts = sites["middle"] + 6 * (steps - 1) / steps * (shares - 0.5)
    offset, stretch, precision = sites["spread"] * (sites["use"][:, person] - sites["use"].mean(1))
    sign = 1 if task.name in ("similarity", "sort") else -1
    felt = logistic(offset + sign * np.exp(precision) * signal, sites.get("noise", 1))
    chances = np.diff(np.r_[0, felt.cdf(np.exp(stretch) * cuts), 1])
    lapse = sites["lapse"] * (task.name != "sort")
    return (1 - lapse) * chances + lapse / (steps + 1)


@pytest.mark.parametrize("task", TASKS, ids=lambda task: task.name)
def test_likelihood_mean_and_simulator_follow_the_formula(task):
    (rule, sites), response = drawn(task), task.response
    chances = by_hand(task, rule.embedding.double().numpy(), sites, person=1)
    values = torch.linspace(*response.scale[:2], len(chances))
    ones = torch.ones(len(values), dtype=torch.int32)
    trials = Trials(task, torch.stack([0 * ones, ones], 1), ones, values=values, worth=0.25 * ones)
    assert rule.log_answer(trials).numpy() == pytest.approx(0.25 * np.log(chances), abs=1e-3)
    mean = chances @ values.numpy()
    assert float(response.expected_of_each(rule, trials)[0]) == pytest.approx(mean, rel=1e-4)
    many = trials[torch.zeros(20_000, dtype=torch.long)]
    places = response.scale.place(response.sample(rule, many, np.random.default_rng(0))).long()
    shares = np.bincount(places, minlength=len(chances)) / len(many)
    assert shares.cumsum() == pytest.approx(chances.cumsum(), abs=0.012)

    use = rule.parameters[response]._replace(drift=(0, 1, 1))
    both = (chances + by_hand(task, rule.embedding.double().numpy(), sites, 0)) / 2 @ values.numpy()
    everyone = response.expected(rule.replace(parameters={response: use}), trials)
    assert float(everyone[0]) == pytest.approx(both, abs=0.002 * float(values[-1]))


@pytest.mark.parametrize("parts", ["own", "remainder,people"])
def test_the_kernels_similarities_give_the_plain_likelihood_and_gradient(parts):
    torch.manual_seed(0)
    task, x = TASKS[0], torch.rand(24, 4, requires_grad=True)
    start = ChoiceRule.of(x[:, :2], Design((task,), ("ann", "bob")))
    rule = Likelihood(parts)(start.plus(along(x[:, 2:], [False, True])))
    people, rows = torch.arange(len(PAIRS)) % 2, torch.arange(3, len(PAIRS), 2)
    trials = Trials(task, torch.tensor(PAIRS), people, values=1 + 4 * torch.rand(len(PAIRS)))
    rules = rule, with_similarities(rule, trials, rows)
    plain, quick = (each.log_answer(trials[rows]) for each in rules)
    torch.testing.assert_close(quick, plain, atol=1e-3, rtol=1e-3)
    gradients = (torch.autograd.grad(y.sum(), x, retain_graph=True) for y in (quick, plain))
    torch.testing.assert_close(*gradients, atol=1e-2, rtol=1e-3)


def rate(planted, people, share=1.0, careless=0, seed=0):
    """Ratings from 1 to 7, by people who each use the scale in their own way."""
    random, x = np.random.default_rng(seed), planted.to_numpy()
    alike, parts = (x @ x.T)[*PAIRS.T] - 0.8, []
    for person in range(people):
        felt = alike * random.lognormal(0, 0.2) * (person >= careless) + random.normal(3.5, 0.7)
        ratings = np.rint(felt + random.logistic(0, 0.6, len(PAIRS))).clip(1, 7)
        table = pd.DataFrame(planted.index.to_numpy()[PAIRS], columns=["item_1", "item_2"])
        table = table.assign(similarity=ratings, participant=f"p{person}")
        parts.append(table.sample(frac=share, random_state=random))
    return pd.concat(parts)


@pytest.fixture(scope="module")
def rated(planted):
    table = rate(planted, 20, 0.4, careless=1)
    table["group"] = np.where(table["participant"].str[-1].astype(int) % 2, "odd", "even")
    properties = pd.DataFrame({"a": planted["a"] > 1.5, "parity": np.arange(24) % 2})
    return fit_embedding(
        table, group="group", hypothesis=properties, folds=1, halves="none", sampler_steps=600
    )


def worst_match(planted, run):
    return np.corrcoef(planted.T, run.embedding.loc[planted.index].T)[:4, 4:].max(1).min()


def test_ratings_give_the_planted_features_people_and_verdicts(rated, planted):
    assert len(rated.dimensions) == 4
    assert worst_match(planted, rated) > 0.95
    assert rated.summary["people"]["careless"] == ["p0"]
    assert rated.summary["groups"]["overall_p"] > 0.05
    is_supported = rated.tables["hypothesis"]["verdict"] == "supported"
    assert is_supported.tolist() == [True, False]


def test_expected_ratings_are_on_the_users_scale_with_honest_intervals(rated, planted):
    truth = (
        rate(planted, 500, careless=25, seed=1).groupby(["item_1", "item_2"])["similarity"].mean()
    )
    table = rated.predict(truth.index.to_frame())
    assert np.mean((table["expected"] - truth.to_numpy()) ** 2) ** 0.5 < 0.25
    assert ((table["low"] < truth.to_numpy()) & (truth.to_numpy() < table["high"])).mean() > 0.8
    rows = rated.judgments
    own = (
        rated.predict(rows).assign(given=rows.values).groupby("participant")[["expected", "given"]]
    )
    assert np.abs(own.mean().diff(axis=1)["given"]).max() < 0.3


def test_a_run_of_one_kind_is_scored_on_another(rated, plain, judgments, planted):
    assert rated.score(judgments).accuracy == pytest.approx(
        plain.score(judgments).accuracy, abs=0.02
    )
    ratings = rate(planted, 30, seed=2)
    assert plain.score(ratings).r > 0.9
    assert "not fitted to similarity" in plain.read(ratings).reading.warnings[0]
    turned = ratings.rename(columns={"similarity": "distance"}).eval("distance = 8 - distance")
    assert rated.score(turned).r == pytest.approx(rated.score(ratings).r, abs=0.01)


def test_the_commands_work_on_a_run_of_ratings(rated, planted, command, tmp_path):
    rated.save(run := tmp_path / "run")
    assert load_run(run).judgments.fingerprint() == rated.judgments.fingerprint()
    command("report", run)
    assert "correlation with mean answers" in (run / "report.html").read_text(encoding="utf-8")
    lists, answers = tmp_path / "lists.csv", tmp_path / "answers.csv"
    command("design", "--from", run, "--participants", 4, "--trials", 60, "--out", lists)
    command("simulate", run, "--lists", lists, "--out", answers)
    assert "from 1 to 7 in steps of 1" in command("inspect", answers).out
    assert "with an RMSE of" in command("evaluate", run, answers).out
    assert "only for choices" in command("plan", run, "--trials", 9000, status=1).err

    distances = np.linalg.norm(planted.to_numpy()[:, None] - planted.to_numpy(), axis=2)
    pd.DataFrame(distances, planted.index, planted.index).to_csv(tmp_path / "matrix.csv")
    printed = command("align", run, tmp_path / "matrix.csv", "--out", tmp_path / "aligned")
    assert "read as distances" in printed.err
    assert pd.read_csv(tmp_path / "aligned" / "alignment.csv")["r"][0] > 0.7


def test_the_checks_pass_on_like_ratings_and_fail_on_others(rated, planted):
    def failed(table):
        fresh = replace(rated, split=None)  # so that every pair counts as held out
        checks = diagnose(fresh, table).checks[2:]  # after those of the training
        return {check.name for check in checks if check.passed is False}

    table = rate(planted, 40, 0.3, careless=2, seed=3).drop(columns="participant")
    assert not failed(table)
    squeezed = failed(table.assign(similarity=table["similarity"] // 2 + 2))
    assert {"Calibration", "Posterior predictive: use of the scale"} <= squeezed
    data = to_arviz(rated, draws=10, max_trials=300)
    assert set(np.unique(data["posterior_predictive"]["choice"])) == set(range(1, 8))


def test_sorts_and_arrangements_share_a_fit_with_choices(planted, fit_plain):
    random, corners = np.random.default_rng(0), np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])
    views = [planted + random.normal(0, 0.5, planted.shape) for _ in range(20)]
    sorts = [view.idxmax(axis=1).to_frame("pile") for view in views]
    maps = [(view @ random.permutation(corners)).set_axis(["x", "y"], axis=1) for view in views]
    sorted_, arranged = (
        read_triplets(pd.concat(dict(enumerate(x)), names=["participant", "item"]).reset_index())
        for x in (sorts, maps)
    )
    for judged in (sorted_, arranged):
        assert worst_match(planted, fit_plain(judged)) > 0.9
    scores = fit_plain([simulate_choices(planted, 500), sorted_]).summary["scores"]
    assert scores["validation_odd-one-out"]["accuracy"] > 0.5
    assert scores["validation"]["r"] > 0.8


def test_people_who_share_a_rare_way_are_told_from_those_who_sort_at_random():
    random, items = np.random.default_rng(0), np.arange(16)
    piles = [items // 4] * 10 + [items % 2] * 2 + [random.integers(3, size=16) for _ in range(8)]
    table = (
        pd.DataFrame(piles)
        .rename_axis("participant")
        .melt(None, None, "item", "pile", ignore_index=False)
    )
    judged = read_triplets(table.reset_index())
    z = like_another(judged, np.ones(len(judged), dtype=bool), np.arange(10, 20))
    assert z[:2].min() > 5 > 2.5 > z[2:].max()


@pytest.mark.parametrize(("people", "share"), [(6, 1.0), (40, 0.08)])
def test_the_ceiling_is_the_r_of_the_truth(planted, people, share):
    def means(table):
        return table.groupby(["item_1", "item_2"])["similarity"].mean()

    truth, errors = means(rate(planted, 300, seed=99)), []
    for seed in range(8):
        table = rate(planted, people, share, seed=seed)
        _, low, high = pair_ceiling(read_triplets(table))
        errors.append((low + high) / 2 - means(table).corr(truth))
    assert abs(np.mean(errors)) < 0.03
