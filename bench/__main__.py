"""Time boxscore beside its rivals, and print the table."""

import argparse
import importlib
import pkgutil
import re
import time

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

    below_floor = []
    for suite in arguments.suites or available:
        start = time.perf_counter()
        below_floor += _run_suite(suite, arguments)
        print(f"\nThe suite {suite} took {time.perf_counter() - start:.0f} s.")
    if below_floor:
        print("\n## Below their floor\n", table.HEADER, *below_floor, sep="\n")


def _run_suite(suite: str, arguments: argparse.Namespace) -> list[str]:
    """Print the rows of a suite, and return those that miss their floor."""
    title = importlib.import_module(f"bench.suites.{suite}").TITLE
    print(f"\n## {title}\n\n{table.HEADER}", flush=True)
    cases = list(harness.cases(suite, arguments.seed))
    names = [case.name for case in cases]
    below_floor = []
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
        if table.misses_floor(case, timings):
            below_floor.append(row)
        if arguments.write:
            page.put_row(title, names, case, timings)
            page.draw_if_headline(case, timings)
    return below_floor


if __name__ == "__main__":
    main()
