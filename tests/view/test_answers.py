"""What the server tells the page, against built truths and the other commands."""

import os
from collections import Counter, namedtuple

import pytest

from support.cluster import ORIGIN_NS
from support.command import PROJECT
from support.kernel_trace import KernelTrace

MS = 10**6
STATES = ("unknown user syscall trap irq softirq kernel running idle preempted woken new blocked "
          "uninterruptible").split()
Span = namedtuple("Span", "begin end count times name")


def read_numbers(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def read_lane(server, lane, begin, end, resolution):
    data = server.get("lanes", begin, end, resolution, lane)
    assert int.from_bytes(data[:4], "little") == len(data) - 4
    numbers = read_numbers(data[4:])
    time, spans = next(numbers), []
    for tag in numbers:
        if tag % 16 == 15:
            present = next(numbers)
            times = {state: next(numbers) for bit, state in enumerate(STATES) if present >> bit & 1}
            count, name = tag // 16, 0
        else:
            times, count, name = {STATES[tag % 16]: next(numbers)}, 1, tag // 16
            next(numbers)
        spans.append(Span(time, time + sum(times.values()), count, times, name))
        time = spans[-1].end
    return spans


def events_of(server, begin, end, lane=0, skipped=0, text=""):
    return server.json("events", begin, end, lane, skipped, f":{text}")["events"]


def steps_of(path):
    time, steps = path["begin"], []
    for length, step, *_ in path["segments"]:
        steps.append({**path["steps"][step], "begin": time, "end": time + length})
        time += length
    return steps


def lane_of(host, tid):
    return next(thread["lane"] for thread in host["threads"] if thread["tid"] == tid)


def test_thread_lane_holds_its_states(serve, story):
    with serve(story) as server:
        host, = server.overview["hosts"]
        spans = read_lane(server, lane_of(host, 7), 0, 10 * MS, 1000)
    assert (server.overview["origin"], server.overview["length"]) == (str(ORIGIN_NS), 20 * MS)
    names = [None, *host["names"]]
    assert [(span.begin / MS, *span.times, names[span.name]) for span in spans] == [
        (0, "user", None), (1, "syscall", "read"), (2, "blocked", "read"), (8, "woken", None),
        (8.5, "syscall", "read"), (9, "user", None)]
    assert host["losses"] == [
        {"cpu": 2, "begin": 15 * MS, "end": 17 * MS, "count": 5, "unit": "events"}]


def test_what_is_learnt_later_corrects_the_lanes(serve, tmp_path):
    """Thread 7 is interrupted 100 times in a call that only its exit names. Then 8 makes 100 calls
    in a run that a switch contradicts."""
    trace = KernelTrace(tmp_path)
    trace.emit(0, 0, "sched_switch", prev_tid=0, next_tid=7)
    for time in range(10, 1010, 10):
        trace.emit(0, time, "irq_handler_entry", irq=1)
        trace.emit(0, time + 1, "irq_handler_exit", irq=1)
    trace.emit(0, 1100, "syscall_exit_read")
    trace.emit(0, 2000, "sched_switch", prev_tid=7, prev_state=1, next_tid=8)
    for time in range(2010, 3010, 10):
        trace.emit(0, time, "syscall_entry_close")
        trace.emit(0, time + 1, "syscall_exit_close")
    trace.emit(0, 4000, "sched_switch", prev_tid=9, prev_state=1, next_tid=0)
    trace.emit(0, 5000, "sched_switch", prev_tid=0, next_tid=10)
    with serve(trace.finish()) as server:
        host, = server.overview["hosts"]
        modes = host["cpus"][0]["modes"]
        spans = read_lane(server, modes, 0, 5000, 0)
        assert read_lane(server, lane_of(host, 7), 0, 2000, 0) == spans[:202]
        voided = read_lane(server, lane_of(host, 8), 0, 4000, 0)
        totals = server.json("totals", 500, 4500)[modes - 1]
    assert {host["names"][span.name - 1] for span in spans[:201:2]} == {"read"}
    assert [span.times for span in spans[200:203]] == [
        {"syscall": 99}, {"user": 900}, {"unknown": 2000}]
    assert {state for span in voided for state in span.times} == {"unknown"}
    assert {state: time for state, time in zip(STATES, totals[1:]) if time} == {
        "syscall": 549, "irq": 51, "user": 900, "unknown": 2000, "idle": 500}


@pytest.mark.parametrize("options", [(), ("--begin", "+0s"), ("--filter", "event == perf_comm")])
def test_events_without_a_time_are_counted_too(serve, weft, options):
    recording = PROJECT / "examples/shop.tar.zst"
    with serve(*options, recording) as server:
        dated = sum(lane["count"] for lane in server.overview["hosts"][0]["events"])
        undated = server.overview["undatedCount"]
    assert dated + undated == weft.json("count", *options, recording)["events"]
    assert (undated > 0) == ("--begin" not in options)


def test_filter_on_the_state_selects_the_marks(serve, story):
    with serve("--filter", 'state.mode == "syscall"', story) as server:
        marked = {lane["cpu"]: lane["count"] for lane in server.overview["hosts"][0]["events"]}
        assert marked == Counter(event["cpu"] for event in events_of(server, 0, 20 * MS))
    assert marked == {0: 3, 1: 3}  # the first exit too: it proves the mode before it


def test_path_of_a_wait_is_that_of_why(serve, weft, story):
    with serve(story) as server:
        path = server.json("path", 2 * MS, 8 * MS, lane_of(server.overview["hosts"][0], 7))
    steps = [(one["tid"], one["state"], one["begin"], one["end"]) for one in steps_of(path)]
    assert [step[:2] for step in steps] == [(8, "timer"), (8, "woken"), (8, "running")]
    rows = weft.rows("why", "--thread", 7, "--begin", "+2ms", "--end", "+7999999ns", story)
    assert steps == [(row["tid"], row["state"], row["begin_ns"] - ORIGIN_NS,
                      row["end_ns"] - ORIGIN_NS) for row in rows]


def test_window_moves_the_origin_and_filter_leaves_states_whole(serve, story):
    with serve("--begin", "+5ms", "--end", "+9ms", "--filter", 'event == "timer_*"',
               story) as server:
        host, = server.overview["hosts"]
        first = read_lane(server, lane_of(host, 7), 0, MS, 1000)[0]
        events = events_of(server, 0, 4 * MS)
    assert server.overview["origin"] == str(ORIGIN_NS + 5 * MS)
    assert (first.begin, first.times) == (0, {"blocked": 3 * MS})
    assert [(event["time"], event["cpu"]) for event in events] == [(900_000, 1), (1_100_000, 1)]
    assert [(lane["cpu"], lane["count"]) for lane in host["events"]] == [(1, 2)]
    assert host["losses"] == []


def test_fields_of_every_kind_are_listed(serve, tmp_path):
    trace = KernelTrace(tmp_path)
    trace.declare("all", tsdl="""s32 _a; x64 _b; enum : u8 { on = 1 } _c; string _d;
        struct { u8 _e[2]; } _f;
        floating_point { exp_dig = 8; mant_dig = 24; align = 8; } _g;""")
    trace.declare("long", "text:string")
    trace.emit_bytes(0, 10, "all", b"\xfe\xff\xff\xff\xff" + bytes(7) + b"\1hi\0\3\4\0\0\xc0\x3f")
    trace.emit(1, 20, "long", text="x" * 5000)
    with serve(trace.finish()) as server:
        first, second = events_of(server, 0, 11)
        lane = server.overview["hosts"][0]["events"][1]["lane"]
        assert events_of(server, 0, 11, lane) == [second]
    assert first["fields"] == 'a = -2, b = 0xff, c = 1 (on), d = "hi", f = {e = [3, 4]}, g = 1.5'
    assert second["fields"].endswith("...") and len(second["fields"]) < 2100


@pytest.fixture(scope="module")
def dense_server(serve, dense):
    with serve(dense) as server:
        yield server


@pytest.mark.parametrize("resolution", [2**18, 3_000_001, 2**28])
def test_summaries_are_few_and_add_up_to_the_intervals(dense_server, resolution):
    lane = dense_server.overview["hosts"][0]["cpus"][0]["modes"]
    begin, end = 1000 * MS, 4000 * MS
    coarse = read_lane(dense_server, lane, begin, end, resolution)
    assert coarse[0].begin <= begin and coarse[-1].end >= end
    assert len(coarse) <= 2 * ((end - begin) // resolution + 3)

    exact, time = [], coarse[0].begin + 1
    while time <= coarse[-1].end:
        exact += read_lane(dense_server, lane, time, time + 30_000, 0)
        time = exact[-1].end + 1
        if len(exact) > 400:
            break
    for summary in (span for span in coarse if span.end <= exact[-1].end):
        parts = [span for span in exact if summary.begin <= span.begin < summary.end]
        assert summary.count == len(parts)
        assert summary.times == sum((Counter(part.times) for part in parts), Counter())
        assert summary.count == 1 or all(part.end - part.begin < resolution for part in parts)


def test_totals_of_a_range_are_those_of_top_and_count(dense_server, weft, dense):
    begin, end = 1_234_567_891, 61_234_567_891
    totals = dense_server.json("totals", begin, end)
    host, = dense_server.overview["hosts"]
    window = "--begin", f"+{begin}ns", "--end", f"+{end - 1}ns"
    rows = weft.rows("top", *window, dense)
    assert len(rows) == 8
    for row in rows:
        times = dict(zip(STATES, totals[lane_of(host, row["tid"]) - 1][1:]))
        assert sum(times[state] for state in STATES[1:8]) == row["cpu_ns"]
        assert times["user"] == row["user_ns"]
        assert times["woken"] + times["preempted"] == row["wait_cpu_ns"]
        assert times["blocked"] == row["blocked_ns"]
    assert sum(totals[lane["lane"] - 1][0] for lane in host["events"]) \
        == weft.json("count", *window, dense)["events"]


def test_pages_of_events_are_those_of_print(dense_server, weft, dense):
    text = 'event == "sched_switch" && cpu == 0'
    pages = [events_of(dense_server, 0, 10**10, 0, skipped, text) for skipped in (0, 200)]
    lines = weft("print", "--filter", text, "--end", "+10s", "--clock-seconds", dense).stdout
    origin = int(dense_server.overview["origin"])
    assert [origin + event["time"] for page in pages for event in page] == [
        int(line[1:line.index("]")].replace(".", "")) for line in lines.splitlines()[:400]]
    assert "^" in dense_server.json("events", 0, 1, 0, 0, ":cpu ==")["failure"]


def test_questions_that_cannot_be_answered_say_why(dense_server):
    assert "no event has a number" in dense_server.json("levels", 0, 99, 1, ":a.b")["failure"]
    assert "not a table" in dense_server.json("table", 0, 99, 0, ":sync")["failure"]
    assert "nonsense" in dense_server.json("table", 0, 99, 0, ":top\nby=nonsense")["failure"]
    dense_server.get("levels", 0, 10**9, 1, ":", status=400)
    dense_server.get("table", 0, 99, 2, ":top", status=400)


def test_spans_nest_in_lanes_and_are_those_of_spans(serve, weft, shop):
    with serve(shop) as server:
        host, = server.overview["hosts"]
        worker = next(owner for owner in host["spanOwners"] if owner["tid"] == 11)
        origin = int(server.overview["origin"])
        depths = [read_lane(server, lane, 900_000, 930_000, 0)[0] for lane in worker["lanes"]]
    assert [host["spanKinds"][span.name - 1]["name"] for span in depths] == ["request", "render"]
    assert [origin + span.begin for span in depths] == [10**9, 10**9 + 1000]
    assert {kind["name"]: (kind["count"], kind["end"] - kind["begin"]) for kind in host["spanKinds"]
            } == {row["span"]: (row["count"], row["max_ns"]) for row in weft.rows("spans", shop)}


def test_first_picture_comes_from_the_cache_and_is_the_same(serve, story, tmp_path):
    env = {**os.environ, "WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path)}

    def visit(*options):
        with serve(story, *options, env=env) as server:
            lanes = server.get("lanes", 0, server.overview["length"], 2**15, 1, 2, 9)
            indexes = set(tmp_path.glob("weft/*"))
            server.get("ready")
            path = server.json("path", 2 * MS, 8 * MS, lane_of(server.overview["hosts"][0], 7))
            assert [step["state"] for step in steps_of(path)] == ["timer", "woken", "running"]
            return (server.overview, lanes, server.get("lanes", 0, 9999, 0, 2)), indexes

    first, (index,) = visit()
    sketch, = set(tmp_path.glob("weft/*")) - {index}
    index.unlink()  # Reading the trace would make it again.
    assert visit() == (first, {sketch})
    assert visit("--end", "+9ms")[0][0]["length"] == 9 * MS + 1
    sketch.write_bytes(b"?" + sketch.read_bytes()[1:])
    assert visit()[0] == first


def test_hosts_come_with_clocks_arrows_and_graphs(serve, cluster):
    with serve(cluster) as server:
        overview = server.overview
        thinned = server.json("arrows", 0, overview["length"])
        some = server.json("arrows", 1000 * MS, 1100 * MS)
        graphs = server.json("graphs")["graphs"]
    clocks = [host["clock"] for host in overview["hosts"]]
    assert [clock["isReference"] for clock in clocks].count(True) == 1
    for clock in (clock for clock in clocks if not clock["isReference"]):
        assert -MS < min(clock["early"]) <= max(clock["early"]) < 0
        assert 0 < min(clock["late"]) <= max(clock["late"]) < MS

    assert 1700 < overview["arrowCount"] <= 1800
    assert len(thinned["arrows"]) == -(-overview["arrowCount"] // thinned["stride"]) <= 600
    assert some["stride"] == 1 and 54 <= len(some["arrows"]) <= 66
    for sent, sender, send_cpu, received, receiver, receive_cpu in some["arrows"]:
        assert sender != receiver and send_cpu == receive_cpu == 2
        assert 0 <= received - sent < 300_000 and received >= 1000 * MS and sent < 1100 * MS
    assert [(graph["first"], graph["second"], graph["svg"][:4]) for graph in graphs] == [
        ("node1", "node2", "<svg"), ("node1", "node3", "<svg"), ("node2", "node3", "<svg")]


def test_clocks_from_a_file_have_bounds_and_graphs(serve, weft, cluster, tmp_path):
    weft("sync", cluster, "-o", tmp_path / "clocks.json")
    with serve(cluster, "--clocks", tmp_path / "clocks.json") as server:
        assert len(server.json("graphs")["graphs"]) == 3
    assert all(None not in host["clock"]["late"] for host in server.overview["hosts"])


def test_slow_waits_lead_with_the_worst_of_why(serve, weft, unpacked):
    with serve(unpacked("pair")) as server:
        wait = server.json("waits")["rows"][0]
        host = next(host for host in server.overview["hosts"] if host["name"] == wait["host"])
        path = server.json("path", wait["begin_ns"], wait["end_ns"], lane_of(host, wait["tid"]))
    origin = int(server.overview["origin"])
    assert [(one["host"], one["state"], origin + one["begin"]) for one in steps_of(path)] == [
        (row["host"], row["state"], row["begin_ns"])
        for row in weft.rows("why", "--worst", unpacked("pair"))]
    assert (wait["host"], path["causes"]["rows"][0]["host"]) == ("client", "server")
