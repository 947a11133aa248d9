"""The HTML report of a finished evaluation, without photos. It has no rival."""

from collections.abc import Callable, Iterator
from functools import partial

import boxscore
from bench.coco_data import Workload
from bench.harness import DATA, OURS, Case

TITLE = "The report"


def cases(seed: int) -> Iterator[Case]:
    contenders = {OURS: partial(_report, seed)}
    yield Case("report, 500,000 detections", contenders, None, fresh_process=True)


def _report(seed: int) -> Callable[[], int]:
    """In a new process, the time includes importing matplotlib, as it does for a user."""
    result = boxscore.evaluate(*Workload().files(seed))
    page = DATA / "report.html"

    def write() -> int:
        from boxscore.report import write_report

        write_report(result, page)
        return page.stat().st_size

    return write
