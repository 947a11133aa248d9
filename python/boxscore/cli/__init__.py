"""The `boxscore` command: parsing its arguments, and turning errors into an exit status."""

import argparse
import importlib
import pkgutil
import sys
import warnings
from collections.abc import Sequence

from boxscore import __version__
from boxscore._utils.errors import InputError, MissingExtraError, as_count
from boxscore._utils.runtime import set_num_threads
from boxscore.cli import commands
from boxscore.cli.gates import GateFailedError
from boxscore.cli.streams import print_message, standard_streams

SUCCESS, GATE_FAILED, BAD_INPUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command and return its exit status. By default `argv` is that of the process."""
    with standard_streams():
        try:
            _run(sys.argv[1:] if argv is None else argv)
        except BrokenPipeError:  # The reader has left, as `head` does.
            return PIPE_CLOSED
        except KeyboardInterrupt:
            return INTERRUPTED
        except GateFailedError as error:
            print_message("failed", error)
            return GATE_FAILED
        except OSError as error:
            cause = f"{error.filename}: {error.strerror}" if error.filename else error
            print_message("error", cause)
        except MemoryError:
            print_message("error", "out of memory")
        except (InputError, MissingExtraError) as error:
            print_message("error", error)
        else:
            return SUCCESS
        return BAD_INPUT


def _run(argv: Sequence[str]) -> None:
    arguments = _parser(argv).parse_args(argv)
    if arguments.threads is not None:
        set_num_threads(as_count(arguments.threads, "--threads"))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_message("warning", message)
        arguments.run(arguments)
    sys.stdout.flush()  # A failure to write must reach the exit status.


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """Build the parser. If `argv` starts with a command, only that command is imported."""
    parser = argparse.ArgumentParser(prog="boxscore", description="Score vision models.")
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
        subparser.set_defaults(run=command.run)
    return parser
