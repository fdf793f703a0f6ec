import numpy as np
import pytest

from pyro_vice.io.misreading import misreading_signs
from pyro_vice.io.reading import read_triplets

CATCH = "catch trial (one item twice)"
JSPSYCH = {"columns": "stimulus,choices", "choice": "response"}


@pytest.mark.parametrize(
    ("name", "options", "task", "counts", "set_aside"),
    [
        ("markers16_odd", {}, "odd-one-out", (11_200, 16, 20), {CATCH: 200}),
        ("faces36_anchor", {}, "anchor", (37_234, 36, 39), {CATCH: 2234}),
        ("shapes300_anchor", {}, "anchor", (17_611, 300, 231), {}),
        ("jspsych_anchor_raw", JSPSYCH, "anchor", (220, 32, 1), {"not a trial": 237, CATCH: 10}),
    ],
)
def test_lab_files(real_data, name, options, task, counts, set_aside):
    triplets = read_triplets(real_data / "lab" / f"{name}.csv", **options)
    assert (len(triplets), len(triplets.items), len(set(triplets.participants))) == counts
    assert (triplets.task, triplets.reading.set_aside) == (task, set_aside)
    assert [*triplets.reading.warnings, *misreading_signs(triplets)] == []


def test_the_raw_things_table_equals_the_converted_one(real_data):
    items = real_data / "things" / "items.txt"
    raw = read_triplets(real_data / "things" / "test_repeats_raw.csv", items=items)
    converted = read_triplets(real_data / "things" / "test_repeats.txt", items=items)
    np.testing.assert_array_equal(raw.indices, converted.indices)
    assert (raw.reading.id_base, converted.reading.id_base) == (1, 0)
    counts = raw.distinct.counts
    assert (counts.max(1) / counts.sum(1)).mean() == pytest.approx(0.6722, abs=5e-5)
    [sign] = misreading_signs(raw)
    assert "11 unconnected sets" in sign


def test_things_gives_a_sign_only_when_misread(real_data):
    path = real_data / "things" / "train.txt"
    triplets = read_triplets(path)
    assert (len(triplets), len(triplets.items), misreading_signs(triplets)) == (450_000, 1854, [])
    assert len(misreading_signs(read_triplets(path, odd_first=True))) == 1
