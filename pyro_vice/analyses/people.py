"""What a run says of its participants: a row for each, and the comparison of their groups."""

from dataclasses import replace

import numpy as np
import pandas as pd

from pyro_vice.analyses.careless import Screening, person_of, screen
from pyro_vice.analyses.groups import describe_groups
from pyro_vice.analyses.profiles import mean_gains, precision_of, sample_profiles
from pyro_vice.data.judgments import Judgments
from pyro_vice.phrases import counted, quoted
from pyro_vice.posterior.frozen import Floats, Posterior, central_interval
from pyro_vice.posterior.rules import rule_of
from pyro_vice.runs.run import Run
from pyro_vice.runs.summary import PeopleFacts

MASS = 0.9
PROFILE_SHARE = 0.6  # of the sampler's steps


def with_people(run: Run, judgments: Judgments, group: str | None) -> Run:
    """The run with its tables and sentences on people, and on the groups in the column `group`."""
    posterior, summary, seed = run.posterior, run.summary.copy(), run.summary["seed"]
    person, names = person_of(judgments), np.array(judgments.people, dtype=object)
    labels = np.zeros(len(person), dtype=int) if group is None else judgments.columns[group]
    # A person counts once for each condition that they took part in.
    cell, distinct = pd.MultiIndex.from_arrays([person, labels]).factorize()
    owner, label = (distinct.get_level_values(level).to_numpy() for level in (0, 1))
    cells = pd.DataFrame({"participant": names[owner], "group": label.astype(str)})

    table = pd.DataFrame({"participant": names})
    if group is not None:
        table["group"] = cells.groupby(owner)["group"].agg(lambda own: " + ".join(sorted(own)))
    table["trials"] = np.bincount(person, judgments.weights).astype(int)
    screening = screen(posterior, judgments, seed)
    table["careless"] = screening.probability.round(4)
    traits, tables = _traits(posterior.predictor, judgments.people), dict(run.tables)
    has_weights = len(posterior.dimensions) > 1
    if has_weights or group is not None:
        steps = round(PROFILE_SHARE * summary["settings"]["sampler_steps"])
        profiles = sample_profiles(posterior, replace(judgments, participants=cell), steps, seed)
        for column, name in enumerate(posterior.dimensions if has_weights else ()):
            by_person = pd.DataFrame(profiles.weights[..., column].T).groupby(owner).mean()
            traits[f"weight_{name}"] = np.exp(by_person.to_numpy().T)
        if group is not None:
            cells["gain"] = mean_gains(posterior, judgments, cell)
            summary["groups"], more = describe_groups(
                group, cells, profiles, posterior.dimensions, seed
            )
            tables |= more
    estimates: dict[str, Floats] = {}
    for name, draws in traits.items():
        low, high = central_interval(draws, MASS)
        estimates |= {name: np.median(draws, axis=0), f"{name}_low": low, f"{name}_high": high}
    tables["participants"] = table.join(pd.DataFrame(estimates, dtype=float).round(4))
    summary["people"] = _describe(screening, len(posterior.dimensions))
    return replace(run, summary=summary, tables=tables)


def _traits(full: Posterior, people: tuple[str, ...]) -> dict[str, Floats]:
    """Draws x people for each, as the full model's choice rule has them."""
    assert full.draws is not None
    known = pd.Index(full.design.people).get_indexer(pd.Index(people))
    drawn: dict[str, list[Floats]] = {}
    for rule in (rule_of(full, draw) for draw in full.each(len(full.draws))):
        assert rule.lapse is not None
        precision = precision_of(rule)
        own = {"precision": precision / precision.mean(), "lapse": rule.lapse}
        if (sides := rule.side_bias) is not None and sides.shape[1] == 2:
            own["side_bias"] = sides[:, 0] - sides[:, 1]
        elif sides is not None:
            own |= {f"side_bias_{k}": x - sides.mean(1) for k, x in enumerate(sides.T, 1)}
        for name, values in own.items():
            drawn.setdefault(name, []).append(values.numpy()[known])
    return {name: np.array(values) for name, values in drawn.items()}


def _describe(screening: Screening, n_dimensions: int) -> PeopleFacts:
    careless, everyone = screening.careless, counted(len(screening.people), "participant")
    sentences = [f"Of {everyone}, none was found to answer without regard to the items."]
    if careless:
        sentences = [
            f"Of {everyone}, {len(careless):,} probably answered without regard to the items: "
            f"{quoted(careless, 10)}. They are still in the fit; `drop` leaves rows out."
        ]
    if unclear := len(screening.unclear):
        sentences.append(f"For {counted(unclear, 'participant')}, the data cannot say.")
    if n_dimensions < 2:
        sentences.append("With fewer than two dimensions, there are no personal weights to report.")
    return {"careless": careless, "sentences": sentences}
