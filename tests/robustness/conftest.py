import shutil
import zlib

import pytest

from damage.streams import write_index
from robustness.jobs import JOBS
from stacks.programs import APP, USER, Binary, Profile
from support import shop
from support.cluster import write_cluster
from support.kernel_trace import KernelTrace
from support.perf_data import PerfData
from support.rtems_capture import Capture, schedule
from support.stand_ins import switches
from support.trace_dat import sample

WITHOUT_THREADS = {"merge", "rtems", "help", "manual", "completion", "version"}


def write_kernel(folder, hostname):
    trace = KernelTrace(folder, hostname, events_per_packet=4)
    for cpu, tid in (0, 7), (1, 8):
        for time_ns, (name, values) in enumerate([
            ("sched_waking", dict(comm="work", tid=tid, target_cpu=cpu)),
            ("sched_switch", dict(next_comm="work", next_tid=tid)),
            ("syscall_entry_openat", dict(filename="/etc/hosts")),
            ("syscall_exit_openat", dict(ret=3)),
            ("syscall_entry_read", dict(fd=3)),
            ("irq_handler_entry", dict(irq=9, name="disk")),
            ("irq_handler_exit", dict(irq=9)),
            ("kmem_mm_page_alloc", dict(order=1)),
            ("syscall_exit_read", dict(ret=99)),
            ("sched_switch", dict(prev_comm="work", prev_tid=tid, prev_state=1)),
        ], 10):
            trace.emit(cpu, 100 * time_ns + cpu, name, **values)
    trace.lose_events(1, 5, 2000, 2100)
    return trace.finish()


@pytest.fixture
def job_arguments(weft, build, tmp_path):
    """`job_arguments(name)` builds the inputs of that job and returns its command line."""
    folder = tmp_path / "inputs"

    def hosts():
        write_kernel(folder / "hosts/a", "a")
        return write_kernel(folder / "hosts/b", "b").parent

    def kernel():
        return write_kernel(folder / "kernel", "a")

    def damaged():
        stream = kernel() / "channel0_0"
        stream.write_bytes(stream.read_bytes()[:-9])
        return stream.parent

    def messages():
        folder.mkdir(exist_ok=True)
        rows = [f"a,b,{time},{time + 510}\nb,a,{time + 600},{time + 112}\n"
                for time in range(1000, 4000, 1000)]
        (folder / "messages.csv").write_text("sender,receiver,send_ns,receive_ns\n" + "".join(rows))
        return folder / "messages.csv"

    def capture():
        records = Capture(cpus=2)
        schedule(records, 100)
        folder.mkdir(exist_ok=True)
        (folder / "capture.bin").write_bytes(records.data)
        return folder / "capture.bin"

    def perf():
        data = PerfData().declare("sched:sched_switch").declare("cpu-clock")
        data.comm(7, 7, "work")
        data.switch(1000, 0, 0, 7)
        data.lost(1500, 0, 2)
        data.switch(2000, 0, 7, 0)
        return data.write(folder / "perf.data")

    def profile():
        folder.mkdir(exist_ok=True)
        # Without DWARF, as libdw leaks a unit that it has no memory to list.
        data = Profile(folder, Binary(folder / "app", APP, "cc", "-g0"))
        data.hit("main", "after_helper", "leaf", "vfs_read")
        data.hit(chain=[USER, 0x7004])
        (folder / "perf-10.map").write_text("7000 10 compiled\n")
        return data.save()

    def recorded():
        switches(3).write(folder / "perf.data")
        (folder / "state.json").write_text(
            '{"format": "weft-state", "version": 1, "hostname": "box", "boot_id": "b", '
            '"realtime_offset_ns": 5, "files": [[7, 3, 0, "/a"]], "sent": [[1050, 9]]}')
        return folder

    def cut_dat():
        path = sample(compression="zlib").write(folder / "trace.dat")
        path.write_bytes(path.read_bytes()[:-60])
        return path

    def text():
        head = "            work-7       [000] d..2.     1.00000"
        folder.mkdir(exist_ok=True)
        (folder / "atrace.z").write_bytes(zlib.compress(
            f"# tracer: nop\n{head}1: tracing_mark_write: B|7|a\n{head}2: tracing_mark_write: E\n"
            f"CPU:0 [LOST 2 EVENTS]\n{head}4: own: a=1\ngarbage\n"
            f"{head}3: sys_exit: NR 1 = 2\n".encode()))
        return folder / "atrace.z"

    def drawing():
        folder.mkdir(exist_ok=True)
        (folder / "graph.txt").write_text(
            " 0)            |  f() {\n 0)  1.5 us    |    g();\n 0)  a-1 => b-2\n 0)  3 us  |  }\n")
        return folder / "graph.txt"

    def requests():
        return shop.Shop().serve(shop.convoy, typical=1).write(
            folder / "shop", without=("cgroup", "block", "irq_", "hrtimer"))

    def made_by(name, *arguments):
        weft(*arguments, "-o", folder / name)
        return folder / name

    def missing():
        write_index(kernel() / "channel0_1")
        (folder / "kernel/channel0_1").unlink()
        return folder / "kernel"

    def repeats():
        for name, end in ("a", "1500ns"), ("b", "1700ns"):
            made_by(name, "convert", "--to", "ctf", "--end", end, kernel())
        made_by("c", "convert", "--to", "ctf", "--begin", "1300ns", folder / "kernel")
        shutil.rmtree(folder / "kernel")
        shutil.copytree(folder / "c", folder / "d")
        return folder

    inputs = {
        "{recorded}": recorded,
        "{text}": text, "{drawing}": drawing, "{shop}": requests, "{profile}": profile,
        "{missing}": missing, "{repeats}": repeats, "{perf}": perf, "{cut_dat}": cut_dat,
        "{hosts}": hosts, "{kernel}": kernel, "{damaged}": damaged, "{messages}": messages,
        "{capture}": capture, "{cluster}": lambda: write_cluster(folder / "cluster", 2, 3),
        "{plugin}": lambda: build / "tests/plugins/wakeups.so",
        "{ctf2}": lambda: made_by("ctf2", "convert", "--to", "ctf2", kernel()),
        "{clocks}": lambda: made_by("clocks.json", "sync", messages()),
        "{partial}": lambda: made_by("partial", "top", "--partial", kernel()),
    }

    def arguments(name):
        words = [inputs[word]() if word in inputs else word for word in JOBS[name].split()]
        return words if "-j" in words or name in WITHOUT_THREADS else words + ["-j", "1"]

    return arguments
