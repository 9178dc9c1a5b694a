"""How `weft why` chooses a thread and a wait, and how it tells the path to people."""

import re

import pytest

from support.kernel_trace import KernelTrace
from support.scene import ORIGIN_NS, UNINTERRUPTIBLE, Scene, ask, reply, request, window


def extent(rows):
    return rows[0]["begin_ns"] - ORIGIN_NS, rows[-1]["end_ns"] - rows[0]["begin_ns"]


def waiter(rows):
    return next(row["tid"] for row in rows if row["depth"] == 0)


def test_worst_is_the_longest_wait_that_ends_in_the_window(weft, scene):
    ask(scene, 1, 100, [500, 900, 700, 900])
    trace = scene.finish()
    assert extent(weft.rows("why", "--thread", 1, "--worst", trace)) == (660, 900)
    assert extent(weft.rows("why", "--thread", 1, "--worst", *window(2000, 2400), trace)) == (
        1590, 700)


def test_sleep_counts_only_when_its_thread_is_named(weft, scene):
    ask(scene, 1, 100, [500])
    scene.run(100, 200, 2, 2)
    scene.wake_by_timer(9000, 2, 2)
    scene.run(9100, 9200, 2, 2)
    trace = scene.finish()
    assert waiter(weft.rows("why", trace)) == 1
    assert extent(weft.rows("why", "--thread", 2, "--worst", trace)) == (200, 8900)


@pytest.mark.parametrize("name, call, waits_ns, chosen", [
    ("daemon", "read", [10**5], 1),
    ("stalled", "read", [10**8], 2),
    ("server", "epoll_wait", [10**8] * 30, 1),
    ("lttng-consumerd", "read", [10**8] * 30, 1),
])
def test_busy_thread_goes_before_one_that_waits_for_work(weft, scene, name, call, waits_ns, chosen):
    scene.names[2] = name
    ask(scene, 1, 100, [1000] * 30)
    ask(scene, 2, 100, waits_ns, call)
    assert waiter(weft.rows("why", "--filter", "state.tid < 100", scene.finish())) == chosen


def poll_for_replies(scene, tid, waits_ns):
    """An event loop polls for room to write, sends, and polls for the reply."""
    now_ns = 1000
    for number, wait_ns in enumerate(waits_ns):
        scene.run(now_ns, now_ns + 30, tid, tid)
        scene.call(now_ns + 7, now_ns + 8, tid, "epoll_wait", ret=1)
        scene.send(now_ns + 10, tid, request(number))
        scene.call(now_ns + 20, now_ns + 35 + wait_ns, tid, "epoll_wait", ret=1)
        scene.receive(now_ns + 20 + wait_ns, tid, reply(number), tid)
        now_ns += 30 + wait_ns
    scene.run(now_ns, now_ns + 30, tid, tid)


