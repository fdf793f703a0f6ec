"""`pyro-vice experiment`: the site that runs the lists."""

import argparse

from pyro_vice.cli.output import add_overwrite_argument
from pyro_vice.phrases import as_ranges, counted
from pyro_vice.planning.experiment.site import JSPSYCH, write_experiment

_DESTINATIONS = {
    "download": "Each person's answers are downloaded as a file",
    "datapipe": "Answers go to DataPipe, whose counter gives the list if the address does not",
    "jatos": "Answers go to JATOS, so the site runs only there",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("lists", metavar="LISTS", help="a file from `design`")
    add("--out", required=True, metavar="DIR", help="the site's folder")
    add("--stimuli", metavar="DIR", help="pictures, sounds or videos (default: show the names)")
    add(
        "--settings",
        metavar="FILE",
        help="texts and settings (default: settings.toml in the site, written if it is not there)",
    )
    add("--jspsych", metavar="DIR", help=f"copy {JSPSYCH} from this folder, for use offline")
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    names = ("stimuli", "settings", "jspsych", "overwrite")
    site = write_experiment(args.lists, args.out, **{name: getattr(args, name) for name in names})
    print(
        f"Wrote {site.index}, with {counted(len(site.lists), f'{site.task} list')} "
        f"({as_ranges(site.lists)}).\n"
        f"  Try it yourself first: {site.index.resolve().as_uri()}?list={site.lists[0]}\n"
        f"  Its texts and settings are in {args.settings or site.index.with_name('settings.toml')}."
        f"\n  {_DESTINATIONS[site.settings['save']]}.\n"
        "  Put the results in a folder, and run: pyro-vice inspect FOLDER"
    )
