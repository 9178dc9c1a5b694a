"""What holds to the nanosecond on any kernel trace of one host."""

from collections import Counter

from kernel.script import TIMES, sums, total, window

TREE = "cpu,process,thread,mode,submode"
TREE_COLUMNS = "cpu,pid,process,tid,thread,mode,submode"
TREE_FIGURES = ("events", "time_ns", "wait_cpu_ns", "blocked_ns")


def span_of(weft, trace):
    """The times of the first and the last event."""
    periods = weft.rows("stats", "--by", "event", "--every", "100000s", trace)
    return periods[0]["begin_ns"], periods[-1]["end_ns"] - 1


def check_time_is_accounted_for(weft, trace):
    first_ns, last_ns = span_of(weft, trace)
    cpus, top = weft.rows("cpus", trace), weft.rows("top", trace)
    tree = weft.rows("stats", "--by", TREE, trace)

    for cpu in cpus:
        assert cpu["busy_ns"] + cpu["idle_ns"] + cpu["unknown_ns"] == last_ns - first_ns
    assert sums(tree, "cpu", "time_ns") == {cpu["cpu"]: last_ns - first_ns for cpu in cpus}
    assert total(top, "cpu_ns") == total(cpus, "busy_ns")
    assert all(value is None or 0 <= value for row in tree for value in map(row.get, TREE_FIGURES))
    for row in top:
        if row["user_ns"] is not None:
            assert row["user_ns"] + row["system_ns"] + row["unknown_mode_ns"] == row["cpu_ns"]
    threads = [row for row in tree if row["tid"]]
    for own, in_tree in zip(TIMES, TREE_FIGURES[1:]):
        assert sums(top, "tid,thread", own) == sums(threads, "tid,thread", in_tree)

    assert total(tree, "events") == weft.json("count", trace)["events"]
    for keys, columns in ("mode", "mode"), ("submode,cpu", "submode,cpu"), ("process", "pid"):
        rows = weft.rows("stats", "--by", keys, trace)
        for figure in TREE_FIGURES:
            assert sums(rows, columns, figure) == sums(tree, columns, figure), (keys, figure)
    by_event = weft.rows("stats", "--by", f"event,{TREE}", trace)
    assert sums(by_event, TREE_COLUMNS, "events") == sums(tree, TREE_COLUMNS, "events")

    by_thread, by_file = weft.rows("io", trace), weft.rows("io", "--by", "file", trace)
    for figure in "read_bytes", "written_bytes":
        assert total(by_thread, figure) == total(by_file, figure)


def check_windows_add_up(weft, trace, share):
    first_ns, last_ns = span_of(weft, trace)
    border_ns = first_ns + int((last_ns - first_ns) * share)
    for job, keys, figures in [
        (["stats", "--by", TREE], TREE_COLUMNS, TREE_FIGURES),
        (["top"], "tid,thread", (*TIMES, "user_ns", "system_ns")),
        (["syscalls"], "syscall", ("count", "errors", "total_ns")),
        (["sched"], "tid,wait", ("count", "total_ns")),
        (["irq"], "name", ("count", "total_ns")),
        (["io", "--by", "file"], "file", ("read_bytes", "written_bytes")),
    ]:
        whole = weft.rows(*job, trace)
        halves = (weft.rows(*job, *window(None, border_ns), trace)
                  + weft.rows(*job, *window(border_ns), trace))
        series = weft.rows(*job, "--every", f"{(last_ns - first_ns) // 7}ns", trace)
        for figure in figures:
            assert sums(halves, keys, figure) == sums(whole, keys, figure), (job, figure)
            assert sums(series, keys, figure) == sums(whole, keys, figure), (job, figure)


def check_threads_change_nothing(weft, trace):
    for job in ["top"], ["stats", "--by", "cpu,thread,mode,submode,event"], ["sched", "--worst", 9]:
        answers = [weft(*job, "-j", threads, "--format", "csv", trace) for threads in (1, 2, 5)]
        assert len({(answer.stdout, answer.stderr) for answer in answers}) == 1


CUT_TABLES = [
    ["top"], ["cpus"], ["stats", "--by", TREE], ["stats", "--by", "event,mode"], ["memory"],
    ["syscalls", "--by", "thread,syscall"], ["syscalls", "--worst", 20],
    ["syscalls", "--histogram"], ["syscalls", "--filter", "state.tid > 3"],
    ["sched"], ["sched", "--worst", 20], ["irq", "--by", "thread,irq"], ["irq", "--worst", 20],
    ["irq", "--raised"], ["io", "--latency"], ["io", "--by", "thread,file"], ["io", "--worst", 20],
    ["io", "--by", "disk,direction,thread"], ["io", "--by", "disk", "--worst", 20],
]


def check_cut_keeps_its_window(weft, trace, folder, shares):
    first_ns, last_ns = span_of(weft, trace)
    options = window(*(first_ns + int((last_ns - first_ns) * share) for share in shares))
    weft("convert", "--to", "ctf", *options, "-o", folder, trace)
    check_tables_are_of_window(weft, folder, trace, options)


def check_tables_are_of_window(weft, folder, trace, options):
    def rows(*job):
        return Counter(tuple(row.items()) for row in weft.rows(*job))

    for job in CUT_TABLES:
        assert rows(*job, folder) == rows(*job, *options, trace), job
