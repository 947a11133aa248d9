"""Run a command with boxscore in place of pycocotools and the packages like it.

In every Python that the command starts, pycocotools, faster_coco_eval, lvis, xtcocotools and
panopticapi import as boxscore's drop-ins. Nothing is installed, and no code needs to change.

examples:
  boxscore run python train.py
  boxscore run torchrun --nproc-per-node 8 train.py
  boxscore run yolo val save_json=True
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
from typing import NoReturn

from boxscore._utils.errors import InputError
from boxscore.compat import _startup

USAGE = "[--threads N] COMMAND [ARGUMENT ...]"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="COMMAND",
        help="the program to run; all that follows it is passed on unchanged",
    )


def run(arguments: argparse.Namespace) -> None:
    command = arguments.command
    if command[:1] == ["--"]:
        command = command[1:]
    if not command:
        raise InputError("give a command to run, as in: boxscore run python train.py")
    program = shutil.which(command[0])
    if program is None:
        advice = "; put python before a script" if command[0].endswith(".py") else ""
        raise InputError(f"cannot run {command[0]!r}: not found, or not executable{advice}")
    _hand_over(program, command, _environment(arguments.threads))


def _environment(threads: int | None) -> dict[str, str]:
    """Return this environment, with the folder of our `sitecustomize` first on PYTHONPATH."""
    environment = dict(os.environ)
    folders = [*_startup.__path__, environment.get("PYTHONPATH")]
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    if threads is not None:
        environment["BOXSCORE_NUM_THREADS"] = str(threads)
    return environment


def _hand_over(program: str, command: list[str], environment: dict[str, str]) -> NoReturn:
    """Become the command, so that signals reach it and its exit status is this process's."""
    if sys.platform == "win32":
        # Windows cannot replace a process. Its console sends Ctrl-C to the command as well.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        sys.exit(subprocess.call([program, *command[1:]], env=environment))
    # Python ignores these two, and the command would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    os.execve(program, command, environment)
