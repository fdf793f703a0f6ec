"""`python -m pyro_vice.fit`, the same as `pyro-vice fit`."""

import sys

from pyro_vice.cli import program

if __name__ == "__main__":
    sys.exit(program("fit"))
