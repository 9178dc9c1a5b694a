"""Writes large traces at the speed of the disk.

Events carry only the low 32 bits of their time, or fewer. So the bytes of 2^32 ns of random events
are valid again in each later period, under new packet heads. A period is far too long for a branch
predictor to learn.
"""

import random
import struct
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice
from pathlib import Path

from support.kernel_trace import LTTNG, MAGIC, PACKET_HEAD, SUPPORT, KernelTrace

PERIOD_NS = 2**32
ORIGIN_NS = 400_000_000 * PERIOD_NS
PERIOD_EVENTS = 280_000  # over all streams
PACKET_EVENTS = 8192
MOST_DISTINCT_STREAMS = 256

KERNEL_CLASSES = [
    "sched_switch", "sched_waking", "sched_wakeup", "irq_handler_entry", "irq_handler_exit",
    "irq_softirq_entry", "irq_softirq_exit", "kmem_mm_page_alloc", "kmem_mm_page_free",
    *(f"syscall_{edge}_{call}" for call in ("read", "write", "openat", "close")
      for edge in ("entry", "exit")),
]
REQUEST_CLASSES = ["shop:request_begin", "shop:request_end"]
REQUEST_EVENTS = 14  # on average
STRING_CLASSES = {
    "web:request": "method:string url:string agent:string status:s32",
    "web:log": "file:string line:s32 message:string",
    "web:query": "statement:string rows:u64",
}
BIT_CLASSES = [(1, 3, 12), (7, 13, 2, 19), (11,), (5, 5, 5, 24, 1), (33, 9), (2, 6, 10, 14, 3, 17)]
WORDS = "select order user cart from where index session cache item price api v2 search".split()

Event = tuple[int, bytes]  # a class id and all that follows the header


@dataclass(frozen=True)
class Packet:
    begin_ns: int
    end_ns: int
    body: bytes
    body_bits: int


def _packets(count: int, dice: random.Random,
             encode: Callable[[list[int]], tuple[bytes, int]]) -> list[Packet]:
    """One period of a stream. `encode` gives the next events at those times, and their bits."""
    step_ns = PERIOD_NS // count
    times_ns = [index * step_ns + dice.randrange(step_ns) for index in range(count)]
    return [Packet(first * step_ns,
                   (first + PACKET_EVENTS) * step_ns if first + PACKET_EVENTS < count
                   else PERIOD_NS,
                   *encode(times_ns[first:first + PACKET_EVENTS]))
            for first in range(0, count, PACKET_EVENTS)]


def _byte_packets(events: Sequence[Event | None], dice: random.Random) -> list[Packet]:
    remaining = iter(events)

    def encode(times_ns: list[int]) -> tuple[bytes, int]:
        body = b"".join(struct.pack("<HI", event[0], time_ns) + event[1]
                        for time_ns, event in zip(times_ns, remaining) if event)
        return body, 8 * len(body)

    return _packets(len(events), dice, encode)


