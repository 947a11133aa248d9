"""Time boxscore beside its rivals, and print the table."""

import argparse
import importlib
import pkgutil
import re

from bench import harness, page, suites, table


def main() -> None:
    """Run the suites that the command line names."""
    available = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("suites", nargs="*", help=f"any of {', '.join(available)}; default: all")
    add("-k", default="", metavar="REGEX", help="only the cases that match")
    add("--seed", type=int, default=1)
    add("--rounds", type=int, default=harness.ROUNDS, help="the most rounds for a contender")
    add("--slow", default=page.WITH_SLOW, metavar="REGEX", help="cases that get the slowest rivals")
    add("--write", action="store_true", help="put the rows into docs/benchmarks.md")
    arguments = parser.parse_args()

    for suite in arguments.suites or available:
        _run_suite(suite, arguments)


def _run_suite(suite: str, arguments: argparse.Namespace) -> None:
    title = importlib.import_module(f"bench.suites.{suite}").TITLE
    print(f"\n## {title}\n\n{table.HEADER}", flush=True)
    cases = list(harness.cases(suite, arguments.seed))
    names = [case.name for case in cases]
    while cases:
        case = cases.pop(0)  # Taking it off the list frees its data once it is timed.
        if not re.search(arguments.k, case.name):
            continue
        with_slow = bool(re.search(arguments.slow, case.name))
        timings = harness.measure(
            suite, case, arguments.seed, with_slow=with_slow, rounds=arguments.rounds
        )
        row = table.row(case, timings)
        print(row, flush=True)
        if arguments.write:
            page.put_row(title, names, row)
            page.draw_if_headline(case, timings)


if __name__ == "__main__":
    main()
