"""Every example in the documentation runs."""

import doctest
import importlib
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import boxscore

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MODULES = [m.name for m in pkgutil.walk_packages(boxscore.__path__, "boxscore.")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_python_examples(page, folder):
    code = "\n".join(blocks(page, "python"))
    for module in {"torch", "torch_fidelity", "lightning"} & set(
        re.findall(r"(?:import|from) (\w+)", code)
    ):
        pytest.importorskip(module)
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_first_command_prints_what_the_readme_shows(folder, command):
    line, shown = blocks(PAGES[0], "sh")[0], blocks(PAGES[0], "text")[0]
    output = command(*shlex.split(line.partition("&& boxscore ")[2]))[1]
    assert output.startswith(shown.removesuffix("...\n"))


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_reference_lists_every_public_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/api.md").read_text("utf-8")))
    assert set(boxscore.__all__) - listed == set()


def test_docstring_examples(folder):
    results = []
    for name in MODULES:
        if name.startswith(("boxscore.__main__", "boxscore._core")):
            continue
        spec = importlib.util.find_spec(name)
        if ">>>" in Path(spec.origin).read_text("utf-8"):
            results.append(doctest.testmod(importlib.import_module(name)))
    assert sum(result.attempted for result in results) > 20
    assert sum(result.failed for result in results) == 0
