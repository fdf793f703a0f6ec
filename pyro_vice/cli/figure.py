"""`pyro-vice figure`: one plot of a run, ready for a paper."""

import argparse
import contextlib
from pathlib import Path

from pyro_vice.cli.opening import add_labels_argument, add_run_argument, open_run, remember_labels
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.errors import InputError
from pyro_vice.posterior.similarity import KINDS


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_run_argument(parser)
    add_labels_argument(parser)
    add = parser.add_argument
    add("--out", required=True, metavar="FILE", help="ends in .pdf, .svg or .png")
    add(
        "--plot",
        default="top-items",
        metavar="NAME",
        help="top-items (the default), profile, map, similarity, groups, hypothesis, or another "
        "plot of the report",
    )
    add("--width", metavar="MM", help="single (85 mm), double (175 mm), or millimetres")
    add(
        "--dimensions",
        nargs="+",
        metavar="NAME",
        help="by name or number, as in 1-4,9 food; or established",
    )
    add("--top", type=int, metavar="N", help="items a dimension (default: what fits a line)")
    add("--images", metavar="DIR", help="pictures named after the items, to show in their place")
    add("--item", metavar="NAME", help="the item whose profile to draw")
    add("--kind", choices=KINDS, help="of similarity")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.report.figures import FORMATS, make_figure, save_figure
    from pyro_vice.report.pictures import find_pictures

    fitted, target = open_run(args), Path(args.out)
    if target.suffix.lower().removeprefix(".") not in FORMATS:
        raise InputError(f"{target} must end in .pdf, .svg or .png, which sets the format.")
    pictures = find_pictures(args.images, fitted.items).values() if args.images else ()
    check_outputs(args, [target], fitted, *pictures)
    options = {
        n: getattr(args, n) for n in ("width", "dimensions", "top", "images", "item", "kind")
    }
    with contextlib.suppress(ValueError):
        options["width"] = float(str(args.width).removesuffix("mm"))
    figure = make_figure(fitted, args.plot, **options)
    save_figure(figure, target)
    width, height = figure.get_size_inches() * 25.4
    print(f"Wrote {target}, {width:.0f} mm wide and {height:.0f} mm tall")
    remember_labels(args, fitted)
