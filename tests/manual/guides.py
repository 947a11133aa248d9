"""Run a page's examples. A `text` block right after an example shows what that prints.

A line of `...` stands for any lines. `python` blocks run on every page, and `sh` blocks in the
guides. A `console` block needs the reader's own files, and is not run.

To replace the outputs that are out of date: python tests/manual/guides.py [PAGE...]
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
REFERENCE = sorted((ROOT / "docs").glob("*.md"))
EXAMPLE = re.compile(
    r"^```(python|sh)\n((?:(?!```).*\n)+)```\n(?:\n```text\n((?:(?!```).*\n)*)```)?", re.M
)


def run_python(code, namespace):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, namespace)
    return output.getvalue()


def run_commands(lines):
    """Run the `boxscore` commands among some lines. A failed gate, with status 1, is no fault."""
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    output = ""
    for command in re.findall(r"(?:^|&& )(boxscore .*)", lines.replace("\\\n", ""), re.M):
        done = subprocess.run(
            [sys.executable, "-m", *shlex.split(command, comments=True)],
            env={**os.environ, "PATH": path, "PYTHONIOENCODING": "utf-8"},
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode in ((0, 1) if "--fail-" in command else (0,)), done.stderr
        output += done.stdout + done.stderr
    return output


def with_true_outputs(page):
    """Return a page's text, with each output that is out of date replaced. It writes files here."""
    namespace = {"__name__": "__main__"}

    def update(example):
        language, code, shown = example.groups()
        if language == "sh" and page not in GUIDES:
            return example[0]
        printed = run_python(code, namespace) if language == "python" else run_commands(code)
        if shown is None or doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS):
            return example[0]
        return f"```{language}\n{code}```\n\n```text\n{printed}```"

    return EXAMPLE.sub(update, page.read_text("utf-8"))


def main(pages):
    """Update the pages, each in a new folder. By default they are all that show an output."""
    for page in [Path(name).resolve() for name in pages] or GUIDES + REFERENCE:
        if "```\n\n```text" in page.read_text("utf-8"):
            with tempfile.TemporaryDirectory() as folder:
                shutil.copytree(ROOT / "examples", Path(folder, "examples"))
                os.chdir(folder)
                page.write_text(with_true_outputs(page), "utf-8")
                os.chdir(ROOT)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--print"]:
        sys.stdout.reconfigure(encoding="utf-8")
        print(with_true_outputs(Path(sys.argv[2])), end="")
    else:
        main(sys.argv[1:])
