"""A server whose requests are atrace slices, written as ftrace's text, with faults to plant."""

from collections.abc import Callable
from pathlib import Path

WORKER, JANITOR, HOG, JOURNAL, OTHER = 11, 12, 20, 30, 13
NAMES = {0: "<idle>", WORKER: "worker", JANITOR: "janitor", OTHER: "other", HOG: "hog",
         JOURNAL: "jbd2/vda-8"}
PIDS = {WORKER: 10, JANITOR: 10, OTHER: 10}
READ, FLOCK, FSYNC, FUTEX, KILL, NANOSLEEP, EPOLL_WAIT = 0, 73, 74, 202, 62, 35, 232
WAIT, WAKE, LOCK_PI, WAIT_BITSET = 0x80, 0x81, 0x86, 0x189
MUTEX, RWSEM = 0x601000, 0xFFFF888001234560
ROUND_US, WORK_US = 200_000, 1000
MS = 1000


class Shop:
    """Times are microseconds. The worker has CPU 0; each other thread has one of its own."""

    def __init__(self) -> None:
        self.lines: list[tuple[int, str]] = []
        self.now = 10**6
        self.count = 0
        for tid, path in (WORKER, "/shop"), (HOG, "/batch"):
            self.event(self.now - 900, 0, 0, f"cgroup_attach_task: dst_root=0 dst_id={tid} "
                       f"dst_level=1 dst_path={path} pid={tid} comm={NAMES[tid]}")
        # Text declares only the events that it holds.
        self.timer(self.now - 800, 0, 0, "tick_sched_timer")
        self.disk(self.now - 700, self.now - 600, None)

    def event(self, time: int, cpu: int, tid: int, body: str, flags: str = ".....") -> None:
        pid = PIDS.get(tid, tid) or "-------"
        self.lines.append((time, f"{NAMES[tid]:>16}-{tid:<7} ({pid:>7}) [{cpu:03}] {flags} "
                                 f"{time // 10**6}.{time % 10**6:06}: {body}\n"))

    def switch(self, time: int, cpu: int, previous: int, following: int, state: str = "R",
               priorities: tuple[int, int] = (120, 120)) -> None:
        self.event(time, cpu, previous,
                   f"sched_switch: prev_comm={NAMES[previous]} prev_pid={previous} "
                   f"prev_prio={priorities[0]} prev_state={state} ==> next_comm={NAMES[following]} "
                   f"next_pid={following} next_prio={priorities[1]}")

    def wake(self, time: int, cpu: int, waker: int, tid: int, flags: str = "d..2.") -> None:
        self.event(time, cpu, waker,
                   f"sched_waking: comm={NAMES[tid]} pid={tid} prio=120 target_cpu=000", flags)

    def call(self, begin: int, end: int, cpu: int, tid: int, number: int, *arguments: int,
             result: int = 0) -> None:
        words = ", ".join(f"{value:x}" for value in (*arguments, 0, 0, 0, 0, 0, 0)[:6])
        self.event(begin, cpu, tid, f"sys_enter: NR {number} ({words})")
        self.event(end, cpu, tid, f"sys_exit: NR {number} = {result}")

    def slice(self, begin: int, end: int, cpu: int, tid: int, name: str) -> None:
        self.event(begin, cpu, tid, f"tracing_mark_write: B|{PIDS.get(tid, tid)}|{name}")
        self.event(end, cpu, tid, f"tracing_mark_write: E|{PIDS.get(tid, tid)}")

    def timer(self, time: int, cpu: int, running: int, function: str, tid: int = 0) -> None:
        self.event(time, cpu, running,
                   f"hrtimer_expire_entry: hrtimer=00000000c0 function={function} now=1", "d.h1.")
        if tid:
            self.wake(time, cpu, running, tid, "d.h2.")
        self.event(time, cpu, running, "hrtimer_expire_exit: hrtimer=00000000c0", "d.h1.")

    def disk(self, begin: int, end: int, tid: int | None) -> None:
        self.event(begin, 9, 0, "block_rq_issue: 254,0 WS 4096 () 64 + 8 [worker]")
        self.event(end, 9, 0, "irq_handler_entry: irq=11 name=virtio0", "d.h1.")
        self.event(end, 9, 0, "block_rq_complete: 254,0 WS () 64 + 8 [0]", "d.h1.")
        if tid:
            self.wake(end, 9, 0, tid, "d.h2.")
        self.event(end, 9, 0, "irq_handler_exit: irq=11 ret=handled", "d.h1.")

    def off_cpu(self, begin: int, end: int, state: str, cpu: int = 0, tid: int = WORKER) -> None:
        self.switch(begin, cpu, tid, 0, state)
        self.switch(end, cpu, 0, tid)

    def busy(self, begin: int, end: int, tid: int, name: str, cpu: int = 1) -> None:
        self.switch(begin - 2, cpu, 0, tid)
        self.slice(begin, end, cpu, tid, name)
        self.switch(end + 2, cpu, tid, 0, "S")

    def request(self, fault: "Fault | None" = None, delay: int = 50 * MS,
                work: int = WORK_US) -> None:
        """It works in `render`, then spends `delay` in `step`, where the fault is at work."""
        begin, self.count = self.now, self.count + 1
        middle = begin + work
        end = middle + (delay if fault else 0) + 40
        self.switch(begin - 10, 0, 0, WORKER)
        self.call(begin - 8, begin - 6, 0, WORKER, READ)
        self.event(begin - 1, 0, WORKER, f"tracing_mark_write: C|10|request_id|{self.count}")
        self.slice(begin, end, 0, WORKER, "request")
        self.slice(begin + 1, middle, 0, WORKER, "render")
        self.slice(middle + 10, end - 10, 0, WORKER, "step")
        if fault:
            fault(self, middle + 20, end - 20)
        self.switch(end + 10, 0, WORKER, 0, "S")
        self.timer(begin + ROUND_US - 20, 0, 0, "hrtimer_wakeup", WORKER)
        self.now += ROUND_US

    def serve(self, *faults: "Fault", typical: int = 20) -> "Shop":
        for _ in range(typical):
            self.request()
        for fault in faults:
            self.request(fault)
        return self

    def hang(self, value: int = 2) -> "Shop":
        """The last request sleeps on a futex for the 3 s that are left."""
        self.switch(self.now - 10, 0, 0, WORKER)
        self.event(self.now, 0, WORKER, "tracing_mark_write: B|10|request")
        self.event(self.now + 5, 0, WORKER,
                   f"sys_enter: NR {FUTEX} ({MUTEX:x}, {WAIT:x}, {value:x}, 0, 0, 0)")
        self.switch(self.now + 9, 0, WORKER, 0, "S")
        self.timer(self.now + 3000 * MS, 0, 0, "tick_sched_timer")
        return self

    def write(self, path: Path, without: tuple[str, ...] = ()) -> Path:
        lines = [line for _, line in sorted(self.lines, key=lambda entry: entry[0])
                 if not any(f": {name}" in line for name in without)]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("# tracer: nop\n" + "".join(lines))
        return path


