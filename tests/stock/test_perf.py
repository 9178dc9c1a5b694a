"""perf.data that the tests write: its forms, its order, its damage, and the Linux dialect."""

import json
import random

import pytest

from support.perf_data import CALLCHAIN, CGROUP, CPU, FREQUENCY, IP, USUAL, PerfData

MS = 1_000_000
SWITCH, WAKING, MIXED = "sched:sched_switch", "sched:sched_waking", "test:mixed"


def printed(weft, *arguments, **options):
    lines = weft("print", "--format", "jsonl", *arguments, **options).stdout.splitlines()
    return [json.loads(line) for line in lines]


def numbered(times, cpus=2, **machine):
    data = PerfData(**machine).declare(MIXED).declare("cpu-clock")
    for index, time in enumerate(times):
        data.sample(MIXED, time, index % cpus, 5, 1, "a", index, "bb", 2)
    return data


def numbers(events):
    return [event["fields"]["wide"] for event in events]


@pytest.mark.parametrize("long_bytes", [4, 8])
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("form", ["file", "piped"])
def test_fields_in_each_byte_order_word_size_and_mode(weft, order, long_bytes, form):
    data = PerfData(order, long_bytes).declare(MIXED)
    data.declare("cycles:u", USUAL | CALLCHAIN | CGROUP, kind=0)
    data.comm(4, 5, "worker")
    data.sample(MIXED, 1000, 1, 5, 200, "near by", -7, "far off", -3, pid=4, flags=8)
    data.sample("cycles:u", 2000, 0, 5, pid=4, period=99, chain=(1, 2**63))
    output = weft("print", "--format", "jsonl", "-", input=getattr(data, form)(), text=False).stdout
    comm, mixed, cycles = map(json.loads, output.splitlines())
    assert comm["fields"] == {"pid": 4, "tid": 5, "comm": "worker", "exec": 0}
    assert mixed == {
        "time_ns": 1000, "host": "box", "cpu": 1, "event": MIXED,
        "context": {"pid": 4, "tid": 5, "common_flags": 8, "common_preempt_count": 0,
                    "common_pid": 5},
        "fields": {"small": 200, "near": "near by", "wide": -7, "far": "far off", "last": -3}}
    assert (cycles["event"], cycles["fields"]["period"], cycles["fields"]["ip"]) == (
        "cycles:u", 99, 0x1234)
    assert (cycles["context"]["callchain"], cycles["context"]["cgroup"]) == ([1, 2**63], 77)


