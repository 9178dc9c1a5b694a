import http.client
import json
import signal
import subprocess
from contextlib import contextmanager
from urllib.parse import quote, urlsplit

import pytest

from support import shop as faults
from support.cluster import ORIGIN_NS, write_cluster
from support.kernel_trace import KernelTrace
from support.perf_data import CALLCHAIN, USUAL, PerfData
from support.scene import SDA, Scene

HOSTILE = "</script><img src=x onerror=document.title='owned'>"
SWITCH = ("prev_comm:string prev_tid:s32 prev_prio:s32 prev_state:s64 "
          "next_comm:string next_tid:s32 next_prio:s32")


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    """20 ms in which thread 7 waits for thread 8, which waits for a timer.

    ms   0      1      2         6        6.5     8       8.5    9      10
    7    user   read   blocked                    woken   read   user   blocked
    8    user   sleep  blocked   woken    user                          blocked

    On CPU 2, 30 threads each run for 0.1 ms from 10 ms, and 5 events are lost from 15 to 17 ms.
    """
    trace = KernelTrace(tmp_path_factory.mktemp("view") / "story", "box")
    trace.declare("sched_switch", SWITCH)
    trace.declare("sched_waking", "comm:string tid:s32 prio:s32 target_cpu:s32")
    trace.declare("note", "text:string")
    names = {0: "swapper", 7: "reader", 8: HOSTILE}

    def emit(cpu, ms, event, **values):
        trace.emit(cpu, ORIGIN_NS + round(ms * 10**6), event, **values)

    def switch(cpu, ms, before, after):
        emit(cpu, ms, "sched_switch", prev_comm=names.get(before, "extra"), prev_tid=before,
             prev_state=int(before != 0), next_comm=names.get(after, "extra"), next_tid=after)

    for cpu, tid, call in (0, 7, "read"), (1, 8, "nanosleep"):
        switch(cpu, 0, 0, tid)
        emit(cpu, 0, "syscall_exit_close")
        emit(cpu, 1, f"syscall_entry_{call}")
        switch(cpu, 2, tid, 0)
    emit(1, 5.9, "timer_hrtimer_expire_entry", hrtimer=0xABC)
    emit(1, 6, "sched_waking", comm=HOSTILE, tid=8, target_cpu=1)
    emit(1, 6.1, "timer_hrtimer_expire_exit", hrtimer=0xABC)
    switch(1, 6.5, 0, 8)
    emit(1, 6.5, "syscall_exit_nanosleep")
    emit(1, 8, "sched_waking", comm="reader", tid=7)
    switch(0, 8.5, 0, 7)
    emit(0, 9, "syscall_exit_read", ret=-11)
    switch(0, 10, 7, 0)
    switch(1, 10, 8, 0)
    for index in range(31):
        switch(2, 10 + index / 10, 99 + index if index else 0, 100 + index if index < 30 else 0)
    trace.lose_events(2, 5, ORIGIN_NS + 15 * 10**6, ORIGIN_NS + 17 * 10**6)
    emit(0, 19.999999, "note", text=HOSTILE)
    return trace.finish()


@pytest.fixture(scope="session")
def dense(tmp_path_factory):
    """One host, with more intervals than fit in a megabyte."""
    return write_cluster(tmp_path_factory.mktemp("dense"), 1, 8000)


@pytest.fixture(scope="session")
def shop(tmp_path_factory):
    """Requests 200 ms apart, of which the 41st to the 45th each meet another fault."""
    served = faults.Shop().serve(faults.futex(), faults.fsync, faults.preempt, faults.throttle,
                                 faults.rwsem, typical=40)
    return served.write(tmp_path_factory.mktemp("shop") / "shop's trace")


@pytest.fixture(scope="session")
def crowded_shop(tmp_path_factory):
    """The 21st request waits for a futex. Then come more intervals than fit in a megabyte."""
    served = faults.Shop().serve(faults.futex())
    for time in range(served.now, served.now + 4_000_000, 100):
        served.switch(time, 3, 0, faults.HOG)
        served.switch(time + 40, 3, faults.HOG, 0)
    return served.write(tmp_path_factory.mktemp("crowded") / "trace")


