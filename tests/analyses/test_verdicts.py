import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit

from pyro_vice import (
    InputError,
    Judgments,
    fit_embedding,
    hypothesis_verdicts,
    load_run,
    make_figure,
)
from pyro_vice.analyses.hypotheses.classes import sets_of_classes
from pyro_vice.analyses.hypotheses.shuffles import overlap, shuffle_p
from pyro_vice.data.judgments import join
from pyro_vice.data.tasks import Task
from pyro_vice.errors import RunFolderError
from pyro_vice.io.hypothesis import read_hypothesis
from pyro_vice.report.methods import methods_paragraph

N = 24
ITEMS = tuple(f"item{row:02}" for row in range(N))
TABLE = pd.DataFrame(
    {
        "big": np.arange(N) < 12,
        "colour": np.array(["red", "green", "blue"])[np.arange(N) % 3],
        "weight": 10 + 5 * (np.arange(N) * 7 % N),
        "idle": np.random.default_rng(0).permutation(N) < 10,
    },
    ITEMS,
)


def apart(name):
    """Items x items: 0 for the same value, and 1 for the typical difference."""
    values = TABLE[name].to_numpy()
    if name == "weight":
        squares = np.subtract.outer(values, values) ** 2
        return squares / np.average(squares, weights=squares)
    return 1.0 * (values[:, None] != values)


def choices(similarity, rows, task=Task("odd-one-out"), seed=0):  # noqa: B008
    random = np.random.default_rng(seed)
    shown = random.random((rows, N)).argsort(1)[:, : task.size]
    scores = np.column_stack(
        [sum(similarity[shown[:, a], shown[:, b]] for a, b in x.pairs) for x in task.options]
    )
    order = np.argsort(-scores - random.gumbel(size=scores.shape), axis=1)
    return Judgments(task.rearranged(shown, order), ITEMS, task.name, tasks=(task,))


def verdicts(judgments, table, **options):
    return hypothesis_verdicts(judgments, table, **options).set_index("column")


@pytest.fixture(scope="module")
def study():
    return choices(-apart("big") - 0.6 * apart("colour") - 0.7 * apart("weight"), 8000)


def test_planted_effects_of_each_kind_are_recovered_and_an_idle_column_is_absent(study):
    found = verdicts(study, TABLE)
    assert found["kind"].tolist() == ["binary", "categorical", "graded", "binary"]
    assert found["verdict"].tolist() == ["supported"] * 3 + ["absent"]
    assert (found["low"] < [1, 0.6, 0.7, 0]).all() and (found["high"] > [1, 0.6, 0.7, 0]).all()
    assert (found["high"] - found["low"]).max() < 0.7
    assert found["sentence"]["idle"].startswith("The data ruled out an effect of 'idle' of 0.2")


def test_one_unsure_item_hardly_changes_a_rare_columns_effect():
    rare = np.arange(N) < 4
    judgments = choices(-1.0 * np.not_equal.outer(rare, rare), 3000)
    binary, graded = (
        verdicts(judgments, pd.DataFrame({"rare": values}, ITEMS)).iloc[0]
        for values in (rare, np.append(rare[:-1], 0.1))
    )
    assert (binary["kind"], graded["kind"]) == ("binary", "graded")
    assert graded["effect"] == pytest.approx(binary["effect"], rel=0.05)


def test_columns_that_divide_the_items_are_also_tested_as_one(study):
    columns = TABLE[["big"]].join(pd.get_dummies(TABLE["colour"]))
    together = verdicts(study[:1500], columns).iloc[-1]
    assert (together.name, together["kind"]) == ("blue + green + red", "classes")
    words = verdicts(study[:1500], TABLE[["colour", "big"]]).iloc[0]
    assert together["verdict"] == words["verdict"] == "supported"
    figures = ["effect", "low", "high", "p"]
    assert list(together[figures]) == pytest.approx(list(words[figures]), abs=0.01)


