"""Spans that find themselves, how they nest, and where they may end."""

import json

import pytest

from support.kernel_trace import KernelTrace
from support.rtems_capture import Capture, switch

UST = {"domain": "ust", "tracer_name": "lttng-ust"}


def write(folder, events, host="host", environment=UST, **classes):
    """An event is a time, a name and perhaps fields. `classes` gives their fields."""
    trace = KernelTrace(folder / host, host, context="vpid:s32 vtid:s32", environment=environment)
    for name in dict.fromkeys(event[1] for event in events):
        trace.declare(name, classes.get(name.partition(":")[2] or name, classes.get("every", "")))
    for time_ns, name, *fields in events:
        trace.emit(0, time_ns, name, **{"vpid": 7, "vtid": 7, **(fields[0] if fields else {})})
    return trace.finish()


def pick(rows, *columns):
    return sorted((tuple(row[column] for column in columns) for row in rows), key=repr)


def each(weft, *arguments, columns=("span", "key", "duration_ns", "self_ns")):
    return pick(weft.rows("spans", "--worst", 999, *arguments), *columns)


@pytest.mark.parametrize("begin, end, name", [
    ("app:load_begin", "app:load_end", "load"), ("app:load__start", "app:load__done", "load"),
    ("app:load_enter", "app:load_exit", "load"), ("app:load_entry", "app:load_return", "load"),
    ("app:loadStart", "app:loadStop", "load"), ("app:LOAD_BEGIN", "app:LOAD_END", "LOAD"),
    ("app:begin_load", "app:end_load", "load"), ("app:begin", "app:end", "app"),
    ("pg:transaction_start", "pg:transaction_commit", "transaction"),
    ("probe_app:do_exit", "probe_app:do_exit__return", "do_exit")])
def test_spellings(weft, tmp_path, begin, end, name):
    fields = {"do_exit": "__probe_ip:x64", "do_exit__return": "__probe_func:x64"}
    environment = {"domain": "kernel", "tracer_name": "perf"} if "probe" in begin else UST
    folder = write(tmp_path, [(10, begin), (35, end)], environment=environment, **fields)
    assert pick(weft.rows("spans", folder), "span", "count", "total_ns") == [(name, 1, 25)]


@pytest.mark.parametrize("names", [
    ("app:restart", "app:resend"), ("app:load_begin", "app:load_exit"),
    ("lttng_ust_statedump:start", "lttng_ust_statedump:end")])
def test_lookalikes_are_no_spans(weft, tmp_path, names):
    folder = write(tmp_path, list(enumerate(names, 1)))
    assert "needs --begin-event" in weft("spans", folder, status=2).stderr


def test_a_provider_is_shown_where_it_tells_spans_apart(weft, tmp_path):
    folder = write(tmp_path, [(1, "a:run_begin"), (2, "b:run_begin"), (3, "a:io_begin"),
                              (4, "a:io_end"), (6, "b:run_end"), (9, "a:run_end")])
    assert pick(weft.rows("spans", folder), "span", "total_ns", "self_ns") == [
        ("a:run", 8, 4), ("b:run", 4, 3), ("io", 1, 1)]
    for name in "io", "a:io", "i?":
        assert pick(weft.rows("spans", "--span", name, folder), "span") == [("io",)]
    assert pick(weft.rows("spans", "--span", "b:run", folder), "self_ns") == [(3,)]


def test_the_kernels_own_pairs_give_way_to_a_programs(weft, tmp_path):
    kernel = write(tmp_path / "kernel", [(1, "reclaim_begin"), (3, "reclaim_end")],
                   environment={"domain": "kernel", "tracer_name": "lttng-modules"})
    assert pick(weft.rows("spans", kernel), "span") == [("reclaim",)]
    write(tmp_path / "ust", [(0, "app:job_begin"), (9, "app:job_end")])
    assert pick(weft.rows("spans", tmp_path), "span") == [("job",)]
    assert pick(weft.rows("spans", "--span", "*", tmp_path), "span", "self_ns") == [
        ("job", 9), ("reclaim", 2)]


