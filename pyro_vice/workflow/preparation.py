"""From a user's files and keywords to a checked problem."""

from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from pyro_vice.data.hypothesis import Property, fingerprint, membership
from pyro_vice.data.judgments import Judgments
from pyro_vice.data.splits import Split, hold_out
from pyro_vice.errors import InputError
from pyro_vice.inference.problem import Problem
from pyro_vice.io.files import is_path
from pyro_vice.io.folders import authors_folder
from pyro_vice.io.hypothesis import read_hypothesis
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.options import Options
from pyro_vice.io.properties import read_features
from pyro_vice.io.reading import read_for, read_triplets
from pyro_vice.phrases import by_reason, counted, quoted, suggestion
from pyro_vice.protection import Input, recorded
from pyro_vice.runs.summary import DataFacts
from pyro_vice.settings import Settings
from pyro_vice.workflow.membership import check_groups, check_people

FEWEST_PAIRS = 40


@dataclass(frozen=True)
class Study:
    """What the user gave, read and checked: the problem, and what there is to say of its data."""

    problem: Problem
    judgments: Judgments  # as read, before any split
    facts: DataFacts
    warnings: list[str]
    inputs: tuple[Input, ...] = ()
    hypothesis: tuple[Property, ...] = ()
    group: str | None = None  # the column of `judgments` whose groups are compared

    def with_settings(self, **settings: Any) -> "Study":
        return replace(self, problem=self.problem.varied(self.problem.label, **settings))

    def plan(self, **more: Any) -> dict[str, Any]:
        """What must be the same for a run to be resumed."""
        more |= {} if self.group is None else {"group": self.group}
        data = self.problem.fingerprint + (fingerprint(self.hypothesis) if self.hypothesis else "")
        return {"data": data, **self.problem.resolved().described(), **more}


def prepare(
    judgments: Any,
    validation: Any = None,
    *,
    task: str | None = None,
    items: Any = None,
    reading: dict[str, Any] | None = None,
    hypothesis: Any = None,
    features: Any = None,
    people: bool = False,
    group: str | None = None,
    group_table: Any = None,
    **options: Any,
) -> Study:
    """Read and split the data, and check the settings, without fitting."""
    known = [setting.name for setting in fields(Settings)]
    if unknown := [name for name in options if name not in known]:
        raise InputError(
            f"Unknown setting {unknown[0]!r}.{suggestion(unknown[0], known)} Options for reading "
            "go to read_triplets, or in reading={...}."
        )
    settings = Settings(**{name: value for name, value in options.items() if value is not None})

    reading = {"task": task, "items": items, **(reading or {})}
    alone = judgments[0] if isinstance(judgments, list) and len(judgments) == 1 else judgments
    if files := authors_folder(alone):
        judgments, validation = files[0], files[1] if validation is None else validation
    carried = Options.from_keywords(carry=reading.get("carry")).carry
    more: dict[str, Any] = {} if group is None else {"carry": dict.fromkeys([*carried, group])}
    judged = read_triplets(judgments, group_table=group_table, **reading | more)
    warnings = [*judged.reading.warnings, *misreading_signs(judged)]
    facts: DataFacts = {"id_base": judged.reading.id_base, "reading": asdict(judged.reading)}
    if judged.participants is not None:
        facts["participants"] = len(judged.people)
    if validation is None:
        split = hold_out(judged, settings.validation_fraction, settings.split_seed)
        share = f"{50 * settings.validation_fraction:g}%"
        facts["validation"] = f"{share} of the distinct questions, held out"
    else:
        given = read_like(judged, validation, reading)
        split = Split.of(judged, given)
        facts["validation"] = f"half of {given.reading.source or 'the validation data'}"
        facts["validation_reading"] = asdict(given.reading)
        warnings += _validation_warnings(judged, given)
        settings = replace(settings, folds=settings.folds or 0)  # they were set apart to stay out
    resolved = settings.resolve(len(judged.items), split.train.total)
    if people or group is not None or "people" in resolved.likelihood:
        warnings += check_people(judged, "`people`" if group is None else "`group`")
        check_people(split.validation, "A fit of people")
        if group is not None:
            check_groups(judged, group, group_table)
        if "people" not in resolved.likelihood:
            settings = replace(settings, likelihood=(*resolved.likelihood, "people"))
            resolved = settings.resolve(len(judged.items), split.train.total)
    # An r is over pairs, which may be few however many people rated them.
    is_narrow = (
        judged.values is not None and len(split.validation.distinct.questions) < FEWEST_PAIRS
    )
    if is_narrow and settings.folds is None and resolved.folds == 1:
        settings = replace(settings, folds=2)
    if not len(split.choosing) and not resolved.is_sampled:
        raise InputError(
            "The validation data hold fewer than 2 distinct questions, which is too few to fit and "
            "judge a model. Collect more judgments, or raise `validation_fraction`."
        )
    if settings.halves == "participants" and len(judged.people) < 2:
        raise InputError(
            "`halves='participants'` needs two participants or more. Name their column with "
            "`participant`, or use `halves='trials'`."
        )
    shown = (split.everything if resolved.folds else split.train).times_shown()
    if unseen := [judged.items[item] for item in np.flatnonzero(shown == 0)]:
        warnings.append(
            f"No training trial shows {counted(len(unseen), 'item')} ({quoted(unseen)}), whose "
            "weights therefore come from the prior alone."
        )

    properties = () if hypothesis is None else read_hypothesis(hypothesis, judged.items)
    if settings.prior == "hypothesis" and not properties:
        raise InputError('`prior="hypothesis"` needs a table of properties in `hypothesis`.')
    members, names = membership(properties) if settings.prior == "hypothesis" else (None, ())
    table = None
    if features is not None:
        values, _, facts["feature_names"] = read_features(features, judged.items)
        table = values.astype(np.float32)
    if names and settings.dimensions is None:
        settings = replace(settings, dimensions=resolved.dimensions + len(names))
    problem = Problem(split, settings, members, names, table)
    problem.resolved()
    facts["hash"] = problem.fingerprint
    tables = filter(is_path, (alone, hypothesis, features, group_table))
    inputs = recorded(judged, split.validation, *tables)
    return Study(problem, judged, facts, warnings, tuple(inputs), properties, group)


def read_like(judged: Judgments, source: Any, reading: dict[str, Any]) -> Judgments:
    """More judgments, laid out as `judged` were, on their items; others are set aside."""
    options = {k: v for k, v in reading.items() if k not in ("task", "items", "id_base")}
    options = {} if isinstance(source, Judgments) else options
    options |= {"id_base": judged.reading.id_base, "ids": judged.reading.ids}
    more = read_for(judged.items, judged.task, source, unknown="skip", **options)
    return more.on_scales_of(judged.tasks)


def _validation_warnings(train: Judgments, validation: Judgments) -> list[str]:
    reading, warnings = validation.reading, list(validation.reading.warnings)
    if reading.set_aside:
        reasons = by_reason(reading.set_aside)
        warnings.append(f"Set aside in {reading.source or 'the validation data'}: {reasons}.")
    held_out = np.unique(validation.question_keys())
    trained = np.sort(train.question_keys())
    shared = np.mean(trained[np.searchsorted(trained, held_out) % len(trained)] == held_out)
    if shared > 0.01:
        warnings.append(
            f"{shared:.0%} of the validation triplets also occur in training, so validation "
            "scores do not show how well the model predicts new triplets."
        )
    return warnings
