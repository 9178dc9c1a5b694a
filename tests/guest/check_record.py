"""weft record on real kernels. `.ci/run guest` boots the two guests, and runs these."""

import fcntl
import ipaddress
import json
import os
import re
import shlex
import subprocess
from contextlib import ExitStack

import pytest

if not os.environ.get("WEFT_GUESTS"):
    pytest.exit("these record kernels, so they run only under scripts/guest.py")
TRACEFS = "/sys/kernel/tracing"
HOSTS = "--host", "guest1", "--host", "guest2"


class Guest:
    def __init__(self, name, folder):
        self.name, self.folder = name, folder

    def run(self, script, status=0, user="root"):
        """Returns the finished process. The script starts in /data."""
        process = subprocess.run(["ssh", f"{user}@{self.name}", f"cd /data; {script}"], text=True,
                                 stdin=subprocess.DEVNULL, capture_output=True, timeout=200)
        assert process.returncode == status, process.stdout + process.stderr
        return process

    def fetch(self, path):
        """Moves a folder here."""
        script = f"cd /data; tar c {shlex.quote(path)} && rm -r {shlex.quote(path)}"
        archive = subprocess.run(["ssh", self.name, script], check=True, stdout=subprocess.PIPE)
        subprocess.run(["tar", "x", "-C", self.folder], input=archive.stdout, check=True)
        return self.folder / path

    def probes(self):
        return self.run(f"cat {TRACEFS}/dynamic_events").stdout


@pytest.fixture
def claim(tmp_path, tmp_path_factory):
    """Tests run two at a time, and each has its guests to itself."""
    with ExitStack() as stack:
        def take(name):
            lock = stack.enter_context(open(tmp_path_factory.getbasetemp().parent / name, "w"))
            fcntl.flock(lock, fcntl.LOCK_EX)
            return Guest(name, tmp_path)
        yield take


@pytest.fixture(params=[pytest.param(name, id=kernel, marks=pytest.mark.xdist_group(name))
                        for name, kernel in [("guest1", "6.1"), ("guest2", "6.12")]])
def guest(request, claim):
    return claim(request.param)


@pytest.fixture
def both(claim):
    return claim("guest1"), claim("guest2")


def discarded(weft, folder):
    return sum(row["discarded_events"] for row in weft.rows("info", folder))


def test_a_program_gets_its_own_counts(weft, guest):
    """Under sudo, and beside another user of the tracer, who is not disturbed."""
    look = f"sysctl kernel.perf_event_paranoid kernel.kptr_restrict; cd {TRACEFS}; " \
           "cat dynamic_events set_event tracing_on trace_clock buffer_size_kb; cd /data"
    process = guest.run(f"""echo 'p:other/open do_sys_openat2' >> {TRACEFS}/kprobe_events
        ({look}) > before
        SUDO_UID=1000 SUDO_GID=1000 weft record -o counted -- sh -c \
            'id -u >&2; exec workload count 3000' 3>written
        ({look}) | cmp - before
        status=$?
        echo '-:other/open' >> {TRACEFS}/kprobe_events
        stat -c '%a %u %n' counted counted/* >&2
        exit $status""")
    own = json.loads(process.stdout)
    lines = process.stderr.splitlines()
    assert lines[0] == "1000" and lines[1].endswith("none lost")
    assert lines[2:] == ["weft: next: weft report counted", "700 1000 counted",
                         "600 1000 counted/perf.data", "600 1000 counted/state.json"]
    folder = guest.fetch("counted")

    only = "--filter", 'state.thread == "counted"', folder
    calls = {row["syscall"]: row for row in weft.rows("syscalls", *only)}
    assert calls["getppid"]["count"] == calls["write"]["count"] == 3000
    assert (calls["read"]["count"], calls["read"]["errors"]) == (3000 + own["failures"],
                                                                 own["failures"])
    moved, = [row for row in weft.rows("io", "--by", "thread", folder)
              if row["thread"] == "counted"]
    assert (moved["read_bytes"], moved["written_bytes"]) == (own["read"], own["written"])
    files = {row["file"]: row["written_bytes"] for row in weft.rows("io", "--by", "file", folder)}
    assert files["/data/written"] == own["written"]
    assert "vda" in [row["disk"] for row in weft.rows("io", "--by", "disk", folder)]

    recorders = 'state.process == "perf" || state.thread == "weft" && state.tid == state.pid'
    own_calls = weft.rows("syscalls", "--filter", recorders, folder)
    assert "poll" not in [row["syscall"] for row in own_calls]
    for command in "report", "top", "sched", "irq", "memory", "io":
        assert not [text for text in weft.json(command, folder)["warnings"] if "record " in text]
    peer = subprocess.run(["perf", "script", "-f", "-F", "event", "-i", folder / "perf.data"],
                          check=True, capture_output=True).stdout
    assert f"recorded {len(peer.splitlines()):,} events" in lines[1]


