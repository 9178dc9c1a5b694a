"""--fail-if makes a table a check."""

import pytest

from kernel.script import Script


@pytest.fixture
def trace(tmp_path):
    script = Script(tmp_path / "trace")
    script.switch(0, 0, 0, 5)
    script.call(0, 1000, 3000, "read", ret=5000)
    script.call(0, 4000, 6_004_000, "write", ret=1)
    script.switch(0, 7_000_000, 5, 0)
    return script.finish()


@pytest.mark.parametrize("check, status", [
    ("max_ns > 5ms", 4),
    ("max_ns > 6ms", 0),
    ("6ms <= MAX", 4),
    ("max > 5ms && syscall == read", 0),
    ("max > 5ms and syscall == 'wr*'", 4),
    ("syscall not in (read, write)", 0),
    ("syscall in (open, write)", 4),
    ("!(count == 1)", 0),
    ("errors || min_ns < max_ns", 0),
    ("total_ns == max_ns", 4),
])
def test_the_status_says_whether_a_row_matches(weft, trace, check, status):
    assert weft("syscalls", "--fail-if", check, trace, status=status).stdout == \
        weft("syscalls", trace).stdout


def test_rows_past_the_limit_count_and_the_output_is_written(weft, trace, tmp_path):
    run = weft("syscalls", "--limit", 1, "--fail-if", "syscall == read", "-o", tmp_path / "out",
               trace, status=4)
    assert "read" not in (tmp_path / "out").read_text() and "1 row matches" in run.stderr


@pytest.mark.parametrize("command, check", [
    (["count", "--format", "json"], "events > 1"),
    (["report"], "cpu_ns > 1ms"),
    (["report", "--format", "json"], "cpu_ns > 1ms"),
    (["why", "--thread", 5], "total_ns > 1ms"),
    (["top", "--every", "1ms"], "cpu_ns == 1ms"),
    (["io"], "read_bytes > 4.5KiB"),
])
def test_every_kind_of_answer_is_judged(weft, trace, command, check):
    weft(*command, "--fail-if", check, trace, status=4)
    weft(*command, "--fail-if", f"({check}) && !({check})", trace)


def test_a_merge_is_judged(weft, trace, tmp_path):
    weft("syscalls", "--partial", "-o", tmp_path / "part", trace)
    weft("merge", "--fail-if", "count > 0", tmp_path / "part", status=4)
    weft("syscalls", "--partial", "-o", tmp_path / "other", "--fail-if", "count", trace, status=2)


@pytest.mark.parametrize("check, message", [
    ("p98_ns > 5ms", "no column 'p98_ns'; nearest: "),
    ("max_ns > 5mss", "max_ns is a number"),
    ("max_ns > '5 or so'", "max_ns is a number"),
    ("max_ns >", "column 9"),
    ("1 == 1", "expected the name of a column"),
])
def test_a_check_that_could_never_fail_is_refused(weft, trace, check, message):
    assert message in weft("syscalls", "--fail-if", check, trace, status=2).stderr


def test_an_unknown_is_not_passed_in_silence(weft, trace):
    assert "is unknown" in weft("top", "--fail-if", "blocked_ns > 0", trace).stderr.splitlines()[0]
