"""A fixed-priority scheduler is simulated, and its truth compared with what each tracer shows."""

import random
from dataclasses import dataclass, field

import pytest

from support.kernel_trace import KernelTrace
from support.rtems_capture import CLASSIC, IDLE, Capture
from support.scene import ORIGIN_NS, RUNNABLE, SLEEPING, Scene

US = 1000
START = 100


@dataclass
class Task:
    """Times are microseconds."""
    name: str
    period: int
    offset: int
    work: tuple[int, int]
    jobs: list = field(default_factory=list)  # release, first run, end, execution, preemptions
    left: int = 0


def simulate(tasks, length):
    """The most urgent comes first. Gives ("wake", time, index) and ("switch", time, from, to)."""
    chance, cues, running = random.Random(1), [], None
    for now in range(START, length + 10**5):
        for index, task in enumerate(tasks):
            if now < length and now >= task.offset and (now - task.offset) % task.period == 0:
                task.left = chance.randint(*task.work)
                task.jobs.append([now, None, None, task.left, 0])
                cues.append(("wake", now, index))
        chosen = next((index for index, task in enumerate(tasks) if task.left), None)
        if chosen != running:
            is_preempted = running is not None and tasks[running].left > 0
            cues.append(("switch", now, running, chosen, is_preempted))
            if is_preempted:
                tasks[running].jobs[-1][4] += 1
            running = chosen
        if running is not None:
            job = tasks[running].jobs[-1]
            job[1:3] = job[1] or now, now + 1
            tasks[running].left -= 1
        elif now >= length:
            return cues


@pytest.fixture(scope="module")
def world():
    tasks = [Task("fast", 100, 210, (10, 20)), Task("mid", 500, 203, (110, 130)),
             Task("slow", 2000, 200, (800, 900))]
    return tasks, simulate(tasks, 30_000)


def truth(tasks, has_wakes=True):
    start = 0 if has_wakes else 1
    return [{"thread": task.name, "activations": len(task.jobs),
             "max_latency_ns": max(job[1] - job[0] for job in task.jobs) * US if has_wakes
             else None,
             "max_execution_ns": max(job[3] for job in task.jobs) * US,
             "max_response_ns": max(job[2] - job[start] for job in task.jobs) * US,
             "preemptions": sum(job[4] for job in task.jobs),
             **({"period_ns": task.period * US, "jitter_ns": 0} if has_wakes else {})}
            for task in tasks]


def like(rows, expected):
    return [{key: row[key] for key in each} for row, each in zip(rows, expected, strict=True)]


def switch(scene, time_ns, leaving, coming, state):
    """A thread's tid is its priority too."""
    scene.emit(time_ns, 0, "sched_switch", prev_comm=scene.names[leaving], prev_tid=leaving,
               prev_state=state, next_comm=scene.names[coming], next_tid=coming,
               next_prio=coming - 100 if coming else 20)


def write_linux(folder, tasks, cues, has_wakes=True):
    scene = Scene(folder, names={index + 1: task.name for index, task in enumerate(tasks)},
                  **({} if has_wakes else {"declared": ()}))
    switch(scene, 0, 0, 0, RUNNABLE)
    for kind, now, *rest in cues:
        if kind == "switch":
            leaving, coming = (0 if index is None else index + 1 for index in rest[:2])
            switch(scene, now * US, leaving, coming,
                   RUNNABLE if rest[2] or not leaving else SLEEPING)
        elif has_wakes:
            scene.wake(now * US, 0, rest[0] + 1)
    return scene


def test_linux(weft, tmp_path, world):
    tasks, cues = world
    folder = write_linux(tmp_path, tasks, cues).finish()
    assert like(weft.rows("tasks", folder), truth(tasks)) == truth(tasks)
    assert [row["misses"] for row in weft.rows("tasks", folder)] == [None] * 3
    assert [row["misses"] for row in weft.rows("tasks", "--deadline", "fast=15us,period,2=150us",
                                               folder)] == [
        sum(job[2] - job[0] > limit for job in task.jobs)
        for task, limit in zip(tasks, (15, 150, 2000))]
    longest = max(tasks[2].jobs, key=lambda job: (job[2] - job[0], job[0]))
    worst, = weft.rows("tasks", "--worst", 1, folder)
    assert (worst["begin_ns"], worst["end_ns"]) == (ORIGIN_NS + longest[0] * US,
                                                    ORIGIN_NS + longest[2] * US)
    assert [row["tid"] for row in weft.rows("tasks", "--filter", "state.tid == 2", folder)] == [2]
    for part in 1, 2, 3:
        weft("tasks", "--part", f"{part}/3", "--partial", "-o", tmp_path / f"{part}.part", folder)
    assert weft.rows("merge", *tmp_path.glob("*.part")) == weft.rows("tasks", folder)


