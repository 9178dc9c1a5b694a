"""Who ran and who waited: the edges of a trace, lost data, and the lives of threads."""

import pytest

from kernel.script import DEAD, PREEMPTED, TIMES, Script, keyed, pick, warnings, window

CPU_TIMES = ("busy_ns", "idle_ns", "unknown_ns")
MODES = ("user_ns", "system_ns", "unknown_mode_ns")


def cpus(weft, trace, *options):
    return keyed(weft.rows("cpus", trace, *options), "cpu", *CPU_TIMES)


def top(weft, trace, *columns):
    return keyed(weft.rows("top", trace), "tid", *columns)


def test_first_switch_names_who_ran_before_and_the_last_who_runs_on(weft, script):
    script.tick(1, 100)
    script.switch(0, 130, 7, 8)
    script.switch(1, 150, 0, 9)
    script.tick(2, 200)
    trace = script.finish()
    assert top(weft, trace, "cpu_ns") == {7: 30, 8: 70, 9: 50}
    assert cpus(weft, trace) == {0: (100, 0, 0), 1: (50, 50, 0), 2: (0, 0, 100)}


def test_time_outside_the_packets_of_a_stream_is_unknown(weft, script):
    script.switch(0, 100, 0, 7)
    script.switch(1, 150, 8, 9)
    script.tick(0, 200)
    script.cover(1, 140, 170)
    assert cpus(weft, script.finish())[1] == (30, 0, 70)


def test_cpu_without_a_switch_belongs_to_the_thread_in_its_context(weft, tmp_path):
    script = Script(tmp_path, context="tid:s32")
    script.declare("sched_switch")
    for time_ns in 100, 200:
        script.emit(0, time_ns, "syscall_entry_getpid", tid=7)
    assert top(weft, script.finish(), "cpu_ns") == {7: 100}


def test_each_cpu_has_an_idle_thread_and_top_has_none(weft, script):
    script.switch(0, 100, 7, 0)
    script.switch(1, 120, 8, 0)
    script.irq(0, 150, 160)
    script.tick(0, 200)
    trace = script.finish()
    assert top(weft, trace, "cpu_ns") == {7: 0, 8: 20}
    assert cpus(weft, trace)[0] == (0, 100, 0)
    idle = weft.rows("stats", "--by", "thread,mode", "--filter", "state.tid == 0", trace)
    assert keyed(idle, "thread,mode", "time_ns") == {
        ("idle/0", "idle"): 90, ("idle/0", "irq"): 10, ("idle/1", "idle"): 80}


@pytest.mark.parametrize("lose", ["lose_events", "lose_packets"])
def test_runs_and_waits_across_a_loss_are_given_to_nobody(weft, script, lose):
    script.switch(0, 100, 9, 7, PREEMPTED)
    script.switch(0, 110, 7, 8)
    script.emit(0, 112, "syscall_entry_read")
    getattr(script, lose)(0, 5, 120, 150)
    script.emit(0, 155, "syscall_exit_read")
    script.switch(0, 160, 8, 9)
    script.wake(0, 200, 7)
    trace = script.finish()
    answer = weft.json("top", trace)
    assert keyed(answer["rows"], "tid", *TIMES) == {7: (10, 0, 10), 8: (0, 0, 40), 9: (40, 20, 0)}
    assert "CPU 0" in warnings(answer) and " 5 " in warnings(answer)
    assert cpus(weft, trace) == {0: (50, 0, 50)}
    for job, warning in ("syscalls", "their entry: 1"), ("sched", "during them: 1"):
        answer = weft.json(job, trace)
        assert answer["rows"] == [] and warning in warnings(answer)


def test_last_run_is_unknown_if_events_were_lost_after_its_switch(weft, script):
    script.switch(0, 100, 0, 7)
    script.lose_events(0, 1, 150, 300)
    script.switch(1, 200, 0, 8)
    assert cpus(weft, script.finish()) == {0: (0, 0, 100), 1: (0, 100, 0)}