def test_an_event_loops_requests_overlap_and_keep_their_own_steps(weft, tmp_path):
    folder = write(tmp_path, [
        (time_ns, f"app:{name}", {"id": number}) for time_ns, name, number in [
            (10, "job_begin", 1), (20, "job_begin", 2), (25, "job_begin", 3), (28, "job_end", 3),
            (30, "step_begin", 1), (34, "step_end", 1), (40, "step_begin", 2), (47, "step_end", 2),
            (50, "job_end", 1), (90, "job_end", 2), (95, "job_end", 8)]], every="id:u32")
    assert each(weft, folder) == [("job", 1, 40, 36), ("job", 2, 70, 63), ("job", 3, 3, 3),
                                  ("step", 1, 4, 4), ("step", 2, 7, 7)]


def test_what_outlasts_a_span_was_not_inside_it(weft, tmp_path):
    folder = write(tmp_path, [(0, "all_begin"), (10, "a_begin"), (20, "b_begin"), (30, "a_end"),
                              (45, "b_end"), (100, "all_end")])
    assert each(weft, folder) == [("a", None, 20, 20), ("all", None, 100, 65), ("b", None, 25, 25)]


def test_an_argument_that_differs_in_the_end_is_no_key(weft, tmp_path):
    folder = write(tmp_path, [
        (10, "job_begin", {"arg1": 5}), (12, "job_begin", {"arg1": 0, "vtid": 8}),
        (30, "job_end", {"arg1": 0}), (50, "job_end", {"arg1": 1, "vtid": 8})], every="arg1:u32")
    assert each(weft, folder) == [("job", 0, 38, 38), ("job", 5, 20, 20)]


def test_an_id_pairs_across_threads_but_prefers_its_own(weft, tmp_path):
    folder = write(tmp_path, [
        (time_ns, name, {"request_id": number, "vtid": tid}) for time_ns, name, number, tid in [
            (10, "job_begin", 1, 7), (11, "job_begin", 1, 8), (12, "job_begin", 2, 7),
            (20, "job_end", 1, 7), (40, "job_end", 1, 8), (52, "job_end", 2, 9)]],
        every="request_id:u32")
    assert each(weft, folder, columns=("key", "tid", "duration_ns")) == [
        (1, 7, 10), (1, 8, 29), (2, 7, 40)]


@pytest.mark.parametrize("options", [[], ["--begin-event", "call_begin", "--end-event", "call_end",
                                          "--key", "id"]])
def test_a_span_may_end_on_another_host(weft, tmp_path, options):
    write(tmp_path, [(10 * n, "call_begin", {"id": n}) for n in (1, 2, 3)], "client",
          every="id:u32")
    write(tmp_path, [(15, "call_end", {"id": 1}), (31, "call_begin", {"id": 3}),
                     (33, "call_end", {"id": 3}), (40, "call_end", {"id": 2}),
                     (41, "call_end", {"id": 9})], "server", every="id:u32")
    answer = weft.json("spans", "--by", "host", *options, tmp_path)
    assert pick(answer["rows"], "host", "count", "total_ns", "unmatched_begins",
                "unmatched_ends") == [
        ("client", 2, 25, 1, 0), ("server", 1, 2, 0, 1)]
    assert "end on another host" in "".join(answer["warnings"])


def test_rows_are_grouped_by_several_fields(weft, tmp_path):
    events = []
    for n, (verb, shard) in enumerate([("get", 1), ("put", 1), ("get", 2), ("get", 1)]):
        events += [(100 * n, "job_begin", {"verb": verb, "shard": shard}),
                   (100 * n + n + 1, "job_end")]
    folder = write(tmp_path, events, job_begin="verb:string shard:u8")
    assert pick(weft.rows("spans", "--by", "verb,shard", folder), "verb", "shard", "total_ns") == [
        ("get", 1, 5), ("get", 2, 3), ("put", 1, 2)]


