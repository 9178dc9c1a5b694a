import os
import shutil
import signal
import tempfile

import pytest

from support import shared as shared_material
from support.cluster import write_cluster
from support.command import BUILD, Command

# A sanitizer's own exit status is 1, which tests would take for a refusal of bad input.
for sanitizer in ("ASAN", "UBSAN", "TSAN"):
    name = f"{sanitizer}_OPTIONS"
    os.environ[name] = "exitcode=99:halt_on_error=1:" + os.environ.get(name, "")

# No test may find an index of an earlier run, or leave one in the user's cache.
CACHE = tempfile.TemporaryDirectory(prefix="weft-cache-")
os.environ["XDG_CACHE_HOME"] = CACHE.name

# Under nohup, the commands that tests start would inherit an ignored SIGHUP and honour it.
signal.signal(signal.SIGHUP, signal.SIG_DFL)


def pytest_collection_modifyitems(items):
    if os.environ.get("WEFT_SANITIZED"):
        items[:] = [item for item in items if not item.get_closest_marker("unsanitized")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    """CI has all that the tests need, so there a skip fails."""
    report = (yield).get_result()
    if report.skipped and os.environ.get("WEFT_REQUIRE_TOOLS"):
        report.outcome, report.longrepr = "failed", report.longrepr[-1]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_call():
    """A test that hangs fails. The alarm repeats, as cleaning up may wait for the same thing."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.setitimer(signal.ITIMER_REAL, 400, 20)
    yield
    signal.setitimer(signal.ITIMER_REAL, 0)


# So does a fixture of any scope.
pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call


@pytest.fixture(scope="session")
def build():
    return BUILD


@pytest.fixture(scope="session")
def weft():
    return Command(BUILD / "weft")


@pytest.fixture(scope="session")
def commands(weft):
    listing = weft("--help").stdout.split("Start here:")[1].split("An INPUT")[0]
    return [line.split()[0] for line in listing.splitlines() if line[:2] == "  " != line[1:3]]


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    """Three hosts that talk to each other for three seconds. Only read it."""
    return write_cluster(tmp_path_factory.mktemp("cluster"), 3, 300)


@pytest.fixture(scope="session")
def shared():
    if not shared_material.FOLDER.is_dir():
        pytest.skip(f"needs the recordings in {shared_material.FOLDER}")
    return shared_material.FOLDER


@pytest.fixture(scope="session")
def unpacked(shared):
    """`unpacked("pair")` is the folder of that lab set; likewise corpus, expected and captures."""
    return shared_material.unpack


@pytest.fixture(scope="session")
def program():
    """`program("babeltrace2")` is its path. Without it the test skips."""
    def find(name):
        path = shutil.which(name)
        if not path:
            pytest.skip(f"needs {name}")
        return path
    return find
