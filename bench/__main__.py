"""Time boxscore beside its rivals, and print the table."""

import argparse
import importlib
import pkgutil
import re

from bench import harness, suites, table


def main() -> None:
    available = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", help=f"any of {', '.join(available)}; default: all")
    parser.add_argument("-k", default="", metavar="REGEX", help="only the cases that match")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--slow", action="store_true", help="include the slowest rivals")
    arguments = parser.parse_args()

    for suite in arguments.suites or available:
        title = importlib.import_module(f"bench.suites.{suite}").TITLE
        print(f"\n## {title}\n\n{table.HEADER}", flush=True)
        for case in harness.cases(suite, arguments.seed):
            if re.search(arguments.k, case.name):
                timings = harness.measure(suite, case, arguments.seed, with_slow=arguments.slow)
                print(table.row(case, timings), flush=True)


main()
