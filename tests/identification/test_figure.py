import io

import pandas as pd
from matplotlib.figure import Figure

from pyro_vice.report.identification import plot_residual_ranks


def test_words_stand_by_domain_at_their_rank():
    concepts = pd.DataFrame(
        {
            "domain": ["fish", "pet", "fish", "pet"],
            "word": ["ray", r"$\oops$", "eel", "cat"],
            "rank": [4, 3, 2, 1],
            "accuracy": [0.5, 1, 1, 1],
        }
    )
    figure = Figure()
    ax = figure.subplots()
    plot_residual_ranks(concepts, ax)
    figure.savefig(io.BytesIO())
    word_at = {tick.get_position()[0]: tick.get_text() for tick in ax.get_xticklabels()}
    assert list(word_at.values()) == ["cat", r"$\oops$", "eel", "ray"]
    named, mistaken = (
        {word_at[x]: y for x, y in dots.get_offsets()} for dots in ax.collections[-2:]
    )
    assert (named, mistaken) == ({"cat": 1, r"$\oops$": 3, "eel": 2}, {"ray": 4})
