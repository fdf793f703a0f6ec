import re
import runpy
import shlex
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
EXPECTED = {
    "arviz_diagnostics.py": "found nothing wrong",
    "custom_guide.py": r"10 dimensions\n.* 0\.[6-9]\d to 0\.[6-9]\d",
    "custom_likelihood.py": r"(?s)power (0\.[7-9]|1\.[0-3]).* bus\n$",
    "custom_prior.py": "t: 10 dimensions\nscale per dimension: 10 dimensions",
    "hypothesis_test.py": r"(?s)alphabet +undecided.*water +supported.*alphabet +absent",
    "stock_svi.py": r"accuracy: 0\.(5[5-9]|6)",
}


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda p: p.name)
def test_example(script, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(script), run_name="__main__")
    assert re.search(EXPECTED[script.name], capsys.readouterr().out)


def test_the_tutorial_works_as_written(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed, text = "", (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    for language, block in re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL):
        if language == "csv":
            Path("names.csv").write_text(block)
        elif language == "python":
            exec(block, {})
        elif language == "sh":
            for line in block.replace("\\\n", "").splitlines():
                printed += command(*shlex.split(line, comments=True)[1:]).out
    assert "More data still pay at 12,000 trials" in printed
    assert set(pd.read_csv("tested/hypothesis.csv")["verdict"]) == {"supported"}
    assert pd.read_csv("groups/groups.csv")["differs"].any()
    assert Path("figure.pdf").read_bytes().startswith(b"%PDF")
    assert "The data show ten features" in Path("run/report.html").read_text(encoding="utf-8")
    assert Path("embedding.csv").read_text().startswith("item,animal,")
