"""`pyro-vice diagnose`: check a fit, and say in plain words how far to trust it."""

import argparse
import textwrap

from pyro_vice.cli.opening import RUN_HELP, add_judgment_arguments, judgment_options, open_run
from pyro_vice.cli.output import add_overwrite_argument, check_outputs
from pyro_vice.cli.reading import describe_reading

_MARKS = {True: "ok", False: "LOOK", None: "-"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("run", metavar="RUN", help=RUN_HELP)
    add("--test", metavar="FILE", help="held-out judgments (default: the run's validation data)")
    add("--netcdf", metavar="FILE", help="also save the run as ArviZ data")
    add("--nuts", action="store_true", help="check the guide against NUTS; for small studies")
    add("--chains", type=int, default=4, metavar="N", help="of NUTS (default: 4)")
    add("--samples", type=int, default=250, metavar="N", help="a chain (default: 250)")
    add_judgment_arguments(parser)
    add_overwrite_argument(parser)


def run(args: argparse.Namespace) -> None:
    from pyro_vice.diagnostics import diagnose, sample_nuts, to_netcdf

    fitted, test, chains = open_run(args), None, None
    check_outputs(args, [target := args.netcdf], fitted)
    if args.test:
        test = fitted.read(args.test, **judgment_options(args))
        print(describe_reading(test), end="\n\n")
    if args.nuts:
        print(f"Sampling {args.chains} chains, which can take minutes.\n", flush=True)
        chains = sample_nuts(fitted, chains=args.chains, samples=args.samples)
    diagnosis = diagnose(fitted, test, chains=chains)
    for check in diagnosis.checks:
        print(f"{_MARKS[check.passed]:<5} {check.name}")
        finding = args.as_flags(check.finding)
        print(textwrap.fill(finding, 96, initial_indent=" " * 6, subsequent_indent=" " * 6))
    print("\n" + textwrap.fill(f"Verdict: {args.as_flags(diagnosis.verdict)}", 96))
    if target:
        judged = test if fitted.split is None else None
        to_netcdf(fitted, target, judged, chains=chains, overwrite=args.overwrite)
        print(f"\nWrote {target}")
