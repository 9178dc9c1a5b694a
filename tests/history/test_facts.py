"""Facts are final, and the same for tables, filters and plugins."""

import pytest

from history.conftest import PLUGINS
from kernel.simulation import Simulation
from support.kernel_trace import KernelTrace
from support.scene import SLEEPING

WAIT, WITH_WAKERS = 1 << 2, 1 << 16
THREAD = 1


@pytest.mark.threaded
@pytest.mark.parametrize("options", ["", "--by process,cpu --every 20us", "--begin +30us -j 3",
                                     "--filter state.mode==user"])
def test_top_can_be_a_plugin(weft, tmp_path, options):
    trace = Simulation(tmp_path, 1, is_lossy=True).path
    expected = weft.json("top", *options.split(), trace)
    assert expected["rows"]
    assert weft.json("plugged-top", "--plugin", PLUGINS / "top.so", *options.split(),
                     trace) == expected


def test_a_plugin_gets_waits_with_their_wakers(weft, facts, tmp_path):
    made = KernelTrace(tmp_path)
    made.emit(0, 100, "sched_switch", prev_tid=5, prev_comm="five", prev_state=SLEEPING,
              next_tid=6, next_comm="six")
    made.emit(0, 300, "sched_waking", tid=5, comm="five")
    made.emit(0, 350, "sched_switch", prev_tid=6, prev_comm="six", prev_state=SLEEPING,
              next_tid=5, next_comm="five", next_prio=20)
    rows = weft.rows(*facts, "--kinds", WAIT | WITH_WAKERS, made.finish())
    assert [(row["end"] - row["begin"], row["thread"], row["status"], row["cause"], row["waker"],
             row["value"]) for row in rows] == [(200, "five", "blocked", THREAD, 6, None),
                                                (50, "five", "woken", THREAD, 6, 20)]


@pytest.mark.threaded
@pytest.mark.parametrize("jobs", [1, 3])
def test_a_hook_may_fail(weft, facts, tmp_path, jobs):
    refused = weft(*facts, "--fail", "-j", jobs, Simulation(tmp_path, 1).path, status=1)
    assert "no facts today" in refused.stderr and not refused.stdout


@pytest.mark.parametrize("last_tid, user_ns", [(5, 150_000), (6, None)])
@pytest.mark.parametrize("has_scratch", [True, False])
def test_a_long_run_counts_only_if_its_last_switch_agrees(weft, tmp_path, last_tid, user_ns,
                                                          has_scratch):
    made = KernelTrace(tmp_path / "trace")
    made.emit(0, 1000, "sched_switch", prev_tid=0, next_tid=5, next_comm="five")
    for call in range(15_000):
        made.emit(0, 1010 + 30 * call, "syscall_entry_read", fd=3)
        made.emit(0, 1030 + 30 * call, "syscall_exit_read", ret=1)
    made.emit(0, 451_000, "sched_switch", prev_tid=last_tid, prev_comm="last", next_tid=0)
    env = {} if has_scratch else {"TMPDIR": str(tmp_path / "none")}
    times = {row["mode"]: row["time_ns"] for row in weft.rows("stats", made.finish(), env=env)
             if row["time_ns"]}
    assert times == ({"user": user_ns, "syscall": 300_000} if user_ns else {"unknown": 450_000})


def check_filter_counts_what_the_key_does(weft, trace):
    rows = weft.rows("stats", "--by", "mode", trace)
    assert len(rows) > 2
    for row in rows:
        test = "--filter", f"state.mode == {row['mode']}"
        assert weft.json("count", *test, trace)["events"] == row["events"], row["mode"]
        assert weft.rows("stats", "--by", "mode", *test, trace)[0]["events"] == row["events"]


@pytest.mark.parametrize("seed", range(2))
def test_a_filter_on_the_mode_counts_what_the_key_does(weft, tmp_path, seed):
    check_filter_counts_what_the_key_does(weft, Simulation(tmp_path, seed, is_lossy=True).path)


@pytest.mark.parametrize("name", ["workload-known", "kernel-ust", "lost-events"])
def test_so_it_does_on_recordings(weft, unpacked, name):
    check_filter_counts_what_the_key_does(weft, unpacked(name))
