import pandas as pd
import pytest

from pyro_vice.cli import main

RATERS = ["ann.csv", "bo.tsv", "cy.xlsx"]


@pytest.fixture(autouse=True)
def study(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(
        [[1, 0, 1, 0, 0], [1, 1, 0, 1, 0], [0, 1, 0, 0, 1]],
        index=pd.Index(["cat", "dog", "frog"], name="word"),
        columns=["has a tail", "can swim", "purrs", "barks", "croaks"],
    )
    table.to_csv("ann.csv")
    table.assign(barks=[1, 1, 0]).map(["no", "yes"].__getitem__)[::-1].to_csv("bo.tsv", sep="\t")
    table.assign(purrs=[1, 0, 1]).astype(bool).to_excel("cy.xlsx")
    (tmp_path / "domains.csv").write_text("word,domain\ncat,pet\ndog,pet\nfrog,wild\n")


def test_the_evaluation_prints_and_writes_its_results(tmp_path, capsys):
    assert main(["identify", *RATERS, "--domains", "domains.csv", "--out", "new/results"]) == 0
    assert "3 words x 5 features, 3 raters" in capsys.readouterr().out
    folder = tmp_path / "new" / "results"
    accuracy = pd.read_csv(folder / "accuracy.csv", index_col="domain")
    assert accuracy["collocation"].to_dict() == {"pet": 1, "wild": 1, "all words": 1}
    assert list(accuracy)[2:] == ["nearest neighbour", "logistic regression", "decision tree"]
    assert len(pd.read_csv(folder / "predictions.csv")) == 4 * 3 * 3
    assert pd.read_csv(folder / "concepts.csv")["rank"].tolist() == [1, 2, 3]
    assert (folder / "residual_ranks.png").read_bytes().startswith(b"\x89PNG")


def test_the_papers_method_can_be_asked_for(tmp_path):
    residuals = []
    for options in ([], ["--paper"], ["--paper", "--variant", "l1_error"]):
        assert main(["identify", *RATERS, "--out", "results", "--overwrite", *options]) == 0
        residuals.append(pd.read_csv(tmp_path / "results" / "concepts.csv")["residual"].sum())
    assert len(set(residuals)) == 3


def test_a_typed_list_gets_a_ranking(capsys):
    assert (
        main(["identify", *RATERS, "--has", "has a tail", "--lacks", "can swim", "--top", "1"]) == 0
    )
    lines = capsys.readouterr().out.splitlines()
    assert lines[1].startswith("cat") and lines[1].count("3 of 3") == 2
    assert lines[2] == "... and 2 more"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["ann.csv"], "two or more raters"),
        (["ann.csv", "missing.csv"], "missing.csv"),
        (["ann.csv", "--has", "purs"], "'purrs'"),
        (["ann.csv", "--has", "purrs", "--out", "results"], "--out belongs to the evaluation"),
        (["ann.csv", "--has", "purrs", "--top", "0"], "--top needs"),
        ([*RATERS, "--out", "domains.csv"], "Cannot write to domains.csv"),
        ([*RATERS, "domains.csv"], "--domains"),
    ],
)
def test_mistakes_get_one_message(arguments, message, capsys):
    assert main(["identify", *arguments]) == 1
    printed = capsys.readouterr()
    assert message in printed.err and not printed.out
