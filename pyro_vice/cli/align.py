"""`pyro-vice align`: a run beside other descriptions of its items."""

import argparse
from typing import Any

from pyro_vice.analyses.agreement import REPRODUCIBLE
from pyro_vice.analyses.alignment import SIMILARITIES, Alignment, align_run
from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs, table_targets
from pyro_vice.io.properties import table_source
from pyro_vice.io.spreadsheet import write_csv
from pyro_vice.phrases import counted
from pyro_vice.report.sentences.scores import describe_ceiling, explain_excess
from pyro_vice.runs.folder import make_folder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help=RUN_HELP)
    add(
        "features",
        nargs="+",
        type=table_source,
        metavar="FEATURES",
        help="tables of the items' properties, .npy files or runs; FILE:a,b picks columns",
    )
    add("--out", metavar="PATH", help="a folder, or a .csv file, for the tables and the plot")
    add(
        "--test", metavar="FILE", help="the judgments to predict (default: the run's held-out ones)"
    )
    add(
        "--similarity",
        choices=SIMILARITIES,
        default="dot",
        help="how the features, as they are, compare two items (default: dot)",
    )
    add("--feature-items", metavar="FILE", help="the items of unlabelled rows, one a line")
    add("--subset", metavar="FILE", help="only these items, one a line")
    add("--names", metavar="FILE", help="the dimensions' names: dimension,name")
    add_judgment_arguments(parser)
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    endings = ["_dimensions.csv", *["_contrasts.csv"] * (len(args.features) > 1), ".pdf", ".png"]
    fitted, targets = open_run(args), table_targets(args.out, "alignment", *endings)
    check_outputs(args, targets, fitted, makes_folder=True)
    result = align_run(
        fitted,
        args.features,
        args.test,
        similarity=args.similarity,
        feature_items=args.feature_items,
        subset=args.subset,
        **judgment_options(args),
    )
    for row in result.table.itertuples():
        print(
            f"{row.features}: {counted(row.columns, 'column')}; shares {row.items_shared:,} of the "
            f"run's {len(fitted.items):,} items"
        )
    print(f"Compared on {len(result.items):,} items. Intervals are 95%, over items.")
    if result.judged:
        print(f"\n{_choices(result)}")
    if len(result.contrasts):
        print(f"\n{_contrasts(result)}")
    print(f"\n{_similarities(result, args.similarity)}")
    if len(result.dimensions):
        print(f"\n{_dimensions(result)}")
    if targets:
        from pyro_vice.report.alignment import alignment_figure
        from pyro_vice.report.figures import save_figure

        make_folder(targets[0].parent)
        tables = result.table, result.dimensions, result.contrasts
        for table, file in zip(tables, targets[:-2], strict=False):
            write_csv(table, file)
        save_figure(alignment_figure(result), *targets[-2:])
        print(f"\nWrote {', '.join(map(str, targets))}")


def _contrasts(result: Alignment) -> str:
    lines = [["", "gain in r" if result.measure == "r" else "gain in nats a judgment", "p"]]
    for _, row in result.contrasts.iterrows():
        first, second = row["first"], row["second"]
        label = {
            "first adds": f"{first} beyond {second}",
            "second adds": f"{second} beyond {first}",
        }.get(row["contrast"], f"{first} over {second}, {row['contrast']}")
        interval = f"{row['difference']:+.3f} ({row['lower']:+.3f} to {row['upper']:+.3f})"
        lines.append([label, interval, "< 0.001" if row["p"] < 0.001 else f"{row['p']:.3f}"])
    return _table("Which explains more? Paired over items", lines)


def _choices(result: Alignment) -> str:
    first, measure = result.table.iloc[0], result.measure
    is_choice = measure == "accuracy"

    def line(label: str, row: Any, prefix: str) -> list[str]:
        loss = f"{row[f'{prefix}cross_entropy']:.3f}"
        return [label, _interval(row, f"{prefix}{measure}"), loss * is_choice]

    lines = [["", measure, "cross-entropy" * is_choice]]
    for _, row in result.table.iterrows():
        lines.append(line(f"{row['features']}, as it is", row, ""))
        lines.append(line("  after a map that did not see the items", row, "mapped_"))
    lines += [line("the run", first, "run_"), ["chance", f"{first['chance']:.3f}", ""]]
    error = (first[f"run_{measure}_upper"] - first[f"run_{measure}_lower"]) / 4
    best = result.table[[measure, f"mapped_{measure}", f"run_{measure}"]].to_numpy().max()
    excess = explain_excess(result.ceiling, best, error) * is_choice
    what = "choices" if is_choice else "mean answers for pairs"
    title = f"People's {what}: {first['judgments']:,} judgments of {result.judged}"
    return f"{_table(title, lines)}\n  {describe_ceiling(result.ceiling)} {excess}".rstrip()


def _similarities(result: Alignment, kind: str) -> str:
    lines = [["", "Pearson", "Spearman"]] + [
        [row["features"], _interval(row, "pearson"), _interval(row, "spearman")]
        for _, row in result.table.iterrows()
    ]
    return _table(f"Correlation with the run's choice similarities (features by {kind})", lines)


def _dimensions(result: Alignment) -> str:
    columns, counts = [], []
    for name, rows in result.dimensions.groupby("features", sort=False):
        cells = [
            f"{row.r2:5.2f}" + (f"  {row.match} (r {row.match_r:.2f})" if row.match else "")
            for row in rows.itertuples()
        ]
        columns.append([name, *cells])
        if rows["match"].any():
            matched = (rows["match_r"].abs() > REPRODUCIBLE).sum()
            counts.append(f"{name} matches {matched} of {len(rows)} at |r| > {REPRODUCIBLE}.")
    names = [["", *rows["dimension"]], *columns, ["top items", *rows["top_items"]]]
    title = "Dimensions: variance explained on held-out items" + ", and one-to-one match" * bool(
        counts
    )
    return "\n".join([_table(title, list(zip(*names, strict=True))), *counts])


def _interval(row: Any, column: str) -> str:
    return f"{row[column]:.3f} ({row[f'{column}_lower']:.3f} to {row[f'{column}_upper']:.3f})"


def _table(title: str, lines: list[Any]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    rows = ("  ".join(["", *map(str.ljust, line, widths)]).rstrip() for line in lines)
    return "\n".join([title, *rows])
