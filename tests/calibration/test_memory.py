import sys

import pytest

from test_threads import peak_memory

LOGITS = "rng.standard_normal((8000, 847), 'f4'), rng.integers(847, size=8000)"
CONFIDENCES = "rng.random(7_000_000, 'f4'), np.ones(7_000_000, bool)"
JOBS = {
    "logits": f"boxscore.ece({LOGITS}, logits=True).intervals()",
    "temperature": f"boxscore.fit_temperature({LOGITS})",
    "vectors": f"c = {CONFIDENCES}; boxscore.ece(*c); boxscore.ece(*c, bins=10_000)",
}


@pytest.mark.limits_memory
@pytest.mark.skipif(sys.platform != "linux", reason="reads its peak memory from /proc")
@pytest.mark.parametrize("job", JOBS.values(), ids=JOBS)
def test_memory_does_not_grow_with_threads(job):
    assert peak_memory(job, threads=96) < 2 * peak_memory(job, threads=2)
