"""The noise ceiling, KL and the predictive checks, on simulated studies whose truth is known."""

import numpy as np
import torch
from common import THINGS, run_sections, table
from scipy.special import rel_entr, softmax

from pyro_vice import Judgments, Run, fit_embedding, simulate_choices
from pyro_vice.diagnostics.checks import (
    check_calibration,
    check_items,
    check_repeats,
    gather_evidence,
)
from pyro_vice.planning.simulation import answer
from pyro_vice.posterior.rules import rule_of
from pyro_vice.tasks.ceiling import Bounded, divergence, noise_ceiling

STUDIES = 5  # of each kind of answers, for each design
ACTIVE = "2,000 x 2, with some of the hardest x 30"
DESIGNS = {
    "100 x 2": [2] * 100,
    "1,000 x 2": [2] * 1000,
    "5,000 x 2": [2] * 5000,
    "2,000 x 3": [3] * 2000,
    "500 x 5": [5] * 500,
    "200 x 10": [10] * 200,
    "30 x 30": [30] * 30,
    "300 x 30": [30] * 300,
    "60 x 30, 200 x 2 and 3,000 x 1": [30] * 60 + [2] * 200 + [1] * 3000,
}


def _truths(count: int, random: np.random.Generator) -> dict[str, np.ndarray]:
    """The probabilities of `count` questions, for each kind of answers."""

    def odd_one_out(embedding: np.ndarray) -> np.ndarray:
        a, b, c = embedding[np.argsort(random.random((count, len(embedding))))[:, :3].T]
        return softmax(np.column_stack([(a * b).sum(1), (a * c).sum(1), (b * c).sum(1)]), 1)

    things = np.load(THINGS / "published_vice_embedding.npy").clip(0).astype(float)
    things = things[random.permutation(len(things))[:100]]
    sparse = (random.random((60, 10)) < 0.2) * random.uniform(0.8, 2, (60, 10))
    return {
        "random": np.full((count, 3), 1 / 3),
        "weak": softmax(random.normal(0, 0.4, (count, 3)), 1),
        "THINGS": odd_one_out(things),
        "lapses": 0.8 * odd_one_out(1.6 * things) + 0.2 / 3,
        "sparse": odd_one_out(sparse),
        "classes": odd_one_out(np.kron(np.eye(4), np.full((6, 1), 1.8))),
        "two options": softmax(random.normal(0, 1.2, (count, 2)), 1),
        "eight options": softmax(random.normal(0, 1.2, (count, 8)), 1),
    }


def _record(found: list[tuple[Bounded | None, float]]) -> list[str]:
    given = [(each, truth) for each, truth in found if each]
    errors = [abs(each.value - truth) for each, truth in given if each.value is not None]
    covered = np.mean([each.low - 1e-9 <= truth <= each.high for each, truth in given] or np.nan)
    worst = f"{max(errors):.3f}" if errors else ""
    return [f"{len(errors) / len(found):.0%}", worst, f"{covered:.0%}"]


def _estimates(times: np.ndarray, truth: np.ndarray, random: np.random.Generator) -> tuple:
    """The ceiling and the KL, each beside its true value."""
    counts, again = random.multinomial(times, truth), times > 1
    model = softmax(np.log(truth) + random.normal(0, 0.5, truth.shape), 1)
    best = noise_ceiling([counts]), np.average(truth.max(1), weights=times)
    kl = divergence([(counts[again], model[again])])
    return best, (kl, rel_entr(truth, model)[again].sum(1).mean())


def ceiling() -> str:
    random, by_row = np.random.default_rng(0), {}
    for design, repeats in DESIGNS.items():
        times = np.array(repeats)
        for _ in range(STUDIES):
            for kind, truth in _truths(len(times), random).items():
                both = _estimates(times, truth, random)
                for row in (design, kind, "All"):
                    by_row.setdefault(row, []).append(both)
    for _ in range(STUDIES):
        for truth in _truths(2000, random).values():
            is_hard = truth.max(1) <= np.quantile(truth.max(1), 0.3)
            times = np.where(is_hard & (random.random(len(truth)) < 0.3), 30, 2)
            by_row.setdefault(ACTIVE, []).append(_estimates(times, truth, random))
    rows = [
        (row, *(cell for found in zip(*by_row[row], strict=True) for cell in _record(list(found))))
        for row in [*DESIGNS, *_truths(1, random), "All", ACTIVE]
    ]
    measures = [f"{x}: {y}" for x in ("Ceiling", "KL") for y in ("given", "worst error", "covered")]
    return table(("Questions x repeats, or answers", *measures), rows)


def checks() -> str:
    """The share of studies that fail each predictive check, on a run's own rows and on new ones."""
    truth, random = np.kron(np.eye(4), np.full((6, 1), 1.5)), np.random.default_rng(0)
    quick = {"folds": 1, "sampler_steps": 800}
    source = fit_embedding(simulate_choices(truth, 2500), **quick)
    failures: dict[str, list[list[bool]]] = {}

    def note(case: str, run: Run, test: Judgments | None = None) -> None:
        judged = run.split.validation if test is None else test
        evidence = gather_evidence(run, judged, run.predictions(judged), 0)
        found = check_calibration(evidence), check_repeats(evidence), check_items(run, evidence)
        failures.setdefault(case, []).append([check.passed is False for check in found])

    model = source.models()[0]
    for seed, draw in enumerate(model.each(STUDIES * 8)):
        rows = np.argsort(random.random((2500, 24)))[:, :3]
        questions, rule = Judgments(rows, source.items), rule_of(model, draw)
        study, weights = answer([rule], questions, random), rule.embedding.clone()
        note("From the model, as a test file", source, study)
        if seed % 2:
            continue
        note("From the model, fitted again", fit_embedding(study, **quick))
        noisy = rule.replace(lapse=torch.tensor(0.3))
        note("30% of answers are random", source, answer([noisy], questions, random))
        weights[0] = weights[6] + weights[12]
        changed = rule.with_dimensions(vectors=weights)
        note("One item has changed", source, answer([changed], questions, random))
    rows = [(k, len(v), *(f"{x:.0%}" for x in np.mean(v, 0))) for k, v in failures.items()]
    return table(("Answers", "Studies", "Calibration", "Repeated triplets", "Items"), rows)


if __name__ == "__main__":
    run_sections(__doc__, ceiling, checks)
