"""Run more real OpenStack services beside the lab. See docs/lab-services.md."""

import argparse
import importlib
import sys
from pathlib import Path

from scripts.services.common.processes import Failure

# A service is a file here that defines SERVICE. A name with an underscore is a helper of one.
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "_" not in path.stem)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m scripts.services", description=__doc__)
    parser.add_argument("action", choices=["up", "down"])
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(NAMES)}; default: all")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(NAMES):
        parser.error(f"no such service: {', '.join(sorted(unknown))}")
    failed = False
    for name in arguments.names or NAMES:
        try:
            getattr(importlib.import_module(f"scripts.services.{name}").SERVICE, arguments.action)()
            print(f"{name} is {arguments.action}")
        except Failure as failure:
            print(f"{name}: {failure}", file=sys.stderr)
            failed = True
    sys.exit(failed)


main()
