"""Time and memory of the whole command and of its kernel. Run it on an idle machine."""

import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from common import LAB, THINGS, run_sections, table, things, timed_python
from textbook import textbook_epoch
from threadpoolctl import threadpool_limits

from pyro_vice import Settings, Triplets, fit_embedding, load_run, simulate_choices
from pyro_vice.inference.fitting import fit_once
from pyro_vice.inference.schedule import Schedule
from pyro_vice.models.choice import gather_logits, product_logits
from pyro_vice.models.kernel import fused_log_prob
from pyro_vice.posterior.scores import score
from pyro_vice.study.agreement import correlations
from pyro_vice.study.jobs import Runner
from pyro_vice.study.preparation import prepare
from pyro_vice.study.tuning import tune
from pyro_vice.threads import cores_to_kernel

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


def published() -> np.ndarray:
    return np.maximum(np.load(THINGS / "published_vice_embedding.npy"), 0)


def command() -> str:
    """The default command on THINGS and on 36 items, beside their yardsticks."""
    arguments = THINGS / "train.txt", "--validation", THINGS / "validation.txt"
    epoch = textbook_epoch(things("train"))
    bare, (whole, memory) = fit(*arguments, "--no-report", repeats=3)[0], fit(*arguments, repeats=3)
    size = (RUN / "report.html").stat().st_size / 1e6
    export = ["export", RUN, "--similarity", "choice", "--out", RUN / "similarity.npy"]
    matrix = timed_python("-m", "pyro_vice", *export)
    start_up = np.median([timed_python("-c", "import torch, pyro")[0] for _ in range(5)])
    small = fit(FACES, repeats=5)
    rows = [
        ("A textbook epoch of THINGS", f"{epoch:.0f}", "", ""),
        ("THINGS, report included", f"{whole:.1f}", f"{memory:.2f}", f"{whole / epoch:.2f} epochs"),
        (
            "THINGS, no report",
            f"{bare:.1f}",
            "",
            f"the {size:.1f} MB report adds {whole / bare - 1:.0%}",
        ),
        ("Its choice-probability matrix", f"{matrix[0]:.1f}", f"{matrix[1]:.2f}", ""),
        ("`import torch, pyro`", f"{start_up:.2f}", "", ""),
        (
            "36 faces, report included",
            f"{small[0]:.2f}",
            f"{small[1]:.2f}",
            f"{small[0] / start_up:.2f} imports",
        ),
    ]
    return table(("", "Seconds", "Peak GB", "Ratio"), rows)


def kernel() -> str:
    """Likelihood and gradient of 450,000 trials, in millions of triplets a second."""
    indices = things("train").indices
    trials = torch.tensor(indices[np.argsort(indices[:, 0], kind="stable")])
    order, rows = torch.arange(len(trials)), []
    versions: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
        "fused": lambda x: fused_log_prob(x, trials, order, False),
        "product": lambda x: product_logits(x, trials, 3).log_softmax(0)[0],
        "gather": lambda x: gather_logits(x, trials, 3).log_softmax(0)[0],
    }

    def best(action: Callable[[], Any], repeats: int = 7) -> float:
        return min(timeit.repeat(action, number=1, repeat=repeats))

    before, square = torch.get_num_threads(), np.ones((2000, 2000), dtype=np.float32)
    for threads in (1, 2):
        with threadpool_limits(threads):
            limit = 2 * len(square) ** 3 / best(lambda: square @ square)
        torch.set_num_threads(threads)
        for dimensions in (32, 100):
            x, rates = torch.rand(len(things("train").items), dimensions, requires_grad=True), {}
            for name, version in versions.items():

                def step(x: torch.Tensor = x, version: Any = version) -> None:
                    version(x).sum().backward()

                if name == "fused":
                    with cores_to_kernel(threads):
                        rates[name] = len(trials) / best(step, 15)
                else:
                    rates[name] = len(trials) / best(step, 3)
            # Three dot products, and two multiply-adds for each of three rows.
            share = rates["fused"] * 18 * dimensions / limit
            millions = [f"{rate / 1e6:.1f}" for rate in rates.values()]
            rows.append(
                (threads, dimensions, *millions, f"{share:.0%} of {limit / 1e9:.0f} GFLOP/s")
            )
    torch.set_num_threads(before)
    return table(
        ("Threads", "Dimensions", "Fused", "Product", "Gather", "Fused, of the limit"), rows
    )


def recipes() -> str:
    """Held-out cross-entropy against training time on the faces. The paper's takes minutes."""
    problem, curves = prepare(FACES).problem, {}
    fit_once(problem, Settings(epochs=5))  # so that neither pays for the first imports
    for recipe in ("fast", "paper"):
        curve: list[tuple[float, float]] = []
        clock = {"start": time.perf_counter()}

        def watch(schedule: Schedule, curve: Any = curve, clock: Any = clock) -> None:
            now = time.perf_counter()
            if not curve or now - clock["start"] > 1.05 * curve[-1][0]:
                entropy = score(schedule.posterior(), problem.split.tuning, 50).cross_entropy
                curve.append((now - clock["start"], entropy))
                clock["start"] += time.perf_counter() - now  # scoring is not training

        result = fit_once(problem, Settings(recipe=recipe, device="cpu"), watcher=watch)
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
    study, rows = prepare(FACES, device="cpu"), []
    fit_embedding(FACES, seeds=2, device="cpu")  # starts the workers for both
    for kind in ("quick", "full"):
        start = time.perf_counter()
        summary = tune(study, Runner(), search=kind).summary
        entropy = summary["scores"]["tuning_half"]["cross_entropy"]
        facts = len(summary["tuning"]["fits"]), summary["tuning"]["best"], f"{entropy:.4f}"
        rows.append((kind, f"{time.perf_counter() - start:.1f}", *facts))
    return table(("Search", "Seconds", "Fits", "Best", "Tuning cross-entropy"), rows)


def recovery() -> str:
    """Simulated from the published embedding, at the paper's size."""
    truth, rows = published(), []
    test: Triplets = simulate_choices(truth, 200_000, seed=1)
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
    """Simulated; the 20,000 items mix the published embedding's rows in pairs."""
    truth, random, rows = published(), np.random.default_rng(0), []
    pairs = truth[random.integers(len(truth), size=(2, 20_000))]
    many = 0.8 * pairs[0] + 0.4 * pairs[1]
    for embedding, count in ((truth, 450_000), (truth, 4_500_000), (many, 5_000_000)):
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
        rows.append((device, f"{seconds:.1f}", f"{scores.accuracy:.4f}", f"{scores.kl:.4f}"))
    return f"{torch.cuda.get_device_name()}\n\n" + table(
        ("Device", "Seconds", "Accuracy", "KL"), rows
    )


if __name__ == "__main__":
    run_sections(__doc__, command, kernel, recipes, search, recovery, scale, cuda)
