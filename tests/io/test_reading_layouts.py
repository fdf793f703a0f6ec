"""One study, written in many layouts and spellings. No reading differs from it in silence."""

import gzip
import json
import random
from collections import Counter

import pandas as pd
import pytest

from pyro_vice.errors import InputError
from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.reading import read_triplets

VOCABULARIES = [
    ["ice cream", "a,b", 'say "hi"', "x;y", "é.png", "#f00", "it's", "null"],
    [f"img/{n:03}.jpg" for n in range(8)],
    [str(n) for n in range(8)],
    [str(n) for n in (1, 2, 3, 4, 17, 40, 1000, 10**9)],
]
SIZES = {"odd-one-out": (3, 3, 4, 5), "anchor": (3,), "rank": (4, 6), "pairs": (4,)}


def written_study(rng, folder):
    """A source, its flags, and the truth: (task, person, the items in answer order) a trial."""
    task = rng.choice([*SIZES, "odd-one-out", "anchor"])
    size, items = rng.choice(SIZES[task]), rng.choice(VOCABULARIES)
    has_anchor = task in ("anchor", "rank")
    n_options = 2 if task == "pairs" else size - has_anchor
    n_picks = rng.randint(1, n_options - 1) if task == "rank" else 1
    form = rng.choice(["item", "from-0", "from-1", "keys", "column", "votes", "order"])
    if (form, task) in (("item", "pairs"), ("order", "rank")) or (form == "votes" and n_picks > 1):
        form = "keys"
    shown_names = rng.choice([[f"item_{n + 1}" for n in range(size)], list("uvwxyz"[:size])])
    if has_anchor and rng.random() < 0.5:
        shown_names = ["Query", *(f"Option {n}" for n in range(1, size))]
    person = rng.choice(["participant", "Worker ID", "puid", "prolific_id"])

    truth, records = [], []
    for number in range(24):
        shown = rng.sample(items, size)
        picks = rng.sample(range(n_options), n_picks)
        options = [shown[:2], shown[2:]] if task == "pairs" else [[x] for x in shown[has_anchor:]]
        chosen = [item for pick in picks for item in options[pick]]
        rest = [item for item in shown[has_anchor:] if item not in chosen]
        ordered = rest + chosen if task == "odd-one-out" else shown[:has_anchor] + chosen + rest
        truth.append((task, f"p{number // 8}", tuple(ordered)))
        step = 2 if task == "pairs" else 1
        answers = {
            "item": chosen,
            "from-0": picks,
            "from-1": [pick + 1 for pick in picks],
            "keys": ["fghjk"[pick] for pick in picks],
            "column": [shown_names[has_anchor + step * pick] for pick in picks],
            "votes": [int(option in picks) for option in range(n_options)],
            "order": [],
        }[form]
        records.append((f"p{number // 8}", ordered if form == "order" else shown, answers))

    is_listed = form not in ("order", "column") and rng.random() < 0.2
    is_joined = len(records[0][2]) > 1 and rng.random() < 0.5
    dump = rng.choice([json.dumps, repr])
    columns = [*shown_names[:has_anchor], "offered"] if is_listed else shown_names
    answer_names = [f"said {n}" for n in range(1 if is_joined else len(records[0][2]))]
    frame = pd.DataFrame(
        [
            [who, *([*shown[:has_anchor], dump(shown[has_anchor:])] if is_listed else shown)]
            + ([dump(answers)] if is_joined else answers)
            for who, shown, answers in records
        ],
        columns=[person, *columns, *answer_names],
    )
    flags = {
        "task": task,
        "columns": columns,
        "counts" if form == "votes" else "choice": answer_names or None,
    }
    if form == "keys":
        flags["keys"] = list("fghjk"[:n_options])
    elif form in ("item", "from-0", "from-1", "column"):
        flags["choice_as"] = form
    # Users leave out what they can. Without an answer column, nothing but a flag tells the task.
    optional = ["choice_as", *(["task"] if form != "order" else [])]
    spare = [name for name in optional if name in flags and rng.random() < 0.4]
    flags = {name: value for name, value in flags.items() if name not in spare}

    if rng.random() < 0.5:
        frame["rt"] = [round(rng.uniform(0.3, 9), 3) for _ in records]
    if rng.random() < 0.2:
        return frame, flags, truth, spare
    parts = [part for _, part in frame.groupby(person)] if rng.random() < 0.3 else [frame]
    for number, part in enumerate(parts):
        part = part[rng.sample(list(part), part.shape[1])]
        if rng.random() < 0.1:
            part.to_json(folder / f"{number}.txt", orient="records")
            continue
        text = rng.choice(["", "\n", "Results\n"]) + part.to_csv(
            sep=rng.choice(",;\t|"),
            index=rng.random() < 0.3,
            quoting=rng.choice([0, 1]),
            lineterminator=rng.choice(["\n", "\r\n"]),
        )
        content = text.encode(rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
        if rng.random() < 0.1:
            (folder / f"{number}.csv.gz").write_bytes(gzip.compress(content))
        else:
            (folder / f"{number}.csv").write_bytes(content)
    return folder, flags, truth, spare


@pytest.mark.parametrize("first_seed", range(0, 400, 100))
def test_each_reading_is_the_truth_or_is_refused_with_the_missing_flag(tmp_path, first_seed):
    outcomes = Counter()
    for seed in range(first_seed, first_seed + 100):
        (folder := tmp_path / str(seed)).mkdir()
        source, flags, truth, left_out = written_study(random.Random(seed), folder)
        try:
            read = read_triplets(source, **flags)
        except InputError as refusal:
            assert any(f"`{name}" in str(refusal) for name in left_out), seed
            outcomes["refused"] += 1
            continue
        found = [
            (read.task, person, tuple(read.items[item] for item in row))
            for person, row in zip(read.participants, read.indices, strict=True)
        ]
        assert found == truth, (seed, flags, read.reading, misreading_signs(read))
        outcomes["right"] += 1
    assert outcomes["right"] >= 75