def test_contradicted_run_is_unknown_and_counted(weft, script):
    script.switch(0, 100, 0, 7)
    script.switch(0, 130, 8, 9)
    script.tick(0, 200)
    answer = weft.json("cpus", script.finish())
    assert pick(answer["rows"], *CPU_TIMES) == [(70, 0, 30)]
    assert "contradict the one before: 1" in warnings(answer)


def test_time_that_goes_back_makes_no_negative_or_huge_duration(weft, script):
    script.switch(0, 1000, 0, 7)
    script.call(0, 1500, 20, "read")
    script.switch(0, 30, 7, 8)
    script.switch(0, 2000, 8, 0)
    trace = script.finish()
    answer = weft.json("top", trace)
    assert all(0 <= row["cpu_ns"] <= 2000 for row in answer["rows"]) and len(answer["rows"]) == 2
    assert "back" in warnings(answer)
    assert all(0 <= row["max_ns"] <= 2000 for row in weft.rows("syscalls", trace))


def test_first_system_call_event_proves_the_mode_before_it(weft, script):
    script.tick(0, 100)
    script.emit(0, 110, "syscall_entry_read")
    script.switch(0, 115, 7, 8)
    script.emit(0, 135, "syscall_exit_write")
    script.switch(0, 138, 8, 9)
    script.switch(0, 150, 9, 10)
    script.dump(0, 160, 10, type=1)
    trace = script.finish()
    assert top(weft, trace, *MODES) == {7: (10, 5, 0), 8: (3, 20, 0), 9: (0, 0, 12), 10: (0, 10, 0)}
    early = weft.rows("stats", "--by", "thread,mode,submode", *window(120, 130), trace)
    assert pick(early, "tid", "mode", "submode", "time_ns") == [(8, "syscall", "write", 10)]


def test_time_goes_to_the_top_of_the_stack_and_a_fault_is_only_counted(weft, script):
    script.declare("x86_exceptions_page_fault_user", "")
    script.switch(0, 100, 0, 7)
    script.emit(0, 101, "x86_exceptions_page_fault_user")
    script.emit(0, 110, "syscall_entry_read")
    script.emit(0, 130, "irq_softirq_entry", vec=3)
    script.irq(0, 135, 142)
    script.emit(0, 150, "irq_softirq_exit", vec=3)
    script.emit(0, 151, "syscall_exit_read")
    rows = weft.rows("stats", "--by", "mode,submode", "--filter", "state.tid == 7", script.finish())
    assert keyed(rows, "mode,submode", "time_ns", "events") == {
        ("user", None): (10, 1), ("trap", "page_fault"): (0, 1), ("syscall", "read"): (21, 2),
        ("softirq", "NET_RX"): (13, 2), ("irq", "disk"): (7, 1)}


def test_softirq_is_switched_out_with_its_thread(weft, script):
    script.switch(0, 100, 0, 7)
    script.emit(0, 110, "irq_softirq_entry", vec=1)
    script.switch(0, 115, 7, 8, PREEMPTED)
    script.switch(0, 145, 8, 7)
    script.emit(0, 147, "irq_softirq_exit", vec=1)
    trace = script.finish()
    rows = weft.rows("stats", "--by", "thread", "--filter", 'state.mode == "softirq"', trace)
    assert pick(rows, "tid", "time_ns") == [(7, 7)]
    assert pick(weft.rows("irq", trace), "total_ns") == [37]


def test_wait_for_a_cpu_starts_at_the_first_wake(weft, script):
    script.switch(0, 100, 7, 8)
    script.wake(0, 130, 7)
    script.wake(0, 132, 7, "sched_wakeup")
    script.wake(0, 133, 8)
    script.switch(0, 140, 8, 7, PREEMPTED)
    script.wake(0, 150, 8)
    script.tick(0, 200)
    assert top(weft, script.finish(), *TIMES) == {7: (60, 10, 30), 8: (40, 60, 0)}


