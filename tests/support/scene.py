"""Stages what threads do on a host, in any order, and writes the kernel trace of it."""

from pathlib import Path
from typing import Any

from support.cluster import TCP_PACKET, tcp_packet
from support.kernel_trace import KernelTrace

ORIGIN_NS = 1_700_000_000 * 10**9
RUNNABLE, SLEEPING, UNINTERRUPTIBLE, DEAD = 0, 1, 2, 16
TIMER, NET_RX, BLOCK, RCU = 1, 3, 4, 9
SDA = 8 << 20
CAUSE_EVENTS = ("sched_switch", "sched_waking", "irq_handler_entry", "irq_handler_exit",
                "irq_softirq_entry", "irq_softirq_exit", "timer_hrtimer_expire_entry",
                "timer_hrtimer_expire_exit")


class Scene:
    """Times are nanoseconds after ORIGIN_NS. The host's clock is `offset_ns` ahead of them."""

    def __init__(self, folder: Path, host: str = "box", names: dict[int, str] | None = None, *,
                 offset_ns: int = 0, declared: tuple[str, ...] = CAUSE_EVENTS) -> None:
        self.trace = KernelTrace(folder / host, host)
        self.names = {0: "swapper", **(names or {})}
        self._origin_ns = ORIGIN_NS + offset_ns
        self._cues: list[tuple[int, int, str, Any]] = []
        self._has_packets = False
        for event in declared:
            self.trace.declare(event)

    def emit(self, time_ns: int, cpu: int, event: str, /, **values: Any) -> None:
        self._cues.append((time_ns, cpu, event, values))

    def switch(self, time_ns: int, cpu: int, previous: int, following: int,
               state: int = SLEEPING) -> None:
        self.emit(time_ns, cpu, "sched_switch", prev_comm=self.names.get(previous, "t"),
                  prev_tid=previous, prev_state=state, next_comm=self.names.get(following, "t"),
                  next_tid=following, prev_prio=20, next_prio=20)

    def run(self, begin_ns: int, end_ns: int, cpu: int, tid: int, state: int = SLEEPING) -> None:
        """On a CPU that is idle before and after."""
        self.switch(begin_ns, cpu, 0, tid, RUNNABLE)
        self.switch(end_ns, cpu, tid, 0, state)

    def wake(self, time_ns: int, cpu: int, tid: int, event: str = "sched_waking") -> None:
        self.emit(time_ns, cpu, event, comm=self.names.get(tid, "t"), tid=tid, target_cpu=cpu)

    def fork(self, time_ns: int, cpu: int, parent: int, child: int) -> None:
        self.emit(time_ns, cpu, "sched_process_fork", parent_comm=self.names.get(parent, "t"),
                  parent_tid=parent, parent_pid=parent, child_comm=self.names.get(parent, "t"),
                  child_tid=child, child_pid=child)

    def call(self, begin_ns: int, end_ns: int, cpu: int, name: str, ret: int = 0) -> None:
        self.emit(begin_ns, cpu, f"syscall_entry_{name}")
        self.emit(end_ns, cpu, f"syscall_exit_{name}", ret=ret)

    def irq(self, begin_ns: int, end_ns: int, cpu: int, name: str) -> None:
        self.emit(begin_ns, cpu, "irq_handler_entry", irq=11, name=name)
        self.emit(end_ns, cpu, "irq_handler_exit", irq=11, ret=1)

    def softirq(self, begin_ns: int, end_ns: int, cpu: int, vector: int) -> None:
        self.emit(begin_ns, cpu, "irq_softirq_entry", vec=vector)
        self.emit(end_ns, cpu, "irq_softirq_exit", vec=vector)

    def wake_by_timer(self, time_ns: int, cpu: int, tid: int) -> None:
        self.emit(time_ns - 1, cpu, "timer_hrtimer_expire_entry")
        self.wake(time_ns, cpu, tid)
        self.emit(time_ns + 1, cpu, "timer_hrtimer_expire_exit")

    def wake_by_disk(self, time_ns: int, cpu: int, tid: int, sector: int = 64) -> None:
        self.irq(time_ns - 2, time_ns + 1, cpu, "virtio")
        self.emit(time_ns - 1, cpu, "block_rq_complete", dev=SDA, sector=sector, nr_sector=8,
                  rwbs=1)
        self.wake(time_ns, cpu, tid)

    def send(self, time_ns: int, cpu: int, packet: bytes) -> None:
        self.packet(time_ns, cpu, "net_dev_queue", packet)

    def receive(self, time_ns: int, cpu: int, packet: bytes, tid: int | None = None) -> None:
        """In a softirq that lasts 3 ns more, and wakes `tid` after 2."""
        self.softirq(time_ns - 1, time_ns + 3, cpu, NET_RX)
        self.packet(time_ns, cpu, "net_if_receive_skb", packet)
        if tid:
            self.wake(time_ns + 2, cpu, tid)

    def lose(self, begin_ns: int, end_ns: int, cpu: int, count: int) -> None:
        self._cues.append((begin_ns, cpu, "", (count, end_ns)))

    def finish(self) -> Path:
        for time_ns, cpu, event, values in sorted(self._cues, key=lambda cue: cue[0]):
            local_ns = self._origin_ns + time_ns
            if not event:
                self.trace.lose_events(cpu, values[0], local_ns, self._origin_ns + values[1])
            elif isinstance(values, bytes):
                self.trace.emit_bytes(cpu, local_ns, event, values)
            else:
                self.trace.emit(cpu, local_ns, event, **values)
        return self.trace.finish()

    def packet(self, time_ns: int, cpu: int, event: str, packet: bytes) -> None:
        if not self._has_packets:
            self._has_packets = True
            for name in "net_dev_queue", "net_if_receive_skb":
                self.trace.declare(name, tsdl=TCP_PACKET)
        self._cues.append((time_ns, cpu, event, packet))


