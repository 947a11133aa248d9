"""What every command checks of the files that it is to write."""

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