@pytest.mark.parametrize("has_wakeup, expected", [(True, (26, 4)), (False, (30, 0))])
def test_thread_woken_before_it_has_left_its_cpu_still_waits(weft, script, has_wakeup, expected):
    script.switch(0, 100, 0, 7)
    script.wake(1, 108, 7)
    script.switch(0, 110, 7, 0)
    if has_wakeup:
        script.wake(1, 114, 7, "sched_wakeup")
    script.switch(0, 140, 0, 7)
    assert top(weft, script.finish(), "wait_cpu_ns", "blocked_ns") == {7: expected}


def test_wait_whose_wake_is_missing_is_of_neither_kind(weft, script):
    script.declare("sched_waking")
    script.switch(0, 100, 7, 0)
    script.switch(0, 140, 0, 7)
    assert top(weft, script.finish(), *TIMES) == {7: (0, 0, 0)}


def test_state_dump_fills_gaps_and_overrides_nothing(weft, script):
    script.switch(0, 100, 7, 6, PREEMPTED)
    script.dump(0, 110, 7, pid=5, name="stale", status=5)
    script.dump(0, 110, 8, pid=5, status=5)
    script.dump(0, 110, 9, status=1)
    script.dump(0, 110, 5, name="server", status=5)
    script.wake(0, 150, 8)
    script.switch(0, 160, 6, 9, DEAD)
    script.tick(0, 200)
    trace = script.finish()
    assert top(weft, trace, "thread", "pid", *TIMES) == {
        6: ("t6", None, 60, 0, 0), 7: ("t7", 5, 0, 100, 0), 8: ("t8", 5, 0, 50, 40),
        9: ("t9", 9, 40, 50, 0)}
    assert keyed(weft.rows("top", "--by", "process", trace), "pid", "process")[5] == "server"
    assert weft.rows("sched", trace) == []


def test_child_is_shown_under_the_name_of_the_program_that_it_executes(weft, script):
    script.switch(0, 100, 0, 7)
    script.fork(0, 110, 7, 8)
    script.switch(0, 120, 7, 8)
    script.execute(0, 130, 8, "/usr/bin/a-name-of-more-than-15-bytes")
    trace = script.finish()
    assert top(weft, trace, "thread") == {7: "t7", 8: "a-name-of-more-"}
    assert pick(weft.rows("top", *window(121, 125), trace), "thread") == ["a-name-of-more-"]


@pytest.mark.parametrize("shows_fork", [True, False])
def test_reused_tid_is_another_thread(weft, script, shows_fork):
    script.switch(0, 100, 7, 8)
    script.emit(0, 105, "sched_process_exit", tid=8)
    script.switch(0, 110, 8, 7, DEAD)
    if shows_fork:
        script.fork(0, 120, 7, 8)
    script.switch(0, 130, 7, 8)
    script.tick(0, 200)
    rows = weft.rows("top", script.finish())
    assert [row["cpu_ns"] for row in rows if row["tid"] == 8] == [70, 10]


def test_thread_that_executes_takes_the_tid_of_its_leader(weft, script):
    script.switch(0, 100, 0, 7)
    script.fork(0, 110, 7, 8, pid=7)
    script.switch(0, 120, 7, 8)
    script.execute(0, 130, 7, "/bin/new", old_tid=8)
    script.switch(0, 150, 7, 0)
    answer = weft.json("top", script.finish())
    assert pick(answer["rows"], "pid", "tid", "thread", "cpu_ns") == [
        (7, 7, "new", 30), (7, 7, "t7", 20)]
    assert "contradict" not in warnings(answer)


def test_program_that_the_kernel_starts_has_user_time(weft, script):
    script.dump(0, 100, 7, type=1)
    script.execute(0, 110, 7, "/sbin/modprobe")
    script.call(0, 130, 135, "read")
    script.switch(0, 135, 7, 0)
    assert top(weft, script.finish(), *MODES) == {7: (20, 15, 0)}