def test_a_key_of_several_fields_is_shown_whole(weft, tmp_path):
    fields = {"peer": "db", "n": 4}
    folder = write(tmp_path, [(1, "job_begin", fields), (2, "job_end", fields)],
                   every="peer:string n:u8")
    assert each(weft, "--key", "peer,n", folder) == [("job", "db,4", 1, 1)]


@pytest.mark.parametrize("provider", ["lttng_ust_cyg_profile", "lttng_ust_cyg_profile_fast"])
def test_functions_have_own_time(weft, tmp_path, provider):
    is_fast = provider.endswith("fast")
    folder = write(tmp_path, [
        (time_ns, f"{provider}:func_{side}",
         {} if is_fast and side == "exit" else {"addr": address})
        for time_ns, side, address in [(1, "entry", 0x401000), (2, "entry", 0x402000),
                                       (8, "exit", 0x402000), (9, "exit", 0x401000)]],
        func_entry="addr:x64", func_exit="" if is_fast else "addr:x64")
    assert each(weft, folder) == [("0x401000", None, 8, 2), ("0x402000", None, 6, 6)]


def test_a_function_that_is_jumped_out_of_has_no_end(weft, tmp_path):
    folder = write(tmp_path, [
        (time_ns, f"lttng_ust_cyg_profile:func_{side}", {"addr": address})
        for time_ns, side, address in [(1, "entry", 1), (2, "entry", 2), (5, "exit", 1),
                                       (6, "entry", 1), (8, "exit", 1), (9, "exit", 2)]],
        every="addr:x64")
    assert pick(weft.rows("spans", folder), "span", "count", "total_ns", "unmatched_begins",
                "unmatched_ends") == [("0x1", 2, 6, 0, 0), ("0x2", 0, 0, 1, 1)]


def test_ros_2_callbacks_go_by_their_symbols(weft, tmp_path):
    folder = write(tmp_path, [
        (1, "ros2:rclcpp_callback_register", {"callback": 0xa0, "symbol": "Talker::on_timer()"}),
        (10, "ros2:callback_start", {"callback": 0xa0}),
        (14, "ros2:callback_end", {"callback": 0xa0}),
        (20, "ros2:callback_start", {"callback": 0xa0, "vpid": 8, "vtid": 8}),
        (29, "ros2:callback_end", {"callback": 0xa0, "vpid": 8, "vtid": 8})],
        every="callback:x64", rclcpp_callback_register="callback:x64 symbol:string")
    assert each(weft, folder) == [("Talker::on_timer()", 0xa0, 4, 4), ("callback 0xa0", 0xa0, 9, 9)]


@pytest.mark.parametrize("name", ["explain-perf", "explain-dat", "explain-text"])
def test_the_recorded_requests_are_those_of_the_truth(weft, unpacked, name):
    truth = json.loads((unpacked(name) / "truth.json").read_text())["requests"]
    columns = "key", "tid", "begin_ns", "end_ns"
    assert each(weft, "--span", "request", unpacked(name), columns=columns) == pick(
        [{**row, "key": row["request"]} for row in truth], *columns)


def test_functions_of_rtems(weft, tmp_path):
    capture = Capture(frequency=10**9, names={0x0A010001: "MAIN"})
    calls = [(100, "FUNCTION_ENTRY", 0x1000), (300, "FUNCTION_ENTRY", 0x2000),
             (400, "FUNCTION_EXIT", 0x2000), (900, "FUNCTION_EXIT", 0x1000)]
    capture.block([*capture.anchor(10), *switch(20, 0x09010001, 0x0A010001), *calls])
    (tmp_path / "capture.bin").write_bytes(capture.data)
    rows = weft.rows("spans", tmp_path / "capture.bin")
    assert [(row["span"], row["total_ns"], row["self_ns"]) for row in rows] == [
        ("0x1000", 800, 700), ("0x2000", 100, 100)]
