"""weft stats and weft memory."""

import csv
import io
import struct

import pytest

from kernel.script import Script, keyed, pick, warnings
from kernel.simulation import write_chaos
from support.kernel_trace import write_ctf


@pytest.fixture
def reads(script):
    script.switch(0, 100, 0, 7)
    for turn, result in enumerate([5, 5, -3, 0, 700]):
        script.call(0, 110 + 10 * turn, 112 + 10 * turn, "read", result, count=2**63 + turn)
    script.switch(0, 160, 7, 8)
    script.call(0, 170, 200, "write", 40)
    return script.finish()


def test_columns_follow_the_order_of_the_keys(weft, reads):
    def columns(keys):
        return [*weft.rows("stats", "--by", keys, reads)[0]]

    figures = ["events", "time_ns", "wait_cpu_ns", "blocked_ns", "uninterruptible_ns"]
    assert columns("mode,thread,host") == ["mode", "tid", "thread", "host", *figures]
    assert columns("Process, CPU") == ["pid", "process", "cpu", *figures]


def test_events_have_no_time(weft, reads):
    rows = weft.rows("stats", "--by", "event", "--sort", "event:asc", "--limit", 2, reads)
    assert pick(rows, "event", "events", "time_ns", "blocked_ns") == [
        ("sched_switch", 2, None, None), ("syscall_entry_read", 5, None, None)]


def test_sum_is_taken_under_the_keys_and_over_a_pattern(weft, reads):
    rows = weft.rows("stats", "--by", "thread", "--sum", "syscall_exit_*.ret", reads)
    assert pick(rows, "tid", "sum") == [(7, 707), (8, 40), (0, 0)]


def test_sum_past_64_bits_is_refused(weft, reads):
    run = weft("stats", "--sum", "syscall_entry_read.count", reads, status=1)
    assert "needs more than 64 bits" in run.stderr


@pytest.mark.parametrize("options, counts", [
    (["syscall_exit_read.ret"], [(-3, 1), (0, 1), (5, 2), (700, 1)]),
    (["syscall_exit_read.ret", "--buckets"], [(-2, 1), (0, 1), (4, 2), (512, 1)]),
    (["syscall_entry_read.count", "--buckets"], [(2**63, 5)]),
])
def test_histogram_by_value_or_by_power_of_two(weft, reads, options, counts):
    assert pick(weft.rows("stats", "--histogram", *options, reads), "value", "events") == counts


def test_histogram_is_drawn_as_bars(weft, reads):
    lines = weft("stats", "--histogram", "syscall_exit_read.ret", reads).stdout.splitlines()
    once, _, twice, _ = (line.count("#") for line in lines[1:])
    assert twice == 2 * once > 0


@pytest.mark.parametrize("options, message", [
    (["--sum", "syscall_exit_read.bytes"], "no integer field 'bytes'; it has ret, buf"),
    (["--sum", "sched_switch.next_comm"], "no integer field 'next_comm'"),
    (["--histogram", "ret"], "takes EVENT.FIELD"),
    (["--buckets"], "--buckets needs --histogram"),
])
def test_wrong_field_is_refused(weft, reads, options, message):
    assert message in weft("stats", *options, reads, status=2).stderr


def test_filter_on_events_leaves_time_whole_and_says_so(weft, reads):
    answer = weft.json("stats", "--by", "host", "--filter", "state.tid == 7 && ret == 5", reads)
    assert pick(answer["rows"], "events", "time_ns") == [(2, 60)]
    assert "only the tests of host, cpu and state apply to time" in warnings(answer)


def test_series_of_too_many_periods_is_refused(weft, script):
    script.switch(0, 0, 0, 7)
    script.tick(0, 10**9)
    assert "the limit is" in weft("top", "--every", "1ns", script.finish(), status=1).stderr


