import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import stats

from pyro_vice import InputError, Judgments, fit_embedding, load_run, place_items, simulate_people
from pyro_vice.analyses.agreement import correlations
from pyro_vice.analyses.groups import contrast_groups
from pyro_vice.analyses.profiles import Profiles
from pyro_vice.data.judgments import join
from pyro_vice.diagnostics import to_arviz
from pyro_vice.models.lean import Normals, Spreads
from pyro_vice.report.figures import make_figure
from pyro_vice.report.page import render_report
from pyro_vice.report.sentences.people import group_facts

GROUPS = {"plain": {}, "noisy": {"precision": 0.5}, "<keen>": {"b": 2.5}}
BRIEF = {"folds": 0, "sampler_steps": 120, "draws": 20, "epochs": 200, "halves": "none"}


@pytest.fixture(scope="module")
def study(planted):
    """30 people, of whom the last 2 guess, and one who steadily sorts by other clusters."""
    judged, truth = simulate_people(planted, 30, 200, groups=GROUPS, spread=0.2, careless=2)
    other = pd.DataFrame(np.tile(2.5 * np.eye(6), (4, 1)), planted.index)
    dissenter, _ = simulate_people(other, 1, 300, groups={"alone": {}}, seed=1)
    dissenter = replace(dissenter, participants=np.full(300, "dissenter", dtype=object))
    return join([judged, dissenter]), truth.set_index("participant")


@pytest.fixture(scope="module")
def folder(study, tmp_path_factory):
    folder = tmp_path_factory.mktemp("people") / "run"
    fit_embedding(study[0], group="group", folds=1, sampler_steps=800, draws=100).save(folder)
    return folder


@pytest.fixture(scope="module")
def run(folder):
    return load_run(folder)


@pytest.fixture(scope="module")
def keen(run, planted):
    """The fitted dimension that was planted as b."""
    return run.dimensions[correlations(planted.to_numpy(), run.posterior.embedding)[1].argmax()]


def as_table(judgments):
    labels = np.array(judgments.items)[judgments.indices]
    table = pd.DataFrame(labels, columns=["similar_1", "similar_2", "odd"])
    return table.assign(participant=judgments.participants, **judgments.columns)


@pytest.mark.parametrize(("lean", "stock"), [(Normals, stats.norm), (Spreads, stats.halfnorm)])
@pytest.mark.parametrize("shape", [(), (3, 2)])
def test_the_short_densities_are_the_stock_ones(lean, stock, shape):
    distribution = lean(0.7, shape, torch.device("cpu"))
    value = distribution.sample()
    expected = stock(scale=0.7).logpdf(value.numpy()).sum()
    assert distribution.log_prob(value).item() == pytest.approx(expected, abs=1e-4)


def test_guessers_are_careless_and_a_steady_dissenter_is_not(folder):
    table = pd.read_csv(folder / "participants.csv", index_col="participant")
    assert list(table.index[table["careless"] > 0.5]) == ["p29", "p30"]
    assert table.loc["dissenter", "careless"] < 0.01
    assert table["trials"].to_dict() == {f"p{n}": 200 for n in range(1, 31)} | {"dissenter": 300}


def test_personal_estimates_follow_the_truth(run, study, keen):
    truth = study[1][~study[1]["careless"]]
    table = run.tables["participants"].set_index("participant").loc[truth.index]
    weights = np.log(truth.filter(like="weight_"))
    level = weights.mean(axis=1)
    assert np.log(table["precision"]).corr(np.log(truth["precision"]) + level) > 0.8
    assert np.log(table[f"weight_{keen}"]).corr(weights["weight_b"] - level) > 0.8
    assert table["precision"].between(table["precision_low"], table["precision_high"]).all()


def test_a_noisier_group_is_kept_apart_from_one_with_other_weights(folder, keen):
    weights = pd.read_csv(folder / "groups.csv").query("group_a == 'plain' and tested")
    (found,) = weights[weights["differs"]].to_dict("records")
    assert (found["dimension"], found["group_b"]) == (keen, "<keen>")
    assert found["low"] < -np.log(2.5) < found["high"]
    precision = pd.read_csv(folder / "group_precision.csv").query("group_a == 'plain'")
    assert list(precision["group_b"][precision["differs"]]) == ["noisy"]


