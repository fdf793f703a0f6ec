"""The table, the results and the methods say what the run's own files say."""

import json
import re
import zipfile
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

from pyro_vice import load_run, make_figure
from pyro_vice.analyses import trust
from pyro_vice.report import figures, plots
from pyro_vice.report.methods import methods_paragraph
from pyro_vice.report.page import render_report
from pyro_vice.report.results import results_paragraphs
from pyro_vice.report.sentences.scores import score_interval
from pyro_vice.report.table import save_table
from pyro_vice.report.unlike import most_unlike

BEST = pd.DataFrame({"property": ["weight_kg"], "r": [-0.8765]}, index=["=R&D <50%"])


def assert_numbers(text, expected):
    written = re.findall(r"(?<![\w.])\d[\d,]*(?<!,)(?:\.\d+)?", text)
    assert len(written) == len(expected)
    for number, value in zip(written, expected, strict=True):
        places = len(number.partition(".")[2])
        assert float(number.replace(",", "")) == pytest.approx(value, abs=0.501 / 10**places)


def test_every_number_in_the_results_is_the_runs(fitted, run_folder):
    summary = json.loads((run_folder / "summary.json").read_text())
    table, curve = (pd.read_csv(run_folder / f"{x}.csv") for x in ("dimensions", "dimension_curve"))
    full, alone = (summary["scores"][key] for key in ("validation", "dimensions_alone"))

    def with_interval(scores):
        value, margin = 100 * scores["accuracy"], 196 * scores["accuracy_error"]
        return value, [95, value - margin, value + margin]

    expected = [x for row in table.itertuples() for x in (100 * row.share, row.reliability)]
    expected.insert(2, 0.5)
    accuracy, interval = with_interval(full)
    expected += [accuracy, full["judgments"], *interval, 100 / 3]
    expected += [100 * full["noise_ceiling"]] if full["noise_ceiling"] else []
    expected += [90, *(100 * end for end in full["ceiling_interval"])]
    accuracy, interval = with_interval(alone)
    share = 100 * summary["remainder"]["dimensions_share"]
    expected += [accuracy, *interval, len(table), share, 100 - share]
    expected += [*curve["cross_entropy"].iloc[[0, -1]], curve["full_model"][0]]

    best = pd.DataFrame({"property": ["size"], "r": [0.5]}, index=["dim_1"])
    text = " ".join(results_paragraphs(fitted, best))
    assert_numbers(text, expected)
    assert text.startswith("The data show four features, all established.")


def test_every_number_in_the_results_of_ratings_is_the_runs(mixed):
    full = {"pairs": 403, "r": 0.6, "rmse": 1.234, "noise_ceiling": 0.8}
    scores = {"validation": full | {"ceiling_interval": [0.77, 0.83]}}
    scores["dimensions_alone"] = full | {"r": 0.5}
    run = replace(mixed, summary=mixed.summary | {"settings": {}, "scores": scores})
    dimensions, prediction = results_paragraphs(run)
    assert_numbers(dimensions, [52, 0.97, 31, 0.91, 12, 0.83])
    assert dimensions.endswith("The table also gives the tentative ones.")
    # Fisher's z has a standard error of 1 / 20 here.
    expected = [403, 0.6, 95, 0.534, 0.659, 1.234, 0.8, 90, 0.77, 0.83, 0.5, 95, 0.423, 0.570]
    assert_numbers(prediction, [*expected, 1.1, 0.659, 0.65])


def test_every_number_in_the_methods_is_the_runs(fitted, run_folder, planted, judgments):
    summary = json.loads((run_folder / "summary.json").read_text())
    settings, training = summary["settings"], summary["training"]
    expected = [len(planted), len(judgments)]
    expected += [*(settings[x] for x in ("spike", "slab", "pi", "dimensions")), training["steps"]]
    expected += [
        settings["batch_size"],
        settings["learning_rate"],
        summary["seed"],
        settings["fdr"],
    ]
    expected += [1000, 20, 2, 1000]  # the rule of evidence, as docs/method.md has it
    expected += [100 * settings["validation_fraction"], trust.RELIABLE, trust.FOUND]
    expected += [16, training["sampler_steps"], len(load_run(run_folder).full.draws)]
    text = re.sub(r", \d{4}\)", ")", methods_paragraph(fitted)[0])  # the works' years
    for package in ("pyro_vice", "Pyro"):
        named = f"{package} {summary['versions'][package.lower()]}"
        assert named in text
        text = text.replace(named, "")
    assert_numbers(text, expected)


