"""ftrace's text, written here as the kernel, trace-cmd, atrace and systrace print it."""

import gzip
import json
import zlib

import pytest

MIB = 1 << 20
HEADER = "# tracer: nop\n#\n#           TASK-PID     CPU#  |||||  TIMESTAMP  FUNCTION\n"


def line(time_us, body, cpu=0, task="work", tid=7, flags="d..2."):
    return f"{task:>16}-{tid:<7} [{cpu:03}] {flags} {time_us / 10**6:12.6f}: {body}\n"


def switch(time_us, prev, state, next_tid, cpu=0):
    body = (f"sched_switch: prev_comm=t{prev} prev_pid={prev} prev_prio=120 prev_state={state} "
            f"==> next_comm=t{next_tid} next_pid={next_tid} next_prio=120")
    return line(time_us, body, cpu, f"t{prev}", prev)


def marker(time_us, text, **columns):
    return line(time_us, f"tracing_mark_write: {text}", **columns)


CLEAN = (HEADER + switch(1_000_000, 0, "R", 7) + marker(1_000_010, "B|7|naïve 🧵\nsecond line")
         + line(1_000_015, "<stack trace>\n => inner\n => outer", cpu=1)
         + switch(1_000_020, 7, "S", 0))


@pytest.fixture
def write(tmp_path):
    def write(content, name="trace.txt"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name
    return write


@pytest.fixture
def read(weft, write):
    def read(content, *arguments, **options):
        printed = weft("print", "--format", "jsonl", *arguments, write(content), **options).stdout
        return [json.loads(each) for each in printed.split("\n") if each]
    return read


@pytest.mark.parametrize("head, time_ns, context", [
    ("            work-7     [003]     5.000006", 5_000_006_000, {}),
    ("            work-7     [003] dNh3     5.000006", 5_000_006_000,
     {"common_flags": 0x2d, "common_preempt_count": 3}),
    ("            work-7       (      5) [003] D.H1a     5.000006", 5_000_006_000,
     {"common_flags": 0x99, "common_preempt_count": 0xa1, "common_tgid": 5}),
    ("            work-7     (-----) [003] d..s2.1     5.000006", 5_000_006_000,
     {"common_flags": 0x11, "common_preempt_count": 0x12, "common_tgid": -1}),
    ("    work-7         3..z1.  123us+", 123_000,
     {"common_flags": 0x40, "common_preempt_count": 1}),
    ("    work-7         3....    9us ", 9000, {"common_flags": 0, "common_preempt_count": 0}),
    ("            work-7     [003] 18446744073709551", 18446744073709551, {}),
    ("weft:             work-7     [003] 1798578690.828153127", 1798578690828153127,
     {"instance": "weft"}),
    ("weft:     work-7       3.....  5.000000006", 5_000_000_006,
     {"instance": "weft", "common_flags": 0, "common_preempt_count": 0}),
    ("\twork-7 [003] 5.5", 5_500_000_000, {}),
])
def test_columns(read, head, time_ns, context):
    event, = read(f"{head}: cpu_idle:      state=2 cpu_id=3\n")
    assert (event["event"], event["cpu"], event["time_ns"]) == ("cpu_idle", 3, time_ns)
    assert event["context"] == {"common_pid": 7, "common_comm": "work", **context}
    assert event["fields"] == {"state": 2, "cpu_id": 3}


@pytest.mark.parametrize("name", ["Web Content", "a-1 [0] 1: x", "kworker/u4:0-ev", "x prev_pid=3",
                                  "#1", "a:1 [2] b", "com.example.a-very-long-name", "123", "-"])
def test_a_name_may_hold_anything(read, name):
    fields = {"prev_comm": name, "prev_pid": 7, "prev_prio": 120, "prev_state": 2,
              "next_comm": name, "next_pid": 8, "next_prio": -1}
    bodies = [f"prev_comm={name} prev_pid=7 prev_prio=120 prev_state={state} "
              f"next_comm={name} next_pid=8 next_prio=-1"
              for state in ("D ==>", "2")] + [f"{name}:7 [120] D ==> {name}:8 [-1]"]
    found = read("".join(line(5, f"sched_switch: {body}", task=name) for body in bodies))
    assert [(event["context"]["common_comm"], event["fields"]) for event in found] == [
        (name, fields)] * 3


BROKEN_NAMES = ["name\n", "a\nb", "\nlead", "x\n\ny\n", "\n", "\n" * 15, "abcdefghijklmn\n",
                "a\n# b", "#x\ny", "a\n\1b", "a\ncpus=2", "a\nb$ c", "\n-1 [0] 1.1: a:",
                "a-1 [0] 1: b\nc", "a pid=1\nb", "a]\nb", "a: b\nc"]


def named_events(name):
    """The text of events that hold the name, and their fields."""
    task = {"comm": name, "pid": 7}
    both = {"prev_comm": name, "prev_pid": 7, "prev_prio": 120, "prev_state": 1,
            "next_comm": name, "next_pid": 8, "next_prio": 120}
    return [
        (f"sched_switch: prev_comm={name} prev_pid=7 prev_prio=120 prev_state=S ==> "
         f"next_comm={name} next_pid=8 next_prio=120", both),
        (f"sched_switch:    {name}:7 [120] S ==> {name}:8 [120]", both),
        (f"sched_process_wait: comm={name} pid=7 prio=1", {**task, "prio": 1}),
        (f"sched_process_exec: filename=/a/long/path/to/{name} pid=7 old_pid=7",
         {"filename": f"/a/long/path/to/{name}", "pid": 7, "old_pid": 7}),
        (f"block_unplug: [{name}] 3", {"comm": name, "nr_rq": 3}),
        ("cpu_idle: state=1", {"state": 1})]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("head, width", [
    ("{:>16}-7       [001] d..2.     5.000006", 16), ("weft: {:>16}-7     [001]     5.000006", 16),
    ("{:>8.8}-7         1d..2.    6us ", 8)])
def test_a_name_may_hold_newlines(weft, write, read, head, width, newline):
    cases = [(name, body, fields) for name in BROKEN_NAMES for body, fields in named_events(name)
             if not ("exec" in body and "\n-1 [0]" in name)]
    text = "".join(f"{head.format(name)}: {body}\n" for name, body, _ in cases)
    found = read(text.replace("\n", newline))
    assert [(event["context"]["common_comm"], event["context"]["common_pid"], event["fields"])
            for event in found] == [(name[:width], 7, fields) for name, _, fields in cases]
    number = text.count("\n") + 1
    assert f"line {number}: " in weft("count", write(text + "\1\n"), status=1).stderr


def test_newlines_in_the_names_of_an_unknown_event(read):
    found = read(line(5, "own: comm=a\nb pid=7") + line(6, "last: pid=7 comm=\n\nc") + "\n")
    assert [event["fields"] for event in found] == [{"comm": "a\nb", "pid": 7},
                                                    {"pid": 7, "comm": "\n\nc"}]


def test_event_cut_after_the_newline_of_a_name_is_damage(weft, write, read):
    text = switch(1, 0, "R", 7) * 2 + line(2, "sched_waking: comm=a\nb pid=12")[:-2]
    assert "line 3: the last line has no end" in weft("count", write(text), status=1).stderr
    assert len(read(text, "--salvage", status=3)) == 2


def test_border_of_a_piece_may_fall_anywhere_in_a_broken_event(weft, write):
    name = "\n-1 [0] 1.1: a:"
    broken = line(2, f"sched_process_wait: comm={name} pid=7 prio=1", task=name)
    plain = switch(1, 0, "R", 7)
    count = MIB // len(plain) - 2
    starts = [0] + [index + 1 for index, byte in enumerate(broken) if byte == "\n"]
    for before in {start + shift for start in starts for shift in (-1, 0, 1)}:
        text = plain * count + "#" * (MIB - before - count * len(plain) - 1) + "\n" + broken * 2
        assert weft.json("count", write(text))["names"] == {"sched_switch": count,
                                                            "sched_process_wait": 2}


@pytest.mark.parametrize("name", ["name\n", "\n", "a-1\n", "\n" * 7])
@pytest.mark.parametrize("has_tasks", [False, True])
def test_newlines_in_a_drawing_of_calls(read, name, has_tasks):
    task = f"{name}-7".center(14)
    start = f"    1.000000 |   0) {task + ' | ' if has_tasks else ''}"
    rule = " " + "-" * 42 + "\n"
    found = read(f"# tracer: function_graph\n{rule} 0)    <idle>-0    => {task}\n{rule}\n"
                 f"{start}  1.500 us    |  work();\n"
                 f"{start}              |  /* sched_process_wait: comm=*/{name} pid=7 prio=1 */\n"
                 f"{rule} 0) {task} =>    <idle>-0   \n{rule}\n")
    assert [event["context"] for event in found] == [{"common_pid": 7, "common_comm": name}] * 2
    assert found[1]["fields"] == {"comm": f"*/{name}", "pid": 7, "prio": 1}


BYTES = ", ".join(f"{byte:02x}" for word in (3, 0xfffffff0, 0, 1, 2, 258)
                  for byte in word.to_bytes(4, "little"))
REQUEST = {"dev": 254 << 20 | 16, "rwbs": "WS", "cmd": "", "sector": 264192, "nr_sector": 8}
BODIES = [
    ("sched_wakeup: a b:9 [98] success=1 CPU:002", "sched_wakeup",
     {"comm": "a b", "pid": 9, "prio": 98, "success": 1, "target_cpu": 2}),
    ("sched_process_fork: comm=a pid=1 child_comm=b child_pid=2", "sched_process_fork",
     {"parent_comm": "a", "parent_pid": 1, "child_comm": "b", "child_pid": 2}),
    ("task_newtask: pid=2 comm=a clone_flags=1200000 oom_score_adj=-17", "task_newtask",
     {"pid": 2, "comm": "a", "clone_flags": 0x1200000, "oom_score_adj": -17}),
    ("sys_enter: NR 1 (10, ffffffffffffffff, 0, a, b, c)", "sys_enter",
     {"id": 1, "args": [16, 2**64 - 1, 0, 10, 11, 12]}),
    (f"sys_enter: id=0x4 args=ARRAY[{BYTES}]", "sys_enter",
     {"id": 4, "args": [3, 0xfffffff0, 0, 1, 2, 258]}),
    ("sys_exit: NR -1 = -4", "sys_exit", {"id": -1, "ret": -4}),
    ("sys_read(fd: 10, buf: 7ffe0b, count: 0x400)", "sys_enter_read",
     {"fd": 16, "buf": 0x7ffe0b, "count": 1024}),
    ("sys_enter_close: fd: 0x00000003", "sys_enter_close", {"fd": 3}),
    ("sys_getpid()", "sys_enter_getpid", {}),
    ("sys_read -> 0xfffffffffffffff5", "sys_exit_read", {"ret": -11}),
    ("sys_exit_open: 0xfffffffe", "sys_exit_open", {"ret": -2}),
    ("irq_handler_exit: irq=25 ret=unhandled", "irq_handler_exit", {"irq": 25, "ret": 0}),
    ("softirq_entry: vec=7 [action=SCHED]", "softirq_entry", {"vec": 7}),
    ("block_rq_issue: 254,16 WS 4096 () 264192 + 8 be,0,4 [a [b]]", "block_rq_issue",
     {**REQUEST, "bytes": 4096, "ioprio": 2 << 13 | 4, "comm": "a [b]"}),
    ("block_rq_complete: 254,16 WS () 264192 + 8 [-5]", "block_rq_complete",
     {**REQUEST, "error": -5}),
    ("print: tracing_mark_write: C|1|a: b|2", "print",
     {"ip": "tracing_mark_write", "buf": "C|1|a: b|2"}),
    ("schedule <-do_idle", "function", {"ip": "schedule", "parent_ip": "do_idle"}),
    ("#1 inner/outer(us): 3/4", "unnamed", {"text": "#1 inner/outer(us): 3/4"}),
    ("mmc: cmd=25,addr=0x002c, what=two words comm=12 mode=0644 big=18446744073709551615 cmd=1",
     "mmc",
     {"cmd": 25, "addr": 0x2c, "what": "two words", "comm": "12", "mode": "0644", "big": 2**64 - 1,
      "cmd__6": 1}),
    ("probe: (ip_output+0x0/0x10) len=5 at=00000000a83ffcf6", "probe",
     {"__probe_ip": "ip_output+0x0/0x10", "len": 5, "at": 0xa83ffcf6}),
    ("driver: its state\n  follows", "driver", {"text": "its state\n  follows"}),
]


def test_fields_are_those_of_the_tracepoints(read):
    found = read("".join(line(5, body) for body, _, _ in BODIES))
    assert [(event["event"], event.get("fields", {})) for event in found] == [
        each[1:] for each in BODIES]


def test_a_value_that_is_ever_text_is_always_text_and_new_keys_are_kept(read):
    found = read("".join(line(5, f"own: {body}")
                         for body in ("a=1 b=0", "a=x b=0x10", "a=y c=3 b=2")))
    assert [event["fields"] for event in found] == [
        {"a": "1", "b": 0}, {"a": "x", "b": 16}, {"a": "y", "c": 3, "b": 2}]


@pytest.mark.parametrize("state, number", [
    ("R", 0), ("R+", 256), ("S", 1), ("D|K", 2), ("D|N", 128), ("I", 128), ("x", 16), ("Z", 32),
    ("P", 64), ("t", 8)])
def test_states_have_the_numbers_of_new_kernels(read, state, number):
    assert read(switch(5, 7, state, 0))[0]["fields"]["prev_state"] == number


def test_preempted_thread_waits_for_a_cpu_and_a_copy_agrees(weft, write, tmp_path):
    path = write(switch(10, 0, "R", 7) + switch(20, 7, "R+", 8) + switch(50, 8, "S", 7)
                 + switch(60, 7, "S", 0)
                 + line(61, "sched_waking: comm=t8 pid=8 prio=120 target_cpu=000"))
    weft("convert", "--to", "ctf", path, "-o", tmp_path / "copy")
    for source in path, tmp_path / "copy":
        rows = weft.rows("why", "--thread", 7, "--begin", "20000ns", "--end", "50000ns", source)
        row, = (row for row in rows if row["end_ns"] - row["begin_ns"] == 30_000)
        assert "preempted" in row.values()


@pytest.mark.parametrize("number, name, address", [
    (202, "futex", "7f0000001000"), (98, "futex", "7f0000001000"), (240, None, "b0001000")])
def test_calls_are_named_where_their_arguments_show_the_machine(weft, write, number, name, address):
    rows = weft.rows("syscalls", write(
        switch(1, 0, "R", 7) + line(2, f"sys_enter: NR {number} ({address}, 81, 1, 0, 0, 0)")
        + line(3, f"sys_exit: NR {number} = 0")))
    assert [row["syscall"] if row["syscall"].isalpha() else None for row in rows] == [name]


def page(text):
    return ('<!DOCTYPE html>\n<script>var a = "# tracer: nop";</script>\n'
            '  <script class="trace-data" type="application/text">\nPROCESS DUMP\n  </script>\n'
            f'  <script class="trace-data" type="application/text">\n{text}  </script>\n'
            '  <script class="trace-data" type="application/text">\n{"traceEvents": []}'
            '  </script>\n</html>')


WRAPPINGS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CRCRLF": lambda text: text.replace("\n", "\r\r\n"),
    "mark": lambda text: "\ufeff" + text,
    "mark, no header": lambda text: "\ufeff" + text.removeprefix(HEADER),
    "UTF-16": lambda text: ("\ufeff" + text.replace("\n", "\r\n")).encode("utf-16-le"),
    "UTF-16BE": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "prompts": lambda text: f"Last login: today\nroot@box:~# cat trace\n{text}root@box:~# ",
    "atrace": lambda text: f"capturing trace... done\nTRACE:\n{text}",
    "atrace -z": lambda text: b"capturing trace... done\nTRACE:\n" + zlib.compress(text.encode()),
    "adb shell": lambda text: (b"TRACE:\n" + zlib.compress(text.encode(), 0)).replace(
        b"\n", b"\r\n"),
    "zlib": lambda text: zlib.compress(text.encode()),
    "gzip": lambda text: gzip.compress(text.encode()),
    "page": page,
    "old page": lambda text: ('<html>\n  var linuxPerfData = "\\\n'
                              + text[:-1].replace("\n", "\\n\\\n") + '\\n";\n'),
    "no last newline": lambda text: text[:-1],
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
def test_wrapped_text_reads_like_clean_text(read, wrapping):
    clean = read(CLEAN)
    assert [event["fields"] for event in clean[1:3]] == [
        {"buf": "B|7|naïve 🧵\nsecond line"}, {"caller": "inner;outer"}]
    assert [event | {"host": 0} for event in read(WRAPPINGS[wrapping](CLEAN))] == [
        event | {"host": 0} for event in clean]


def test_found_in_folders_and_on_standard_input_but_not_where_quoted(weft, write, tmp_path):
    write(CLEAN, "any name")
    write("# Notes\n" + switch(1, 0, "R", 7) + "which shows\nthat it ran\n", "notes.md")
    assert [(row["host"], row["format"]) for row in weft.rows("info", tmp_path)] == [
        (tmp_path.name, "ftrace text")]
    assert weft.json("count", "-", input=CLEAN)["names"] == {"sched_switch": 2,
                                                             "tracing_mark_write": 1,
                                                             "kernel_stack": 1}


def test_late_lines_are_sorted_and_a_marker_at_zero_does_not_lengthen_the_trace(weft, write, read):
    text = "".join(marker(time_us, str(index))
                   for index, time_us in enumerate((50, 70, 60, 60, 80, 40, 0)))
    assert [event["fields"]["buf"] for event in read(text)] == list("6502314")
    assert weft.rows("info", write(text))[0]["begin_ns"] == 40_000


@pytest.mark.parametrize("notice, told", [
    ("CPU:1 [LOST 12 EVENTS]", "12 events"), ("CPU:1 [12 EVENTS DROPPED]", "12 events"),
    ("weft: CPU:1 [12 EVENTS DROPPED]", "12 events"), ("CPU:1 [LOST EVENTS]", "1 packet"),
    ("CPU:1 [EVENTS DROPPED]", "1 packet")])
def test_lost_events_are_unknown_time_on_their_cpu(weft, write, tmp_path, notice, told):
    path = write(switch(10, 0, "R", 5) + switch(10, 0, "R", 7, cpu=1) + f"{notice}\n"
                 + switch(40, 8, "S", 0, cpu=1)
                 + switch(50, 5, "S", 0))
    answer = weft.json("cpus", path)
    assert f"{told} on CPU 1 between 0.000010000 and 0.000040000" in "".join(answer["warnings"])
    assert [row["unknown_ns"] for row in answer["rows"]] == [0, 30_000]
    weft("convert", "--to", "ctf", path, "-o", tmp_path / "copy")
    assert [row["unknown_ns"] for row in weft.rows("cpus", tmp_path / "copy")] == [0, 30_000]


def test_a_cpu_with_no_lines_was_quiet_unless_the_ring_overflowed(weft, write):
    text = switch(10, 0, "R", 5) + switch(30, 7, "S", 0, cpu=1) + switch(50, 5, "S", 0)
    assert [(row["busy_ns"], row["unknown_ns"]) for row in weft.rows("cpus", write(text))] == [
        (40_000, 0), (20_000, 0)]
    answer = weft.json("cpus", write("# entries-in-buffer/entries-written: 3/10   #P:2\n" + text))
    assert [(row["busy_ns"], row["unknown_ns"]) for row in answer["rows"]] == [
        (40_000, 0), (0, 20_000)]
    assert "discarded 7 events before" in "".join(answer["warnings"])


def test_markers_are_spans(weft, write):
    rows = weft.rows("spans", write(
        marker(1, "E|5") + marker(10, "B|5|outer") + marker(11, "B|5|other", tid=8, cpu=1)
        + marker(12, "B|5|inner")
        + marker(13, "C|5|count|1") + marker(14, "S|5|async|1") + marker(15, "E")
        + marker(30, "E|5|outer")
        + marker(31, "E|5", tid=8, cpu=1) + marker(40, "F|5|async|1", tid=8, cpu=1)
        + marker(41, "Begin")))
    assert {row["span"]: (row["total_ns"], row["unmatched_ends"]) for row in rows} == {
        "outer": (20_000, 0), "inner": (3000, 0), "other": (20_000, 0), "async": (26_000, 0),
        "(unknown)": (0, 1)}


GOOD = switch(10, 0, "R", 7)


@pytest.mark.parametrize("bad, cause", [
    ("garbage\n", "is not an event"), (GOOD[40:], "is not an event"),
    (GOOD[:30] + "\n", "is not an event"),
    (GOOD.replace("[000]", "[65536]"), "is not an event"),
    (GOOD.replace("0.0", "99999999999.0"), "is not an event"),
    ("\0" * 100 + GOOD, "NUL"), ("\0" * 3 * MIB + "\n", "NUL"), (GOOD[:90] + GOOD[20:], "garbled"),
    (marker(10, "x" * 70_000), "64 KiB")], ids=range(9))
def test_damage_has_a_line_and_salvage_keeps_the_rest(weft, write, read, bad, cause):
    text = HEADER + GOOD + bad + switch(20, 7, "S", 0)
    message = weft("count", write(text), status=1).stderr
    assert "trace.txt: line 5: " in message and cause in message
    assert f"skipped {len(bad)} bytes" in weft("count", "--salvage", write(text), status=3).stderr
    assert [event["time_ns"] for event in read(text, "--salvage", status=3)] == [10_000, 20_000]


@pytest.mark.parametrize("kept", [3, 20, 50, 80, len(GOOD) - 2])
def test_cut_line_is_never_an_event(weft, write, read, kept):
    text = GOOD + marker(11, "B|1|a") + GOOD[:kept]
    assert "line 3: the last line has no end" in weft("count", write(text), status=1).stderr
    assert len(read(text, "--salvage", status=3)) == 2


@pytest.mark.parametrize("content, message", [
    (page(CLEAN + "garbage\n"), "line 17: the line is not"),
    (page(CLEAN).split("next_comm=t0")[0], "the page ends inside its trace"),
    (zlib.compress(CLEAN.encode(), 0)[:-30], "the compressed text ends early"),
    (zlib.compress(CLEAN.encode())[:-4] + b"sum!", "the compressed text is corrupt")], ids=range(4))
def test_damage_inside_a_wrapping(weft, write, read, content, message):
    assert message in weft("count", write(content), status=1).stderr
    assert read(content, "--salvage", status=3)[:3] == read(CLEAN)[:3]


@pytest.mark.parametrize("text, message", [
    ("# tracer: function_graph\n 0) schedule();\n", "options/funcgraph-duration"),
    ("".join(line(5, f"event{index}: a=1") for index in range(17_000)), "limit of 16384 kinds"),
    (HEADER + (GOOD + "garbage\n") * 1100, "limit of 1024 places")], ids=range(3))
def test_refusals(weft, write, text, message):
    assert message in weft("count", "--salvage", write(text), status=1).stderr


@pytest.mark.parametrize("shift", [-1, 0, 1])
def test_last_line_at_the_border_of_a_piece_counts_once(weft, write, shift):
    text = GOOD * (MIB // len(GOOD) - 1)
    text += "#" * (MIB + shift - len(text) - 1) + "\n" + GOOD
    for ending in text, text[:-1]:
        assert weft.json("count", write(ending))["names"] == {"sched_switch": MIB // len(GOOD)}


def test_pieces_and_threads_change_nothing(weft, write):
    """Stacks, losses and CRLF lie across the borders of the pieces, at whatever byte."""
    unit = "<stack trace>" + "\n => function" * 40
    text = "".join(line(index + 1, unit, cpu=index % 70)
                   + "CPU:3 [LOST 2 EVENTS]\n" * (index % 100 == 0)
                   for index in range(6000)).replace("\n", "\r\n")
    assert len(text) > 3 * MIB
    for threads in 1, 3:
        printed = weft("print", "--format", "jsonl", "-j", threads, write(text)).stdout.splitlines()
        found = [(e["time_ns"], e["cpu"], e["fields"]["caller"]) for e in map(json.loads, printed)]
        assert found == [(1000 * (index + 1), index % 70, ";".join(["function"] * 40))
                         for index in range(6000)]
        assert weft.rows("info", "-j", threads, write(text))[0]["discarded_events"] == 120
        number = text.count("\n") + 1
        message = weft("count", "-j", threads, write(text + "\1\n"), status=1).stderr
        assert f"line {number}: " in message


@pytest.mark.parametrize("header, advice", [
    (HEADER, "`echo sched:sched_switch >> /sys/kernel/tracing/set_event`"),
    ("cpus=1\n", "`trace-cmd record -e sched:sched_switch`"),
])
def test_advice_is_in_the_words_of_the_recorder(weft, write, header, advice):
    assert advice in weft("top", write(header + marker(1_000_000, "hello"))).stderr


def test_leader_keeps_its_name_when_another_thread_execs(weft, write):
    text = (HEADER + switch(1, 0, "R", 7) + switch(11, 7, "Z", 8)
            + line(20, "task_rename: pid=7 oldcomm=t8 newcomm=next oom_score_adj=0")
            + line(21, "sched_process_exec: filename=/bin/next pid=7 old_pid=8", task="next")
            + switch(41, 7, "S", 0).replace("t7", "next"))
    assert [(row["thread"], row["cpu_ns"]) for row in weft.rows("top", write(text))] == [
        ("next", 30_000), ("t7", 10_000)]


def test_numbers_that_the_option_fields_prints_twice_are_numbers(weft, write, read):
    def twice(time_us, prev, next_tid):
        return line(time_us, f"sched_switch: prev_comm=t{prev} prev_pid={prev:#x} ({prev}) "
                    f"prev_prio=0x78 (120) prev_state=0x1 (1) next_comm=t{next_tid} "
                    f"next_pid={next_tid:#x} ({next_tid}) next_prio=0x78 (120)", tid=prev)

    text = HEADER + twice(10, 0, 26) + line(20, "own: ret=0xfffffffe (-2) to=0x1 (one)", tid=26)
    assert read(text)[1]["fields"] == {"ret": -2, "to": "0x1 (one)"}
    rows = weft.rows("top", write(text + twice(40, 26, 0)))
    assert [(row["tid"], row["cpu_ns"]) for row in rows] == [(26, 30_000)]
