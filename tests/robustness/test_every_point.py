"""At each allocation of a small run, those of other libraries included, something goes wrong."""

import os
import shutil
import signal
import subprocess

import pytest

from robustness.jobs import JOBS, contents, job_output

INTERRUPTIONS = 16
# Of a run with more allocations, a sample fails. Under a sanitizer a run takes ten times as long.
FAILURES = int(os.environ.get("WEFT_FAILURES", 24 if os.environ.get("WEFT_SANITIZED") else 600))


class Outcome:
    def __init__(self, command, folder, **mishap):
        output, report = folder / "output", folder / "report"
        output.mkdir()
        process = subprocess.run(
            command(output), capture_output=True, timeout=60,
            # The C library leaks when it fails to load a locale.
            env={**os.environ, "LC_ALL": "C", "ALLOCATION_REPORT": report, **mishap})
        self.status = process.returncode
        self.errors = process.stderr.decode(errors="replace")
        self.files = contents(output)
        counts = report.read_text().split() if report.exists() else (0, 0)
        self.allocations, self.leaks = map(int, counts)
        shutil.rmtree(output)
        report.unlink(missing_ok=True)


def fault_after_failure(outcome, sound):
    if outcome.status not in (1, sound.status):
        return f"status {outcome.status}: {outcome.errors[:2000]}"
    if outcome.leaks > sound.leaks:
        return f"{outcome.leaks - sound.leaks} blocks leaked: {outcome.errors}"
    if outcome.status != 1:
        return None if outcome.files == sound.files else "succeeded with another result"
    if outcome.files:
        return f"left {sorted(outcome.files)}"
    return None if "memory" in outcome.errors else f"blamed something else: {outcome.errors}"


def fault_after_interruption(outcome, sound):
    if outcome.status == -signal.SIGINT:
        return f"left {sorted(outcome.files)}" if outcome.files else outcome.errors
    if outcome.status != sound.status:
        return f"status {outcome.status}: {outcome.errors[:2000]}"
    return None if outcome.files == sound.files else "succeeded with another result"


@pytest.fixture
def sweep(job, job_arguments, build, tmp_path):
    """Runs the job with `variable` set to each point, or to `most`. Returns the statuses."""
    arguments = job_arguments(job)

    def command(folder):
        return [build / "tests/robustness/weft-failing", *arguments, *job_output(job, folder)]

    def run(variable, most, find_fault):
        sound = Outcome(command, tmp_path)
        assert sound.status in (0, 3) and sound.files, sound.errors
        outcomes = {number: Outcome(command, tmp_path, **{variable: str(number)})
                    for number in range(1, sound.allocations + 1, sound.allocations // most + 1)}
        faults = [f"{variable}={number}: {fault}" for number, outcome in outcomes.items()
                  if (fault := find_fault(outcome, sound))]
        assert not faults, "\n".join([" ".join(map(str, command(tmp_path))), *faults[:20]])
        return {outcome.status for outcome in outcomes.values()}
    return run


@pytest.mark.parametrize("job", JOBS)
def test_failed_allocation_ends_cleanly_or_changes_nothing(sweep):
    assert 1 in sweep("FAIL_ALLOCATION", FAILURES, fault_after_failure)


# For rtems, Ctrl-C is the usual way to end a recording, and keeps what came before it.
@pytest.mark.parametrize("job", [job for job in JOBS if job != "rtems"])
def test_ctrl_c_leaves_nothing_or_comes_too_late(sweep):
    assert -signal.SIGINT in sweep("INTERRUPT_AT_ALLOCATION", INTERRUPTIONS,
                                   fault_after_interruption)