def test_the_interval_of_r_is_fishers():
    x = np.arange(40.0)
    test = pearsonr(x, x + 30 * np.sin(x))
    expected = "{:.2f} to {:.2f}".format(*test.confidence_interval())
    assert score_interval({"pairs": 40, "r": test.statistic}) == expected


def test_the_methods_cover_exclusions_seeds_and_halves(fitted):
    set_aside = {"unanswered": 3, "tie": 1, "excluded participant": 250}
    data = fitted.summary["data"] | {"reading": {"rows_read": 5254, "set_aside": set_aside}}
    summary = fitted.summary | {"data": data, "seeds": {"seeds": [0, 1, 2], "pruned": []}}
    text = methods_paragraph(replace(fitted, summary=summary))[0]
    assert "set aside 3 as unanswered, 1 as tied and 250 from excluded participants." in text
    assert "We fitted 3 seeds" in text
    assert "We split the trials into two halves" in text


def test_the_table_is_the_same_in_each_format(mixed, tmp_path):
    run = replace(mixed, names={"dim_1": "=R&D <50%"})
    for suffix in ("csv", "docx", "tex"):
        save_table(run, tmp_path / f"table.{suffix}", BEST)
    items = "from p00, p01 via p12 to p22, p23"
    first = ["'=R&D <50%", "continuum", items, 0.52, 0.97, True, "weight_kg", -0.8765]
    assert list(pd.read_csv(tmp_path / "table.csv").iloc[0]) == first

    document = ElementTree.fromstring(
        zipfile.ZipFile(tmp_path / "table.docx").read("word/document.xml")
    )
    rows = [[cell.text for cell in row.findall(".//{*}t")] for row in document.findall(".//{*}tr")]
    assert rows[1] == ["=R&D <50%", "continuum", items, "52%", "0.97", "weight_kg", "-0.88"]
    assert rows[4][3:] == ["<1%", "not found†", "none", None]
    latex = rf"=R\&D \textless{{}}50\% & continuum & {items} & 52\% & 0.97 & weight\_kg & -0.88 \\"
    assert latex in (tmp_path / "table.tex").read_text(encoding="utf-8").splitlines()


def test_a_tables_name_is_checked_before_anything_is_written(command, mixed, tmp_path):
    mixed.save(run := tmp_path / "run")
    assert ".docx" in command("report", run, "--table", tmp_path / "t.pdf", status=1).err
    assert "lost" in command("report", run, "--table", run / "dimensions.csv", status=1).err
    assert not (run / "report.html").exists()


def test_the_most_unlike_participant_is_named_and_labelled(with_people, monkeypatch, caplog):
    caplog.set_level("INFO", "pyro_vice")
    unlike = most_unlike(with_people)
    assert (unlike.participant, unlike.code) == ("person d", "P4")
    for plot in ("people", "personal-weights"):
        ax = make_figure(with_people, plot).axes[0]
        assert [text.get_text() for text in ax.texts] == ["P4"]
        assert [text.get_text() for text in ax.get_legend().get_texts()] == ["_old", "young"]
    monkeypatch.setattr(figures, "PLOTS", ())
    page = render_report(with_people)
    assert "P4 is the most unlike the others: of their 200 answers" in page
    assert "person d" not in page
    assert "P4; their id is person d" in caplog.text


def test_a_caption_says_that_the_matrix_is_a_sample(mixed, monkeypatch):
    (plot,) = (plot for plot in figures.PLOTS if plot.name == "similarity")
    assert plot.caption(mixed) == "Every pair of items, in the order of dim_1."
    monkeypatch.setattr(plots, "MAX_MATRIX_ITEMS", 10)
    assert plot.caption(mixed).startswith("A sample of 10 of the 24 items")
