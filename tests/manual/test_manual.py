"""Every example in the documentation runs."""

import doctest
import importlib
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import boxscore
from manual import files, guides

ROOT = Path(__file__).resolve().parents[2]
PAGES = guides.REFERENCE
ALL_PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]
MODULES = [m.name for m in pkgutil.walk_packages(boxscore.__path__, "boxscore.")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def commands(page):
    """Yield the arguments of each `boxscore` command, in the folder that the page has gone to."""
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program == "cd":
            os.chdir(*arguments)
        elif program == "boxscore":
            yield arguments


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, folder):
    code = "\n".join(blocks(page, "python"))
    for module in {"torch", "torch_fidelity", "lightning"} & set(
        re.findall(r"(?:import|from) (\w+)", code)
    ):
        pytest.importorskip(module)
    # A page may install the drop-ins, so it runs in a process of its own.
    done = subprocess.run(
        [sys.executable, guides.__file__, "--print", page], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout == page.read_text("utf-8")


@pytest.mark.filterwarnings("ignore:.*too few for a covariance")
@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "sh")], ids=lambda p: p.name)
def test_commands(page, folder, command):
    if page.stem in files.BY_PAGE:
        files.BY_PAGE[page.stem](np.random.default_rng(0))
    for arguments in commands(page):
        status, _, complaint = command(*arguments)
        assert status == 0, complaint


def test_each_format_of_the_example_finds_both_objects(folder, command):
    for arguments in commands(ROOT / "docs/formats.md"):
        _, output, complaint = command(*arguments, "--json", "-")
        classes = [(row["name"], row["AP"] > 0.85) for row in json.loads(output)["per_class"]]
        assert (classes, complaint) == ([("dog", True), ("kite", True)], "")


@pytest.mark.parametrize("page", guides.GUIDES, ids=lambda p: p.name)
def test_a_guide_prints_what_it_shows(page, folder):
    assert guides.with_true_outputs(page) == page.read_text("utf-8")


@pytest.mark.parametrize("page", ALL_PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(boxscore.__all__) - listed == set()


def has_examples(module):
    source = importlib.util.find_spec(module).origin
    return source.endswith(".py") and ">>>" in Path(source).read_text("utf-8")


@pytest.mark.parametrize("name", [name for name in MODULES if has_examples(name)])
def test_docstring_examples(folder, name):
    try:
        module = importlib.import_module(name)
    except ImportError as error:
        if not name.startswith(("boxscore.integrations", "boxscore.compat")):
            raise
        pytest.skip(f"needs the framework that it serves: {error}")
    result = doctest.testmod(module)
    assert result.attempted > 0
    assert result.failed == 0