# It forks, and both write 3 bytes and ask for their pid, by the numbers of i386.
PROGRAM_32 = """.globl _start
_start: mov $2, %eax; int $0x80
    mov $4, %eax; mov $1, %ebx; mov $_start, %ecx; mov $3, %edx; int $0x80
    mov $20, %eax; int $0x80
    mov $7, %eax; mov $-1, %ebx; xor %ecx, %ecx; xor %edx, %edx; int $0x80
    mov $1, %eax; xor %ebx, %ebx; int $0x80
"""


def test_a_32_bit_program_has_its_own_numbers(weft, guest, tmp_path):
    subprocess.run(["cc", "-m32", "-nostdlib", "-static", "-x", "assembler", "-", "-o",
                    tmp_path / "narrow"], input=PROGRAM_32, text=True, check=True)
    subprocess.run(["ssh", guest.name, "cat > /data/narrow; chmod +x /data/narrow"],
                   input=(tmp_path / "narrow").read_bytes(), check=True)
    guest.run(f"""mkdir text; own={TRACEFS}/instances/text; mkdir $own
        for name in sched raw_syscalls task; do echo 1 > $own/events/$name/enable; done
        ./narrow > /dev/null; echo 0 > $own/tracing_on; cat $own/trace > text/trace; rmdir $own
        weft record -o sampled -- sh -c './narrow > /dev/null; true'""")
    for folder in guest.fetch("text"), guest.fetch("sampled"):
        rows = weft.rows("syscalls", "--filter", 'state.thread == "narrow"', folder)
        calls = {row["syscall"]: row["count"] for row in rows if row["syscall"] != "execve"}
        assert calls == {"compat_fork": 1, "compat_write": 2, "compat_getpid": 2,
                         "compat_waitpid": 2}
        rows = weft.rows("io", "--by", "thread", folder)
        assert [row["written_bytes"] for row in rows if row["thread"] == "narrow"] == [3, 3]


def test_functions_sdt_probes_and_markers_are_spans_with_stacks(weft, guest):
    guest.run("cp /usr/bin/workload 'my shop'; weft record -o marked --stacks "
              "--probe './my shop:keep' -- './my shop' mark 30; rm 'my shop'")
    assert guest.probes() == ""
    folder = guest.fetch("marked")
    assert b"SECRET" not in (folder / "perf.data").read_bytes()
    subprocess.run(["tar", "cf", "marked.tar", "marked"], cwd=folder.parent, check=True)
    for given in folder, folder.with_suffix(".tar"):
        spans = {row["span"]: row["count"] for row in weft.rows("spans", given)}
        assert (spans["keep"], spans["request"], spans["slice"]) == (30, 30, 30)
    printed = weft("print", "--filter", 'event == "sdt_shop:request_end"', folder).stdout
    assert re.findall(r"arg1 = (\d+)", printed) == [str(number) for number in range(100, 130)]
    assert (folder / "root/data/my shop").exists() and (folder / "kallsyms").exists()
    stacks = [row["stack"] for row in weft.rows("flame", folder)]
    assert any("crunch" in stack for stack in stacks)
    assert "do_syscall_64" in weft("flame", "--time", "off", "--format", "folded", folder).stdout


def test_nothing_is_lost_under_load(weft, guest):
    """A thread pool, TCP over loopback, tar and direct I/O, on all CPUs."""
    process = guest.run("""weft record -o loaded -- sh -c '
        workload pool 6 & workload serve 127.0.0.1 & workload ask 127.0.0.1 &
        dd if=/dev/zero of=direct bs=4k count=2000 oflag=direct 2>/dev/null &
        tar c /usr /lib 2>/dev/null | cat >/dev/null; workload calls 50000; wait'
        rm direct; weft info --format json loaded >&2; rm -r loaded""")
    summary, _, info = process.stderr.split("\n", 2)
    print(summary)
    assert summary.endswith("none lost") and int(summary.split()[2].replace(",", "")) > 200_000
    assert json.loads(info)["rows"][0]["discarded_events"] == 0


def test_a_loss_is_counted_and_has_a_cure(weft, guest):
    said = guest.run("weft record -o lossy --buffer 4K -- workload calls 1000").stderr
    assert f"{discarded(weft, guest.fetch('lossy')):,} more were lost" in said
    assert "--buffer 4M" in said


