"""Start new Pythons, since an alias holds for a whole process."""

import os
import subprocess
import sys

BOXSCORE_RUN = [sys.executable, "-m", "boxscore", "run"]

HIDE_ORIGINALS = """
from importlib.machinery import PathFinder

def is_hidden(name):
    return (name or "").replace("-", "_") in ("pycocotools", "faster_coco_eval")

find_spec, find_distributions = PathFinder.find_spec, PathFinder.find_distributions
PathFinder.find_spec = lambda name, *rest: None if is_hidden(name) else find_spec(name, *rest)
PathFinder.find_distributions = lambda context: (
    () if is_hidden(context.name) else find_distributions(context)
)
"""
"""Code after which pycocotools and faster-coco-eval seem not to be installed."""


def python(*arguments, under_run=False, **variables):
    """Run Python with these environment variables, and return its output."""
    command = [*(BOXSCORE_RUN if under_run else []), sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | variables)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def with_sitecustomize(folder, code):
    """Return the variables under which Python runs `code` as it starts."""
    (folder / "sitecustomize.py").write_text(code)
    folders = [str(folder), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, folders))}
