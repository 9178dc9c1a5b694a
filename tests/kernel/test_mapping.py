"""Mapping files, which make an RTOS's events switches and interrupts."""

import json
import struct

import pytest

from kernel.script import Script, keyed, pick, warnings
from support.kernel_trace import write_ctf

# As in Zephyr's subsys/tracing/ctf/tsdl/metadata: no clock, packets or CPUs.
THREAD_EVENTS = {"thread_switched_out": 0x10, "thread_switched_in": 0x11, "thread_ready": 0x17}
PLAIN_EVENTS = {"isr_enter": 0x1B, "isr_exit": 0x1C, "isr_exit_to_scheduler": 0x1D, "idle": 0x1E}
THREADS = {"main": 0x20000100, "sensor": 0x20000200, "idle": 0x20000300}
MAPPING = {"version": 1, "cpu": "core", "idle": [255], "events": {
    "task_switch": {"as": "sched_switch", "prev_tid": "from", "next_tid": "to",
                    "next_comm": "label"},
    "irq_in": {"as": "irq_handler_entry", "irq": "line"},
    "irq_out": {"as": "irq_handler_exit", "irq": "line"},
}}


def write_zephyr(folder, events):
    tsdl = """
        trace { major = 1; minor = 8; byte_order = le; };
        stream { event.header := struct { integer { size = 32; } timestamp;
                                          integer { size = 8; } id; }; };"""
    for name, number in THREAD_EVENTS.items():
        tsdl += f"""event {{ name = {name}; id = {number}; fields := struct {{
            integer {{ size = 32; }} thread_id;
            integer {{ size = 8; encoding = ASCII; }} name[20]; }}; }};"""
    for name, number in PLAIN_EVENTS.items():
        tsdl += f"event {{ name = {name}; id = {number}; }};"
    return write_ctf(folder, tsdl, b"".join(
        struct.pack("<IB", time_ns % 2**32, {**THREAD_EVENTS, **PLAIN_EVENTS}[name])
        + b"".join(struct.pack("<I20s", THREADS[thread], thread.encode()) for thread in threads)
        for time_ns, name, *threads in events))


@pytest.fixture
def zephyr(tmp_path):
    """Its counter wraps on the way."""
    return write_zephyr(tmp_path / "zephyr", [(2**32 - 50 + time_ns, *rest) for time_ns, *rest in [
        (0, "thread_switched_in", "main"),
        (30, "thread_switched_out", "main"), (32, "thread_switched_in", "idle"), (33, "idle"),
        (100, "isr_enter"), (102, "isr_enter"), (103, "isr_exit"),
        (104, "thread_ready", "sensor"), (108, "isr_exit_to_scheduler"),
        (109, "thread_switched_out", "idle"), (110, "thread_switched_in", "sensor"),
        (150, "thread_switched_out", "sensor"),
    ]])


@pytest.fixture
def board(tmp_path):
    script = Script(tmp_path / "board", environment={}, context="core:u8")
    script.declare("task_switch", "from:u8 to:u8 label:string")
    for name in "irq_in", "irq_out":
        script.declare(name, "line:u8")
    for time_ns, name, values in [
        (100, "task_switch", {"from": 255, "to": 0, "label": "zero"}),
        (110, "task_switch", {"from": 255, "to": 4, "label": "four", "core": 1}),
        (120, "irq_in", {"line": 5}), (121, "irq_in", {"line": 6}),
        (123, "irq_out", {"line": 6}), (130, "irq_out", {"line": 5}),
    ]:
        script.emit(0, time_ns, name, **values)
    metadata = script.finish() / "metadata"
    metadata.write_text(metadata.read_text().replace("cpu_id", "spare"))
    return script.folder


@pytest.fixture
def mapping(tmp_path):
    def save(content):
        path = tmp_path / "mapping.json"
        path.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        return path
    return save


def test_zephyr_threads_and_interrupts(weft, zephyr):
    def rows(*job):
        return weft.rows(*job, "--map", "zephyr", zephyr)

    assert pick(rows("top"), "tid", "thread", "cpu_ns") == [
        (THREADS["sensor"], "sensor", 40), (THREADS["main"], "main", 32)]
    assert pick(rows("cpus"), "cpu", "busy_ns", "idle_ns", "unknown_ns") == [(0, 72, 78, 0)]
    assert pick(rows("irq"), "count", "min_ns", "max_ns") == [(2, 1, 8)]
    assert pick(rows("sched"), "thread", "wait", "total_ns") == [("sensor", "woken", 6)]


@pytest.fixture
def smp(tmp_path):
    script = Script(tmp_path, environment={})
    for name in "switched_out", "switched_in", "create", "abort":
        script.declare(f"thread_{name}", "thread_id:u32 name:string")
    return script


def hand_over(script, cpu, time_ns, *threads):
    for side, (number, name) in zip(("out", "in"), threads):
        script.emit(cpu, time_ns, f"thread_switched_{side}", thread_id=number, name=name)


def test_first_switch_may_leave_an_idle_thread_known_by_its_name(weft, smp):
    hand_over(smp, 0, 100, (1, "idle"), (5, "alpha"))
    hand_over(smp, 1, 130, (2, "idle 01"), (6, "beta"))
    answer = weft.json("cpus", "--map", "zephyr", smp.finish())
    assert pick(answer["rows"], "busy_ns", "idle_ns", "unknown_ns") == [(30, 0, 0), (0, 30, 0)]
    assert answer["warnings"] == []


