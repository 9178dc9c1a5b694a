"""Writes perf.data, after linux/perf_event.h and perf.data-file-format.txt."""

import struct
import subprocess

IP, TID, TIME, CALLCHAIN, CPU, PERIOD, RAW, IDENTIFIER = 1, 2, 4, 32, 128, 256, 1024, 1 << 16
CGROUP = 1 << 21
USER_REGISTERS, USER_STACK = 1 << 12, 1 << 13
USUAL = IDENTIFIER | IP | TID | TIME | CPU | PERIOD
FREQUENCY, TRAILERS, BACKWARD = 10, 18, 27

COMMON = [("unsigned short common_type", "H"), ("unsigned char common_flags", "B"),
          ("unsigned char common_preempt_count", "B"), ("int common_pid", "i")]
# `L` is the machine's long, and `loc` and `rel` are texts that lie after the fields.
TRACEPOINTS = {
    "sched:sched_switch": [("char prev_comm[16]", "16s"), ("pid_t prev_pid", "i"),
                           ("int prev_prio", "i"), ("long prev_state", "l"),
                           ("char next_comm[16]", "16s"), ("pid_t next_pid", "i"),
                           ("int next_prio", "i")],
    "sched:sched_waking": [("__data_loc char[] comm", "loc"), ("pid_t pid", "i")],
    "sched:sched_wakeup": [("pid_t pid", "i"), ("int target_cpu", "i")],
    "sched:sched_stat_runtime": [("pid_t pid", "i"), ("u64 runtime", "Q")],
    "raw_syscalls:sys_enter": [("long id", "l")],
    "raw_syscalls:sys_exit": [("long id", "l"), ("long ret", "l")],
    "syscalls:sys_enter_read": [("int __syscall_nr", "i")],
    "syscalls:sys_enter_write": [("int __syscall_nr", "i")],
    "syscalls:sys_exit_write": [("int __syscall_nr", "i"), ("long ret", "l")],
    "task:task_newtask": [("pid_t pid", "i"), ("char comm[16]", "16s"),
                          ("unsigned long clone_flags", "L")],
    "task:task_rename": [("char oldcomm[16]", "16s"), ("char newcomm[16]", "16s")],
    "test:mixed": [("u8 small", "B"), ("__rel_loc char[] near", "rel"), ("long wide", "l"),
                   ("__data_loc char[] far", "loc"), ("s16 last", "h")],
}


