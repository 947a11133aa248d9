"""What all commands share: --threads, standard streams that fail, and names that are not UTF-8."""

import json
import os
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import boxscore
from boxscore.cli import commands, main

COMMANDS = [module.name for module in pkgutil.iter_modules(commands.__path__)]
OBJECT = {"image_id": 1, "category_id": 1, "bbox": [0, 0, 9, 9]}
EVAL = ["eval", "truth.json", "results.json"]
needs_posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX file descriptors")


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    """Write files that score with a warning, which the negative area causes."""
    monkeypatch.chdir(tmp_path)
    Path("truth.json").write_text(json.dumps([{**OBJECT, "area": -1}]))
    Path("results.json").write_text(json.dumps([{**OBJECT, "score": 0.5}]))


@pytest.fixture
def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


def run(*arguments, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([sys.executable, "-m", "boxscore", *arguments], text=True, **options)


def lines_not_from_boxscore(done):
    return [line for line in done.stderr.splitlines() if not line.startswith("boxscore: ")]


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_takes_threads(name, capsys):
    with pytest.raises(SystemExit):
        main([name, "--help"])
    assert "--threads N" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:.*negative area")
def test_threads_reach_the_core(command):
    try:
        assert command(*EVAL, "--threads", 5)[0] == 0
        assert boxscore.build_info()["threads"] == 5
    finally:
        boxscore.set_num_threads(None)
    status, _, message = command(*EVAL, "--threads", 0)
    assert status == 2
    assert "--threads must be an integer of at least 1, got 0" in message


@needs_posix
def test_with_standard_output_closed_files_are_still_written():
    done = run(*EVAL, "--json", "out.json", preexec_fn=lambda: os.close(1))
    assert (done.returncode, lines_not_from_boxscore(done)) == (0, [])
    assert json.loads(Path("out.json").read_text())["metrics"]["AR100"] == 1


@needs_posix
def test_with_standard_error_closed_no_warning_lands_in_the_output():
    done = run(*EVAL, "--json", "-", preexec_fn=lambda: os.close(2))
    assert (done.returncode, json.loads(done.stdout)["metrics"]["AR100"]) == (0, 1)


@needs_posix
@pytest.mark.parametrize(("arguments", "status"), [(EVAL, 141), (["--help"], 0)])
def test_a_broken_pipe_ends_the_command_quietly(arguments, status, broken_pipe):
    done = run(*arguments, stdout=broken_pipe)
    assert (done.returncode, lines_not_from_boxscore(done)) == (status, [])


@needs_posix
@pytest.mark.parametrize(("arguments", "status"), [(EVAL, 0), (["eval", "no", "files"], 2)])
def test_a_broken_standard_error_leaves_the_status_alone(arguments, status, broken_pipe):
    assert run(*arguments, stderr=broken_pipe).returncode == status


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_an_error():
    with open("/dev/full", "w") as full:
        done = run(*EVAL, stdout=full)
    assert (done.returncode, lines_not_from_boxscore(done)) == (2, [])
    assert "No space left" in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="needs file names that are not UTF-8")
def test_names_that_are_not_utf8_are_printed_and_stored():
    name = os.fsdecode(b"donn\xe9es")
    os.rename("truth.json", f"{name}.json")
    arguments = "eval", f"{name}.json", "results.json", "--area-range", f"{name}=0:100"
    done = run(*arguments, "--json", f"{name}.out")
    assert (done.returncode, lines_not_from_boxscore(done)) == (0, [])
    assert r"AP_donn\udce9es" in done.stdout
    assert r"donn\udce9es.json" in done.stderr
    assert f"AP_{name}" in json.loads(Path(f"{name}.out").read_bytes())["metrics"]
