import os
from pathlib import Path

import hypothesis
import pytest

import boxscore
from boxscore import _core, cli

SHARED = Path(__file__).resolve().parents[2] / "shared"
NEEDS_SHARED = "needs the outside test data in ../shared"

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[
        hypothesis.HealthCheck.too_slow,
        hypothesis.HealthCheck.function_scoped_fixture,
    ],
)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data and checks, which lies beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip(NEEDS_SHARED)
    return SHARED


@pytest.fixture(params=_core.simd_targets())
def simd_target(request):
    """Run a test once for each instruction set that this CPU has."""
    before = _core.simd_target()
    _core.choose_simd_target(request.param)
    yield request.param
    _core.choose_simd_target(before)


@pytest.fixture(params=[1, 3], ids="{}-threads".format)
def threads(request):
    boxscore.set_num_threads(request.param)
    yield request.param
    boxscore.set_num_threads(None)


@pytest.fixture
def command(capsys):
    """Run the command line, and return its exit status, output and error output."""

    def run(*arguments):
        status = cli.main([str(argument) for argument in arguments])
        return status, *capsys.readouterr()

    return run


def pytest_sessionfinish(session):
    """Fail if a test skipped in CI, which installs everything but cannot fetch the outside data."""
    if not os.environ.get("BOXSCORE_NO_SKIPS"):
        return
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skipped = reporter.stats.get("skipped", [])
    if any(NEEDS_SHARED not in report.longreprtext for report in skipped):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