@pytest.mark.parametrize("disorder", ["backward", "shuffled", "one late", "tied"])
def test_any_order_is_sorted_and_can_be_sought(weft, tmp_path, disorder):
    times = list(range(1000, 5000))
    if disorder == "backward":  # as an overwritten ring is
        times.reverse()
    elif disorder == "shuffled":
        random.Random(1).shuffle(times)
    elif disorder == "one late":
        times.append(times.pop(10))
    else:
        times = [time // 2000 * 2000 + 1 for time in times]
    path = numbered(times, cpus=1).write(tmp_path / "perf.data")
    order = sorted(range(len(times)), key=times.__getitem__)
    assert numbers(printed(weft, path)) == order
    assert numbers(printed(weft, path, "--begin", "2001ns", "--end", "3500ns")) == [
        index for index in order if 2001 <= times[index] <= 3500]


@pytest.mark.parametrize("order, parts", [("<", USUAL), ("<", USUAL | CGROUP), (">", USUAL),
                                          ("<", USUAL & ~IP | CGROUP)])
@pytest.mark.parametrize("has_disorder", [False, True])
def test_long_runs_of_tracepoints_keep_their_fields(weft, tmp_path, order, parts, has_disorder):
    data = PerfData(order).declare("sched:sched_switch", parts).declare(MIXED, parts)
    expected = []
    for index in range(1500):
        time, cpu = 1000 + (index ^ has_disorder), int(index % 50 == 0)
        if index % 3:
            data.switch(time, cpu, index, index + 1, cgroup=index)
            expected.append((time, cpu, index, "next_comm", f"t{index + 1}"))
        else:
            text = "x" * (index % 700)
            data.sample(MIXED, time, cpu, index, 1, "near", 2, text, 3, cgroup=index)
            expected.append((time, cpu, index, "far", text))
    path = data.write(tmp_path / "perf.data")
    events = printed(weft, path)
    for event, (time, cpu, index, name, text) in zip(events, sorted(expected), strict=True):
        assert (event["time_ns"], event["cpu"], event["fields"][name]) == (time, cpu, text)
        assert event["context"]["tid"] == event["context"].get("cgroup", index) == index
    assert printed(weft, path, "--filter", f'event == "{MIXED}"') == [
        event for event in events if event["event"] == MIXED]


@pytest.mark.parametrize("kind", [81, 83])
def test_records_straddle_compressed_ones(weft, tmp_path, program, kind):
    data = numbered(range(1, 3001))
    data.compress(program("zstd"), kind)
    assert numbers(printed(weft, data.write(tmp_path / "perf.data"))) == list(range(3000))


def test_unknown_records_and_hardware_data_are_skipped(weft, tmp_path):
    data = numbered([1, 2], cpus=1)
    hidden = data.records[0]
    data.records[1:1] = [data.record(60, bytes(16)), data.record(999, bytes(3)),
                         data.record(71, data.pack("Q", len(hidden)) + bytes(32)) + hidden]
    assert numbers(printed(weft, data.write(tmp_path / "perf.data"))) == [0, 1]


def test_a_folder_of_threads_is_one_recording(weft, tmp_path):
    data = numbered(range(1, 101))
    for cpu in 0, 1:
        (tmp_path / f"data.{cpu}").write_bytes(b"".join(data.records[cpu::2]))
    data.records = [data.record(68, b"")]
    (tmp_path / "data").write_bytes(data.file(is_folder=True))
    assert numbers(printed(weft, tmp_path)) == list(range(100))


def test_folders_are_searched_by_content(weft, tmp_path):
    numbered([1, 2]).write(tmp_path / "a" / "anything")
    numbered([1, 2, 3]).write(tmp_path / "a" / "perf.data.old")
    numbered([5]).write(tmp_path / "perf.data")
    (tmp_path / "notes.txt").write_text("hello")
    assert sorted(trace["events"] for trace in weft.json("count", tmp_path)["traces"]) == [1, 2]
    refusal = weft("print", tmp_path / "a", "-o", tmp_path / "perf.data", status=2)
    assert "replace a recording" in refusal.stderr


@pytest.mark.parametrize("fault, cause", [
    (lambda record: bytes(len(record)), "no record starts here"),
    (lambda record: record[:8] + b"\x63" + record[9:], "no event that the file declares"),
    (lambda record: record[:56] + b"\xff\xff" + record[58:], "run past its end"),
    (lambda record: record[:72] + b"\xff\xff" + record[74:], "run past its end"),
])
def test_a_corrupt_record_is_located_and_salvage_gives_all_others(weft, tmp_path, fault, cause):
    data = numbered(range(1, 101))
    data.records[40] = fault(data.records[40])
    path = data.write(tmp_path / "perf.data")
    offset = data.data_offset() + sum(map(len, data.records[:40]))
    message = weft("count", path, status=1).stderr
    assert f"{path}: byte {offset}: " in message and cause in message
    assert numbers(printed(weft, "--salvage", path, status=None)) == [*range(40), *range(41, 100)]


@pytest.mark.parametrize("is_killed", [False, True])
def test_a_file_without_its_end_keeps_its_whole_records(weft, tmp_path, is_killed):
    data = numbered(range(1, 101))
    content = bytearray(data.file()[:data.data_offset() + sum(map(len, data.records[:70])) + 20])
    if is_killed:
        content[48:56] = bytes(8)
    path = tmp_path / "perf.data"
    path.write_bytes(content)
    message = weft("count", path, status=1).stderr
    assert f"{path}: byte " in message and ("killed" if is_killed else "ends inside") in message
    events = printed(weft, "--salvage", path, status=None)
    assert [event["time_ns"] for event in events] == list(range(1, 71))


def test_a_loss_is_unknown_time_and_counts_once(weft, tmp_path):
    data = PerfData().declare(SWITCH)
    data.switch(1 * MS, 0, 0, 5)
    data.switch(2 * MS, 0, 5, 6)
    data.lost(7 * MS, 0, 30)
    data.switch(7 * MS, 0, 6, 5)
    data.switch(9 * MS, 0, 5, 0)
    data.other(13, data.pack("Q", 30))
    path = data.write(tmp_path / "perf.data")
    assert weft.rows("info", path)[0]["discarded_events"] == 30
    row, = weft.rows("cpus", path)
    assert (row["busy_ns"], row["unknown_ns"]) == (3 * MS, 5 * MS)


@pytest.mark.parametrize("parts", [USUAL, USUAL & ~CPU])
@pytest.mark.parametrize("name, kind, flags, periods, expected", [
    ("cpu-clock", 1, (), (MS, 3 * MS, 2 * MS), (4 * MS, 2 * MS)),
    ("cycles", 0, (FREQUENCY,), (100, 300, 200), (2 * MS, MS)),  # three samples at 1 kHz
])
def test_samples_alone_give_time_by_period(weft, tmp_path, parts, name, kind, flags, periods,
                                           expected):
    data = PerfData().declare(name, parts, kind=kind, period=1000, flags=flags)
    data.comm(5, 5, "first")
    data.comm(5, 6, "second")
    for index, (tid, period) in enumerate(zip((5, 5, 6), periods)):
        data.sample(name, (index + 1) * 5 * MS, 0, tid, pid=5, period=period)
    answer = weft.json("top", data.write(tmp_path / "perf.data"))
    assert [(row["pid"], row["thread"], row["cpu_ns"], row["blocked_ns"])
            for row in answer["rows"]] == [
        (5, "first", expected[0], None), (5, "second", expected[1], None)]
    assert "sampled" in answer["warnings"][0]


@pytest.mark.parametrize("parts", [USUAL, USUAL & ~CPU])
def test_samples_that_come_early_stand_for_less(weft, tmp_path, parts):
    data = PerfData().declare("cycles", parts, kind=0, period=1000, flags=(FREQUENCY,))
    for time, period in (0, 1), (1000, 1), (2000, 98), (12_000, 300), (MS, 600):
        data.sample("cycles", 5 * MS + time, 0, 5, pid=5, period=period)
    [row] = weft.rows("top", data.write(tmp_path / "perf.data"))
    assert row["cpu_ns"] == 1000 + 10_000 + MS


def test_switch_records_say_who_ran(weft, tmp_path):
    data = PerfData().declare("dummy", config=9)
    for time, previous, following in (1, 0, 5), (4, 5, 6), (6, 6, 0):
        data.other(15, data.pack("ii", following, following), time * MS, 0, previous, misc=1 << 13)
        data.other(15, data.pack("ii", previous, previous), time * MS + 1, 0, following)
    rows = weft.rows("top", data.write(tmp_path / "perf.data"))
    assert [(row["tid"], row["cpu_ns"]) for row in rows] == [(5, 3 * MS), (6, 2 * MS)]


@pytest.mark.parametrize("flags, blames_thread", [(0, True), (0x08, False), (0x10, False)])
def test_flags_say_whether_a_thread_was_the_waker(weft, tmp_path, flags, blames_thread):
    data = PerfData().declare(SWITCH).declare(WAKING)
    data.switch(1 * MS, 0, 0, 5)
    data.switch(2 * MS, 0, 5, 6)
    data.sample(WAKING, 8 * MS, 0, 6, "t5", 5, flags=flags)
    data.switch(8 * MS + 1, 0, 6, 5)
    data.switch(9 * MS, 0, 5, 0)
    path = data.write(tmp_path / "perf.data")
    steps = weft.rows("why", "--thread", 5, "--begin", "3000000ns", "--end", "7000000ns", path)
    assert [(step["tid"], step["state"]) for step in steps] == [
        (6, "running") if blames_thread else (5, "interrupt")]


def test_new_tasks_get_their_process_and_name(weft, tmp_path):
    data = PerfData().declare(SWITCH).declare("task:task_newtask").declare("task:task_rename")
    data.switch(1 * MS, 0, 0, 5)
    data.sample("task:task_newtask", 2 * MS, 0, 5, 6, "t5", 0x10000, pid=4)
    data.sample("task:task_newtask", 3 * MS, 0, 5, 7, "t5", 0, pid=4)
    data.switch(4 * MS, 0, 5, 6)
    data.sample("task:task_rename", 5 * MS, 0, 6, "t6", "renamed", pid=4)
    rows = weft.rows("top", data.write(tmp_path / "perf.data"))
    assert {row["tid"]: (row["pid"], row["thread"]) for row in rows} == {
        5: (4, "t5"), 6: (4, "renamed"), 7: (7, "t5")}


def test_a_name_matches_without_its_system(weft, tmp_path):
    path = numbered([1, 2, 3]).write(tmp_path / "perf.data")
    for text, count in (("mixed", 3), ('event == "mix*"', 3), ('event != "mixed"', 0),
                        ('event == "test:mixed"', 3), ("mixed.wide > 0", 2)):
        assert weft.json("count", "--filter", text, path)["events"] == count
    assert "perf record -a -e 'raw_syscalls:*'" in weft("syscalls", path).stderr


def test_a_copy_by_state_keeps_the_chosen_events(weft, tmp_path):
    data = PerfData().declare(SWITCH).declare(MIXED)
    for index in range(2000):
        tid = 5 + index % 2
        data.switch(10 * index + 1, 0, 11 - tid, tid)
        data.sample(MIXED, 10 * index + 2, 0, tid, 1, "a", index, "b", 2)
    path = data.write(tmp_path / "in" / "perf.data")
    weft("convert", "--to", "ctf", "--filter", "mixed && state.tid == 6", path,
         "-o", tmp_path / "copy")
    assert numbers(printed(weft, tmp_path / "copy", "--filter", "mixed")) == list(range(1, 2000, 2))


def test_records_of_tasks_neither_lengthen_a_recording_nor_cover_a_cpu(weft, tmp_path):
    data = PerfData().declare(SWITCH)
    for time, cpu in (1, 0), (11, 1), (30, 0):
        data.other(3, data.pack("ii16s", 9, 9, b"other"), time * MS, cpu)
    for time, *switch in (10, 0, 0, 5), (15, 1, 6, 0), (20, 0, 5, 0), (20, 1, 0, 6):
        data.switch(time * MS, *switch)
    path = data.write(tmp_path / "in" / "perf.data")
    weft("convert", "--to", "ctf", path, "-o", tmp_path / "copy")
    assert printed(weft, tmp_path / "copy") == printed(weft, path)
    for trace in path, tmp_path / "copy":
        assert [(row["busy_ns"], row["idle_ns"], row["unknown_ns"])
                for row in weft.rows("cpus", trace)] == [
            (10 * MS, 0, 0), (0, 5 * MS, 5 * MS)]


def test_ids_of_a_container_are_not_taken_for_the_kernels(weft, tmp_path):
    data = PerfData().declare(SWITCH)
    data.comm(1, 1, "inside")
    data.sample(SWITCH, MS, 0, 500, "inside", 500, 120, 1, "init", 1, 120, vtid=1)
    data.other(3, data.pack("ii16s", 1, 1, b"renamed"), 2 * MS)
    data.sample(SWITCH, 3 * MS, 1, 0, "swapper", 0, 120, 0, "inside", 500, 120)
    rows = weft.rows("top", data.write(tmp_path / "perf.data"))
    assert {row["tid"]: (row["pid"], row["thread"]) for row in rows} == {
        1: (None, "init"), 500: (None, "inside")}


ENTER, LEAVE, WAKEUP = "raw_syscalls:sys_enter", "raw_syscalls:sys_exit", "sched:sched_wakeup"


def calling(machine):
    data = PerfData().declare(SWITCH).declare(ENTER).declare(LEAVE)
    data.architecture = machine
    return data


def call(data, time, tid, number, exit_number=None, **options):
    data.sample(ENTER, time, 0, tid, number, **options)
    data.sample(LEAVE, time + 10, 0, tid, exit_number or number, 0, **options)


def calls(weft, *arguments):
    return {row["syscall"]: row["count"] for row in weft.rows("syscalls", *arguments)}


@pytest.mark.parametrize("machine, page, start, name", [
    ("x86_64", "[vdso]", 0xF7F00000, "compat_write"), ("x86_64", "[vdso]", 0x7FFDB09A9000, "stat"),
    ("x86_64", "/bin/low", 0x401000, "stat"), ("aarch64", "[sigpage]", 0xF7F00000, "compat_write"),
    ("i686", "[vdso]", 0xB7F00000, "write"), ("armv7l", "[sigpage]", 0xB6F00000, "write")])
def test_a_process_s_maps_show_how_it_numbers_calls(weft, tmp_path, machine, page, start, name):
    data = calling(machine)
    data.comm(5, 3, "worker")
    data.mmap(5, start, 4096, 0, page)
    data.switch(100, 0, 0, 3)
    call(data, 200, 3, 4, pid=5)
    call(data, 400, 3, 4, pid=5)
    data.switch(500, 0, 3, 0, pid=5)
    path = data.write(tmp_path / "perf.data")
    assert calls(weft, path) == {name: 2}
    weft("convert", "--to", "ctf", "--begin", "+200ns", path, "-o", tmp_path / "cut")
    assert calls(weft, tmp_path / "cut") == calls(weft, "--begin", "+200ns", path)


def test_an_exec_returns_under_the_new_program_s_number(weft, tmp_path):
    data = calling("x86_64")
    data.switch(100, 0, 0, 5)
    for step, numbers in enumerate([(322, 59), (4,), (59, 11), (4,), (11,), (11, 59), (4,)]):
        call(data, 200 + 100 * step, 5, *numbers)
    data.switch(1000, 0, 5, 0)
    assert calls(weft, data.write(tmp_path / "perf.data")) == {
        "execveat": 1, "execve": 1, "compat_execve": 2, "compat_write": 1, "stat": 2}


def test_the_call_by_which_a_probed_function_returns_is_named(weft, tmp_path):
    data = calling("x86_64")
    data.switch(100, 0, 0, 5)
    call(data, 200, 5, 335)
    assert calls(weft, data.write(tmp_path / "perf.data")) == {"uretprobe": 1}


def test_a_call_that_seccomp_traps_moves_no_bytes(weft, tmp_path):
    data, sendto = calling("x86_64"), 44
    data.switch(100, 0, 0, 5)
    for time in 200, 300:  # the first may have been entered before the recording
        data.sample(LEAVE, time, 0, 5, sendto, sendto)
    data.switch(400, 0, 5, 0)
    row, = weft.rows("io", data.write(tmp_path / "perf.data"))
    assert row["written_bytes"] == sendto


@pytest.mark.parametrize("woken_ms, is_told", [(500, True), (990, False)])
def test_a_cpu_whose_events_end_while_it_is_in_use_is_told(weft, tmp_path, woken_ms, is_told):
    data = PerfData().declare(SWITCH).declare(WAKEUP)
    data.switch(1 * MS, 0, 0, 7)
    data.switch(2 * MS, 1, 0, 8)
    data.switch(3 * MS, 1, 8, 0)
    data.sample(WAKEUP, woken_ms * MS, 0, 7, 8, 1)
    data.switch(1000 * MS, 0, 7, 0)
    said = " ".join(weft.json("top", data.write(tmp_path / "perf.data"))["warnings"])
    assert ("CPU 1 is not recorded after 0.003000000" in said) == is_told
