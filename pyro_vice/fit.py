"""`python -m pyro_vice.fit`, the same as `pyro-vice fit`."""

import sys

from pyro_vice.cli import main

if __name__ == "__main__":
    sys.exit(main(["fit", *sys.argv[1:]]))
