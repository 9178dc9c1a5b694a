"""--filter through the commands. The language itself is tested in test_language.c."""

import json

import pytest

from support.kernel_trace import KernelTrace

NGINX = 'state.process == "nginx"'


@pytest.fixture(scope="module")
def trace(tmp_path_factory):
    """nginx (7) runs from 100 to 200 and cron (8) from then to 400. Each does one of everything."""
    made = KernelTrace(tmp_path_factory.mktemp("filter"))
    names = {0: "swapper", 7: "nginx", 8: "cron"}
    for tid in 7, 8:
        made.emit(0, 50, "lttng_statedump_process_state", tid=tid, pid=tid, name=names[tid])
    for time_ns, before, tid in (100, 0, 7), (200, 7, 8), (400, 8, 0):
        if tid:
            made.emit(0, time_ns - tid, "sched_waking", tid=tid, comm=names[tid])
        made.emit(0, time_ns, "sched_switch", prev_tid=before, prev_comm=names[before],
                  prev_state=1, next_tid=tid, next_comm=names[tid])
        if tid:
            made.emit(0, time_ns + 10, "syscall_entry_read", fd=tid)
            made.emit(0, time_ns + 11, "kmem_mm_page_alloc", order=tid - 6)
            made.emit(0, time_ns + 10 + tid, "syscall_exit_read", ret=tid)
            made.emit(0, time_ns + 30, "irq_handler_entry", irq=5, name="disk")
            made.emit(0, time_ns + 30 + tid, "irq_handler_exit", irq=5)
    return made.finish()


@pytest.mark.parametrize("expression, times", [
    (NGINX, [110, 111, 117, 130, 137, 192, 200]),
    ('state.mode == "syscall"', [111, 117, 211, 218]),
    ('state.submode == "read" && state.tid != 7', [211, 218]),
    ('event == "sched_*" && (prev_tid == 8 || state.process == "nginx")', [192, 200, 400]),
    ("ret & 1 || time >= +350ns", [117, 400]),
])
def test_print_count_and_stats_keep_the_same_events(weft, trace, expression, times):
    lines = weft("print", "--format", "jsonl", "--filter", expression, trace).stdout.splitlines()
    assert [json.loads(line)["time_ns"] for line in lines] == times
    assert weft.json("count", "--filter", expression, trace)["events"] == len(times)
    rows = weft.rows("stats", "--by", "event", "--filter", expression, trace)
    assert sum(row["events"] for row in rows) == len(times)


def test_a_window_has_the_state_from_before_it(weft, trace):
    assert weft.json("count", "--begin", "115ns", "--filter", NGINX, trace)["events"] == 5


@pytest.mark.parametrize("command, expression, column, values", [
    ("top", NGINX, "cpu_ns", [100]),
    ("top", "state.mode == syscall", "cpu_ns", [8, 7]),
    ("cpus", NGINX, "busy_ns", [100]),
    ("stats --by thread", NGINX, "time_ns", [100]),
    ("syscalls", NGINX, "total_ns", [7]),
    ("syscalls", "ret == 8", "total_ns", [8]),
    ("syscalls", "fd == 8", "total_ns", [8]),
    ("sched", NGINX, "total_ns", [7]),
    ("irq", "state.tid == 8", "total_ns", [8]),
    ("io", NGINX, "read_bytes", [7]),
    ("memory", "order == 2", "allocated_pages", [4]),
    ("spans --begin-event syscall_entry_read --end-event syscall_exit_read", NGINX, "total_ns",
     [7]),
])
def test_tables_hold_only_what_is_selected(weft, trace, command, expression, column, values):
    rows = weft.rows(*command.split(), "--filter", expression, trace)
    assert [row[column] for row in rows if row[column]] == values


@pytest.mark.parametrize("target", ["ctf", "ctf2"])
def test_a_converted_trace_holds_only_what_is_selected(weft, trace, tmp_path, target):
    weft("convert", "--to", target, "-o", tmp_path / "copy", "--filter", f"{NGINX} && irq == 5",
         trace)
    assert weft.json("count", "--filter", "irq_*", tmp_path / "copy")["events"] == 2


@pytest.mark.parametrize("command", ["report", "count", "print", "top", "convert --to csv -o x",
                                     "view -o x.html"])
def test_a_mistake_is_wrong_usage_and_is_pointed_at(weft, trace, tmp_path, command):
    process = weft(*command.split(), "--filter", "cpu == 0 && prev_tdi > 1", trace, status=2,
                   cwd=tmp_path)
    assert "column 13: no event has a field 'prev_tdi'; nearest: prev_tid" in process.stderr
    assert "\n  cpu == 0 && prev_tdi > 1\n              ^\n" in process.stderr


def test_wide_text_is_compared_as_utf8(weft, tmp_path):
    text = {"type": "null-terminated-string", "encoding": "utf-16be"}
    fragments = [{"type": "preamble", "version": 2}, {"type": "data-stream-class"},
                 {"type": "event-record-class", "name": "e", "payload-field-class": {
                     "type": "structure", "member-classes": [{"name": "s", "field-class": text}]}}]
    (tmp_path / "metadata").write_text("".join("\x1e" + json.dumps(part) for part in fragments))
    (tmp_path / "stream").write_bytes("caf\xe9\0tea\0".encode("utf-16be"))
    for expression in "s == '*f\xe9'", "s > 'd'":
        assert weft.json("count", "--filter", expression, tmp_path)["events"] == 1


MIDNIGHT_S = 1_700_006_400  # 2023-11-15 00:00:00 UTC


def ticking(folder, first_s):
    """An event each second, for ten seconds."""
    made = KernelTrace(folder)
    for step in range(10):
        made.emit(0, (first_s + step) * 10**9, "sched_waking", tid=step + 1, comm="t")
    return made.finish()


@pytest.mark.parametrize("options, events", [
    (("--begin", "00:00:02"), 5), (("--end", "00:00:02"), 6), (("--begin", "23:59:58"), 9),
    (("--begin", "23:59:58", "--end", "00:00:01"), 4), (("--end", "00:10"), 10),
    (("--begin", "23:50"), 10), (("--filter", "time >= 00:00:02"), 5)])
def test_a_time_of_day_may_lie_past_midnight(weft, tmp_path, options, events):
    trace = ticking(tmp_path, MIDNIGHT_S - 3)
    assert len(weft("print", *options, trace).stdout.splitlines()) == events


@pytest.mark.parametrize("first_s, options, cure", [
    (MIDNIGHT_S, ("--begin", "1.5s"), "write +1.5s"), (MIDNIGHT_S, ("--end", "3"), "write +3"),
    (MIDNIGHT_S, ("--begin", "2min"), "write +2min"), (20, ("--begin", "500ms"), "write +500ms"),
    (MIDNIGHT_S, ("--begin=-2s",), "do not count back"),
    (20, ("--filter", "tid == 3 || 4"), "write tid in (3, 4)"),
    (20, ("--filter", "state.tid == 3 or '4'"), "write state.tid in (3, 4)"),
    (20, ("--filter", "4 && tid == 3"), "'4' is compared with nothing"),
    (20, ("--filter", "state.mode == softirq || irq"), "write state.mode in (softirq, irq)")])
def test_what_would_select_everything_is_refused_with_the_cure(weft, tmp_path, first_s, options,
                                                               cure):
    assert cure in weft("count", *options, ticking(tmp_path, first_s), status=2).stderr


def test_a_clock_that_counts_from_boot_keeps_its_own_times(weft, tmp_path):
    assert len(weft("print", "--begin", "4.5s", ticking(tmp_path, 1)).stdout.splitlines()) == 6
