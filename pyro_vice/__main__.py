"""`python -m pyro_vice`, the same as `pyro-vice`."""

import sys

from pyro_vice.cli import program

if __name__ == "__main__":
    sys.exit(program())
