"""Finds the packets of a stream file without Weft, and harms it."""

import json
import struct
from collections import namedtuple

from support.kernel_trace import MAGIC, PACKET_HEAD, KernelTrace

Packet = namedtuple("Packet", "offset size content begin end cpu")
CONTEXT = struct.Struct("<QQQQQQI")
LTTNG_HEADER_BYTES = 32

# The layout of `build`, in bytes.
HEAD = PACKET_HEAD.size
AT_STREAM_ID, AT_BEGIN, AT_CONTENT_SIZE, AT_PACKET_SIZE, AT_NUMBER = 8, 16, 32, 40, 48
EVENT = 22
FIRST_EVENT = EVENT + 8
EVENTS_PER_PACKET = 20
PACKET = HEAD + FIRST_EVENT + (EVENTS_PER_PACKET - 1) * EVENT
EVENTS = 5 * EVENTS_PER_PACKET
OTHER_CPU = list(range(1000, 1000 + EVENTS))


def time_ns(number):
    return 1_000_000 + number % 1000 * 100 + number // 1000


def build(folder, hostname="host"):
    """Two CPUs of five packets. The field `n` counts from 0 on one, and from 1000 on the other."""
    trace = KernelTrace(folder, hostname, events_per_packet=EVENTS_PER_PACKET)
    trace.declare("tick", "n:u64 check:s64")
    for cpu in 0, 1:
        for number in range(1000 * cpu, 1000 * cpu + EVENTS):
            trace.emit(cpu, time_ns(number), "tick", n=number, check=-1)
    return trace.finish()


def event_offset(number):
    packet, index = divmod(number, EVENTS_PER_PACKET)
    return packet * PACKET + HEAD + (FIRST_EVENT + (index - 1) * EVENT if index else 0)


def numbers(process):
    """The field `n` of what `print --format jsonl` gave, sorted."""
    return sorted(json.loads(line)["fields"]["n"] for line in process.stdout.splitlines())


def all_but(first, end):
    return [number for number in range(EVENTS) if not first <= number < end] + OTHER_CPU


def packets_of(content, header_bytes):
    packets, offset = [], 0
    while offset < len(content):
        assert struct.unpack_from("<I", content, offset) == (MAGIC,)
        begin, end, content_bits, bits, _, _, cpu = CONTEXT.unpack_from(content,
                                                                        offset + header_bytes)
        packets.append(Packet(offset, bits // 8, content_bits // 8, begin, end, cpu))
        offset += bits // 8
    return packets


def splice(path, offset, length, replacement=b""):
    content = path.read_bytes()
    path.write_bytes(content[:offset] + replacement + content[offset + length:])


def overwrite(path, offset, replacement):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(replacement)


def append(path, addition):
    with open(path, "ab") as file:
        file.write(addition)


def u64(value):
    return struct.pack("<Q", value)


def write_index(stream, words=9):
    """As lttng-tools does; version 1.0 has seven words in an entry."""
    (stream.parent / "index").mkdir(exist_ok=True)
    entries = [struct.pack(">9Q", packet.offset, 8 * packet.size, 8 * packet.content, packet.begin,
                           packet.end, 0, 0, packet.cpu, number)[:8 * words]
               for number, packet in enumerate(packets_of(stream.read_bytes(), 16))]
    (stream.parent / "index" / f"{stream.name}.idx").write_bytes(
        struct.pack(">4I", 0xC1F1DCC1, 1, words == 9, 8 * words) + b"".join(entries))