def test_linux_without_wake_ups(weft, tmp_path, world):
    tasks, cues = world
    answer = weft.json("tasks", write_linux(tmp_path, tasks, cues, has_wakes=False).finish())
    rows = sorted(answer["rows"], key=lambda row: row["tid"])
    assert like(rows, truth(tasks, False)) == truth(tasks, False)
    assert "latency is unknown" in "".join(answer["warnings"])


def test_rtems_has_switches_alone(weft, tmp_path, world):
    tasks, cues = world
    capture = Capture(frequency=1_000_000,
                      names={CLASSIC + index: task.name for index, task in enumerate(tasks)})
    items = capture.anchor(0)
    for _, now, *threads, _ in [("switch", 1, None, None, False),
                                *(cue for cue in cues if cue[0] == "switch")]:
        leaving, coming = (IDLE if index is None else CLASSIC + index for index in threads)
        items += [(now, "THREAD_SWITCH_OUT", leaving),
                  (now, "THREAD_STACK_CURRENT", 4000 - now // 10**4 - 100 * (leaving & 15)),
                  (now, "THREAD_SWITCH_IN", coming)]
    (tmp_path / "capture").write_bytes(capture.block(items).data)
    rows = weft.rows("tasks", tmp_path / "capture")
    for row, each, task in zip(rows, truth(tasks, False), tasks, strict=True):
        assert {key: row[key] for key in each} == pytest.approx(each, abs=2, rel=0)
        assert row["period_ns"] == pytest.approx(task.period * US, rel=0.002)
    assert [row["stack_free_bytes"] for row in rows] == [3898, 3798, 3698]


class Zephyr:
    def __init__(self, folder, names):
        self.trace, self.names = KernelTrace(folder, environment={}), {None: "idle", **names}
        for name in "switched_out", "switched_in", "ready":
            self.trace.declare(f"thread_{name}", "thread_id:u32 name:string")
        self.trace.declare("thread_priority_set", "thread_id:u32 name:string prio:s8")
        self.trace.declare("thread_info", "thread_id:u32 name:string stack_size:u32")
        self.trace.declare("mutex_lock_blocking", "id:u32")
        self.trace.declare("mutex_lock_exit", "id:u32 ret:s32")
        self.switch(0, None, None)

    def tell(self, now, event, index, **fields):
        self.trace.emit(0, now * US, f"thread_{event}", name=self.names[index], **fields,
                        thread_id=0x2000 if index is None else 0x2100 + index)

    def switch(self, now, leaving, coming):
        self.tell(now, "switched_out", leaving)
        self.tell(now, "switched_in", coming)


def test_zephyr_has_no_states(weft, tmp_path, world):
    tasks, cues = world
    board = Zephyr(tmp_path, dict(enumerate(task.name for task in tasks)))
    for kind, now, *rest in cues:
        board.switch(now, *rest[:2]) if kind == "switch" else board.tell(now, "ready", rest[0])
    board.tell(cues[-1][1], "info", 1, stack_size=1024)
    rows = weft.rows("tasks", "--map", "zephyr", board.trace.finish())
    assert like(rows, truth(tasks)) == truth(tasks)
    assert [row["stack_size_bytes"] for row in rows] == [None, 1024, None]


INVERSION = {"thread": "high", "activations": 12, "period_ns": 1000 * US, "jitter_ns": 0,
             "max_response_ns": 320 * US, "max_execution_ns": 20 * US, "preemptions": 0,
             "inversions": 4, "max_inversion_ns": 300 * US, "holder_thread": "low"}


def test_inversion_on_linux(weft, tmp_path):
    scene = Scene(tmp_path, names={1: "high", 2: "low"})
    switch(scene, 0, 0, 0, RUNNABLE)
    for number in range(12):
        now = (number + 1) * 1000 * US
        if number % 3:
            scene.wake_by_timer(now, 0, 1)
            switch(scene, now + 2, 0, 1, RUNNABLE)
            switch(scene, now + 20 * US, 1, 0, SLEEPING)
            continue
        scene.wake_by_timer(now - 50 * US, 0, 2)
        switch(scene, now - 49 * US, 0, 2, RUNNABLE)
        scene.wake_by_timer(now, 0, 1)
        switch(scene, now + 2, 2, 1, RUNNABLE)
        switch(scene, now + 10 * US + 2, 1, 2, SLEEPING)
        scene.wake(now + 310 * US + 2, 0, 1)
        switch(scene, now + 310 * US + 2, 2, 1, RUNNABLE)
        switch(scene, now + 320 * US, 1, 2, SLEEPING)
        switch(scene, now + 330 * US, 2, 0, SLEEPING)
    expected = {**INVERSION, "max_execution_ns": 20 * US - 2}
    assert like(weft.rows("tasks", scene.finish())[:1], [expected]) == [expected]


def test_inversion_on_zephyr(weft, tmp_path):
    board = Zephyr(tmp_path, {0: "high", 1: "low"})
    for number in range(12):
        now = (number + 1) * 1000
        if number % 3:
            board.tell(now, "ready", 0)
            board.switch(now, None, 0)
            board.switch(now + 20, 0, None)
            continue
        board.tell(now - 50, "ready", 1)
        board.switch(now - 50, None, 1)
        board.trace.emit(0, (now - 40) * US, "mutex_lock_exit", id=5)
        board.tell(now, "ready", 0)
        board.switch(now, 1, 0)
        board.trace.emit(0, (now + 9) * US, "mutex_lock_blocking", id=5)
        board.tell(now + 9, "priority_set", 1, prio=2)
        board.switch(now + 10, 0, 1)
        board.tell(now + 309, "priority_set", 1, prio=7)
        board.tell(now + 310, "ready", 0)
        board.switch(now + 310, 1, 0)
        board.trace.emit(0, (now + 311) * US, "mutex_lock_exit", id=5)
        board.switch(now + 320, 0, 1)
        board.switch(now + 330, 1, None)
    rows = weft.rows("tasks", "--map", "zephyr", board.trace.finish())
    assert like(rows[:1], [INVERSION]) == [INVERSION]
    assert [row["priority"] for row in rows] == [2, 7]


def write_wakes(folder, times_us, lost=None):
    scene = Scene(folder, names={1: "loop"})
    switch(scene, 0, 0, 0, RUNNABLE)
    for now in times_us:
        scene.wake_by_timer(now * US, 0, 1)
        scene.run(now * US + 5, now * US + 105, 0, 1)
    if lost:
        scene.lose(lost[0] * US, lost[1] * US, 0, 9)
    return scene.finish()


def test_jitter_is_the_greatest_distance_from_the_period(weft, tmp_path):
    row, = weft.rows("tasks",
                     write_wakes(tmp_path, [1000 * n + 70 * (n == 9) for n in range(1, 30)]))
    assert (row["activations"], row["period_ns"], row["jitter_ns"]) == (29, 1000 * US, 70 * US)


def test_lost_events_are_no_jitter(weft, tmp_path):
    times = [1000 * n for n in range(1, 40) if not 20 < n < 25]
    row, = weft.rows("tasks", write_wakes(tmp_path, times, lost=(20_500, 24_500)))
    assert (row["period_ns"], row["jitter_ns"], row["max_response_ns"]) == (1000 * US, 0, 105)


def test_random_wake_ups_have_no_period(weft, tmp_path):
    folder = write_wakes(tmp_path, sorted(random.Random(2).sample(range(1, 10**6), 300)))
    answer = weft.json("tasks", folder)
    assert answer["rows"] == [] and "--all" in "".join(answer["warnings"])
    row, = weft.rows("tasks", "--all", folder)
    assert (row["activations"], row["period_ns"], row["max_latency_ns"]) == (300, None, 5)
    assert "which is no thread" in weft("tasks", "--all", "--deadline", "lop=1ms", folder).stderr
    weft("tasks", "--deadline", "soon", folder, status=2)


def test_a_deadline_thread_that_yields_is_released_without_a_wake_up(weft, tmp_path):
    scene = Scene(tmp_path, names={1: "loop"})
    for now in range(1000 * US, 21_000 * US, 1000 * US):
        scene.emit(now, 0, "sched_switch", next_comm="loop", next_tid=1, next_prio=-101)
        switch(scene, now + 300 * US, 1, 0, RUNNABLE)
    row, = weft.rows("tasks", scene.finish())
    assert (row["period_ns"], row["max_execution_ns"], row["preemptions"]) == (
        1000 * US, 300 * US, 0)