def test_classes_are_found_among_broader_and_crossing_columns():
    ids = np.arange(N)
    columns = {"broad": ids < 12, "lone": ids == 0}
    for k in range(4):  # the sixth of the items that has no shape is one more class
        columns |= {f"shape{k}": ids // 5 == k, f"colour{k}": ids % 4 == k}
    found = sets_of_classes(read_hypothesis(pd.DataFrame(columns, ITEMS), ITEMS))
    assert {together.name for together, _ in found} == {
        " + ".join(f"{name}{k}" for k in range(4)) for name in ("shape", "colour")
    }
    sparse_columns = pd.DataFrame({f"pair{k}": ids // 2 == k for k in range(3)}, ITEMS)
    assert not list(sets_of_classes(read_hypothesis(sparse_columns, ITEMS)))


def test_a_million_votes_a_question_keep_the_verdicts(study):
    shown, similarity = study.indices[:800], -apart("big") - apart("colour")
    lead = similarity[shown[:, 0], shown[:, 1]] - similarity[shown[:, 0], shown[:, 2]]
    first = np.random.default_rng(0).binomial(10**6, expit(lead))
    rows, votes = np.vstack([shown, shown[:, [0, 2, 1]]]), np.append(first, 10**6 - first)
    found = verdicts(Judgments(rows, ITEMS, "anchor", votes=votes), TABLE[["big", "idle"]])
    assert found["verdict"].tolist() == ["supported", "absent"]
    assert (found["low"] < [1, 0]).all() and (found["high"] > [1, 0]).all()
    with pytest.raises(InputError, match="limit of 2,000,000,000"):
        Judgments(rows, ITEMS, "anchor", votes=1000 * votes)


def test_a_huge_table_is_refused():
    items = [f"item{k}" for k in range(1005)]
    with pytest.raises(InputError, match="101 columns, but a hypothesis may have 100"):
        read_hypothesis(pd.DataFrame(np.eye(1005, 101), items).add_prefix("x"), items)
    with pytest.raises(InputError, match="no column that can be used"):
        read_hypothesis(pd.DataFrame({"x": items[:201] * 5}, items), items)


def test_few_data_or_a_stricter_size_leave_a_column_undecided(study):
    against = verdicts(choices(apart("big"), 150), TABLE[["big", "idle"]])
    assert set(against["verdict"]) == {"undecided"} and against["high"]["big"] < 0.2
    assert verdicts(study, TABLE[["idle"]], smallest_effect=0.01)["verdict"].item() == "undecided"
    with pytest.raises(InputError, match="`smallest_effect` must be above 0"):
        verdicts(study, TABLE, smallest_effect=0)


@pytest.mark.parametrize(
    "tasks",
    [
        [Task("anchor")],
        [Task("odd-one-out", 4)],
        [Task("pairs")],
        [Task("rank", 6, 2), Task("odd-one-out")],
    ],
    ids=str,
)
def test_every_task_gives_the_planted_effect(tasks):
    judgments = join([choices(-apart("big"), 2000, task) for task in tasks])
    (row,) = verdicts(judgments, TABLE[["big"]]).itertuples()
    assert row.verdict == "supported" and row.low < 1 < row.high < row.low + 0.5


def test_votes_count_as_the_rows_they_stand_for(study):
    few = replace(study[:400], participants=np.arange(400) % 5)
    votes = 1 + np.arange(400) % 3
    counted = verdicts(replace(few, votes=votes), TABLE[["big"]])
    expanded = verdicts(few[np.repeat(np.arange(400), votes)], TABLE[["big"]])
    pd.testing.assert_frame_equal(counted, expanded)


def test_what_one_person_of_six_follows_is_not_supported():
    parts = [choices(-3 * (k == 0) * apart("big"), 600, seed=k) for k in range(6)]
    pooled = join(parts)
    assert verdicts(pooled, TABLE[["big"]])["verdict"].item() == "supported"
    by_person = replace(pooled, participants=np.repeat(np.arange(6), 600))
    assert verdicts(by_person, TABLE[["big"]])["verdict"].item() == "undecided"


def test_a_column_earns_nothing_by_resembling_another(study):
    near = TABLE["big"] ^ np.isin(np.arange(N), [0, 23])
    found = verdicts(study, TABLE[["big"]].assign(near=near))
    assert found["verdict"].tolist() == ["supported", "absent"]
    assert found["alike"].tolist() == ["near", "big"]


def test_copies_opposites_and_lone_items_are_explained(study):
    big = TABLE[["big"]]
    copies = verdicts(study[:1500], big.assign(large=big["big"], lone=np.arange(N) == 3))
    assert set(copies["verdict"]) == {"undecided"}
    assert "'big' and 'large' are too alike" in copies["note"]["big"]
    assert "Too few items share 'lone'" in copies["note"]["lone"]
    opposites = verdicts(study[:1500], big.assign(small=~big["big"]))
    assert set(opposites["verdict"]) == {"supported"}
    assert "opposite of 'big'" in opposites["note"]["small"]


@given(st.integers(4, 9), st.integers(0, 99))
def test_overlap_is_that_of_the_pairs_after_regressing_out_the_items(n, seed):
    columns = [x - x.mean(0) for x in np.random.default_rng(seed).normal(size=(2, n, 2))]
    left, right = np.triu_indices(n, 1)
    items = np.eye(n)[left] + np.eye(n)[right]
    pairs = np.column_stack([(x @ x.T)[left, right] for x in columns])
    rest = pairs - items @ np.linalg.lstsq(items, pairs)[0]
    assert overlap(*columns) == pytest.approx(2 * rest[:, 0] @ rest[:, 1], abs=1e-9)


def test_the_p_value_is_the_share_of_all_arrangements_that_do_as_well():
    residuals = np.random.default_rng(0).normal(size=(9, 9))
    residuals = np.triu(residuals, 1) + np.triu(residuals, 1).T
    columns = [np.isin(range(9), x) - 1 / 3 for x in itertools.combinations(range(9), 3)]
    columns.sort(key=lambda x: -x @ residuals @ x)
    for rank, error in ((1, 0.006), (4, 0.012), (42, 0.1)):
        p = shuffle_p(sparse.csr_array(residuals), columns[rank - 1][:, None], [])
        assert p == pytest.approx(rank / 84, abs=error)


def test_the_markers_colours_show_beneath_their_stronger_shapes(real_data):
    """And a set that has three of a shape's four items earns nothing by it."""
    path, ids = real_data / "lab" / "markers16_odd.csv", pd.RangeIndex(16, name="item")
    colours = pd.DataFrame({f"colour{k}": ids // 4 == k for k in range(4)}, ids)
    assert set(verdicts(path, colours)["verdict"]) == {"supported"}
    chance = pd.DataFrame({"chance": ids.isin([1, 5, 9, 14])}, ids)
    assert verdicts(path, chance)["verdict"].item() == "undecided"


def test_the_command_prints_stores_and_reports_the_verdicts(command, study, tmp_path):
    rows = pd.DataFrame(np.array(ITEMS)[study.indices[:3000]], columns=["pair_1", "pair_2", "odd"])
    rows.to_csv(tmp_path / "study.csv", index=False)
    TABLE.rename(columns={"big": "<b>ig"}).to_csv(tmp_path / "table.csv", index_label="item")
    out = command(
        *("fit", tmp_path / "study.csv", "--hypothesis", tmp_path / "table.csv", "--seed", 3),
        *("--likelihood", "dot", "--folds", 0, "--smallest-effect", 0.5, "--out", tmp_path / "run"),
    ).out
    stored, run = pd.read_csv(tmp_path / "run" / "hypothesis.csv"), load_run(tmp_path / "run")
    assert stored["verdict"].tolist() == ["supported"] * 3 + ["absent"]
    assert "idle    absent" in out and "an effect of 0.5" in out and "amounts: 'weight'" in out
    alone = hypothesis_verdicts(tmp_path / "study.csv", tmp_path / "table.csv", smallest_effect=0.5)
    pd.testing.assert_frame_equal(run.tables["hypothesis"], alone, check_dtype=False)
    named = ["<b>ig", "colour: blue", "colour: green", "colour: red", "weight", "idle"]
    assert list(run.summary["hypothesis"]) == named
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "Choices followed &#39;&lt;b&gt;ig&#39;" in page and "lay below 0.5 log odds" in page
    (ax,) = make_figure(run, "hypothesis").axes
    drawn = sorted(tuple(line[:, 0]) for lines in ax.collections for line in lines.get_segments())
    assert drawn == sorted(zip(alone["low"], alone["high"], strict=True))


def test_a_hypothesis_leaves_the_dimensions_alone(fit_plain, plain, judgments, planted, tmp_path):
    table = pd.DataFrame({"a": planted["a"] > 0, "idle": TABLE["idle"]})
    run = fit_plain(judgments, hypothesis=table, out=tmp_path)
    pd.testing.assert_frame_equal(run.embedding, plain.embedding, check_exact=True)
    best = plain.embedding.corrwith(table["a"]).max()
    assert run.summary["hypothesis"] == {"a": pytest.approx(best, abs=1e-5), "idle": None}
    assert "prior favoured" not in methods_paragraph(run)[0]
    with pytest.raises(RunFolderError, match="the data differ"):
        fit_plain(judgments, hypothesis=table[["a"]], out=tmp_path, resume=True)


def test_the_informed_prior_names_only_what_follows_its_column(fit_plain, judgments, planted):
    # `vague` holds all of `b`, so its dimension is drawn there, but it half holds many more.
    vague = np.maximum(planted["b"] > 0, 0.8 * (np.arange(N) % 2))
    table = pd.DataFrame({"a": planted["a"] > 0, "vague": vague})
    run = fit_plain(judgments, prior="hypothesis", hypothesis=table)
    assert {row["column"] for row in run.summary["dimensions"]} >= {0, 1}
    assert set(run.dimensions) & set(table) == {"a"}
    assert "prior favoured" in methods_paragraph(run)[0]
    with pytest.raises(InputError, match="needs a table"):
        fit_plain(judgments, prior="hypothesis")


def test_a_run_with_no_dimension_has_verdicts():
    noise = choices(np.zeros((N, N)), 200)
    run = fit_embedding(noise, hypothesis=TABLE[["big"]], folds=0, sampler_steps=100, halves="none")
    assert (run.dimensions, run.summary["hypothesis"]) == ((), {"big": None})
    assert run.tables["hypothesis"]["verdict"].item() == "undecided"
