"""Time and memory of the whole command and of its kernel. Run it on an idle machine."""

import itertools
import os
import subprocess
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from common import DATA, LAB, THINGS, run_sections, table, things, timed_python
from textbook import textbook_epoch
from threadpoolctl import threadpool_limits

from pyro_vice import Judgments, fit_embedding, load_run, simulate_choices
from pyro_vice.analyses.agreement import correlations
from pyro_vice.inference.batches import Batches
from pyro_vice.inference.fitting import fit_once
from pyro_vice.inference.schedule import Schedule
from pyro_vice.models.kernel import fused_log_answer
from pyro_vice.models.rule import ChoiceRule, Term, added, distance
from pyro_vice.posterior.scores import score
from pyro_vice.threads import cores_to_kernel
from pyro_vice.workflow.jobs import Runner
from pyro_vice.workflow.preparation import prepare
from pyro_vice.workflow.tuning import tune

FACES = LAB / "faces36_anchor.csv"
SCRATCH = tempfile.TemporaryDirectory()
RUN = Path(SCRATCH.name, "run")


def fit(*arguments: Any, repeats: int = 1, device: str = "cpu") -> tuple[float, float]:
    """The whole command's median time and memory."""
    command = ["-m", "pyro_vice.fit", *arguments, "--out", RUN, "--overwrite", "--device", device]
    seconds, memory = np.median([timed_python(*command) for _ in range(repeats)], axis=0)
    return seconds, memory


def fit_simulated(truth: np.ndarray, rows: int, *options: Any) -> tuple[float, float]:
    np.save(file := Path(SCRATCH.name, "simulated.npy"), simulate_choices(truth, rows).indices)
    return fit(file, *options)


def first_rows(name: str, size: int) -> Path:
    lines = (DATA / "ladder" / f"{name}_train.csv").read_text().splitlines()
    (file := Path(SCRATCH.name, f"{name}.csv")).write_text("\n".join(lines[: size + 1]))
    return file


def importing() -> float:
    return np.median([timed_python("-c", "import torch, pyro")[0] for _ in range(5)])


def published() -> np.ndarray:
    return np.maximum(np.load(THINGS / "published_vice_embedding.npy"), 0)


def command() -> str:
    """The whole command on THINGS, beside a textbook epoch, and its scores on the test set."""
    epoch, test = textbook_epoch(things("train")), THINGS / "test_repeats.txt"
    rows = [("A textbook epoch", f"{epoch:.0f}", "", "1", "", "")]
    for name, options in (
        ("The default, report included", ()),
        ("`--recipe quick --no-report`", ("--recipe", "quick", "--no-report")),
    ):
        seconds, memory = fit(THINGS / "train.txt", *options, repeats=3)
        scores = load_run(RUN).score(test)
        measured = f"{seconds:.1f}", f"{memory:.2f}", f"{seconds / epoch:.3f}"
        rows.append((name, *measured, f"{scores.accuracy:.4f}", f"{scores.paper_kl:.4f}"))
    return table(("", "Seconds", "Peak GB", "Epochs", "Accuracy", "KL"), rows)


def small() -> str:
    """The whole default command, with its folds, halves and report."""
    rows, start_up = [], importing()
    for name, size in (
        ("markers16", 1000),
        ("faces36", 1000),
        ("faces36", 5000),
        ("shapes300", 4500),
    ):
        seconds, memory = fit(first_rows(name, size), repeats=3)
        rows.append(
            (name, f"{size:,}", f"{seconds:.1f}", f"{memory:.2f}", f"{seconds / start_up:.1f}")
        )
    return table(("Study", "Rows", "Seconds", "Peak GB", f"Imports, of {start_up:.2f} s"), rows)


