"""Cgroups, containers, frequencies, idle states and uninterruptible time."""

import json

import pytest

from kernel.script import keyed
from support.perf_data import CGROUP, USUAL, PerfData

SLICED = {"WEFT_SLICE_BYTES": "1"}
ID = "0123456789abcdef" * 4


class Text:
    def __init__(self, path):
        self.path = path
        self.lines = []

    def add(self, time_us, tid, body, cpu=0):
        self.lines.append(f"  t{tid}-{tid} [{cpu:03}] d..2. {1 + time_us / 1e6:.6f}: {body}\n")

    def switch(self, time_us, tid, next_tid, state="S", cpu=0):
        self.add(time_us, tid, f"sched_switch: prev_comm=t{tid} prev_pid={tid} prev_prio=120 "
                 f"prev_state={state} ==> next_comm=t{next_tid} next_pid={next_tid} next_prio=120",
                 cpu)

    def attach(self, time_us, running, tid, path, root=0):
        self.add(time_us, running, f"cgroup_attach_task: dst_root={root} dst_id=9 dst_level=1 "
                 f"dst_path={path} pid={tid} comm=t{tid}")

    def write(self):
        self.path.write_text("# tracer: nop\n" + "".join(self.lines))
        return self.path


@pytest.fixture
def text(tmp_path):
    return Text(tmp_path / "trace.txt")


@pytest.fixture
def moved(text):
    """4 moves twice, taking its thread 6 along; its child 7 stays where it was born."""
    text.switch(0, 0, 5)
    text.add(1, 5, "task_newtask: pid=4 comm=t4 clone_flags=1200000 oom_score_adj=0")
    text.switch(2, 5, 4)
    text.add(3, 4, "task_newtask: pid=6 comm=t6 clone_flags=3d0f00 oom_score_adj=0")
    text.attach(10, 4, 4, "/a")
    text.add(15, 4, "task_newtask: pid=7 comm=t7 clone_flags=1200000 oom_score_adj=0")
    text.attach(30, 4, 4, "/b")
    text.attach(31, 4, 4, "/old", root=3)
    text.switch(70, 4, 6)
    text.switch(170, 6, 7)
    text.switch(1170, 7, 0)
    return text.write()


def test_time_counts_for_the_cgroup_of_its_moment(weft, moved):
    rows = weft.rows("top", "--by", "thread,cgroup", moved)
    assert {key: ns for key, ns in keyed(rows, "tid,cgroup", "cpu_ns").items() if ns} == {
        (5, None): 2000, (4, None): 8000, (4, "/a"): 20_000, (4, "/b"): 40_000,
        (6, "/b"): 100_000, (7, "/a"): 1_000_000}
    for _ in "first", "with an index":
        assert weft.rows("top", "--by", "thread,cgroup", "-j3", moved, env=SLICED) == rows


def test_a_filter_keeps_what_the_key_counts(weft, moved):
    by_key = keyed(weft.rows("stats", "--by", "cgroup", moved), "cgroup", "events", "time_ns")
    for path in "/a", "/b":
        test = f'state.cgroup == "{path}"'
        [row] = weft.rows("stats", "--by", "host", "--filter", test, moved)
        assert (row["events"], row["time_ns"]) == by_key[path]
        assert weft.json("count", "--filter", test, moved)["events"] == by_key[path][0] > 0


def test_many_moves(weft, text):
    text.switch(0, 0, 5)
    for move in range(300):
        text.attach(move, 5, 5, f"/{move % 7}")
    text.switch(300, 5, 0)
    rows = weft.rows("top", "--by", "cgroup", text.write())
    assert keyed(rows, "cgroup", "cpu_ns") == {
        f"/{i}": 1000 * len(range(i, 300, 7)) for i in range(7)}


@pytest.mark.parametrize("path, container", [
    (f"/system.slice/docker-{ID}.scope", ID[:12]),
    (f"/docker/{ID}", ID[:12]),
    (f"/kubepods.slice/kubepods-pod1a2b_3c.slice/cri-containerd-{ID}.scope", ID[:12]),
    (f"/machine.slice/libpod-{ID}.scope/container", ID[:12]),
    (f"/machine.slice/libpod-conmon-{ID}.scope", None),
    ("/lxc.payload.web.1/system.slice", "web.1"),
    ("/machine.slice/systemd-nspawn@db.service/payload", "db"),
    ("/system.slice/nginx.service", None),
])
def test_containers_are_known_by_their_paths(weft, text, path, container):
    text.switch(0, 0, 5)
    text.attach(0, 5, 5, path)
    text.switch(9, 5, 0)
    rows = weft.rows("top", "--by", "cgroup,container", text.write())
    assert keyed(rows, "cgroup", "container", "cpu_ns")[path] == (container, 9000)


def test_lttng_has_pid_namespaces_for_containers(weft, script):
    script.switch(0, 0, 0, 5)
    for child, inode in (6, 4026532201), (7, 4026531836):
        script.emit(0, 1, "sched_process_fork", parent_tid=5, parent_pid=5, child_tid=child,
                    child_pid=child, child_ns_inum=inode)
    script.switch(0, 10, 5, 6)
    script.switch(0, 110, 6, 7)
    script.switch(0, 111, 7, 0)
    path = script.finish()
    assert keyed(weft.rows("top", "--by", "container", path), "container", "cpu_ns") == {
        "pid:[4026532201]": 100, None: 11}
    assert "cgroups are unknown" in weft("top", "--by", "cgroup", path).stderr


