"""What `slow` chooses, and how it and the report say so."""

import re

import pytest

from support import shop as s
from support.kernel_trace import KernelTrace
from support.scene import CLIENT, ORIGIN_NS, ROUND_NS, SERVER, write_service
from support.shop import MS, Shop


@pytest.fixture
def trace(write):
    return write(Shop().serve(s.futex(), s.sleep, s.futex(), s.preempt))


def test_causes_are_grouped_and_ranked(weft, trace):
    rows = weft.rows("slow", trace)
    assert [(row["span"], row["cause"], row["count"]) for row in rows] == [
        ("request", "lock", 2), ("request", "preempted", 1), ("request", "timer", 1)]
    assert (rows[0]["by_thread"], rows[0]["by_function"]) == ("janitor", "rebuild")
    assert abs(rows[0]["excess_ns"] - 100_000_000) < 10_000


def test_text_says_what_was_chosen_and_its_options_fit_why(weft, trace):
    text = weft("slow", trace).stdout
    assert "4 of 24 'request' spans took over 3.1" in text
    assert "in step: waiting for a lock (futex 0x601000), held by janitor in rebuild" in text
    options = re.search(r"--thread.*", text)[0].split()
    steps, worst = weft.rows("why", *options, trace), weft.rows("slow", trace)[0]
    assert (steps[0]["begin_ns"], steps[-1]["end_ns"]) == (worst["begin_ns"], worst["end_ns"])


def test_nothing_slow_is_said(weft, write):
    calm = write(Shop().serve())
    assert weft.rows("slow", calm) == weft.rows("slow", "--each", calm) == []
    assert "None of 20 'request' spans was slow" in weft("slow", calm).stdout


def test_few_spans_have_no_median(weft, write):
    few = write(Shop().serve(s.sleep, typical=3))
    assert "too few to tell" in weft("slow", few).stdout
    assert [row["cause"] for row in weft.rows("slow", "--above", "5ms", few)] == ["timer"]


def test_wide_spread_is_not_slow(weft, write):
    shop = Shop()
    for work in range(1, 41):
        shop.request(work=work * work * 50)
    answer = weft.json("slow", write(shop))
    assert answer["rows"] == answer["warnings"] == []


def test_fault_that_hits_most_requests_is_pointed_out(weft, each, write):
    trace = write(Shop().serve(*[s.sleep] * 15, typical=6))
    answer = each(trace)
    [advice] = answer["warnings"]
    assert answer["rows"] == [] and "most of 'request' take about 5" in advice
    assert [row["cause"] for row in each(*advice.split()[-2:], trace)["rows"]] == ["timer"] * 15


def test_span_around_everything_hides_nothing(weft, write):
    shop = Shop().serve(s.sleep)
    shop.slice(10**6 - 9, shop.now - s.ROUND_US + 51 * MS + 45, 0, s.WORKER, "main")
    rows = weft.rows("slow", "--compared", write(shop))
    assert [(row["span"], row["count"], row["slow"]) for row in rows] == [("request", 21, 1)]


def test_span_window_filter_and_threshold_choose(each, trace):
    assert {row["span"] for row in each("--span", "step", trace)["rows"]} == {"step"}
    assert [row["key"] for row in each("--end", "5.3", trace)["rows"]] == [21, 22]
    assert each("--filter", "state.tid == 20", trace)["rows"] == []
    assert len(each("--above", "0ns", trace)["rows"]) == 24


def test_wrong_arguments_are_refused(weft, trace):
    assert "not both" in weft("slow", "--span", "a", "--syscall", "b", trace, status=2).stderr
    assert "soon" in weft("slow", "--above", "soon", trace, status=2).stderr


def test_fail_if_makes_it_a_check(weft, trace):
    weft("slow", "--fail-if", 'cause == "lock"', trace, status=4)
    weft("slow", "--fail-if", 'cause == "disk"', trace)


def test_names_stay_text(weft, write):
    trace = write(Shop().serve(s.futex(holding="a\x1b[2J%s")))
    assert "in a\\x1b[2J%s" in weft("slow", trace).stdout


def test_name_of_a_span_is_one_frame(weft, each, write):
    trace = write(Shop().serve(s.futex(holding="a;b")))
    assert [row["by_stack"] for row in each(trace)["rows"]] == ["a:b"]
    assert [row["holder_stack"] for row in weft.rows("locks", trace)] == ["a:b"]


