import pytest

from boxscore import evaluate
from boxscore._utils import progress


@pytest.mark.parametrize("is_terminal", [False, True])
def test_long_work_is_counted_on_a_terminal_only(monkeypatch, capsys, is_terminal):
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    monkeypatch.setattr(progress, "REDRAW_SECONDS", 0)
    monkeypatch.setattr("sys.stderr.isatty", lambda: is_terminal)
    truth = [{"image_id": i, "category_id": 1, "bbox": [0, 0, 9, 9]} for i in range(9)]
    evaluate(truth, []).intervals()
    output, shown = capsys.readouterr()
    assert output == ""
    if is_terminal:
        assert "\rbatch 2 of 4 (50%)" in shown
        assert shown.endswith(" \r")
    else:
        assert shown == ""