Fault = Callable[[Shop, int, int], None]


def compute(shop: Shop, begin: int, end: int) -> None:
    pass


def sleep(shop: Shop, begin: int, end: int) -> None:
    shop.call(begin - 2, end + 2, 0, WORKER, NANOSLEEP)
    shop.off_cpu(begin, end, "S")
    shop.timer(end - 1, 0, 0, "hrtimer_wakeup", WORKER)


def futex(operation: int = WAIT, value: int = 2, holding: str = "rebuild",
          holder: int = JANITOR) -> Fault:
    def fault(shop: Shop, begin: int, end: int) -> None:
        shop.call(begin - 2, end + 2, 0, WORKER, FUTEX, MUTEX, operation, value)
        shop.off_cpu(begin, end, "S")
        shop.busy(begin - 100, end + 100, holder, holding)
        shop.call(end - 3, end + 1, 1, holder, FUTEX, MUTEX, WAKE, 1)
        shop.wake(end - 1, 1, holder, WORKER)
    return fault


def signalled(number: int, result: int, then: Fault | None) -> Fault:
    """Most of the way through, a signal from a thread that holds nothing ends the wait."""
    def fault(shop: Shop, begin: int, end: int) -> None:
        middle = end - 5 * MS
        shop.call(begin - 2, middle + 2, 0, WORKER, number, MUTEX, WAIT, 2, result=result)
        shop.off_cpu(begin, middle, "S")
        shop.busy(begin - 100, middle + 100, OTHER, "profile", cpu=2)
        shop.call(middle - 3, middle + 1, 2, OTHER, KILL)
        shop.wake(middle - 1, 2, OTHER, WORKER)
        if then:
            then(shop, middle + 200, end)
    return fault