@pytest.mark.parametrize("serves, chosen", [(False, 2), (True, 1)])
def test_poll_of_a_client_is_for_an_answer(weft, scene, tmp_path, serves, chosen):
    ask(scene, 1, 100, [1000] * 30)
    poll_for_replies(scene, 2, [1000] * 29 + [10**6])
    if serves:
        scene.send(1005, 2, reply(99))
    trace = scene.finish()
    sliced = {"WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for env in {}, sliced, sliced:
        assert waiter(weft.rows("why", "--filter", "state.tid < 100", trace, env=env)) == chosen


def test_polls_that_did_not_wait_are_not_compared(weft, scene):
    poll_for_replies(scene, 2, [10**6] * 29 + [10**8])
    [row] = weft.rows("slow", "--compared", scene.finish())
    assert (row["span"], row["count"], row["slow"]) == ("epoll_wait", 30, 1)


@pytest.mark.parametrize("serves, requests, chosen", [(True, 100, 2), (True, 50, 1),
                                                      (False, 100, 1)])
def test_servers_pool_yields_to_a_steady_client(weft, scene, tmp_path, serves, requests, chosen):
    ask(scene, 1, 100, [10**5] * 100, "futex")
    if serves:
        scene.send(135 + 10**5 + 2, 1, reply(999))
    poll_for_replies(scene, 2, [1000] * requests)
    trace = scene.finish()
    sliced = {"WEFT_SLICE_BYTES": "1", "XDG_CACHE_HOME": str(tmp_path / "cache")}
    for env in {}, sliced, sliced:
        assert waiter(weft.rows("why", "--filter", "state.tid < 100", trace, env=env)) == chosen


def test_wait_for_work_is_explained_if_there_is_no_better(weft, scene):
    scene.run(100, 300, 0, 1)
    scene.fork(150, 0, 1, 2)
    scene.wake(160, 0, 2, "sched_wakeup_new")
    scene.run(200, 900, 1, 2)
    scene.wake(800, 1, 1)
    scene.run(850, 900, 0, 1)
    assert extent(weft.rows("why", scene.finish())) == (300, 550)


def test_program_goes_before_a_kernel_thread(weft, scene):
    ask(scene, 1, 100, [1000])
    scene.emit(50, 2, "lttng_statedump_process_state", tid=2, pid=2, name="worker", type=1)
    scene.run(100, 200, 2, 2, UNINTERRUPTIBLE)
    scene.wake_by_disk(90000, 2, 2)
    scene.run(91000, 92000, 2, 2)
    trace = scene.finish()
    assert waiter(weft.rows("why", trace)) == 1
    assert waiter(weft.rows("why", "--filter", "state.tid == 2", trace)) == 2


@pytest.mark.parametrize("thread", ["curl", "client:curl", "10", "client:10", "client:0xa"])
def test_thread_may_be_named_in_several_ways(weft, service, thread):
    assert weft.rows("why", "--thread", thread, service)[-1]["tid"] == 10


def test_shared_name_means_the_busiest_thread_or_the_worst_wait_of_any(weft, scene):
    scene.names[2] = "main"
    ask(scene, 1, 100, [500] * 5)
    ask(scene, 2, 5000, [900])
    trace = scene.finish()
    busiest = weft.json("why", "--thread", "main", trace)

    assert waiter(busiest["rows"]) == 1
    assert "2 threads are named 'main'" in busiest["warnings"][0]
    assert waiter(weft.rows("why", "--thread", "main", *window(5000, 6000), trace)) == 2
    assert extent(weft.rows("why", "--thread", "main", "--worst", trace)) == (5030, 900)


@pytest.mark.parametrize("options, status, cause", [
    ("--thread 99", 1, "there is no thread '99'"),
    ("--thread a:99", 1, "a: there is no thread 99"),
    ("--thread a:99 --worst", 1, "a: there is no thread 99"),
    ("--thread nobody --worst", 1, "there is no thread 'nobody'"),
    ("--thread c:1", 1, "there is no thread 'c:1'"),
    ("--thread a:0", 1, "the idle thread"),
    ("--thread 1", 2, "could mean a:1, b:1"),
    ("--thread a:1 --worst", 1, "no whole wait of thread 1"),
    ("--thread a:1 --filter cpu==0", 2, "--filter only chooses"),
    ("", 1, "name one with --thread"),
])
def test_question_without_an_answer_is_refused(weft, tmp_path, options, status, cause):
    for host in "a", "b":
        scene = Scene(tmp_path, host)
        scene.run(100, 200, 0, 1)
        scene.finish()
    refused = weft("why", *options.split(), tmp_path, status=status)
    assert cause in refused.stderr and not refused.stdout


def test_trace_without_switches_says_what_to_record(weft, tmp_path):
    trace = KernelTrace(tmp_path)
    trace.emit(0, 100, "syscall_entry_read")
    assert "sched_switch" in weft("why", "--thread", 1, trace.finish(), status=1).stderr


def test_story_gives_the_main_cause_then_steps_causes_and_slow_waits(weft, service):
    text = weft("why", service).stdout

    assert re.search(r"On client, curl \(10\) waited 8\.1\d\d ms in read", text)
    assert "the longest of 40 such waits" in text
    assert "of that time, httpd (20) on server was in nanosleep, waiting for a timer." in text
    assert re.search(r"waiting for a packet from server \(clocks ±\d", text)
    assert "Its 8 steps, summed by cause" in text
    slow = text.split("5 of these waits took at least 10 times the median:\n")[1].splitlines()
    assert re.match(r" +3 +13\.3\d ms .* in nanosleep, waiting for a timer$", slow[1])
    assert re.match(r" +2 +5\.7\d\d ms .* in fsync, waiting for disk sda$", slow[2])


def test_long_path_shows_its_long_steps_and_accounts_for_the_rest(weft, scene):
    ask(scene, 1, 100, [100] * 20 + [10**6] + [100] * 20)
    trace = scene.finish()
    count = len(weft.rows("why", "--thread", 1, trace))
    text = weft("why", "--thread", 1, trace).stdout

    assert f"Not shown: {count - 1} shorter steps" in text
    assert len(weft("why", "--thread", 1, "--limit", 0, trace).stdout.splitlines()) == count + 1


def test_outline_keeps_the_longest_steps_in_order(weft, scene):
    waits_ns = [100_000 + 1000 * (number * 7 % 40) for number in range(40)]
    ask(scene, 1, 100, waits_ns)
    steps = weft("why", "--thread", 1, scene.finish()).stdout.split("\n\n")[1]
    assert re.findall(r"(\d+)\.0 us +t \(101\)", steps) == [
        str(wait_ns // 1000) for wait_ns in waits_ns if wait_ns >= 110_000]


def test_path_of_many_short_steps_is_only_summed(weft, scene):
    ask(scene, 1, 100, [100] * 200)
    text = weft("why", "--thread", 1, scene.finish()).stdout
    assert "summed by cause" in text and "Not shown" not in text


@pytest.mark.parametrize("options", [(), ("--limit", 0), ("--summary",)])
def test_names_cannot_steer_the_terminal(weft, scene, options):
    scene.names[1] = "a\x1b[2J\nb"
    ask(scene, 1, 100, [500])
    text = weft("why", *options, scene.finish()).stdout
    assert "\x1b" not in text and text.count(r"a\x1b[2J") == text.count(r"a\x1b[2J\x0ab") > 0