def test_report_leads_with_it(weft, trace):
    assert weft("report", trace).stdout.startswith("Slow requests\n" + weft("slow", trace).stdout)
    assert weft.json("report", trace)["slow"]["rows"] == weft.rows("slow", trace)


@pytest.mark.parametrize("options", [(), ("--syscall", "read")])
def test_call_is_followed_to_the_other_host(weft, each, tmp_path, options):
    service = write_service(tmp_path, 40, sleeps={5: 2_000_000}, syncs={9: 4_000_000})
    assert [(row["host"], row["tid"], row["cause"], row["by_host"], row["by_tid"], row["syscall"])
            for row in each(*options, service)["rows"]] == [
        ("client", CLIENT, "timer", "server", SERVER, "nanosleep"),
        ("client", CLIENT, "disk", "server", SERVER, "fsync")]
    assert weft.json("report", service)["slow"] is None


def test_trace_with_nothing_to_compare_says_what_to_give(weft, write):
    bare = write(Shop().serve(), "tracing_mark_write")
    assert "--begin-event" in weft("slow", bare, status=1).stderr


def test_threads_of_a_pool_are_one_culprit(weft, write, monkeypatch):
    monkeypatch.setitem(s.NAMES, s.JANITOR, "pool-1")
    monkeypatch.setitem(s.NAMES, s.OTHER, "pool-2")
    trace = write(Shop().serve(s.futex(), s.futex(holder=s.OTHER)))
    rows = weft.rows("slow", trace)
    assert [(row["by_thread"], row["count"]) for row in rows] == [("pool-*", 2)]


def test_span_that_ends_on_another_thread_follows_that(each, write):
    shop = Shop()
    for number in range(12):
        begin, delay = shop.now, 50 * MS if number == 7 else MS
        shop.busy(begin, begin + 20, s.JANITOR, "accept")
        shop.event(begin + 5, 1, s.JANITOR, f"job_begin: (0x1000) id={number}")
        shop.wake(begin + 10, 1, s.JANITOR, s.WORKER)
        shop.switch(begin + 12, 0, 0, s.WORKER)
        s.preempt(shop, begin + 30, begin + delay)
        shop.event(begin + delay + 5, 0, s.WORKER, f"job_end: (0x1004) id={number}")
        shop.switch(begin + delay + 9, 0, s.WORKER, 0, "S")
        shop.now += s.ROUND_US
    [row] = each("--begin-event", "job_begin", "--end-event", "job_end", "--key", "id",
                 write(shop))["rows"]
    assert (row["key"], row["tid"], row["end_tid"], row["cause"], row["by_thread"]) == (
        7, s.JANITOR, s.WORKER, "preempted", "hog")


def test_span_that_ends_on_another_host_is_followed_back(each, tmp_path):
    write_service(tmp_path, 40, sleeps={5: 2_000_000}, syncs={})
    for host, event, tid, offset_ns in (("client", "begin", CLIENT, 600),
                                        ("server", "end", SERVER, 3 * 10**9 + 60_000)):
        trace = KernelTrace(tmp_path / f"{host}-ust", host, context="vtid:s32",
                            environment={"domain": "ust", "tracer_name": "lttng-ust"})
        trace.declare(f"web:trip_{event}", "id:u64")
        for number in range(40):
            delay_ns = 2_002_000 if (number, host) == (5, "server") else 0
            trace.emit(0, ORIGIN_NS + number * ROUND_NS + offset_ns + delay_ns,
                       f"web:trip_{event}", vtid=tid, id=number)
        trace.finish()
    [row] = each(tmp_path)["rows"]
    assert (row["host"], row["key"], row["end_host"], row["end_tid"], row["cause"]) == (
        "client", 5, "server", SERVER, "timer")
    assert row["network_ns"] > 0


def test_request_that_hangs_is_pointed_out(weft, write):
    trace = write(Shop().serve().hang())
    [advice] = weft.json("slow", trace)["warnings"]
    assert "a 'request' span never ends" in advice
    assert weft.rows("why", *advice.split()[-4:], trace)[-1]["end_ns"] >= 8 * 10**9
    for choice in ("--above", "10s"), ("--end", "4.0005"):
        assert weft.json("slow", *choice, trace)["warnings"] == []
