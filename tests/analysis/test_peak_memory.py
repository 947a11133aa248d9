"""The analyses need little more memory on many threads than on two."""

import subprocess
import sys

import pytest

JOB = """
import sys, numpy as np, boxscore
boxscore.set_num_threads(int(sys.argv[1]))
rng = np.random.default_rng(0)

def records(count):
    return {
        "image_id": np.arange(count) % 2000,
        "category_id": np.arange(count) % 499,
        "bbox": rng.uniform(1, 300, (count, 4)),
    }

result = boxscore.evaluate(records(10_000), {**records(200_000), "score": rng.random(200_000)})
result.errors(), result.confusion_matrix(), result.operating_points(), result.calibration()
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def peak_kilobytes(threads):
    return int(subprocess.check_output([sys.executable, "-c", JOB, str(threads)], timeout=120))


@pytest.mark.limits_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
def test_memory_does_not_grow_with_threads():
    assert peak_kilobytes(threads=96) < 2 * peak_kilobytes(threads=2)
