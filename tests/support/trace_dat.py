"""Writes trace.dat files, after trace-cmd.dat.v6(5) and trace-cmd.dat.v7(5)."""

import re
import struct
import subprocess
import zlib

DATE, CPU_STATS, BUFFER, CLOCK, UNAME = 1, 2, 3, 4, 5
OFFSET, CPU_COUNT, TIME_SHIFT, TSC_TO_NS = 7, 8, 12, 14
COMMON = ("unsigned short common_type; unsigned char common_flags; "
          "unsigned char common_preempt_count; int common_pid")
WORDS = "; ".join(f"u64 h{index}" for index in range(8))
EVENTS = {
    "ftrace/function": "unsigned long ip; unsigned long parent_ip",
    "ftrace/kernel_stack": "int size; unsigned long caller[8]",
    "ftrace/user_stack": "unsigned int tgid; unsigned long caller[8]",
    "ftrace/print": "unsigned long ip; char buf[]",
    "ftrace/bprint": "unsigned long ip; const char * fmt; u32 buf[]",
    "ftrace/bputs": "unsigned long ip; const char * str",
    "sched/sched_switch": "char prev_comm[16]; int prev_pid; int prev_prio; long prev_state; "
                          "char next_comm[16]; int next_pid; int next_prio",
    "irq/irq_handler_entry": "int irq; __data_loc char[] name",
    "raw_syscalls/sys_enter": "long id; unsigned long args[6]",
    "raw_syscalls/sys_exit": "long id; long ret",
    "weft/packet_out": f"u32 len; {WORDS}",
    "weft/packet_in": f"u32 len; {WORDS}",
}
CHUNK_PAGES = 10


