"""The parser of the command line, and what it says when the arguments are wrong."""

import argparse
import importlib
import pkgutil
import re
from collections.abc import Sequence
from typing import NoReturn

from boxscore import __version__
from boxscore.cli import commands


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        """Exit with argparse's message, and say where the help is."""
        super().error(f"{message}\nFor help, run: {self.prog} --help")


def parse_arguments(argv: Sequence[str]) -> argparse.Namespace:
    """Return the arguments, whose `run` is the command's function, or exit with status 2."""
    parser = build_parser(argv)
    if not argv:
        parser.exit(2, parser.format_help())
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        arguments.parser.error(_describe_unknown(unknown, arguments.parser))
    return arguments


def build_parser(argv: Sequence[str] = ()) -> argparse.ArgumentParser:
    """Build the parser. If `argv` starts with a command, only that command is imported."""
    parser = _Parser(prog="boxscore", description="Score vision models.")
    parser.add_argument("--version", action="version", version=f"boxscore {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if argv and argv[0] in names:
        names = [argv[0]]
    for name in names:
        command = importlib.import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(
            name,
            help=str(command.__doc__).partition("\n")[0],
            usage=f"%(prog)s {command.USAGE}",
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(subparser)
        subparser.add_argument(
            "--threads",
            type=int,
            metavar="N",
            help="how many threads to use (default: BOXSCORE_NUM_THREADS, or the CPUs available)",
        )
        subparser.set_defaults(run=command.run, parser=subparser)
    return parser


def _describe_unknown(unknown: Sequence[str], parser: argparse.ArgumentParser) -> str:
    """Name the arguments that a command does not take, and any options that resemble the first."""
    from difflib import get_close_matches

    message = f"unrecognized arguments: {' '.join(unknown)}"
    options = set(re.findall(r"^ +(--[\w-]+)", parser.format_help(), re.MULTILINE))
    similar = get_close_matches(unknown[0].partition("=")[0], options, cutoff=0.7)
    return f"{message}. Did you mean {' or '.join(similar)}?" if similar else message
