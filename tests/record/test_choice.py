"""What is recorded, given what the machine has and allows; and the dry runs."""

import re
import shlex
import shutil
import subprocess

import pytest

PROGRAM = r"""
void hub(void) {}
int main(void) {
    __asm__("990: nop\n.pushsection .note.stapsdt,\"\",\"note\"\n.balign 4\n"
#define NOTE(name, arguments) ".4byte 8, 992f-991f, 3\n.asciz \"stapsdt\"\n" \
        "991: .8byte 990b, 0, 0\n.asciz \"shop\", \"" name "\", \"" arguments "\"\n992: .balign 4\n"
        NOTE("job_begin", "-4@%edi 8@-24(%rbp) 2@$5 8@x(%rip) 1@%r9b")
        NOTE("job_end", "8@[sp, 16] -4@w3")
        ".popsection");
}
"""


@pytest.fixture(scope="module")
def binary(tmp_path_factory, program):
    path = tmp_path_factory.mktemp("binary") / "my-shop.bin"
    subprocess.run([program("cc"), "-o", path, "-xc", "-"], input=PROGRAM, text=True, check=True)
    return path


def events_of(machine):
    words = machine.perf_arguments()
    return {event for option, value in zip(words, words[1:]) if option == "-e"
            for event in re.split(r",(?=\w+:)", re.sub(r"^weft\d+", "weft", value))}


def test_it_asks_for_the_events_that_this_kernel_has(record, machine):
    record("--", "true")
    assert events_of(machine) == {
        "sched:sched_switch", "sched:sched_waking", "raw_syscalls:sys_enter",
        "raw_syscalls:sys_exit", "irq:softirq_entry", "irq_vectors:local_timer_entry",
        "kmem:mm_page_alloc", "weft:packet_out", "weft:packet_in", "weft:tracing_mark_write"}
    line = " ".join(machine.perf_arguments())
    assert "-a -k monotonic_raw -m 32768K" in line and "--all-cgroups" in line
    assert re.search(r"sys_exit --filter common_pid != \d+ --exclude-perf", line)


def test_stacks_add_chains_and_kinds_can_be_left_out(record, machine):
    machine.write({"proc/kallsyms": "0000000000000000 A first\nffffffff81000000 T _text\n"})
    kinds = "syscalls", "interrupts", "network", "memory", "markers"
    record("--stacks", *(f"--without={kind}" for kind in kinds), "--", "true")
    assert events_of(machine) == {"sched:sched_switch/call-graph=fp/",
                                  "sched:sched_waking/call-graph=fp/",
                                  "cpu-clock/name=cpu-clock,period=1003009,call-graph=fp/I"}
    assert "_text" in (machine.root.parent / "run/kallsyms").read_text()


def test_packet_probes_take_their_offsets_from_btf_and_are_removed(record, machine):
    record("--", "true")
    lines = [re.sub(r"weft\d+", "G", line) for line in machine.probe_lines()]
    assert [line.split()[1] for line in lines[:5]] == ["ip_output", "ip6_output",
                                                       "ip_local_deliver", "ip6_input", "vfs_write"]
    assert lines[1].startswith("p:G/packet_out ip6_output len=+104($arg3):u32 h0=+0(+200($arg3))")
    assert lines[5:] == ["-:G/packet_out", "-:G/packet_in", "-:G/tracing_mark_write"]


def test_only_a_dead_recorders_probes_are_removed(record, machine):
    others = ["p:weft5/packet_in f", "p:weft6/packet_in f", "p:weft/packet_in f", "p:weft6x/a f"]
    machine.write({"sys/kernel/tracing/kprobe_events": "\n".join(others) + "\n",
                   "sys/kernel/tracing/uprobe_events": "r:weft6_probe_a/b /a:0x1\n"})
    record("--without=network", "--without=markers", "--", "true")
    assert machine.probe_lines() == [*others, "-:weft6/packet_in"]
    assert machine.probe_lines("uprobe")[1:] == ["-:weft6_probe_a/b"]


def test_a_function_gets_two_probes_and_sdt_probes_come_along(record, machine, binary):
    record("--probe", f"{binary}:hub", "--probe", f"{binary}:hub", "--", "true")
    lines = [re.sub(r"weft\d+_|/proc/self/fd/\d+:", "", line)
             for line in machine.probe_lines("uprobe")]
    symbols = subprocess.run(["nm", binary], capture_output=True, text=True).stdout
    offset = hex(int(re.search(r"(\w+) T hub", symbols)[1], 16))
    assert lines[:2] == [f"p:probe_my_shop/hub {offset}", f"r:probe_my_shop/hub__return {offset}"]
    assert lines[2].endswith(" arg1=%di:s32 arg2=-24(%bp):u64 arg3=\\5:u16 arg5=%r9:u8")
    assert lines[3].split()[2:] == ["arg1=+16(%sp):u64", "arg2=%x3:s32"]
    assert lines[4:] == [f"-:{line[2:].split()[0]}" for line in lines[:4]]


