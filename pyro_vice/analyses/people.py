"""What is learned of a run's participants: a row for each, and the comparison of their groups."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from pyro_vice.analyses.careless import Screening, person_of, screen
from pyro_vice.analyses.groups import Groups, contrast_groups
from pyro_vice.analyses.profiles import Profiles, mean_gains, sample_profiles
from pyro_vice.data.judgments import Judgments
from pyro_vice.posterior.frozen import Floats, Posterior, central_interval

MASS = 0.9


class People(NamedTuple):
    table: pd.DataFrame  # a row for each person, with the medians and intervals of `traits`
    traits: dict[str, Floats]  # draws x people; "weights" are also by dimension
    screening: Screening
    groups: Groups | None


def study_people(
    posterior: Posterior,
    full: Posterior,
    judgments: Judgments,
    group: str | None,
    steps: int,
    seed: int,
) -> People:
    """Describe each participant, and compare the groups in the judgments' column `group`."""
    person, names = person_of(judgments), np.array(judgments.people, dtype=object)
    labels = np.zeros(len(person), dtype=int) if group is None else judgments.columns[group]
    # A person counts once for each condition that they took part in.
    cell, distinct = pd.MultiIndex.from_arrays([person, labels]).factorize()
    owner, label = (distinct.get_level_values(level).to_numpy() for level in (0, 1))
    cells = pd.DataFrame({"participant": names[owner], "group": label.astype(str)})
    # With no dimension, precision is measured on the remainder.
    source = posterior if posterior.dimensions else full
    profiles = sample_profiles(source, replace(judgments, participants=cell), steps, seed)

    table, groups = pd.DataFrame({"participant": names}), None
    if group is not None:
        table["group"] = cells.groupby(owner)["group"].agg(lambda own: " + ".join(sorted(own)))
        cells["gain"] = mean_gains(full, judgments, cell)
        groups = contrast_groups(group, cells, profiles, posterior.dimensions, seed)
    table["trials"] = np.bincount(person, judgments.weights).astype(int)
    screening = screen(posterior, full, judgments, seed)
    table["careless"] = screening.probability.round(4)
    traits = _traits(Profiles(*(_by_person(draws, owner) for draws in profiles)))
    columns = {name: draws for name, draws in traits.items() if draws.ndim == 2}
    if "weights" in traits:
        each = np.moveaxis(traits["weights"], 2, 0)
        columns |= {f"weight_{name}": x for name, x in zip(posterior.dimensions, each, strict=True)}
    estimates: dict[str, Floats] = {}
    for name, draws in columns.items():
        low, high = central_interval(draws, MASS)
        estimates |= {name: np.median(draws, axis=0), f"{name}_low": low, f"{name}_high": high}
    table = table.join(pd.DataFrame(estimates, dtype=float).round(4))
    return People(table, traits, screening, groups)


def _by_person(draws: Floats, owner: np.ndarray) -> Floats:
    """The mean over each person's conditions."""
    cells = pd.Series(owner).groupby(owner).indices.values()
    return np.stack([draws[:, own].mean(1) for own in cells], axis=1).astype(np.float32)


def _traits(profiles: Profiles) -> dict[str, Floats]:
    precision, sides = np.exp(profiles.precision), profiles.side_bias
    traits = {"precision": precision / precision.mean(1, keepdims=True), "lapse": profiles.lapse}
    if sides.shape[2] == 2:
        traits["side_bias"] = sides[..., 0] - sides[..., 1]
    else:
        places = range(sides.shape[2])
        traits |= {f"side_bias_{k + 1}": sides[..., k] - sides.mean(2) for k in places}
    return traits | ({"weights": np.exp(profiles.weights)} if profiles.weights.shape[2] > 1 else {})
