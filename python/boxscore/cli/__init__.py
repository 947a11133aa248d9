"""The `boxscore` command."""

import argparse
import importlib
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from boxscore import __version__
from boxscore._utils.errors import InputError, MissingExtraError
from boxscore._utils.tables import printable
from boxscore.cli import commands

BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    arguments = _parser(words).parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: _say("warning", message)
            arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python flushes again at exit, so point that away.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:
        _say("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except MemoryError:
        _say("error", "out of memory")
    except (InputError, MissingExtraError) as error:
        _say("error", error)
    else:
        return 0
    return BAD_INPUT


def _parser(words: Sequence[str]) -> argparse.ArgumentParser:
    """If `words` start with a command, the others are not even imported."""
    parser = argparse.ArgumentParser(prog="boxscore", description="Score vision models.")
    parser.add_argument("--version", action="version", version=f"boxscore {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    for name in {*words[:1]} & {*names} or names:
        command = importlib.import_module(f"{commands.__name__}.{name}")
        subparser = subparsers.add_parser(
            name,
            help=str(command.__doc__).partition("\n")[0],
            description=command.__doc__,
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(subparser)
        subparser.set_defaults(run=command.run)
    return parser


def _say(kind: str, message: object) -> None:
    print(f"boxscore: {kind}: {printable(str(message))}", file=sys.stderr)
