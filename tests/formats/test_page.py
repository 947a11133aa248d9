"""The commands on the manual's page run, and each finds both objects of its scene."""

import json
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
(BLOCK,) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/formats.md").read_text("utf-8"), re.S)
FOLDER, *COMMANDS = BLOCK.splitlines()


@pytest.mark.parametrize("line", COMMANDS)
def test_commands(line, command, monkeypatch):
    monkeypatch.chdir(ROOT / FOLDER.removeprefix("cd "))
    status, output, errors = command(*shlex.split(line.removeprefix("boxscore ")), "--json", "-")
    assert (status, errors) == (0, "")
    rows = json.loads(output)["per_class"]
    assert [(row["name"], row["AP"] > 0.85) for row in rows] == [("dog", True), ("kite", True)]