@pytest.mark.parametrize("event, time_ns", [("abort", 105), ("abort", 120), ("create", 120)])
def test_reused_id_is_another_thread(weft, smp, event, time_ns):
    steps = [(100, (1, "idle"), (5, "old")), (110, (5, "old"), (1, "idle")),
             (130, (1, "idle"), (5, "new")), (150, (5, "new"), (1, "idle")), (time_ns,)]
    for step_ns, *threads in sorted(steps):
        hand_over(smp, 0, step_ns, *threads)
        if not threads:
            smp.emit(0, step_ns, f"thread_{event}", thread_id=5)
    rows = weft.rows("top", "--map", "zephyr", smp.finish())
    assert pick(rows, "tid", "thread", "cpu_ns") == [(5, "new", 20), (5, "old", 10)]


def test_id_of_a_deleted_rtems_thread_passes_to_another(weft, tmp_path):
    script = Script(tmp_path, environment={"domain": "kernel", "weft_dialect": "rtems"})
    script.declare("THREAD_DELETE", "data:u64")
    script.switch(0, 100, 0, 5)
    script.switch(0, 110, 5, 0)
    script.emit(0, 120, "THREAD_DELETE", data=5)
    script.switch(0, 130, 0, 5)
    script.switch(0, 150, 5, 0)
    assert pick(weft.rows("top", script.finish()), "tid", "cpu_ns") == [(5, 20), (5, 10)]


@pytest.mark.parametrize("name", ["syscall_exit", "sys_init_enter"])
def test_event_of_zephyr_is_no_call_of_linux(weft, smp, name):
    smp.declare(name, "id:u32")
    hand_over(smp, 0, 100, (1, "idle"), (5, "main"))
    smp.emit(0, 110, name)
    trace = smp.finish()
    assert "--map zephyr" in warnings(weft.json("top", trace))
    assert pick(weft.rows("top", "--map", "zephyr", trace), "cpu_ns", "system_ns") == [(10, None)]


def test_trace_of_an_unknown_tracer_suggests_a_mapping(weft, zephyr):
    assert "--map zephyr or --map FILE" in warnings(weft.json("top", zephyr))


@pytest.mark.parametrize("save", [
    lambda text: text.encode(), lambda text: text.replace("\n", "\r\n").encode("utf-8-sig")])
def test_own_mapping_names_the_cpu_and_the_idle_thread(weft, board, mapping, save):
    options = "--map", mapping(save(json.dumps(MAPPING, indent=1))), board
    assert keyed(weft.rows("top", *options), "tid,thread", "cpu_ns") == {
        (0, "zero"): 30, (4, "four"): 20}
    assert keyed(weft.rows("cpus", *options), "cpu", "idle_ns") == {0: 0, 1: 10}
    assert keyed(weft.rows("irq", *options), "irq", "total_ns") == {5: 10, 6: 2}


def with_event(**event):
    return {**MAPPING, "events": {"task_switch": event}}


@pytest.mark.parametrize("content, message", [
    (b'{\n"version": 1,\n]', "line 3: a mapping must be a JSON object"),
    (b"", "must be a JSON object"),
    ([], '"version": 1'),
    ({**MAPPING, "version": 2}, '"version": 1'),
    ({**MAPPING, "idel": []}, 'but no "idel"'),
    ({**MAPPING, "idle": "idle"}, '"idle" must be a list'),
    ({**MAPPING, "cpu": 0}, '"cpu" must be text'),
    ({**MAPPING, "cpu": "kore"}, 'has no field "kore"'),
    ({"version": 1}, '"events" must be an object'),
    ({**MAPPING, "events": {"other": {"as": "irq_handler_exit"}}}, "declare none of the events"),
    (with_event(next_tid="to"), '"as" must name an event'),
    (with_event(**{"as": "sched_switch"}), 'needs "next_tid" or "prev_tid"'),
    (with_event(**{"as": "sched_switch", "next": "to"}), 'no field "next"; it has prev_tid'),
    (with_event(**{"as": "sched_switch", "next_tid": "too"}), 'has no field "too"'),
])
def test_wrong_mapping_is_refused_with_its_cause(weft, board, mapping, content, message):
    error = weft("top", "--map", mapping(content), board, status=1).stderr
    assert "mapping.json" in error and message in error


def test_id_of_an_rtos_thread_is_hexadecimal_for_people(weft, script):
    script.switch(0, 100, 0, 0x0A010001)
    script.switch(0, 110, 0x0A010001, 4194304)
    script.switch(0, 115, 4194304, 0)
    trace = script.finish()
    assert [line.split()[1] for line in weft("top", trace).stdout.splitlines()[1:]] == [
        "0x0a010001", "4194304"]
    rows = weft.rows("top", "--filter", "state.tid == 0x0a010001", trace)
    assert pick(rows, "tid") == [0x0A010001]


def test_name_of_the_idle_thread_may_be_typed_loosely(weft, zephyr, tmp_path):
    (tmp_path / "map.json").write_text(json.dumps({"version": 1, "idle": [" IDLE "], "events": {
        "thread_switched_in": {"as": "sched_switch", "next_tid": "thread_id",
                               "next_comm": "name"}}}))
    assert weft.rows("cpus", "--map", tmp_path / "map.json", zephyr)[0]["idle_ns"] == 110 - 32


@pytest.mark.parametrize("name, is_doubted", [("zer*", False), ("zreo", True)])
def test_an_idle_name_that_no_thread_has_is_pointed_out(weft, board, tmp_path, name, is_doubted):
    (tmp_path / "map.json").write_text(json.dumps({**MAPPING, "idle": [name]}))
    assert ("misspelt" in weft("cpus", "--map", tmp_path / "map.json", board).stderr) == is_doubted