def test_a_group_of_one_is_described_but_not_tested(run):
    alone = run.tables["groups"].query("group_b == 'alone'")
    assert alone["difference"].notna().all()
    assert not alone[["tested", "differs"]].any(axis=None)
    assert "Described but not tested: 'alone'" in run.summary["groups"]["sentences"][-1]


def test_known_people_are_predicted_better_and_strangers_are_counted(
    run, folder, planted, command, tmp_path
):
    # The same seed gives the same people, and another length other trials.
    later, _ = simulate_people(planted, 30, 101, groups=GROUPS, spread=0.2, careless=2)
    as_strangers = run.score(replace(later, participants=None)).cross_entropy
    assert run.score(later).cross_entropy < as_strangers - 0.02

    as_table(later).replace({"participant": {"p1": "new"}}).to_csv(tmp_path / "t.csv", index=False)
    facts = json.loads(command("evaluate", folder, tmp_path / "t.csv", "--json").out)
    assert [facts[key] for key in ("known_people", "unknown_people", "unknown_rows")] == [
        29,
        1,
        101,
    ]
    printed = command("predict", folder, tmp_path / "t.csv")
    assert printed.out.startswith("participant,item_1")
    assert "1 unknown got the population's (101 rows)" in printed.err


def test_the_report_and_its_plots_cover_people_and_groups(run, keen):
    page = render_report(run)
    for text in ('id="people"', 'id="groups"', "permuted 9,999 times", "&lt;keen&gt;"):
        assert text in page
    assert "<keen>" not in page
    ax = make_figure(replace(run, names={keen: "my name"}), "groups").axes[0]
    assert "my name" in [label.get_text() for label in ax.get_yticklabels()]
    first_pair = run.tables["groups"]["difference"][: len(run.dimensions)]
    assert np.allclose(ax.collections[1].get_offsets()[:, 0], np.exp(first_pair))


def test_arviz_shows_of_each_person_what_their_table_holds(run, tmp_path):
    run.save(tmp_path)
    posterior = to_arviz(load_run(tmp_path), max_trials=20)["posterior"].median(["chain", "draw"])
    table = run.tables["participants"]
    assert list(posterior["participant"]) == list(table["participant"])
    for trait in ("precision", "lapse"):
        assert np.allclose(posterior[f"person_{trait}"], table[trait], atol=1e-4)
    weights = table[[f"weight_{name}" for name in run.dimensions]]
    assert np.allclose(posterior["person_weights"], weights, atol=1e-4)
    assert posterior["person_precision"].sel(participant="p2")["group"].item() == "noisy"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="participant"), "no participant column was found"),
        (lambda table: table.replace({"participant": {"p3": ""}}), "participant is blank for 200"),
        (
            lambda table: table.replace({"group": {"alone": None}}),
            "no group for 300 .* 'dissenter'",
        ),
        (lambda table: table.replace({"group": {"alone": "?"}}), "no group for 300"),
        (lambda table: table.replace({"group": {"alone": "Plain"}}), "differ only in case"),
        (lambda table: table.replace({"group": {"alone": "plain."}}), "a final period"),
        (lambda table: table.assign(group="all"), "only one group, 'all'"),
        (lambda table: table.assign(group=table["participant"]), "31 different values"),
        (lambda table: table.drop(columns="group"), "group"),
    ],
)
def test_unclear_membership_is_refused_before_the_fit(study, change, message):
    with pytest.raises(InputError, match=message):
        fit_embedding(change(as_table(study[0])), group="group")


def test_simulated_conditions_in_rankings_are_compared_within_people(planted, command, tmp_path):
    planted.to_csv(tmp_path / "items.csv", index_label="item")
    command(
        *("simulate", tmp_path / "items.csv", "--people", 7, "--trials", 100, "--within"),
        *("--group", "before", "--group", "after:2=4", "--task", "rank", "--shown", 5),
        *("--picks", 3, "--out", tmp_path / "study.csv", "--truth", tmp_path / "truth.csv"),
    )
    truth = pd.read_csv(tmp_path / "truth.csv")
    assert truth["weight_b"][1] == pytest.approx(4 * truth["weight_b"][0], abs=1e-3)
    printed = command(
        *("fit", tmp_path / "study.csv", "--group", "group", "--likelihood", "dot", "--folds", 0),
        *("--sampler-steps", 400, "--halves", "none", "--no-report", "--out", tmp_path / "run"),
    )
    assert "in several groups for 7 participants" in printed.out
    assert "The groups weigh the dimensions differently" in printed.out