def convoy(shop: Shop, begin: int, end: int) -> None:
    """Another waiter gets the lock first, and soon passes it on."""
    shop.call(begin - 2, end + 2, 0, WORKER, FUTEX, MUTEX, WAIT, 2)
    shop.off_cpu(begin, end, "S")
    shop.busy(begin - 100, end - 400, JANITOR, "rebuild")
    shop.call(end - 503, end - 499, 1, JANITOR, FUTEX, MUTEX, WAKE, 1)
    shop.wake(end - 501, 1, JANITOR, OTHER)
    shop.busy(begin - 50, end + 50, OTHER, "peek", cpu=2)
    shop.call(begin - 22, end - 498, 2, OTHER, FUTEX, MUTEX, WAIT, 2)
    shop.off_cpu(begin - 20, end - 500, "S", 2, OTHER)
    shop.call(end - 3, end + 1, 2, OTHER, FUTEX, MUTEX, WAKE, 1)
    shop.wake(end - 1, 2, OTHER, WORKER)


def latch(shop: Shop, begin: int, end: int) -> None:
    """As in a database: another request lets go of a row, and sends a signal."""
    shop.call(begin - 2, end + 2, 0, WORKER, EPOLL_WAIT, result=1)
    shop.off_cpu(begin, end, "S")
    shop.busy(end - 900, end + 100, OTHER, "request")
    shop.call(end - 3, end + 1, 1, OTHER, KILL)
    shop.wake(end - 1, 1, OTHER, WORKER)


def rwsem(shop: Shop, begin: int, end: int) -> None:
    """Its holder waits for the disk."""
    shop.call(begin - 4, end + 4, 0, WORKER, FSYNC)
    shop.event(begin - 2, 0, WORKER, f"contention_begin: {RWSEM:016x} (flags=WRITE)")
    shop.off_cpu(begin, end, "D")
    shop.event(end + 2, 0, WORKER, f"contention_end: {RWSEM:016x} (ret=0)")
    shop.busy(begin - 100, end + 100, JANITOR, "archive")
    shop.call(begin - 90, end + 90, 1, JANITOR, FSYNC)
    shop.off_cpu(begin - 50, end - 50, "D", 1, JANITOR)
    shop.disk(begin - 55, end - 51, JANITOR)
    shop.wake(end - 1, 1, JANITOR, WORKER)


def spin(shop: Shop, begin: int, end: int) -> None:
    shop.event(begin, 0, WORKER, f"contention_begin: {RWSEM:016x} (flags=SPIN)")
    shop.event(end, 0, WORKER, f"contention_end: {RWSEM:016x} (ret=0)")


def fsync(shop: Shop, begin: int, end: int) -> None:
    """The journal's thread waits for the disk."""
    shop.call(begin - 4, end + 4, 0, WORKER, FSYNC)
    shop.off_cpu(begin, end, "D")
    shop.switch(begin - 3, 3, 0, JOURNAL)
    shop.off_cpu(begin + 20, end - 20, "D", 3, JOURNAL)
    shop.disk(begin + 15, end - 21, JOURNAL)
    shop.wake(end - 1, 3, JOURNAL, WORKER)
    shop.switch(end + 3, 3, JOURNAL, 0, "S")


def preempt(shop: Shop, begin: int, end: int, leaves: str = "S") -> None:
    shop.switch(begin, 0, WORKER, HOG)
    shop.slice(begin + 1, end - 1, 0, HOG, "crunch")
    shop.switch(end, 0, HOG, WORKER, leaves)


def throttle(shop: Shop, begin: int, end: int) -> None:
    shop.off_cpu(begin, end, "R")
    shop.timer(end - 5, 5, 0, "sched_cfs_period_timer")


def beside_hog(timer_before_end: int, leaves: str = "R") -> Fault:
    def fault(shop: Shop, begin: int, end: int) -> None:
        preempt(shop, begin, end, leaves)
        shop.timer(end - timer_before_end, 5, 0, "sched_cfs_period_timer")
    return fault


def storm(shop: Shop, begin: int, end: int) -> None:
    for time in range(begin, end - MS, MS):
        shop.event(time, 0, WORKER, "softirq_entry: vec=3 [action=NET_RX]", "..s1.")
        shop.event(time + 800, 0, WORKER, "irq_handler_entry: irq=12 name=eth0", "d.H1.")
        shop.event(time + 810, 0, WORKER, "irq_handler_exit: irq=12 ret=handled", "d.H1.")
        shop.event(time + 900, 0, WORKER, "softirq_exit: vec=3 [action=NET_RX]", "..s1.")
