import os
import sys

# `python -m` looks in the current folder first, where a stranger's project could have a numpy.py.
if not sys.flags.safe_path and sys.path[0] == os.getcwd():  # noqa: PTH109
    del sys.path[0]

from arcbench.cli import main

main(prog_name="arcbench")