def test_the_newest_are_kept_until_a_signal(weft, guest):
    guest.run("""weft record -o newest --last 2M -- sh -c '
            workload calls 15000; workload count 100 3>/dev/null; kill -USR1 $PPID; sleep 100'""")
    folder = guest.fetch("newest")
    assert 1.5 * 2**20 < (folder / "perf.data").stat().st_size <= 2 * 2**20
    calls = {row["syscall"]: row["count"] for row in weft.rows("syscalls", folder)}
    assert calls["getppid"] >= 100 and 1000 < calls["write"] < 15000
    assert "workload" in [row["process"] for row in weft.rows("top", "--by", "process", folder)]


def test_a_killed_run_is_readable_and_the_next_removes_its_probes(weft, guest):
    guest.run("""weft record -o killed --probe workload:keep -- sh -c '
        workload count 100 3>/dev/null; sleep 2; kill -KILL $PPID'
        while pidof perf; do sleep 0.2; done""")
    assert "packet_out" in guest.probes() and "keep__return" in guest.probes()
    calls = {row["syscall"]: row["count"] for row in weft.rows("syscalls", guest.fetch("killed"))}
    assert calls["getppid"] >= 100

    said = guest.run("""mkdir small; mount -t tmpfs -o size=3m small small
        weft record -o small/full -- workload calls 10000000; status=$?
        cp -r small/full .; umount small; rmdir small; exit $status""", status=1).stderr
    assert "the disk is full" in said and "next: weft report" in said
    assert weft.json("count", guest.fetch("full"))["events"] > 5000
    assert guest.probes() == ""


def test_the_commands_of_a_dry_run_work_even_inside_another_recording(weft, guest):
    guest.run("""weft record -o dry --dry-run --probe workload:keep -- workload mark 5 > script
        weft record -o outer --without syscalls -- sh -e script && rm -r outer""")
    spans = {row["span"]: row["count"] for row in weft.rows("spans", guest.fetch("dry"))}
    assert (spans["keep"], spans["request"]) == (5, 5) and guest.probes() == ""


def test_a_user_without_permission_is_told_the_cure_and_gets_what_there_is(weft, guest):
    said = guest.run("weft record -o denied -- true", status=1, user="user").stderr
    assert "perf_event_paranoid is 3" in said and "sudo weft record" in said
    guest.run("test ! -e denied; sysctl kernel.perf_event_paranoid=2")
    try:
        said = guest.run("weft record -o own -- workload compute 20", user="user").stderr
        guest.run("sysctl kernel.perf_event_paranoid=0")
        said += guest.run("weft record -o all -- workload compute 20", user="user").stderr
    finally:
        guest.run("sysctl kernel.perf_event_paranoid=3")
    assert "only samples of the command" in said and "only samples and switches" in said
    for name in "own", "all":
        rows = weft.rows("top", guest.fetch(name))
        assert sum(row["cpu_ns"] for row in rows if row["thread"] == "workload") > 10**7


@pytest.mark.parametrize("server", ["10.0.0.2", "fd00::2"])
def test_a_stall_is_followed_across_drifting_hosts(weft, both, tmp_path, server):
    script = 'case $(hostname) in guest1) workload ask "$0";; *) workload serve "$0";; esac'
    weft("record", "-o", tmp_path / "run", *HOSTS, "--", "sh", "-c", script, server)
    for path in tmp_path.rglob("perf.data"):
        assert b"SECR" not in path.read_bytes() and b"CRET" not in path.read_bytes()
        assert ipaddress.ip_address(server).packed in path.read_bytes()

    clocks = weft.json("sync", tmp_path / "run")
    assert clocks["messages"] > 200 and clocks["inversions_after"] == 0
    assert 0 < clocks["hosts"][1]["max_error_ns"] < 50_000_000
    report = weft("report", tmp_path / "run").stdout
    assert re.search(r"workload \(\d+\) on guest2 was in clock_nanosleep", report), report


def test_quiet_hosts_get_bounds_and_one_that_fails_is_named(weft, both, tmp_path):
    words = "a b", "$(reboot)", "'\"; *"
    said = weft("record", "-o", tmp_path / "run", *HOSTS, "--host", "absent", "--", "sh", "-c",
                'printf "<%s>" "$@"; sleep 3', "sh", *words, status=1).stderr
    assert said.splitlines()[-1].startswith("weft: absent: ssh exited with status 255")
    for guest in both:
        assert f"weft: {guest.name}: <{'><'.join(words)}>" in said
        assert guest.probes() == ""
    assert sorted(path.name for path in (tmp_path / "run").iterdir()) == ["guest1", "guest2"]
    other = weft.json("sync", tmp_path / "run")["hosts"][1]
    assert 0 < other["max_error_ns"] < 200_000_000
