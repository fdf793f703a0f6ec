import subprocess
import sys

import pytest

from pyro_vice.cli import main

STUDY = """subject,block,a,b,c,key
ann,main,suit,flamingo,car,l
ann,main,car,suit,flamingo,j
ann,main,suit,car,Car,j
ann,main,suit,suit,car,l
ann,practice,suit,car,flamingo,j
bob,main,suit,suit,car,j
"""
FLAGS = ["--columns", "a,b,c", "--choice", "key", "--keys", "j,k,l"]


def test_inspect_tells_how_the_file_was_read(tmp_path, capsys):
    (tmp_path / "study.csv").write_text(STUDY)
    screening = ["--drop", "block=practice", "--min-catch-accuracy", "0.5"]
    assert main(["inspect", str(tmp_path / "study.csv"), *FLAGS, *screening]) == 0
    printed = capsys.readouterr()
    for expected in (
        "3 odd-one-out trials of 4 items by 1 participant",
        "Set aside 3 of 6 rows",
        "1  filtered by block",
        "bob: passed 0 of 1 catch trials",
        "suit and flamingo were kept; car was odd",
        "fewest: Car (1)",
        "Too few questions were repeated to give a noise ceiling",
    ):
        assert expected in printed.out
    assert "warning: Labels that differ only in case" in printed.err


def test_inspect_warns_of_misreading(tmp_path, capsys):
    (tmp_path / "t.txt").write_text("".join(f"{row} 70 80\n" for row in range(30)))
    assert main(["inspect", str(tmp_path / "t.txt"), "--task", "anchor"]) == 0
    printed = capsys.readouterr()
    assert "70 was judged more like 0 than 80 was" in printed.out
    assert "30 of 32 items occur only once" in printed.err


def test_a_bad_file_gets_one_line(tmp_path, capsys):
    (tmp_path / "study.csv").write_text(STUDY)
    assert main(["inspect", str(tmp_path / "study.csv")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith("error: Cannot tell which columns")


def test_inspect_loads_no_heavy_library(tmp_path):
    (tmp_path / "t.txt").write_text("1 2 3\n")
    script = (
        "import sys; from pyro_vice.cli import main; assert main(sys.argv[1:]) == 0;"
        "assert not {'torch', 'numba', 'scipy', 'sklearn'} & sys.modules.keys()"
    )
    command = [sys.executable, "-c", script, "inspect", tmp_path / "t.txt"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr


def test_a_list_with_spaces_is_explained(capsys):
    with pytest.raises(SystemExit):
        main(["inspect", "trials.csv", "--columns", "a,", "b,", "c"])
    assert "Write a list without spaces" in capsys.readouterr().err