def busy() -> str:
    """CPU seconds alone and beside a busy process for each core. The import is the control."""
    data = pd.read_csv(file := first_rows("faces36", 5000))
    data.assign(group=pd.factorize(data["participant"])[0] % 2).to_csv(file, index=False)
    works = {"A fit with groups": lambda: fit(file, "--group", "group"), "Five imports": importing}
    used: dict[str, list[float]] = {name: [] for name in works}
    for count in (0, os.cpu_count()):
        others = [subprocess.Popen([sys.executable, "-c", "while 1: pass"]) for _ in range(count)]
        try:
            for name, work in works.items():
                before = sum(os.times()[2:4])
                work()
                used[name].append(sum(os.times()[2:4]) - before)
        finally:
            for other in others:
                other.kill()
                other.wait()
    rows = [(name, f"{a:.1f}", f"{b:.1f}", f"{b / a:.2f}") for name, (a, b) in used.items()]
    return table(("CPU seconds", "Alone", "Under load", "Ratio"), rows)


def kernel() -> str:
    """Likelihood and gradient of 450,000 trials, in millions of triplets a second."""
    train, rows = things("train"), []
    (trials,) = Batches(train, train.design(False), len(train), 0, torch.device("cpu")).trials
    order, square = torch.arange(len(trials)), np.ones((2000, 2000), dtype=np.float32)

    def best(action: Callable[[], Any], repeats: int = 7) -> float:
        return min(timeit.repeat(action, number=1, repeat=repeats))

    def values(width: int) -> torch.Tensor:
        return torch.rand(len(train.items), width, requires_grad=True)

    # A dot product takes 18 operations a column for a triplet's three pairs, and a distance 24.
    rules = {f"{n} dimensions": (ChoiceRule.of(values(n)), 18 * n) for n in (24, 32, 80)}
    terms = Term(values(24)), Term(values(16), distance), Term(values(1), added)
    rules["24 and the remainder"] = ChoiceRule(terms, lapse=torch.tensor(0.1)), 18 * 24 + 24 * 16
    for threads in (1, 2):
        with threadpool_limits(threads):
            limit = 2 * len(square) ** 3 / best(lambda: square @ square)
        for name, (rule, operations) in rules.items():
            with cores_to_kernel(threads):
                fused = best(lambda x=rule: fused_log_answer(x, trials, order).sum().backward(), 25)
                plain = best(lambda x=rule: x.log_answer(trials).sum().backward(), 1)
            share = f"{len(trials) * operations / fused / limit:.0%} of {limit / 1e9:.0f} GFLOP/s"
            rates = (f"{len(trials) / seconds / 1e6:.1f}" for seconds in (fused, plain))
            rows.append((threads, name, *rates, share))
    return table(("Threads", "Rule", "Fused", "Plain torch", "Fused, of the limit"), rows)


def recipes() -> str:
    """Held-out cross-entropy against training time on the faces. The paper's takes minutes."""
    problem, curves = prepare(FACES, likelihood="dot", folds=0, device="cpu").problem, {}
    fit_once(problem.varied("", epochs=5))  # so that neither pays for the first imports
    for recipe in ("fast", "paper"):
        curve: list[tuple[float, float]] = []
        clock = {"start": time.perf_counter()}

        def watch(schedule: Schedule, curve: Any = curve, clock: Any = clock) -> None:
            now = time.perf_counter()
            if not curve or now - clock["start"] > 1.05 * curve[-1][0]:
                entropy = score(schedule.posterior(), problem.split.choosing, 50).cross_entropy
                curve.append((now - clock["start"], entropy))
                clock["start"] += time.perf_counter() - now  # scoring is not training

        result = fit_once(problem.varied("", recipe=recipe), watcher=watch)
        curves[recipe] = [
            *curve,
            (time.perf_counter() - clock["start"], result.tuning_cross_entropy),
        ]

    def at(curve: list[tuple[float, float]], moment: float) -> str:
        return f"{[entropy for when, entropy in curve if when <= moment][-1]:.4f}"

    ends = [curve[-1] for curve in curves.values()]
    moments = sorted(
        [m for m in (0.25, 0.5, 2, 10, 30, 100) if m < ends[1][0]] + [e[0] for e in ends]
    )
    rows = [(f"{m:.2f}", *(at(curve, m) for curve in curves.values())) for m in moments]
    goal = max(entropy for _, entropy in ends) + 0.002

    def settled(curve: list[tuple[float, float]]) -> float:
        return curve[max(i for i, (_, entropy) in enumerate(curve) if entropy > goal) + 1][0]

    fast, paper = map(settled, curves.values())
    return table(("Seconds", "Default", "`--recipe paper`"), rows) + (
        f"\n\nTo stay within 0.002 of the worse final score ({goal:.4f}): {fast:.2f} s and "
        f"{paper:.1f} s, a ratio of {paper / fast:.0f}. To finish: {ends[1][0] / ends[0][0]:.0f}."
    )


