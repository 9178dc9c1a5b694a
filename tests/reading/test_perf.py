"""What `perf data convert --to-ctf` writes."""

from support.kernel_trace import KernelTrace

PERF = {"host": "board7", "release": "6.1.0", "domain": "kernel", "tracer_name": "perf"}


def build(folder, undated_cpu=0):
    trace = KernelTrace(folder, environment=PERF)
    trace.declare("perf_comm", "tid:s32")
    trace.emit(undated_cpu, 0, "perf_comm", tid=7)
    trace.emit(0, 9_000_000, "sched_switch", prev_tid=0, next_tid=7)
    trace.emit(0, 9_002_000, "sched_switch", prev_tid=7, next_tid=0)
    metadata = trace.finish() / "metadata"
    metadata.write_text("".join(line for line in metadata.read_text().splitlines(True)
                                if not line.startswith(("hostname", "kernel_release"))))
    return folder


def test_host_and_kernel_have_other_names(weft, tmp_path):
    assert weft.rows("info", build(tmp_path))[0]["host"] == "board7"
    assert "6.1.0" in weft("report", tmp_path).stdout


def test_records_without_a_time_are_outside_the_span(weft, tmp_path):
    for cpu in 0, 1:
        trace = build(tmp_path / str(cpu), cpu)
        row, = weft.rows("info", trace)
        assert (row["begin_ns"], row["end_ns"]) == (9_000_000, 9_002_000)
        assert weft.rows("cpus", trace)[0]["busy_ns"] == 2000
        assert len(weft("print", trace).stdout.splitlines()) == 3