def test_votes_count_as_trials_and_a_favoured_side_is_found(planted):
    judged, _ = simulate_people(planted, 6, 400, task="anchor")
    random = np.random.default_rng(0)
    chose_left = (random.random(len(judged)) < 0.5) | (judged.participants == "p1")
    screen = np.where(chose_left[:, None], [0, 1, 2], [0, 2, 1]).astype(np.int8)
    # Whoever always presses left gives answers that have nothing to do with the items.
    swapped = (judged.participants == "p1") & (random.random(len(judged)) < 0.5)
    indices = np.where(swapped[:, None], judged.indices[:, [0, 2, 1]], judged.indices)
    votes = 1 + (judged.participants == "p2").astype(np.int32)
    run = fit_embedding(
        replace(judged, indices=indices, screen=screen, votes=votes),
        people=True,
        **BRIEF | {"sampler_steps": 400},
    )
    table = run.tables["participants"]
    assert list(table["trials"]) == [400, 800, 400, 400, 400, 400]
    assert list(table["careless"] > 0.5) == list(table["side_bias"] > 1) == [True, *[False] * 5]
    # Trials with more places on the screen than the run knows are scored without a side bias.
    wider, _ = simulate_people(planted, 6, 50, task="rank", shown=5)
    wider = replace(wider, screen=np.tile(np.arange(5, dtype=np.int8), (len(wider), 1)))
    assert run.predictions(wider).log_answers.mean() > np.log(1 / 4)


def test_many_who_always_press_left_are_careless_and_one_who_leans_left_is_not(planted):
    random, person = np.random.default_rng(0), np.repeat(np.arange(10), 120)
    shown, similarity = random.random((1200, 24)).argsort(1)[:, :3], np.inner(planted, planted)
    lead = similarity[shown[:, 0], shown[:, 1]] - similarity[shown[:, 0], shown[:, 2]]
    bias = np.array([np.inf] * 5 + [2, 0, 0, 0, 0])[person]
    screen = np.where((lead + bias > random.logistic(size=1200))[:, None], [0, 1, 2], [0, 2, 1])
    answers = np.take_along_axis(shown, screen, 1)
    judged = Judgments(answers, tuple(planted.index), "anchor", person, screen=screen.astype("i1"))
    run = fit_embedding(judged, people=True, **BRIEF | {"sampler_steps": 800})
    careless = run.tables["participants"]["careless"]
    assert careless[:5].min() > 0.95 and careless[5:].max() < 0.05


def test_without_a_dimension_only_precision_is_compared(planted):
    judged, _ = simulate_people(planted, 8, 6, groups={"a": {}, "b": {}})
    run = fit_embedding(judged, group="group", **BRIEF)
    assert not run.dimensions
    assert run.tables["groups"].empty
    assert run.tables["group_precision"]["tested"].all()
    assert "Only their precision can be compared" in render_report(run)


def test_items_are_placed_in_a_run_of_people_without_a_remainder(planted):
    table = as_table(simulate_people(planted, 6, 500)[0])
    shows_it = (table == "item01").any(axis=1)
    run = fit_embedding(table[~shows_it], people=True, likelihood="dot", **BRIEF)
    placed = place_items(run, table[shows_it])
    assert set(placed.tables) == {"embedding", "dimensions", "dimension_curve", "participants"}
    assert placed.predict(["item01", "item02", "item20"])["prediction"].item() == "item20"


@pytest.mark.parametrize(
    ("loss", "is_noisier", "words"),
    [(0.2, True, "'b' has 5"), (0, False, "something else"), (-0.2, False, "something else")],
)
def test_a_group_is_noisier_only_if_it_is_also_harder_to_predict(loss, is_noisier, words):
    random, in_b = np.random.default_rng(0), np.arange(20) >= 10
    precision = random.normal(np.log(0.55) * in_b, 0.05, (50, 20))
    cells = pd.DataFrame({"participant": range(20), "group": np.where(in_b, "b", "a")})
    cells["gain"] = np.tile(random.normal(0.3, 0.03, 10), 2) - loss * in_b
    profiles = Profiles(np.zeros((50, 20, 0)), precision, None, None)
    groups = contrast_groups("g", cells, profiles, (), 0)
    facts = group_facts(groups, 0)
    assert list(groups.precision["differs"]) == [is_noisier]
    assert words in facts["sentences"][-1]