class Cpu:
    def __init__(self, dat):
        self.dat, self.pages, self.events, self.overrun, self.dropped = dat, [], 0, 0, 0
        self.data, self.flags, self.lost = b"", 0, 0
        self.start = self.time = 0

    def header(self, kind, delta):
        return self.dat.pack("I", kind << 27 | delta if self.dat.big_endian else delta << 5 | kind)

    def add(self, time, payload, absolute=False, discarded=False):
        payload += bytes(-len(payload) % 4)
        if len(self.data) + len(payload) + 40 > self.dat.page_bytes:
            self.end_page()
        if not self.data:
            self.start = self.time = time
        delta = time - self.time
        if absolute or delta >> 27:
            stamp, delta = time if absolute else delta, 0
            self.data += self.header(30 + absolute, stamp % 2**27) + self.dat.pack("I", stamp >> 27)
        if discarded:
            self.data += self.header(29, delta) + self.dat.pack("I", len(payload)) + payload[4:]
        elif len(payload) > 112:
            self.data += self.header(0, delta) + self.dat.pack("I", len(payload) + 4) + payload
        else:
            self.data += self.header(len(payload) // 4, delta) + payload
        self.time = time
        self.events += not discarded

    def lose(self, count, stated=True):
        self.end_page()
        self.flags, self.lost = (3 if stated else 2) << 30, count * stated
        self.overrun += count

    def end_page(self):
        if self.data:
            page = self.dat.pack("QL", self.start, len(self.data) | self.flags) + self.data
            self.pages.append((page + self.dat.pack("L", self.lost)).ljust(self.dat.page_bytes,
                                                                           b"\0"))
            self.data, self.flags, self.lost = b"", 0, 0


class Dat:
    def __init__(self, version=7, compression="none", big_endian=False, long_bytes=8,
                 page_bytes=4096,
                 hostname="box", events=EVENTS):
        self.version, self.compression, self.big_endian = version, compression, big_endian
        self.long_bytes, self.page_bytes = long_bytes, page_bytes
        self.events = dict(events)
        self.instances = {"": {}}
        self.symbols, self.strings, self.tasks = {}, {}, {}
        self.clock, self.has_stats = "mono", True
        self.options = []
        if hostname:
            self.option(UNAME, f"Linux {hostname} 6.1.0 {'x86_64' if long_bytes == 8 else 'i686'}")

    def pack(self, layout, *values):
        """`l` and `L` are the kernel's long."""
        long = "q" if self.long_bytes == 8 else "i"
        return struct.pack("<>"[self.big_endian]
                           + layout.replace("l", long).replace("L", long.upper()), *values)

    def option(self, number, data):
        self.options.append((number, data.encode() + b"\0" if isinstance(data, str) else data))

    def cpu(self, number, instance=""):
        return self.instances.setdefault(instance, {}).setdefault(number, Cpu(self))

    def fields(self, event):
        offset = 0
        for declaration in f"{COMMON}; {self.events[event]}".split("; "):
            kind, name, length = re.fullmatch(r"(.*) (\w+)(?:\[(\d*)\])?", declaration).groups()
            code = {"unsigned short": "H", "unsigned char": "B", "char": "B", "int": "i",
                    "long": "l", "u64": "Q",
                    "unsigned long": "L", "const char *": "L"}.get(kind, "I")
            element = len(self.pack(code, 0))
            offset += -offset % element
            size = element * (1 if length is None else int(length or 0))
            yield declaration, name, code, offset, size
            offset += size

    def record(self, name, /, pid=0, **values):
        event, = (event for event in self.events if event.endswith("/" + name))
        values |= {"common_type": list(self.events).index(event) + 1, "common_pid": pid}
        fields = list(self.fields(event))
        record = bytearray(fields[-1][3] + fields[-1][4])
        for declaration, field, code, offset, _ in fields:
            value = values.get(field, b"")
            value = value.encode() + b"\0" if isinstance(value, str) else value
            if "__data_loc" in declaration:
                record += value
                value = len(value) << 16 | len(record) - len(value)
            if not isinstance(value, bytes):
                value = b"".join(self.pack(code, each)
                                 for each in (value if isinstance(value, list) else [value]))
            record[offset:offset + len(value)] = value
        return bytes(record)

    def emit(self, cpu, time, event, /, instance="", **values):
        self.cpu(cpu, instance).add(time, self.record(event, **values))

    def sized(self, code, text):
        return self.pack(code, len(text.encode())) + text.encode()

    def formats(self, system):
        texts = []
        for number, event in enumerate(self.events, 1):
            if event.startswith(system + "/"):
                lines = [f"\tfield:{declaration};\toffset:{offset};\tsize:{size};"
                         f"\tsigned:{int(code in 'il')};\n"
                         for declaration, _, code, offset, size in self.fields(event)]
                shown = '"%ps: %s", (void *)REC->ip, REC->fmt' if "bprint" in event else '"-"'
                texts.append(f"name: {event.split('/')[1]}\nID: {number}\nformat:\n"
                             f"{''.join(lines[:4])}\n{''.join(lines[4:])}\nprint fmt: {shown}\n")
        return self.pack("I", len(texts)) + b"".join(self.sized("Q", text) for text in texts)

    def parts(self):
        start = 8 + self.long_bytes
        page = ("\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                f"\tfield: local_t commit;\toffset:8;\tsize:{self.long_bytes};\tsigned:1;\n"
                "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                f"\tfield: char data;\toffset:{start};"
                f"\tsize:{self.page_bytes - start};\tsigned:1;\n")
        systems = sorted({event.split("/")[0] for event in self.events} - {"ftrace"})
        escapes = str.maketrans({"\n": "\\n", "\t": "\\t", '"': '\\"'})
        return [
            b"header_page\0" + self.sized("Q", page) + b"header_event\0"
            + self.sized("Q", "# entry header\n"),
            self.formats("ftrace"),
            self.pack("I", len(systems))
            + b"".join(name.encode() + b"\0" + self.formats(name) for name in systems),
            self.sized("I", "".join(f"{address:x} T {name}\n"
                                    for address, name in self.symbols.items())),
            self.sized("I", "".join(f'{address:#x} : "{text.translate(escapes)}"\n'
                                    for address, text in self.strings.items())),
            self.sized("Q", "".join(f"{tid} {name}\n" for tid, name in self.tasks.items())),
        ]

    @property
    def cpu_count(self):
        return 1 + max((number for cpus in self.instances.values() for number in cpus), default=0)

    def common_options(self):
        options = [*self.options, (CLOCK, f"local [{self.clock}]\n\0".encode())]
        for name in self.instances if self.has_stats else ():
            options += [(CPU_STATS, f"\nBuffer: {name}\n\n\0".encode())] * bool(name)
            for number in range(self.cpu_count):
                cpu = self.cpu(number, name)
                text = (f"CPU: {number}\nentries: 0\noverrun: {cpu.overrun}\ncommit overrun: 0\n"
                        f"dropped events: {cpu.dropped}\nread events: {cpu.events}\n\0")
                options.append((CPU_STATS, text.encode()))
        return options

    def listed(self, options):
        return b"".join(self.pack("HI", number, len(data)) + data for number, data in options)

    def start(self):
        return (b"\x17\x08\x44tracing%d\0" % self.version
                + self.pack("BBI", self.big_endian, self.long_bytes, self.page_bytes))

    def align(self, file):
        file += bytes(-len(file) % self.page_bytes)

    def add_table(self, file, sizes):
        """Version 6: all of an instance but its pages."""
        clock = self.sized("Q", f"[{self.clock}]")
        offset = len(file) + 10 + 16 * len(sizes) + len(clock)
        offset += -offset % self.page_bytes
        file += b"flyrecord\0"
        for size in sizes:
            file += self.pack("QQ", offset, size)
            offset += size
        file += clock
        self.align(file)

    def front(self):
        """Version 6: what comes before the first table. Instances' offsets are yet to be set."""
        buffers = [(BUFFER, b"@" * 8 + name.encode() + b"\0") for name in self.instances if name]
        return bytearray(self.start() + b"".join(self.parts()) + self.pack("I", self.cpu_count)
                         + b"options  \0" + self.listed(self.common_options() + buffers) + bytes(2))

    def version_6(self):
        file = self.front()
        for name in self.instances:
            if name:
                file = file.replace(b"@" * 8, self.pack("Q", len(file)), 1)
            data = [b"".join(self.cpu(number, name).pages) for number in range(self.cpu_count)]
            self.add_table(file, list(map(len, data)))
            file += b"".join(data)
        return file

    def packed(self, data):
        packed = zlib.compress(data, 1) if self.compression == "zlib" else subprocess.run(
            ["zstd", "-qc"], input=data, stdout=subprocess.PIPE, check=True).stdout
        return self.pack("II", len(packed), len(data)) + packed

    def section(self, number, data, may_pack=False):
        is_packed = may_pack and self.compression != "none"
        data = self.packed(data) if is_packed else data
        return self.pack("HHIQ", number, is_packed, 0, len(data)) + data

    def add_buffer(self, file, name):
        """Returns the option that describes it."""
        place, table = len(file), b""
        file += bytes(16)
        cpus = [(number, cpu.pages)
                for number, cpu in sorted(self.instances[name].items()) if cpu.pages]
        for number, pages in cpus:
            self.align(file)
            offset, count = len(file), b""
            if self.compression != "none":
                pages = [self.packed(b"".join(pages[first:first + CHUNK_PAGES]))
                         for first in range(0, len(pages), CHUNK_PAGES)]
                count = self.pack("I", len(pages))
            file += count + b"".join(pages)
            table += self.pack("IQQ", number, offset, sum(map(len, pages)))
        file[place:place + 16] = self.pack("HHIQ", BUFFER, self.compression != "none", 0,
                                           len(file) - place - 16)
        return BUFFER, (self.pack("Q", place) + f"{name}\0{self.clock}\0".encode()
                        + self.pack("II", self.page_bytes, len(cpus)) + table)

    def version_7(self):
        file = bytearray(self.start() + f"{self.compression}\0\0".encode() + bytes(8))
        link, options = len(file) - 8, [*self.common_options(),
                                        (CPU_COUNT, self.pack("I", self.cpu_count))]
        for number, part in enumerate(self.parts(), 16):
            options.append((number, self.pack("Q", len(file))))
            file += self.section(number, part, may_pack=True)
        for name in None, *self.instances:
            options = options if name is None else [self.add_buffer(file, name)]
            file[link:link + 8] = self.pack("Q", len(file))
            file += self.section(0, self.listed([*options, (0, bytes(8))]))
            link = len(file) - 8
        return file + self.section(15, b"section\0")

    def write(self, path):
        for cpus in self.instances.values():
            for cpu in cpus.values():
                cpu.end_page()
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(self.version_6() if self.version == 6 else self.version_7())
        return path


def sample(**options):
    """A little of everything. With pages of 256 bytes, the fuzzer's seeds are made of it."""
    dat = Dat(**options)
    dat.symbols = {0x1000: "first", 0x2000: "second", 0x3000: "_etext"}
    dat.strings = {0x5000: "%s has %d of %llx\n", 0x5100: "constant\n"}
    dat.tasks = {7: "my task"}
    dat.emit(0, 1000, "sched_switch", prev_comm="swapper/0", next_comm="my task", next_pid=7)
    dat.emit(1, 1100, "irq_handler_entry", irq=9, name="disk")
    dat.emit(0, 1200, "kernel_stack", pid=7, size=2, caller=[0x1010, 0x2000, 0x2020])
    dat.emit(0, 2**33, "bprint", pid=7, ip=0x1004, fmt=0x5000, buf=b"ab\0\0"
             + dat.pack("iQ", -3, 2**40))
    dat.emit(1, 2**33 + 1, "print", instance="other", buf="x" * 150 + "\n")
    dat.cpu(0).add(2**33 + 2, dat.record("sys_enter"), discarded=True)
    dat.cpu(0).add(2**34, dat.record("sys_exit", pid=7, id=1, ret=-2), absolute=True)
    dat.cpu(1).lose(5)
    dat.emit(1, 2**34 + 1, "bputs", ip=0x2004, str=0x5100)
    return dat