def test_a_sample_shows_where_a_thread_has_been_also_in_a_cut(weft, tmp_path):
    data = PerfData().declare("sched:sched_switch", USUAL | CGROUP)
    for number, path in (1, b"/"), (20, b"/a"), (30, b"/b"):
        data.other(19, data.pack("Q8s", number, path))
    for time, tid, next_tid, cgroup in [(1000, 0, 5, 1), (1100, 5, 6, 20), (1300, 6, 5, 30),
                                        (1700, 5, 0, 30)]:
        data.switch(time, 0, tid, next_tid, cgroup=cgroup)
    path = data.write(tmp_path / "perf.data")

    def times(*arguments):
        rows = weft.rows("top", "--by", "thread,cgroup", *arguments)
        return {key: ns for key, ns in keyed(rows, "tid,cgroup", "cpu_ns").items() if ns}

    assert times(path) == {(5, "/a"): 100, (6, "/b"): 200, (5, "/b"): 400}
    for begin, end in (1050, 1200), (1200, 1500):
        window = "--begin", f"{begin}ns", "--end", f"{end}ns"
        weft("convert", "--to", "ctf", "-o", tmp_path / str(begin), *window, path)
        assert times(tmp_path / str(begin)) == times(*window, path) != {}


@pytest.fixture
def powered(text):
    text.switch(0, 5, 0)
    text.switch(0, 6, 0, cpu=1)
    text.add(10, 0, "cpu_frequency: state=800000 cpu_id=0")
    text.add(10, 0, "cpu_frequency: state=800000 cpu_id=1")
    text.add(10, 0, "cpu_frequency: state=800000 cpu_id=2")
    text.add(20, 0, "cpu_idle: state=2 cpu_id=0")
    text.add(25, 0, "cpu_idle: state=4294967295 cpu_id=0")
    text.add(40, 0, "cpu_frequency: state=2000000 cpu_id=1")
    text.add(50, 0, "cpu_idle: state=0 cpu_id=0")
    text.switch(100, 0, 6, cpu=1)
    return text.write()


def test_time_at_each_frequency_and_idle_state(weft, powered):
    for env in {}, SLICED, SLICED:
        rows = weft.rows("cpus", "--by", "frequency", "-j3", powered, env=env)
        assert keyed(rows, "cpu,frequency", "time_ns") == {
            (0, None): 10_000, (0, 800000): 90_000,
            (1, None): 10_000, (1, 800000): 30_000, (1, 2000000): 60_000}
    rows = weft.rows("cpus", "--by", "idle-state", powered)
    assert keyed(rows, "cpu,idle_state", "time_ns") == {
        (0, None): 20_000, (0, 2): 5000, (0, 0): 50_000, (1, None): 100_000}


@pytest.mark.parametrize("key", ["frequency", "idle-state"])
def test_a_cut_keeps_the_levels(weft, powered, tmp_path, key):
    window = "--begin", "+22us", "--end", "+60us"
    weft("convert", "--to", "ctf", "-o", tmp_path / "cut", *window, powered)
    rows = weft.rows("cpus", "--by", key, *window, powered)
    assert weft.rows("cpus", "--by", key, tmp_path / "cut") == rows != []


def test_a_loss_makes_the_frequency_unknown(weft, text):
    text.switch(0, 5, 0)
    text.add(0, 0, "cpu_frequency: state=800000 cpu_id=0")
    text.switch(10, 0, 5)
    text.lines.append("CPU:0 [LOST 5 EVENTS]\n")
    text.switch(50, 5, 0)
    text.add(70, 0, "cpu_frequency: state=800000 cpu_id=0")
    text.switch(100, 0, 5)
    rows = weft.rows("cpus", "--by", "frequency", text.write())
    assert keyed(rows, "frequency", "time_ns") == {800000: 40_000, None: 60_000}


def test_levels_that_were_not_recorded(weft, moved):
    answer = weft.json("cpus", "--by", "frequency", moved)
    assert answer["rows"] == [] and "power:cpu_frequency" in answer["warnings"][0]
    assert "not both" in weft("cpus", "--by", "frequency,idle-state", moved, status=2).stderr


@pytest.fixture
def blocked(script):
    script.switch(0, 0, 5, 0, state=1)
    script.wake(0, 7, 5)
    script.switch(0, 8, 0, 5)
    script.switch(0, 10, 5, 0, state=2)
    script.wake(0, 12, 5)
    script.switch(0, 13, 0, 5)
    return script.finish()


@pytest.mark.parametrize("command", [["top"], ["stats", "--by", "thread"],
                                     ["stats", "--by", "thread", "--sum", "sched_waking.tid"]])
def test_uninterruptible_time_is_part_of_blocked_time(weft, blocked, command):
    rows = weft.rows(*command, blocked)
    assert keyed(rows, "tid", "blocked_ns", "uninterruptible_ns")[5] == (9, 2)


def test_a_result_from_before_that_column_shows_it_as_unknown(weft, blocked, tmp_path):
    part = tmp_path / "part"
    weft("top", "--partial", "-o", part, blocked)
    lines = [json.loads(line) for line in part.read_text().splitlines()]
    for number, line in enumerate(lines):
        if isinstance(line, dict) and line.get("name") == "top/rows":
            for each in [line["columns"], *lines[number + 1:number + 1 + line["rows"]]]:
                each.pop()
    part.write_text("".join(json.dumps(line) + "\n" for line in lines))
    assert keyed(weft.rows("merge", part), "tid", "blocked_ns", "uninterruptible_ns") == {
        5: (9, None)}