def test_trace_with_no_kernel_events_and_no_clock_counts_and_sums(weft, tmp_path):
    trace = write_ctf(tmp_path, """
        trace { major = 1; minor = 8; byte_order = le; };
        event { name = "a.b"; fields := struct { struct { integer { size = 16; } v; } in; }; };
        """, struct.pack("<3H", 4, 4, 9))
    answer = weft.json("stats", "--by", "event", "--sum", "a.b.in.v", trace)
    assert pick(answer["rows"], "event", "events", "time_ns", "sum") == [("a.b", 3, None, 17)]
    assert answer["warnings"] == []
    assert pick(weft.rows("stats", "--histogram", "a.b.in.v", trace), "events") == [2, 1]
    assert "needs events that have times" in weft("stats", "--every", "1s", trace, status=1).stderr


def test_hosts_are_summed_unless_they_are_a_key(weft, tmp_path):
    for host, end_ns in ("a", 110), ("b", 130):
        script = Script(tmp_path / host, host)
        script.switch(0, 100, 0, 7)
        script.switch(0, end_ns, 7, 0)
        script.finish()
    assert pick(weft.rows("stats", "--by", "cpu", tmp_path), "time_ns") == [40]
    assert keyed(weft.rows("stats", "--by", "host", tmp_path), "host", "time_ns") == {
        "a": 10, "b": 30}


@pytest.mark.parametrize("name", ["=1+1", "+1", "-A1", "@SUM(A1)", "\t=1", '=a,"b"'])
def test_name_is_never_a_formula_in_csv(weft, script, name):
    script.names[7] = name
    script.switch(0, 100, 0, 7)
    script.tick(0, 110)
    text = weft("top", "--format", "csv", script.finish()).stdout
    assert pick(csv.DictReader(io.StringIO(text)), "thread", "cpu_ns") == [("'" + name, "10")]


def test_pages_are_counted_by_order_for_the_thread_on_the_cpu(weft, script):
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, "kmem_mm_page_alloc", order=3)
    script.emit(0, 111, "kmem_mm_page_alloc", order=0)
    script.emit(0, 112, "kmem_mm_page_alloc", order=9, pfn=-1)
    script.switch(0, 120, 7, 8)
    script.emit(0, 130, "kmem_mm_page_free", order=1)
    rows = weft.rows("memory", script.finish())
    assert pick(rows, "host", "tid", "thread", "allocated_pages", "freed_pages") == [
        ("host", 7, "t7", 9, 0), ("host", 8, "t8", 0, 2)]


@pytest.mark.parametrize("keys", ["cpu,thread,mode,submode,event", "process,mode,event", "event"])
def test_limit_changes_neither_the_first_rows_nor_the_count_of_the_rest(weft, tmp_path, keys):
    trace = write_chaos(tmp_path, 1)
    job = "stats", "--by", keys, trace
    rows = weft.rows(*job)
    assert weft.rows(*job, "--limit", 3) == rows[:3]
    assert f"... and {len(rows) - 3:,} more rows" in weft(*job, "--limit", 3).stdout
    assert weft.rows(*job, "--limit", 1, "--sort", "events:asc")[0]["events"] == rows[-1]["events"]


def test_limit_keeps_a_row_that_is_great_only_over_all_hosts(weft, tmp_path):
    for host in "abc":
        script = Script(tmp_path / host, host)
        for time_ns, call in enumerate(["shared"] * 3 + [f"{host}1", f"{host}2"] * 8 + ["rare"]):
            script.emit(0, time_ns, f"syscall_entry_{call}")
        script.finish()
    assert pick(weft.rows("stats", "--by", "event", "--limit", 1, tmp_path), "events") == [9]
    assert "... and 11 more rows" in weft("stats", "--by", "host,event", "--limit", 1,
                                          tmp_path).stdout


def test_a_histogram_of_addresses_is_in_hexadecimal(weft, tmp_path):
    script = Script(tmp_path)
    script.declare("call", "addr:x64")
    script.emit(0, 10, "call", addr=0x401000)
    assert "0x401000" in weft("stats", "--histogram", "call.addr", script.finish()).stdout