def test_window_has_the_state_that_earlier_events_left(weft, script):
    script.switch(0, 100, 8, 7, PREEMPTED)
    script.emit(0, 110, "syscall_entry_read")
    script.wake(0, 900, 9)
    rows = weft.rows("top", "--begin", "400ns", "--end", "499ns", script.finish())
    assert pick(rows, "tid", "system_ns", "wait_cpu_ns") == [(7, 100, 0), (8, 0, 100)]


def test_time_series_splits_a_run_at_each_border(weft, script):
    script.switch(0, 1000, 0, 7)
    script.switch(0, 1150, 7, 0)
    script.tick(0, 1250)
    rows = weft.rows("cpus", "--every", "100ns", script.finish())
    assert pick(rows, "begin_ns", "end_ns", "busy_ns", "idle_ns") == [
        (1000, 1100, 100, 0), (1100, 1200, 50, 50), (1200, 1251, 0, 50)]


def test_long_run_keeps_the_time_of_each_of_many_calls(weft, script):
    script.switch(0, 0, 0, 7)
    for turn in range(900):
        script.call(0, 10 * turn, 10 * turn + 3, f"call{turn % 300}")
    rows = weft.rows("stats", "--by", "submode", script.finish())
    assert keyed(rows, "submode", "time_ns") == {None: 899 * 7,
                                                 **{f"call{i}": 9 for i in range(300)}}


def test_machines_with_one_hostname_keep_their_own_threads(weft, tmp_path):
    for name, end_ns in ("x", 110), ("y", 130):
        script = Script(tmp_path / name)
        script.switch(0, 100, 0, 7)
        script.switch(0, end_ns, 7, 0)
        metadata = script.finish() / "metadata"
        uuid = f'uuid = "00000000-0000-0000-0000-000000000{end_ns}";'
        metadata.write_text(metadata.read_text().replace("clock {", "clock { " + uuid))
    rows = weft.rows("top", tmp_path)
    assert pick(rows, "tid", "cpu_ns") == [(7, 30), (7, 10)] and len({*pick(rows, "host")}) == 2
    assert weft("top", *window(120), tmp_path).stdout.split()[0] == "host"


@pytest.mark.parametrize("job, events", [
    (["top"], "sched_switch"), (["cpus"], "sched_switch"), (["sched"], "sched_switch"),
    (["syscalls"], "--syscall --all"), (["io"], "--syscall --all"),
    (["irq"], "'irq_handler_*'"), (["irq", "--raised"], "'irq_softirq_*'"),
    (["memory"], "kmem_mm_page_alloc"), (["io", "--by", "interface"], "net_dev_xmit"),
    (["io", "--by", "disk"], "block_rq_issue,block_rq_complete"),
])
def test_trace_without_the_events_says_which_to_enable(weft, script, job, events):
    script.tick(0, 100)
    script.tick(0, 200)
    assert f"`lttng enable-event --kernel {events}`" in warnings(weft.json(*job, script.finish()))


def test_figure_whose_events_were_not_recorded_is_null(weft, script):
    script.switch(0, 100, 0, 7)
    script.switch(0, 130, 7, 0)
    answer = weft.json("top", script.finish())
    assert pick(answer["rows"], *TIMES, *MODES) == [(30, None, None, None, None, None)]
    assert "'sched_wak*'" in warnings(answer) and "--syscall --all" in warnings(answer)


def test_command_takes_the_processes_of_one_name_together(weft, script):
    script.names.update({7: "tar", 8: "tar", 9: "worker", 10: "sh"})
    script.dump(0, 100, 9, pid=8)
    for time_ns, leaving, entering in [(100, 0, 7), (110, 7, 8), (130, 8, 9), (170, 9, 10),
                                       (175, 10, 0)]:
        script.switch(0, time_ns, leaving, entering)
    rows = weft.rows("top", "--by", "command", script.finish())
    assert pick(rows, "command", "cpu_ns") == [("tar", 70), ("sh", 5)]
