"""A machine for `weft record` that has no kernel: stand-ins for perf, ssh, /proc and /sys.

Nothing else is on its PATH, so no test can record or reach anything real.
"""

import json
import shutil
import struct

from support.perf_data import TRACEPOINTS, PerfData

# It gives `stream` when its events are enabled, and notes what it was started with.
PERF = """#!/usr/bin/python3 -SB
import _thread, json, os, signal, sys
root = os.environ["WEFT_SYSTEM_ROOT"]
json.dump(sys.argv[1:], open(f"{root}/arguments", "w"))
if os.path.exists(f"{root}/complaint"):
    sys.exit(open(f"{root}/complaint").read())
busy = _thread.allocate_lock()
def serve():
    try:
        for command in open(3):
            with busy:
                os.write(4, b"ack\\n\\0")
                if command == "enable\\n":
                    sys.stdout.buffer.write(open(f"{root}/stream", "rb").read())
                    sys.stdout.flush()
    finally:
        os.kill(os.getpid(), signal.SIGINT)
# A handler of Python's would miss a signal that comes just before a read.
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
_thread.start_new_thread(serve, ())
signal.sigwait([signal.SIGINT])
busy.acquire()
os._exit(0)
"""
# As ssh does, it gives the rest of its words to a shell. A host is a folder beside `bin`.
SSH = """#!/bin/sh
while [ "$1" != -- ]; do shift; done
WEFT_SYSTEM_ROOT=${0%/bin/ssh}/${2#*@}
[ -d "$WEFT_SYSTEM_ROOT" ] || { echo "ssh: no host $2" >&2; exit 255; }
[ ! -e "$WEFT_SYSTEM_ROOT/login" ] || . "$WEFT_SYSTEM_ROOT/login"
shift 2
exec /bin/sh -c "$*"
"""
EVENTS = ["sched/sched_switch", "sched/sched_waking", "sched/sched_wake_idle_without_ipi",
          "raw_syscalls/sys_enter", "raw_syscalls/sys_exit", "irq/softirq_entry",
          "irq_vectors/irq_work_exit", "irq_vectors/local_timer_entry", "kmem/mm_page_alloc"]
STRUCTURES = {"sk_buff": {"len": 104, "data": 200}, "super_block": {"s_magic": 96},
              "inode": {"i_sb": 40}, "file": {"f_path": 16, "f_inode": 32},
              "dentry": {"d_name": 32}, "qstr": {"name": 8}, "path": {"dentry": 8}}

PACKET, MARKER = "weft7:packet_out", "weft7:tracing_mark_write"
TRACEPOINTS[PACKET] = [("unsigned long __probe_ip", "L"), ("u32 len", "I"),
                       *((f"u64 h{word}", "Q") for word in range(8))]
TRACEPOINTS[MARKER] = [("u32 len", "I"), ("__data_loc char[] buf", "loc")]


def btf():
    """Each structure has its members in an unnamed union, 8 bytes in, after an integer's type."""
    names = bytearray(b"\0")

    def name(text):
        names.extend(text.encode() + b"\0")
        return len(names) - len(text) - 1

    types = struct.pack("4I", name("int"), 1 << 24, 4, 32)
    for index, (structure, members) in enumerate(STRUCTURES.items()):
        types += struct.pack("3I", 0, 5 << 24 | len(members), 256)
        for member, offset in members.items():
            types += struct.pack("3I", name(member), 1, 8 * (offset - 8))
        types += struct.pack("3I", name(structure), 1 << 31 | 4 << 24 | 1, 256)
        types += struct.pack("3I", 0, 2 + 2 * index, 64)
    header = struct.pack("HBB5I", 0xeb9f, 1, 0, 24, 0, len(types), len(types), len(names))
    return header + types + names


def raw_clocked(*names, **options):
    """A recording of those events on CLOCK_MONOTONIC_RAW."""
    data = PerfData(**options)
    for name in names:
        event = data.declare(name, flags=[25]).events[name]
        event["attribute"] = event["attribute"][:92] + data.pack("i", 4) + event["attribute"][96:]
    return data


def switches(count=20):
    data = raw_clocked("sched:sched_switch")
    for step in range(count):
        data.switch(1000 + 100 * step, 0, 7 + step % 2, 8 - step % 2)
    return data


class Machine:
    def __init__(self, folder, weft_path, name="here"):
        self.root, self.bin = folder / name, folder / "bin"
        self.tracefs = self.root / "sys/kernel/tracing"
        self.env = {"PATH": str(self.bin), "WEFT_SYSTEM_ROOT": str(self.root), "SUDO_UID": ""}
        if not self.bin.exists():
            self.bin.mkdir()
            for program, text in ("perf", PERF), ("ssh", SSH):
                (self.bin / program).write_text(text)
                (self.bin / program).chmod(0o755)
            (self.bin / "weft").symlink_to(weft_path)
            for program in "sh", "sleep", "true":
                (self.bin / program).symlink_to(shutil.which(program))
        self.write({
            "etc/os-release": "ID=debian\n",
            "proc/self/status": "CapEff:\t000001ffffffffff\n",
            "proc/meminfo": "MemAvailable: 900000000 kB\n",
            "proc/cgroups": "perf_event\t0\t1\t1\n",
            "proc/diskstats": " 254 16 vdb 1 2 3\n",
            "proc/sys/kernel/osrelease": "6.1.0\n",
            "proc/sys/kernel/hostname": "box\n",
            "proc/sys/kernel/random/boot_id": f"boot-of-{name}\n",
            "proc/sys/kernel/perf_event_paranoid": "3\n",
            "proc/5/stat": "5 (a) b) S 1 5 5 0 -1 0\n",
            "proc/5/task/7/stat": "7 (a) b) S 1 5 5 0 -1 0\n",
            "proc/5/task/7/cgroup": "0::/shop\n",
            "proc/5/fdinfo/3": "pos:\t0\nflags:\t02000001\n",
            "sys/kernel/btf/vmlinux": btf(),
            "sys/kernel/tracing/kprobe_events": "",
            "sys/kernel/tracing/uprobe_events": "",
            **{f"sys/kernel/tracing/events/{event}/id": "1\n" for event in EVENTS},
            "stream": switches().piped(),
        })
        (self.root / "proc/5/fd").mkdir()
        (self.root / "proc/5/fd/3").symlink_to('/var/"log"\n')

    def write(self, files):
        for name, content in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            content = content.encode() if isinstance(content, str) else content
            (self.root / name).write_bytes(content)

    def perf_arguments(self):
        return json.loads((self.root / "arguments").read_text())

    def probe_lines(self, kind="kprobe"):
        """All that was ever written to that file of tracefs."""
        return (self.tracefs / f"{kind}_events").read_text().splitlines()