def search() -> str:
    """The quick search beside the paper's full grid, on the faces."""
    study, rows = prepare(FACES, likelihood="dot", folds=0, device="cpu"), []
    fit_embedding(FACES, seeds=2, recipe="quick", device="cpu")  # starts the workers for both
    for kind in ("quick", "full"):
        start = time.perf_counter()
        summary = tune(study, Runner(), search=kind).summary
        entropy = summary["scores"]["validation"]["cross_entropy"]
        facts = len(summary["tuning"]["fits"]), summary["tuning"]["best"], f"{entropy:.4f}"
        rows.append((kind, f"{time.perf_counter() - start:.1f}", *facts))
    return table(("Search", "Seconds", "Fits", "Best", "Tuning cross-entropy"), rows)


def recovery() -> str:
    """Simulated from the published embedding, at the paper's size."""
    truth, rows = published(), []
    test: Judgments = simulate_choices(truth, 200_000, seed=1)
    held_out = Path(SCRATCH.name, "validation.npy")
    np.save(held_out, simulate_choices(truth, 140_000, seed=2).indices)
    for seed in range(3):
        seconds, memory = fit_simulated(truth, 1_300_000, "--seed", seed, "--validation", held_out)
        run = load_run(RUN)
        found = (correlations(truth, run.posterior.embedding).max(1) > 0.8).sum()
        gap = run.score(test).cross_entropy - load_run(truth).score(test).cross_entropy
        rows.append(
            (seed, f"{seconds:.0f}", f"{memory:.2f}", len(run.dimensions), found, f"{gap:.4f}")
        )
    header = "Seed", "Seconds", "Peak GB", "Kept", "Recovered of 42", "Excess cross-entropy"
    return table(header, rows)


def scale() -> str:
    """Simulated; the larger set of items mixes the published embedding's rows in pairs."""
    truth, random, rows = published(), np.random.default_rng(0), []
    pairs = truth[random.integers(len(truth), size=(2, 10 * len(truth)))]
    many = 0.8 * pairs[0] + 0.4 * pairs[1]
    for embedding, count in itertools.product((truth, many), (450_000, 4_500_000)):
        seconds, memory = fit_simulated(embedding, count)
        size = f"{len(embedding):,}", f"{count:,}"
        rows.append((*size, f"{seconds:.0f}", f"{memory:.2f}", len(load_run(RUN).dimensions)))
    return table(("Items", "Rows", "Seconds", "Peak GB", "Kept"), rows)


def cuda() -> str:
    if not torch.cuda.is_available():
        return "Not run: there is no CUDA device."
    rows = []
    for device in ("cpu", "cuda"):
        seconds, _ = fit(
            THINGS / "train.txt", "--validation", THINGS / "validation.txt", device=device
        )
        scores = load_run(RUN).score(THINGS / "test_repeats.txt")
        rows.append((device, f"{seconds:.1f}", f"{scores.accuracy:.4f}", f"{scores.paper_kl:.4f}"))
    return f"{torch.cuda.get_device_name()}\n\n" + table(
        ("Device", "Seconds", "Accuracy", "KL"), rows
    )


if __name__ == "__main__":
    run_sections(__doc__, small, busy, command, kernel, recipes, search, recovery, scale, cuda)
