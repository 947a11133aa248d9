"""The `boxscore` command: running it, and turning errors into an exit status."""

import sys
import warnings
from collections.abc import Sequence

from boxscore._utils.errors import InputError, MissingExtraError, as_count
from boxscore._utils.runtime import set_num_threads
from boxscore.cli.gates import GateFailedError
from boxscore.cli.parser import parse_arguments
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
    arguments = parse_arguments(argv)
    if arguments.threads is not None:
        set_num_threads(as_count(arguments.threads, "--threads"))
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: print_message("warning", message)
        arguments.run(arguments)
    sys.stdout.flush()  # A failure to write must reach the exit status.