@pytest.fixture(scope="session")
def stacks(tmp_path_factory):
    """Thread 7 waits in `lock` from 1 to 5 ms, and 8 wakes it from `unlock`."""
    folder = tmp_path_factory.mktemp("stacks")
    kernel, text = 2**64 - 128, 0xFFFFFFFF81000000
    names = ["_text", "entry", "lock", "unlock", "_etext"]
    (folder / "kallsyms").write_text(
        "".join(f"{text + 256 * i:x} T {name}\n" for i, name in enumerate(names)))
    data = PerfData()
    for name in "sched:sched_switch", "sched:sched_waking":
        data.declare(name, USUAL | CALLCHAIN)
    data.switch(10**9, 0, 0, 7, state=0)
    data.switch(10**9, 1, 0, 8, state=0)
    data.switch(10**9 + 10**6, 0, 7, 0, chain=(kernel, text + 520, text + 264), misc=1)
    data.sample("sched:sched_waking", 10**9 + 5 * 10**6, 1, 8, "t7", 7,
                chain=(kernel, text + 776, text + 264), misc=1)
    data.switch(10**9 + 6 * 10**6, 0, 0, 7, state=0)
    data.switch(10**9 + 8 * 10**6, 0, 7, 0)
    data.switch(10**9 + 8 * 10**6, 1, 8, 0)
    data.write(folder / "perf.data")
    return folder


@pytest.fixture(scope="session")
def gauges(tmp_path_factory):
    """In 8 ms: 7 runs from 2 to 6 while 8 waits for the CPU from 4, the frequency doubles at 4, and
    at 5 a disk writes 4096 bytes and an interface sends 1000."""
    scene, ms = Scene(tmp_path_factory.mktemp("gauges")), 10**6
    scene.trace.declare("power_cpu_frequency", "state:u32 cpu_id:u32")
    scene.trace.declare("level", "depth:s32")
    scene.run(0, 1, 0, 8)
    scene.switch(2 * ms, 0, 0, 7)
    scene.wake(4 * ms, 0, 8)
    scene.switch(6 * ms, 0, 7, 8)
    scene.switch(8 * ms - 1, 0, 8, 0)
    for time_ns, kilohertz, depth in (2, 800_000, -3), (4 * ms, 1_600_000, 12):
        scene.emit(time_ns, 0, "power_cpu_frequency", state=kilohertz, cpu_id=0)
        scene.emit(time_ns, 0, "level", depth=depth)
    request = {"dev": SDA, "sector": 8, "nr_sector": 8, "rwbs": 1}
    scene.emit(5 * ms - 9, 0, "block_rq_issue", bytes=4096, **request)
    scene.emit(5 * ms, 0, "block_rq_complete", **request)
    scene.emit(5 * ms, 0, "net_dev_xmit", len=1000, name="eth0")
    return scene.finish()


@pytest.fixture(scope="session")
def claimed(tmp_path_factory):
    """No system calls were recorded, and two CPUs claim thread 7 from 2 to 3 ms. Then 150 run."""
    scene, ms = Scene(tmp_path_factory.mktemp("claimed"), declared=()), 10**6
    scene.run(0, 3 * ms, 0, 7)
    scene.run(2 * ms, 5 * ms, 1, 7)
    for index in range(150):
        scene.run(6 * ms + 1000 * index, 6 * ms + 1000 * index + 500, 0, 100 + index)
    return scene.finish()


class Server:
    def __init__(self, process):
        self.process = process
        self.address = process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        self.url = urlsplit(self.address)

    def request(self, path, method="GET", **headers):
        connection = http.client.HTTPConnection(self.url.hostname, self.url.port, timeout=100)
        connection.request(method, path, headers=headers)
        response = connection.getresponse()
        response.body = response.read()
        connection.close()
        return response

    def get(self, *words, status=200):
        response = self.request(self.url.path + quote("/".join(map(str, words))))
        assert response.status == status, response.body
        return response.body

    def json(self, *words):
        return json.loads(self.get(*words))


@pytest.fixture(scope="session")
def serve(weft):
    """`with serve(trace) as server` runs `weft view`, which must then end well on Ctrl-C."""
    @contextmanager
    def run(*arguments, flags=("--no-open",), env=None):
        with subprocess.Popen([weft.path, "view", *flags, *map(str, arguments)], text=True, env=env,
                              stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            try:
                server = Server(process)
                server.overview = server.json("overview")
                yield server
            finally:
                process.send_signal(signal.SIGINT)
                errors = process.communicate(timeout=100)[1]
            server.errors = errors
            assert process.returncode == 0, errors
    return run
