import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def call(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.parametrize("route", ["wheel", "git"])
def test_an_installed_copy_runs_the_example(tmp_path, route):
    source, site = tmp_path / "source", tmp_path / "site"
    shutil.copytree(
        ROOT / "pyro_vice", source / "pyro_vice", ignore=shutil.ignore_patterns("__pycache__")
    )
    for name in ("setup.cfg", "pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    # The dependencies come from this environment, so nothing is downloaded.
    pip, offline = (
        [sys.executable, "-m", "pip"],
        ["--no-deps", "--no-index", "--no-build-isolation"],
    )
    if route == "wheel":
        call(*pip, "wheel", *offline, "--wheel-dir", tmp_path, source)
        (package,) = tmp_path.glob("*.whl")
    else:
        if not shutil.which("git"):
            pytest.skip("no git on the PATH")
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.org"]
        for step in (["init"], ["add", "."], ["commit", "-m", "Source"]):
            call(*git, *step)
        package = f"git+{source.as_uri()}"
    call(*pip, "install", *offline, "--target", site, package)

    outside = {"cwd": tmp_path, "env": os.environ | {"PYTHONPATH": str(site)}}
    where = call(sys.executable, "-c", "import pyro_vice; print(pyro_vice.__file__)", **outside)
    assert where.startswith(str(site))
    program = sys.executable, site / "bin" / "pyro-vice"
    if route == "wheel":
        printed = call(*program, "example", **outside)
    else:  # the same files arrive, so a quicker fit will do
        printed = call(*program, "example", "--data-only", **outside)
        study = "example-run/simulated_study.csv", "--columns", "left,middle,right"
        options = "--choice", "odd_one", "--folds", "0", "--sampler-steps", "200"
        options += "--halves", "none", "--kinds", "feature"
        printed += call(*program, "fit", *study, *options, "--out", "example-run", **outside)
    assert "simulated" in printed
    assert "10 dimensions" in printed
    assert (tmp_path / "example-run" / "report.html").exists()