def test_the_pairs_of_a_running_program_come_along(record, machine, binary):
    (machine.root / "proc/5/exe").symlink_to(binary)
    record("--", "true")
    assert "weft_sdt_shop:*" in events_of(machine)


@pytest.mark.parametrize("arguments, status, said", [
    ("--probe {binary}:absent", 1, "it has no function `absent`"),
    ("--probe {binary}x:hub", 1, "cannot probe: No such file"),
    ("--probe perf:main", 1, "not a binary"),
    ("--probe main", 2, "BINARY:FUNCTION"),
    ("--without sched", 2, "these can: syscalls"),
    ("--last 10", 2, "from 1.000 MiB"),
    ("--last 900G", 1, "more than half"),
    ("--duration 0s", 2, "more than 0"),
    ("--with lttng", 2, "needs --dry-run"),
    ("--host=-oProxyCommand=x", 2, "is no host"),
    ("--host a/../b", 2, "is no host"),
    ("--host a --host me@a", 2, "given twice"),
    ("-- absent", 1, "absent: no such program"),
])
def test_a_wrong_request_leaves_nothing(record, machine, binary, tmp_path, arguments, status, said):
    assert said in record(*arguments.format(binary=binary).split(), status=status)
    assert not (tmp_path / "run").exists() and machine.probe_lines() == []


@pytest.mark.parametrize("missing, cure, event", [
    ("sys/kernel/btf/vmlinux", "CONFIG_DEBUG_INFO_BTF", "sched:sched_switch"),
    ("sys/kernel/tracing/kprobe_events", "CONFIG_KPROBE_EVENTS", "sched:sched_switch"),
    ("sys/kernel/tracing/events", "mount -t tracefs", "cpu-clock/name=cpu-clock,period=1003009/I"),
])
def test_what_is_missing_is_named_and_the_rest_recorded(record, machine, missing, cure, event):
    (machine.root / missing).rename(machine.root / "gone")
    said = record("--", "true")
    assert cure in said and "recorded 20 events" in said
    assert event in events_of(machine) and "weft:packet_in" not in events_of(machine)


def test_without_perf_or_permission(record, machine, tmp_path):
    machine.write({"proc/self/status": "CapEff:\t0\n"})
    assert "nothing can be recorded" in record("--", "true", status=1)
    machine.write({"proc/sys/kernel/perf_event_paranoid": "2\n"})
    assert "only samples of the command" in record("--", "true")
    assert "-a" not in machine.perf_arguments() and "--pid" in machine.perf_arguments()[-1]
    shutil.rmtree(tmp_path / "run")
    (machine.bin / "perf").unlink()
    assert "`sudo apt install linux-perf`" in record("--", "true", status=1)


@pytest.mark.parametrize("recorder, parts", [
    ("perf", ["-k monotonic_raw", "sched:sched_switch/call-graph=fp/", "ip6_input"]),
    ("trace-cmd", ["-C mono_raw", "-e sched:sched_switch -R stacktrace", "-e weft:packet_in"]),
    ("lttng", ["enable-event --kernel --syscall --all", "callstack-user"]),
])
def test_a_dry_run_prints_commands_that_keep_words_whole(weft, machine, tmp_path, recorder, parts):
    words = ["a b", "it's", "$(x)", "\n*"]
    script = weft("record", "-o", "my run", "--stacks", "--dry-run", "--with", recorder, "--",
                  "echo", *words, env=machine.env, cwd=tmp_path).stdout
    joined = " ".join(script.replace("\\\n", "").split())
    assert [part for part in parts if part not in joined] == []
    split = shlex.split(script, comments=True)
    assert split[split.index("echo") + 1:][:4] == words and split[3] == "my run"
    subprocess.run(["sh", "-n"], input=script, text=True, check=True)
    assert machine.probe_lines() == [] and not (tmp_path / "my run").exists()
    assert not (machine.root / "arguments").exists()


def test_trace_cmd_is_stopped_before_its_buffers_are_extracted(weft, machine):
    script = weft("record", "--dry-run", "--with", "trace-cmd", "--last", "8M", env=machine.env)
    assert re.findall(r"^trace-cmd (\w+)", script.stdout, re.M) == ["start", "stop", "extract",
                                                                    "reset"]