class PerfData:
    """Declare events, add records in the order of the file, and write it."""

    def __init__(self, order="<", long_bytes=8):
        self.order, self.long_bytes = order, long_bytes
        self.events = {}
        self.records = []
        self.build_ids = {}
        self.hostname, self.architecture = "box", None
        self.command, self.first_id = (), 10

    def pack(self, form, *values):
        return struct.pack(self.order + form, *values)

    def declare(self, name, parts=USUAL, kind=1, config=0, period=1, flags=(), registers=0):
        if name in TRACEPOINTS:
            kind, config, parts = 2, 300 + len(self.events), parts | RAW
        bits = sum(1 << (bit if self.order == "<" else 63 - bit) for bit in (*flags, TRAILERS))
        attribute = self.pack("IIQQQQQ32xQ24x", kind, 112, config, period, parts, 0, bits,
                              registers)
        self.events[name] = {"id": self.first_id + len(self.events), "parts": parts,
                             "config": config, "attribute": attribute}
        return self

    def layout(self, name):
        """The declaration, form and offset of each field, aligned as in C."""
        offset = 0
        for declaration, form in COMMON + TRACEPOINTS[name]:
            longs = {"l": "q", "L": "Q"} if self.long_bytes == 8 else {"l": "i", "L": "I"}
            packed = "I" if form in ("loc", "rel") else longs.get(form, form)
            size = struct.calcsize("<" + packed)
            offset += -offset % (1 if form.endswith("s") else size)
            yield declaration, form, packed, offset, size
            offset += size

    def payload(self, name, values):
        fields = list(self.layout(name))
        data = bytearray(b"\xee" * (fields[-1][3] + fields[-1][4]))
        for (_, form, packed, offset, size), value in zip(fields, values, strict=True):
            value = value.encode() if isinstance(value, str) else value
            if form in ("loc", "rel"):
                start = len(data) - (offset + size if form == "rel" else 0)
                data += value + b"\0"
                value = (len(value) + 1) << 16 | start
            data[offset:offset + size] = self.pack(packed, value)
        return bytes(data) + bytes(-(len(data) + 4) % 8)

    def record(self, kind, body, misc=0):
        return self.pack("IHH", kind, misc, 8 + len(body)) + body

    def sample(self, name, time, cpu, tid, *fields, pid=None, period=1, flags=0, chain=(),
               misc=2, vtid=None, cgroup=77, ip=0x1234, registers=(), stack=b""):
        event = self.events[name]
        raw = self.payload(name, (event["config"], flags, 0, tid, *fields)) if fields else b""
        parts = [(IDENTIFIER, self.pack("Q", event["id"])), (IP, self.pack("Q", ip)),
                 (TID, self.pack("ii", vtid or pid or tid, vtid or tid)),
                 (TIME, self.pack("Q", time)), (CPU, self.pack("II", cpu, 0)),
                 (PERIOD, self.pack("Q", period)),
                 (CALLCHAIN, self.pack(f"{len(chain) + 1}Q", len(chain), *chain)),
                 (RAW, self.pack("I", len(raw)) + raw),
                 (USER_REGISTERS, self.pack(f"{len(registers) + 1}Q", 2, *registers)),
                 (USER_STACK, self.pack(f"Q{len(stack)}sQ", len(stack), stack, len(stack))),
                 (CGROUP, self.pack("Q", cgroup))]
        body = b"".join(part for bit, part in parts if event["parts"] & bit)
        self.records.append(self.record(9, body, misc))

    def switch(self, time, cpu, previous, following, state=1, **options):
        self.sample("sched:sched_switch", time, cpu, previous, f"t{previous}", previous, 120, state,
                    f"t{following}", following, 120, **options)

    def other(self, kind, body, time=0, cpu=0, tid=0, misc=0):
        first = next(iter(self.events.values()))
        parts = [(TID, self.pack("ii", tid, tid)), (TIME, self.pack("Q", time)),
                 (CPU, self.pack("II", cpu, 0)), (IDENTIFIER, self.pack("Q", first["id"]))]
        trailer = b"".join(part for bit, part in parts if first["parts"] & bit)
        self.records.append(self.record(kind, body + trailer, misc))

    def comm(self, pid, tid, name):
        self.other(3, self.pack("ii16s", pid, tid, name.encode()))

    def mmap(self, pid, start, length, offset, path, time=0, cpu=0, build_id=None):
        """As MMAP2. With `build_id` the record holds that, and else the file's list does."""
        own = self.pack("B3x20s", len(build_id), build_id) if build_id else bytes(24)
        name = str(path).encode()
        self.other(10, self.pack("iiQQQ", pid, pid, start, length, offset) + own
                   + self.pack("II", 5, 2) + name + bytes(8 - len(name) % 8), time, cpu, pid,
                   misc=(1 if pid < 0 else 2) | (1 << 14 if build_id else 0))

    def lost(self, time, cpu, count):
        self.other(2, self.pack("QQ", 10, count), time, cpu)

    def compress(self, zstd, kind=81):
        """One stream, cut without regard to records."""
        stream = subprocess.run([zstd, "-c"], input=b"".join(self.records), check=True,
                                stdout=subprocess.PIPE).stdout
        pieces = [stream[start:start + 100] for start in range(0, len(stream), 100)]
        self.records = [self.record(kind, piece if kind == 81 else
                                    self.pack("Q", len(piece)) + piece + bytes(-len(piece) % 8))
                        for piece in pieces]

    def formats(self):
        data = b"\x17\x08Dtracing0.6\0" + self.pack("?BI", self.order == ">", self.long_bytes, 4096)
        data += b"header_page\0" + bytes(8) + b"header_event\0" + bytes(8)
        names = [name for name in self.events if name in TRACEPOINTS]
        data += self.pack("II", 0, len(names))
        for name in names:
            lines = [f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                     f"\tsigned:{int(packed in 'bhiq')};\n"
                     for declaration, _, packed, offset, size in self.layout(name)]
            system, event = name.split(":")
            text = (f"name: {event}\nID: {self.events[name]['config']}\nformat:\n"
                    f"{''.join(lines[:4])}\n{''.join(lines[4:])}\nprint fmt: \"\"\n").encode()
            data += system.encode() + b"\0" + self.pack("IQ", 1, len(text)) + text
        return data + bytes(-len(data) % 8)

    def features(self):
        names = self.pack("II", len(self.events), 112) + b"".join(
            event["attribute"] + self.pack("II64sQ", 1, 64, name.encode(), event["id"])
            for name, event in self.events.items())
        ids = b"".join(self.record(0, self.pack("i24s256s", -1, build_id, path.encode()), 2)
                       for path, build_id in self.build_ids.items())
        machine = self.architecture and self.pack("I16s", 16, self.architecture.encode())
        command = self.command and self.pack("I", len(self.command)) + b"".join(
            self.pack("I64s", 64, word.encode()) for word in self.command)
        features = {1: self.formats(), 2: ids, 3: self.pack("I8s", 8, self.hostname.encode()),
                    4: self.pack("I8s", 8, b"6.1.0"), 6: machine, 11: command, 12: names}
        return {number: body for number, body in features.items() if body}

    def magic(self):
        return b"PERFILE2" if self.order == "<" else b"2ELIFREP"

    def piped(self):
        data = self.magic() + self.pack("Q", 16)
        for event in self.events.values():
            data += self.record(64, event["attribute"] + self.pack("Q", event["id"]))
        for number, body in self.features().items():
            data += (self.record(66, self.pack("II", len(body), 0)) + body if number == 1 else
                     self.record(80, self.pack("Q", number) + body))
        return data + b"".join(self.records)

    def data_offset(self):
        return 104 + 136 * len(self.events)

    def file(self, is_folder=False):
        records = b"".join(self.records)
        features = {**self.features(), **({24: self.pack("Q", 1)} if is_folder else {})}
        count = len(self.events)
        word = "Q" if self.long_bytes == 8 else "I"
        data = self.magic() + self.pack("8Q", 104, 128, 104 + 8 * count, 128 * count,
                                        self.data_offset(), len(records), 0, 0)
        data += self.pack(word, sum(1 << number for number in features)).ljust(32, b"\0")
        data += b"".join(self.pack("Q", event["id"]) for event in self.events.values())
        for index, event in enumerate(self.events.values()):
            data += event["attribute"] + self.pack("QQ", 104 + 8 * index, 8)
        data += records
        offset = len(data) + 16 * len(features)
        for body in features.values():
            data += self.pack("QQ", offset, len(body))
            offset += len(body)
        return data + b"".join(features.values())

    def write(self, path):
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(self.file())
        return path