def ask(scene: Scene, tid: int, start_ns: int, waits_ns: list[int], call: str = "read") -> None:
    """On CPU `tid`, a thread wakes thread `tid` + 100, which answers after each of `waits_ns`."""
    helper, now_ns = tid + 100, start_ns
    scene.run(now_ns - 20, now_ns - 10, helper, helper)
    for wait_ns in waits_ns:
        scene.run(now_ns, now_ns + 30, tid, tid)
        scene.wake(now_ns + 10, tid, helper)
        scene.call(now_ns + 20, now_ns + 35 + wait_ns, tid, call)
        scene.run(now_ns + 15, now_ns + 25 + wait_ns, helper, helper)
        scene.wake(now_ns + 20 + wait_ns, helper, tid)
        now_ns += 30 + wait_ns
    scene.run(now_ns, now_ns + 30, tid, tid)


def request(number: int) -> bytes:
    return tcp_packet(0, 1, (40000, 80), number)


def reply(number: int) -> bytes:
    return tcp_packet(1, 0, (80, 40000), number)


def window(begin_ns: int, end_ns: int) -> tuple[str, ...]:
    """The options that select [begin_ns, end_ns)."""
    return "--begin", f"{ORIGIN_NS + begin_ns}ns", "--end", f"{ORIGIN_NS + end_ns - 1}ns"


ROUND_NS = 10_000_000
FLIGHT_NS = 50_000
CLIENT, SERVER = 10, 20


def write_service(folder: Path, rounds: int, sleeps: dict[int, int], syncs: dict[int, int]) -> Path:
    """In each round `curl` on `client` asks `httpd` on `server`, whose clock is 3 s ahead.

    In the rounds that `sleeps` and `syncs` name, `httpd` first waits that many nanoseconds for a
    timer or for its disk. The request leaves 1,000 ns into its round; see below for the rest.
    """
    client = Scene(folder, "client", {CLIENT: "curl"})
    server = Scene(folder, "server", {SERVER: "httpd"}, offset_ns=3 * 10**9)
    server.emit(0, 0, "lttng_statedump_block_device", dev=SDA, diskname="sda")
    for number in range(rounds):
        start_ns = number * ROUND_NS
        client.wake_by_timer(start_ns + 100, 0, CLIENT)
        client.run(start_ns + 500, start_ns + 2000, 0, CLIENT)
        client.send(start_ns + 1000, 0, request(number))
        now_ns = start_ns + 1000 + FLIGHT_NS
        server.receive(now_ns, 0, request(number), SERVER)
        stall_ns = sleeps.get(number) or syncs.get(number)
        if stall_ns:
            call = "nanosleep" if number in sleeps else "fsync"
            server.run(now_ns + 1000, now_ns + 2000, 0, SERVER)
            server.call(now_ns + 1500, now_ns + stall_ns + 3500, 0, call)
            if number in syncs:
                server.emit(now_ns + 1800, 0, "block_rq_issue", dev=SDA, sector=64, nr_sector=8,
                            rwbs=1)
            now_ns += 2000 + stall_ns
            wake = server.wake_by_timer if number in sleeps else server.wake_by_disk
            wake(now_ns, 0, SERVER)
        server.run(now_ns + 1000, now_ns + 21_000, 0, SERVER)
        server.send(now_ns + 20_000, 0, reply(number))
        now_ns += 20_000 + FLIGHT_NS
        client.receive(now_ns, 0, reply(number), CLIENT)
        client.run(now_ns + 1000, now_ns + 2000, 0, CLIENT)
        client.call(start_ns + 1500, now_ns + 1500, 0, "read", ret=100)
    client.finish()
    server.finish()
    return folder
