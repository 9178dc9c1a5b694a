"""Spans in ftrace's text: markers, probes and the drawing of function_graph."""

import pytest

HEADER = "# tracer: function_graph\n#\n"
RULE = " " + "-" * 42 + "\n"

# Microseconds, CPU, task, duration and drawing, as Linux 6.1 prints them.
GRAPH = [
    (100, 0, "cat-7", "", "vfs_read() {"),
    (102, 0, "cat-7", "  1.500 us", "  rw_verify_area();"),
    (103, 1, "sh-9", "+ 12.250 us", "kfree [slab]();"),
    (105, 0, "cat-7", "", "  schedule() {"),
    (106, 0, "cat-7", "", "    /* sched_switch: prev_comm=cat prev_pid=7 prev_prio=120 "
                          "prev_state=S ==> next_comm=dd next_pid=8 next_prio=120 */"),
    (110, 0, "dd-8", "", "/* B|8|copy */"),
    (120, 0, "dd-8", "", "vfs_read() {"),
    (121, 0, "dd-8", "  0.250 us", "  rw_verify_area(); /* = 0x0 */"),
    (125, 0, "dd-8", "  5.000 us", "}"),
    (130, 0, "dd-8", "", "/* E|8 */"),
    (2105, 0, "cat-7", "# 2000.125 us", "  } /* schedule */"),
    (2110, 0, "cat-7", "# 2010.000 us", "}"),
]
CALLS = [("kfree [slab]", 1, 12_250, 12_250), ("rw_verify_area", 2, 1750, 1750),
         ("schedule", 1, 2_000_125, 2_000_125), ("vfs_read", 2, 2_015_000, 8375 + 4750)]


def draw(has_times=False, has_tasks=False, has_flags=False):
    text, running = HEADER, {}
    for time_us, cpu, task, duration, drawing in GRAPH:
        if running.setdefault(cpu, task) != task:
            text += f"{RULE} {cpu}) {running[cpu]:^14} => {task:^14}\n{RULE}\n"
        running[cpu] = task
        text += (f"{10 + time_us / 10**6:12.6f} |  " * has_times + f" {cpu}) "
                 + f"{task:^14} | " * has_tasks + " d..2. | " * has_flags
                 + f"{duration:14}|  {drawing}\n")
    return text


def line(time_us, body, tid=7, cpu=0):
    return f"{'work':>16}-{tid:<7} [{cpu:03}] ..... {time_us / 10**6:12.6f}: {body}\n"


@pytest.fixture
def spans(weft, tmp_path):
    def spans(text, *options, columns=("span", "count", "total_ns", "self_ns")):
        (tmp_path / "trace.txt").write_text(text)
        answer = weft.json("spans", *options, tmp_path / "trace.txt")
        spans.warnings = "".join(answer["warnings"])
        return sorted((tuple(row[name] for name in columns) for row in answer["rows"]), key=repr)
    return spans


@pytest.mark.parametrize("columns", [(True,), (True, True), (True, True, True)])
def test_a_drawing_with_times_has_every_event(spans, columns):
    assert spans(draw(*columns)) == [("copy", 1, 20_000, 15_000), *CALLS]
    assert spans(draw(*columns), "--span", "vfs_read", "--worst", 5, columns=("tid", "end_ns")) == [
        (7, 10_002_110_000), (8, 10_000_125_000)]
    assert spans.warnings == ""


@pytest.mark.parametrize("text", [draw(), draw(has_tasks=True), draw()[len(HEADER):]], ids=range(3))
def test_a_drawing_without_times_has_durations_alone(spans, text):
    assert spans(text) == CALLS
    assert "made up, and other events are left out (3)" in spans.warnings


def test_a_thread_that_nothing_names_is_unknown(spans):
    assert spans(draw(), "--span", "kfree*", "--by", "thread", columns=("tid",)) == [(None,)]


def test_trace_cmd_draws_it_too(spans):
    text = "cpus=2\n"
    for time_us, cpu, task, duration, drawing in GRAPH:
        if "/* s" not in drawing[:9] or "}" in drawing:
            name = "funcgraph_exit:" if "}" in drawing else "funcgraph_entry:"
            body = f"{name:22}{duration:13}|  {drawing}"
            text += "" if drawing.startswith("/*") else line(time_us, body, task[-1], cpu)
    assert spans(text) == CALLS


def test_damage_in_a_drawing_has_its_line(weft, tmp_path):
    (tmp_path / "trace.txt").write_text(draw(True) + "garbage\n" + draw(True))
    number = draw(True).count("\n") + 1
    assert f"line {number}:" in weft("count", tmp_path / "trace.txt", status=1).stderr


@pytest.mark.parametrize("entry, back", [
    ("(0x40185a)", "(0x40197c <- 0x40185a)"), ("(40185a)", "(40185a <- 40197c)"),
    ("(do_exit+0x0/0x80)", "(ksys_exit+0x6b/0xf0 <- do_exit)")])
def test_probes(spans, entry, back):
    text = line(1, f"do_exit: {entry} n=40") + line(4, f"do_exit__return: {back} arg1=0x29")
    assert spans(text, "--worst", 5,
                 columns=("span", "key", "duration_ns")) == [("do_exit", 40, 3000)]


def test_a_counter_that_is_an_id_is_the_key_of_the_next_slice(spans):
    text = "".join(line(time_us, f"tracing_mark_write: {marker}") for time_us, marker in enumerate([
        "C|5|request_id|41", "C|5|queue|3", "B|5|request", "B|5|parse", "E|5", "E|5",
        "C|5|queue|4", "B|5|request", "E|5",
        "S|5|load|77", "G|5|net|fetch|78", "B|5|wait", "F|5|load|77", "H|5|net|78", "E|5"], 1))
    assert spans(text, "--worst", 9, columns=("span", "key", "duration_ns", "self_ns")) == [
        ("fetch", 78, 3000, 3000), ("load", 77, 3000, 3000), ("parse", None, 1000, 1000),
        ("request", 41, 3000, 2000), ("request", None, 1000, 1000), ("wait", None, 3000, 3000)]
