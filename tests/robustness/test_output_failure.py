import os
import resource
import signal

import pytest

from robustness.jobs import JOBS, TABLES, contents, job_output


def refusing_files_over(size_bytes):
    """Writes then fail as they do on a full disk, but with EFBIG."""
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, size_bytes))
    return limit


def test_every_command_has_a_job(commands):
    # What it leaves after a failure is a recording, so tests/record fails its allocations.
    assert set(commands) - {"record"} <= {line.split()[0] for line in JOBS.values()}


@pytest.mark.parametrize("job", JOBS)
def test_disk_that_fills_leaves_no_output(weft, job, job_arguments, tmp_path):
    arguments = job_arguments(job)
    whole, cut = tmp_path / "whole", tmp_path / "cut"
    whole.mkdir()
    cut.mkdir()
    assert weft(*arguments, *job_output(job, whole), status=None).returncode in (0, 3)
    largest_bytes = max(len(data or b"") for data in contents(whole).values())

    for room_bytes in 0, largest_bytes // 2, largest_bytes - 1:
        # The limit would also cut the counters that a coverage build saves at exit.
        refused = weft(*arguments, *job_output(job, cut), status=1,
                       env={"GCOV_PREFIX": "/dev/null", "TMPDIR": str(cut)},
                       preexec_fn=refusing_files_over(room_bytes))
        assert str(cut) in refused.stderr and "File too large" in refused.stderr
        assert not contents(cut)


def test_disk_that_fills_keeps_the_earlier_file(weft, job_arguments, tmp_path):
    earlier = tmp_path / "earlier.txt"
    earlier.write_text("kept")
    weft(*job_arguments("print"), "-o", earlier, status=1, env={"GCOV_PREFIX": "/dev/null"},
         preexec_fn=refusing_files_over(100))
    assert earlier.read_text() == "kept"


@pytest.mark.parametrize("job", TABLES)
def test_full_standard_output_is_an_error(weft, job, job_arguments):
    with open("/dev/full", "w") as full:
        assert "No space left" in weft(*job_arguments(job), status=1, stdout=full).stderr


@pytest.mark.parametrize("job", TABLES)
def test_closed_pipe_ends_quietly(weft, job, job_arguments):
    arguments = job_arguments(job)
    usual = weft(*arguments, status=None)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "w") as pipe:
        closed = weft(*arguments, status=None, stdout=pipe)
    assert closed.returncode in (0, usual.returncode)
    assert set(closed.stderr.splitlines()) <= set(usual.stderr.splitlines())
