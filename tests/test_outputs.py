"""What every command checks of the files that it is to write."""

import json
import os
import subprocess
import sys

import numpy as np
import pytest

from boxscore.cli import main

COMMANDS = [
    "eval truth.json input.png --json",
    "eval input.png results.json --report",
    "eval truth.json results.json --detections-names input.png --json",
    "compare truth.json a.json input.png --json",
    "miou truth pred --class-names input.png --json",
    "panoptic truth.json input.png --json",
    "fid real.npz input.png --save-real",
    "fid real fake --weights input.png --save-fake",
    "calibration input.png --plot",
    "calibration val.npz --fit-temperature input.png --json",
]


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("command", COMMANDS)
def test_an_input_is_never_written_over(tmp_path, capsys, command):
    (tmp_path / "input.png").write_text("precious")
    (tmp_path / "link.png").symlink_to("input.png")
    for output in "input.png", str(tmp_path / "input.png"), "link.png":
        assert main([*command.split(), output]) == 2
        assert f"{output}: would replace the input input.png" in capsys.readouterr().err
    assert (tmp_path / "input.png").read_text() == "precious"


@pytest.mark.parametrize("command", COMMANDS)
def test_a_missing_folder_is_found_before_anything_is_read(capsys, command):
    assert main([*command.split(), "absent/out.png"]) == 2
    assert "absent/out.png: cannot be written" in capsys.readouterr().err


def test_two_outputs_cannot_share_a_file(capsys):
    assert main(["eval", "truth.json", "results.json", "--json", "out", "--report", "./out"]) == 2
    assert "is named for two outputs" in capsys.readouterr().err


@pytest.mark.skipif(not os.path.exists("/dev/stdout"), reason="needs /dev/stdout")
def test_a_log_behind_standard_output_is_added_to(tmp_path):
    np.savez("val.npz", confidence=[0.75], correct=[1])
    (log := tmp_path / "log").write_text("earlier\n")
    with log.open("a") as stream:
        command = sys.executable, "-m", "boxscore", "calibration", "val.npz"
        subprocess.run([*command, "--json", "/dev/stdout"], stdout=stream, check=True)
    earlier, _, rest = log.read_text().partition("\n")
    document, end = json.JSONDecoder().raw_decode(rest)
    assert (earlier, document["metrics"]["ECE"]) == ("earlier", 0.25)
    assert "Calibration of 1 predictions" in rest[end:]