def _write_streams(folder: Path, events: int, streams: int,
                   period: Callable[[int, int], list[Packet]]) -> Path:
    """`period(seed, count)` gives the packets of about `count` events."""
    distinct = min(streams, MOST_DISTINCT_STREAMS)
    count = max(64, min(events // streams, PERIOD_EVENTS // distinct))
    repeats = max(1, round(events / streams / count))
    for stream in range(streams):
        packets = period(stream % distinct, count)
        with open(folder / f"channel0_{stream}", "wb") as file:
            for number in range(repeats * len(packets)):
                packet = packets[number % len(packets)]
                origin_ns = ORIGIN_NS + number // len(packets) * PERIOD_NS
                file.write(PACKET_HEAD.pack(
                    MAGIC, 0, stream, origin_ns + packet.begin_ns, origin_ns + packet.end_ns,
                    8 * PACKET_HEAD.size + packet.body_bits,
                    8 * (PACKET_HEAD.size + len(packet.body)), number, 0, stream))
                file.write(packet.body)
    return folder


def _kernel_trace(folder: Path, hostname: str) -> KernelTrace:
    trace = KernelTrace(folder, hostname, environment={**LTTNG, "tracer_patchlevel": 0})
    for name in KERNEL_CLASSES:
        trace.declare(name)
    return trace


@cache
def _kernel_period(cpu: int, count: int) -> list[Packet]:
    """Threads wake, make calls, are interrupted and sleep. The CPU begins and ends idle."""
    dice = random.Random(cpu)
    trace = _kernel_trace(Path(), "")

    @cache
    def event(name: str, /, **values: int | str) -> Event:
        return KERNEL_CLASSES.index(name), trace.payload(name, **values)

    def activity() -> list[Event]:
        kind = dice.choice(["read", "read", "write", "openat", "close", "irq", "page"])
        if kind == "irq":
            return [event("irq_handler_entry", irq=11, name="eth0"),
                    event("irq_handler_exit", irq=11, ret=1),
                    event("irq_softirq_entry", vec=3), event("irq_softirq_exit", vec=3)]
        if kind == "page":
            return [event(dice.choice(["kmem_mm_page_alloc", "kmem_mm_page_free"]),
                          page=0xFFFFEA0000000000 + 64 * dice.randrange(999))]
        entry = (event("syscall_entry_openat", filename="/srv/" + "/".join(dice.sample(WORDS, 2)))
                 if kind == "openat" else event(f"syscall_entry_{kind}", fd=dice.randrange(3, 9)))
        return [entry, event(f"syscall_exit_{kind}", ret=dice.randrange(-2, 999))]

    events: list[Event] = []
    while len(events) < count:
        tid = 1000 + 16 * cpu + dice.randrange(16)
        comm, idle = f"worker-{tid}", f"swapper/{cpu}"
        events += [event(name, comm=comm, tid=tid, prio=20, target_cpu=cpu)
                   for name in ("sched_waking", "sched_wakeup")]
        events.append(event("sched_switch", prev_comm=idle, next_comm=comm, next_tid=tid))
        for _ in range(dice.randrange(1, 24)):
            events += activity()
        events.append(event("sched_switch", prev_comm=comm, prev_tid=tid, prev_state=1,
                            next_comm=idle))
    return _byte_packets(events, dice)


def kernel(folder: Path, events: int, streams: int = 4, hostname: str = "host") -> Path:
    """A kernel trace of about that many events, with a stream for each CPU."""
    return _write_streams(_kernel_trace(folder, hostname).finish(), events, streams, _kernel_period)


def _user_trace(folder: Path) -> KernelTrace:
    trace = KernelTrace(folder, context="vtid:s32",
                        environment={**LTTNG, "domain": "ust", "tracer_name": "lttng-ust"})
    for name in REQUEST_CLASSES:
        trace.declare(name, "id:u64")
    return trace


def _request_period(cpu: int, count: int, classes: list[str]) -> list[Packet]:
    """Each request makes four calls. One in a hundred also waits while a neighbour runs. The
    events of other classes are left out, and only take up their time."""
    dice = random.Random(cpu)
    trace = _user_trace(Path()) if classes is REQUEST_CLASSES else _kernel_trace(Path(), "")

    def event(name: str, /, **values: int | str) -> Event | None:
        return (classes.index(name), trace.payload(name, **values)) if name in classes else None

    def switch(previous: int, following: int, state: int = 0) -> Event | None:
        return event("sched_switch", prev_comm=f"t{previous}", prev_tid=previous, prev_state=state,
                     next_comm=f"t{following}", next_tid=following)

    call = [event("syscall_entry_read", fd=3), event("syscall_exit_read", ret=9)]
    events: list[Event | None] = []
    while len(events) < count:
        tid, hog = 1000 + 16 * cpu + dice.randrange(16), 100 + cpu
        number = cpu << 32 | len(events)
        events += [event("sched_waking", comm=f"t{tid}", tid=tid, target_cpu=cpu), switch(0, tid),
                   event("shop:request_begin", vtid=tid, id=number), *2 * call]
        if dice.randrange(100) == 0:
            events += [switch(tid, hog), *50 * call, switch(hog, tid, 1)]
        events += [*2 * call, event("shop:request_end", vtid=tid, id=number), switch(tid, 0, 1)]
    return _byte_packets(events, dice)


def requests(folder: Path, count: int) -> Path:
    """A kernel trace, and one of user space with about that many spans."""
    for trace, classes in ((_kernel_trace(folder / "kernel", "host"), KERNEL_CLASSES),
                           (_user_trace(folder / "ust"), REQUEST_CLASSES)):
        _write_streams(trace.finish(), count * REQUEST_EVENTS, 4,
                       partial(_request_period, classes=classes))
    return folder


def strings(folder: Path, events: int) -> Path:
    """A user-space trace that is mostly text."""
    trace = KernelTrace(folder, environment={"domain": "ust", "tracer_name": "lttng-ust"},
                        context="vtid:s32 procname:comm")
    for name, fields in STRING_CLASSES.items():
        trace.declare(name, fields)

    def random_events(dice: random.Random) -> Iterator[Event]:
        while True:
            class_id, (name, fields) = dice.choice(list(enumerate(STRING_CLASSES.items())))
            values = {key: " ".join(dice.choices(WORDS, k=dice.randrange(1, 16)))
                      if kind == "string" else dice.randrange(999)
                      for key, kind in (field.split(":") for field in fields.split())}
            yield class_id, trace.payload(name, vtid=42, procname="web", **values)

    def period(seed: int, count: int) -> list[Packet]:
        dice = random.Random(seed)
        return _byte_packets(list(islice(random_events(dice), count)), dice)

    return _write_streams(trace.finish(), events, 4, period)


def _bit_period(seed: int, count: int) -> list[Packet]:
    dice = random.Random(seed)

    def encode(times_ns: list[int]) -> tuple[bytes, int]:
        digits = []
        for time_ns in times_ns:
            class_id = dice.randrange(len(BIT_CLASSES))
            size = sum(BIT_CLASSES[class_id])
            digits.append(f"{dice.getrandbits(size):0{size}b}{time_ns % 2**29:029b}{class_id:03b}")
        bits = "".join(reversed(digits))
        return int(bits, 2).to_bytes((len(bits) + 7) // 8, "little"), len(bits)

    return _packets(count, dice, encode)


def bit_packed(folder: Path, events: int) -> Path:
    """What barectf writes when told to save space: neither fields nor events start on a byte."""
    metadata = (SUPPORT / "kernel_metadata.tsdl").read_text() + """
        stream { id = 0; packet.context := struct packet_context; event.header := struct {
            integer { size = 3; align = 1; } id;
            integer { size = 29; align = 1; map = clock.monotonic.value; } timestamp; }; };"""
    for class_id, sizes in enumerate(BIT_CLASSES):
        members = "".join(f"integer {{ size = {size}; align = 1; }} value_{size}_{index}; "
                          for index, size in enumerate(sizes))
        metadata += (f'\nevent {{ name = "sensor_{class_id}"; id = {class_id}; stream_id = 0; '
                     f"fields := struct {{ {members}}}; }};")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "metadata").write_text(metadata + "\n")
    return _write_streams(folder, events, 2, _bit_period)
