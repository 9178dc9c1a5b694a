"""Many folders that each declare all the classes of a real kernel: chunks, and hosts."""

import re
import struct
import tempfile
import uuid
from pathlib import Path

from frame import Bench
from support import shared
from support.kernel_trace import KernelTrace

CHUNKS = 3000
HOSTS = 1000
CLASSES = 1371  # as in bench-kernel
MOST_MIB = 128
PACKET_HEAD_BYTES = 37  # of packetised metadata


def real_classes(bench: Bench) -> list[str]:
    """The members of each event of the recording, or where that is absent a likeness of them."""
    if not shared.FOLDER.is_dir():
        return [" ".join(f"u64 _field{number};" for number in range(5))] * CLASSES
    packets, text = next(bench.trace.rglob("metadata")).read_bytes(), b""
    while packets:
        content_bits, size_bits = struct.unpack_from("<II", packets, 24)
        text += packets[PACKET_HEAD_BYTES:content_bits // 8]
        packets = packets[size_bits // 8:]
    return re.findall(r"\tfields := struct \{(.*?)\n\t\};\n\};", text.decode(), re.DOTALL)


def write(folder: Path, classes: list[str], host: int, second: int) -> None:
    trace = KernelTrace(folder, f"host{host}")
    for step in range(100):
        trace.emit(step % 2, second * 10**9 + step * 1000, "sched_switch", prev_tid=step + 1,
                   next_tid=step + 3)
    for number, members in enumerate(classes):
        trace.declare(f"event{number}", tsdl=members)
    metadata = trace.finish() / "metadata"
    text = metadata.read_text()
    text = text.replace("minor = 8;", f'minor = 8; uuid = "{uuid.UUID(int=host + 1)}";', 1)
    clock = f'uuid = "{uuid.UUID(int=host + 1 << 64)}"; offset = {host};'
    metadata.write_text(text.replace("absolute = true;", clock, 1))


def run(bench: Bench) -> None:
    classes = real_classes(bench)
    for name, places in (
            (f"{CHUNKS:,} rotated chunks", [(0, second) for second in range(CHUNKS)]),
            (f"{HOSTS:,} hosts", [(host, 0) for host in range(HOSTS)])):
        with tempfile.TemporaryDirectory(dir=bench.folder) as folder:
            for host, second in places:
                write(Path(folder, f"{host}-{second}"), classes, host, second)
            counted = bench.weft("count", Path(folder))
        mib = counted.peak_bytes / 2**20
        bench.note(f"count, {name}", f"{counted.seconds:.2f} s",
                   f"{mib:.0f} MiB, {bench.verdict(f'< {MOST_MIB} MiB', mib < MOST_MIB)}")
