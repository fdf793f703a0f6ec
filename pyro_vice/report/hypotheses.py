"""The verdicts on a hypothesis: their plot, and their part of the methods paragraph."""

from matplotlib.axes import Axes

from pyro_vice.report.lettering import shortened
from pyro_vice.report.plots import BLUE, GREY, RED
from pyro_vice.runs.run import Run

_LOOKS = {"supported": (BLUE, "o"), "undecided": (GREY, "D"), "absent": (RED, "s")}


def plot_hypothesis(run: Run, ax: Axes) -> None:
    """Plot each hypothesised column's effect, with its 95% interval and its verdict."""
    table = run.tables["hypothesis"]
    smallest = table["smallest_effect"].iloc[0]
    ax.axvline(0, color="black", linewidth=0.6)
    ax.axvline(smallest, color=GREY, linestyle=":", linewidth=0.9)
    for verdict, rows in table.groupby("verdict"):
        colour, marker = _LOOKS[str(verdict)]
        ax.hlines(rows.index, rows["low"], rows["high"], colour)
        ax.plot(rows["effect"], rows.index, marker, color=colour, markersize=4)
    names = [shortened(name, 28, 8) for name in table["column"]]
    ax.set_yticks(table.index, names, parse_math=False)
    ax.set(xlabel="Effect on choices (log odds)", ylim=(len(table) - 0.5, -0.5))
    words = ax.secondary_yaxis("right")
    words.set_yticks(table.index, table["verdict"])
    words.spines[:].set_visible(False)
    ax.spines["left"].set_visible(False)
    for each in (ax, words):
        each.tick_params(axis="y", length=0)
    if figure := ax.get_figure(root=True):
        figure.set_figheight((16 + 5 * len(table)) / 25.4)


def hypothesis_methods(run: Run) -> str:
    if (table := run.tables.get("hypothesis")) is None:
        return ""
    by_person = run.summary["data"].get("participants", 0) > 1
    details = ""
    if "step" in table and (table["kind"] == "graded").any():  # earlier runs used the whole range
        details += (
            " A graded property's effect is for its typical difference between two items (the "
            "root of the mean squared difference, weighted by itself)."
        )
    if (table["kind"] == "classes").any():
        details += " Binary properties that divided the items into classes were also tested as one."
    return (
        "Apart from that fit, the hypothesised properties were tested together in a multinomial "
        "logit model of the choices, in which the similarity of two items fell with their squared "
        "difference on each property, beside item terms and free dimensions under a nuclear-norm "
        "penalty. A property counted as supported if its 95% interval"
        f"{' (clustered by participant)' if by_person else ''} lay above zero and it beat its own "
        "permutations across the items (up to 1,999; one-sided p ≤ 0.025, uncorrected). Otherwise "
        f"it counted as absent if the interval lay below {table['smallest_effect'].iloc[0]:g} log "
        f"odds and its half-width was under twice that.{details}"
    )
