"""`pyro-vice hints`: the features that best describe each dimension."""

import argparse

from pyro_vice.cli.opening import add_run_argument, open_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    parser.add_argument("tables", nargs="+", metavar="FILE", help="item-by-feature tables")
    parser.add_argument("--top", type=int, default=5, metavar="N", help="features (default: 5)")


def run(args: argparse.Namespace) -> None:
    from pyro_vice.identification.hints import dimension_hints

    fitted = open_run(args)
    hints = dimension_hints(fitted.embedding, args.tables, args.top)
    for name, items in fitted.top_items(4).items():
        print(f"{name}: {', '.join(items)}")
        for feature, score in hints[name]:
            print(f"  {score:.2f}  {feature}")
