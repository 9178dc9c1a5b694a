"""Writes RTEMS event records, as a target's record server or fatal-error dump does."""

import base64
import random
import struct
import zlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

WRAP = 1 << 22
IDLE = 0x09010001
CLASSIC = 0x0A010001
POSIX = 0x0B010001

# The numbers in formats 1 to 10, from RTEMS's recorddata.h; 0 where a format lacks the event.
NUMBERS = {
    "VERSION": [1] * 10,
    "FREQUENCY": [14, 13, 21, 21, 21, 33, 37, 43, 44, 4],
    "PER_CPU_COUNT": [8, 42, 62, 72, 72, 94, 99, 107, 110, 6],
    "PER_CPU_HEAD": [19, 43, 63, 73, 73, 95, 100, 108, 111, 0],
    "PER_CPU_TAIL": [98, 45, 65, 75, 75, 97, 102, 110, 113, 0],
    "PER_CPU_OVERFLOW": [42, 44, 64, 74, 74, 96, 101, 109, 112, 8],
    "PROCESSOR": [46, 47, 68, 78, 78, 100, 105, 115, 118, 9],
    "PROCESSOR_MAXIMUM": [47, 48, 69, 79, 79, 101, 106, 116, 119, 10],
    "THREAD_ID": [106, 106, 141, 196, 196, 242, 248, 274, 277, 11],
    "THREAD_CREATE": [102, 102, 137, 192, 192, 236, 242, 268, 271, 276],
    "THREAD_NAME": [0, 0, 0, 0, 197, 243, 249, 275, 278, 12],
    "THREAD_STACK_CURRENT": [117, 117, 152, 209, 210, 261, 267, 293, 296, 299],
    "THREAD_SWITCH_IN": [123, 123, 158, 215, 216, 267, 273, 299, 302, 305],
    "THREAD_SWITCH_OUT": [124, 124, 159, 216, 217, 268, 274, 300, 303, 306],
    "UPTIME_LOW": [135, 135, 172, 229, 230, 285, 292, 318, 321, 323],
    "UPTIME_HIGH": [134, 134, 171, 228, 229, 284, 291, 317, 320, 322],
    "FUNCTION_ENTRY": [0, 0, 0, 0, 0, 0, 0, 0, 51, 63],
    "FUNCTION_EXIT": [0, 0, 0, 0, 0, 0, 0, 0, 52, 64],
    "INTERRUPT_ENTRY": [0, 0, 33, 35, 35, 47, 50, 56, 59, 71],
    "INTERRUPT_EXIT": [0, 0, 34, 36, 36, 48, 51, 57, 60, 72],
    "LINE": [0, 0, 0, 0, 0, 77, 80, 86, 89, 101],
    "USER_0": [512] * 10,
    "USER_511": [1023] * 10,
}

# The counter's ticks since the boot, an event's name, and its data.
Item = tuple[int, str, int]


@dataclass
class Capture:
    version: int = 10
    bits: int = 32
    big_endian: bool = False
    cpus: int = 1
    frequency: int = 100_000_000
    ring: int = 1 << 16
    names: dict[int, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        order = ">" if self.big_endian else "<"
        self._layout = struct.Struct(order + ("II" if self.bits == 32 else "IQ"))
        self._heads: Counter[int] = Counter()
        form = 1 + (self.bits == 64) + 2 * self.big_endian
        self.data = bytearray(struct.pack(order + "II", form * 0x11111111, 0x82E14EC1))
        self.put([(0, "VERSION", self.version), (0, "PROCESSOR_MAXIMUM", self.cpus - 1),
                  (0, "PER_CPU_COUNT", self.ring), (0, "FREQUENCY", self.frequency)])
        for thread, name in self.names.items():
            self.put([(0, "THREAD_ID", thread), *self.name(0, name)])

    def has(self, event: str) -> bool:
        return NUMBERS[event][self.version - 1] != 0

    def ns(self, tick: int) -> int:
        return tick * 10**9 // self.frequency

    def put(self, items: Iterable[Item]) -> None:
        """Leaves out what the format lacks."""
        for tick, event, data in items:
            if number := NUMBERS[event][self.version - 1]:
                self.data += self._layout.pack(tick % WRAP << 10 | number, data)

    def block(self, items: list[Item], cpu: int = 0, lost: int = 0) -> "Capture":
        """What one CPU's ring held. Before format 10, only a full ring can have lost items."""
        tail = self._heads[cpu]
        self._heads[cpu] += lost + len(items)
        self.put([(0, "PROCESSOR", cpu), (0, "PER_CPU_TAIL", tail % 2**32),
                  (0, "PER_CPU_HEAD", self._heads[cpu] % 2**32)])
        if lost and self.version >= 10:
            self.put([(0, "PER_CPU_OVERFLOW", lost)])
        self.put(items)
        return self

    def name(self, tick: int, text: str) -> list[Item]:
        letters, size = text.encode(), self.bits // 8
        return [(tick, "THREAD_NAME", int.from_bytes(letters[start:start + size], "little"))
                for start in range(0, len(letters), size)]

    def anchor(self, tick: int) -> list[Item]:
        uptime = (tick << 32) // self.frequency
        return [(tick, "UPTIME_LOW", uptime % 2**32), (tick, "UPTIME_HIGH", uptime >> 32)]


def switch(tick: int, leaving: int, coming: int) -> list[Item]:
    return [(tick, "THREAD_SWITCH_OUT", leaving), (tick, "THREAD_STACK_CURRENT", 512),
            (tick, "THREAD_SWITCH_IN", coming)]


def schedule(capture: Capture, items: int, first_tick: int = 5 * WRAP) -> list[list[int]]:
    """Adds switches, interrupts and other items to a capture until it has about so many.

    Returns the switches, each as time, CPU and the thread that comes. Each CPU has its own three
    threads and its idle one.
    """
    chance = random.Random(items)
    switches = []
    running = [IDLE + cpu for cpu in range(capture.cpus)]
    ticks = [first_tick] * capture.cpus
    while items > 0:
        for cpu, tick in enumerate(ticks):
            block: list[Item] = []
            threads = [IDLE + cpu, *range(CLASSIC + 3 * cpu, CLASSIC + 3 * cpu + 3)]
            for step in range(40):
                tick += chance.randrange(200, WRAP // 40)
                if step == 10:
                    block += capture.anchor(tick)
                elif step % 2 == 0:
                    coming = chance.choice([each for each in threads if each != running[cpu]])
                    block += switch(tick, running[cpu], coming)
                    switches.append([capture.ns(tick), cpu, coming])
                    running[cpu] = coming
                elif step % 8 == 1 and capture.has("INTERRUPT_ENTRY"):
                    block += [(tick, "INTERRUPT_ENTRY", 7), (tick + 100, "INTERRUPT_EXIT", 7)]
                elif step % 8 == 3 and capture.has("LINE"):
                    block.append((tick, "LINE", 0x40000000 + 4 * step))
                else:
                    block.append((tick, "USER_0", step))
            capture.block(block, cpu)
            ticks[cpu] = tick
            items -= len(block)
    return switches


def dump(records: bytes, compressed: bool = False) -> bytes:
    """The lines that a fatal error prints on the console."""
    marker = b"OF RECORDS BASE64" + b" ZLIB" * compressed
    text = base64.encodebytes(zlib.compress(records) if compressed else records)
    return b"*** BEGIN %s ***\n%s*** END %s ***\n" % (marker, text, marker)
