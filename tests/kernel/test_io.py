"""weft io: system calls and their descriptors, disks, and interfaces."""

import itertools
import random
import socket
import struct

import pytest

from kernel.script import DEAD, Script, keyed, pick, warnings, window

BYTES = ("read_bytes", "written_bytes")
O_CLOEXEC, CLONE_FILES, AT_FDCWD = 0o2000000, 0x400, -100
VDA, READ, WRITE, DISCARD, FLUSH = 254 << 20, 4, 1, 2, 1280
ADDRESS = "u8 _n4; u8 _v4addr[_n4]; u8 _n6; u16 _v6addr[_n6];"
ENTRIES = {
    "dup": "fildes:u32", "dup2": "oldfd:u32 newfd:u32", "fcntl": "fd:u32 cmd:u32 arg:u64",
    "close_range": "fd:u32 max_fd:u32 flags:u32", "clone": "clone_flags:u64",
    "sendfile64": "out_fd:s32 in_fd:s32", "fsync": "fd:u32", "pipe2": "flags:s32",
    "unshare": "unshare_flags:u64",
}


class Program(Script):
    """Thread 7 runs on CPU 0, and each step takes the next time."""

    def __init__(self, folder):
        super().__init__(folder)
        self.times = itertools.count(100, 10)
        for name, fields in ENTRIES.items():
            self.declare(f"syscall_entry_{name}", fields)
        self.switch(0, self.now(), 0, 7)

    def now(self):
        return next(self.times)

    def do(self, name, ret=0, **arguments):
        self.call(0, self.now(), self.now(), name, ret, **arguments)

    def open(self, path, fd, **arguments):
        self.do("openat", fd, **{"filename": path, "dfd": AT_FDCWD, **arguments})

    def probe(self, *descriptors):
        """Reads 2^FD bytes from each, so that a sum tells which they were."""
        for fd in descriptors:
            self.do("read", 2**fd, fd=fd)

    def files(self, weft):
        rows = weft.rows("io", "--by", "file", self.finish())
        return {row["file"]: [fd for fd in range(31) if row["read_bytes"] >> fd & 1]
                for row in rows}


@pytest.fixture
def program(tmp_path):
    return Program(tmp_path)


def test_bytes_are_what_a_call_returned_even_without_its_entry(weft, program):
    program.emit(0, program.now(), "syscall_exit_read", ret=1000)
    program.do("read", 30, count=4096)
    program.do("read", -11, count=4096)
    program.do("write", 7, count=9)
    program.do("recvmmsg", 3)
    assert pick(weft.rows("io", program.finish()), "tid", *BYTES) == [(7, 1030, 7)]


def test_copy_reads_one_file_and_writes_another(weft, program):
    program.open("/in", 3)
    program.open("/out", 4)
    program.do("sendfile64", 50, in_fd=3, out_fd=4)
    assert keyed(weft.rows("io", "--by", "file", program.finish()), "file", *BYTES) == {
        "/in": (50, 0), "/out": (0, 50)}


def test_descriptors_are_opened_copied_and_closed(weft, program):
    program.open("/etc", 3)
    program.open("passwd", 4, dfd=3)
    program.open("relative", 5)
    program.open("/missing", -2)
    program.do("dup", 6, fildes=4)
    program.do("dup2", 7, oldfd=5, newfd=7)
    program.do("fcntl", 8, fd=5, cmd=0)
    program.do("fcntl", 9, fd=5, cmd=3)
    program.do("close", fd=4)
    program.do("close_range", fd=8, max_fd=2**32 - 1)
    program.do("eventfd2", 10)
    program.probe(*range(3, 11))
    assert program.files(weft) == {"/etc": [3], "/etc/passwd": [6], "relative": [5, 7],
                                   None: [4, 8, 9], "anon_inode:[eventfd]": [10]}


def test_exec_closes_what_was_marked_for_it(weft, program):
    program.open("/a", 3, flags=O_CLOEXEC)
    program.do("dup", 4, fildes=3)
    program.do("fcntl", 5, fd=3, cmd=1030)
    for fd in 6, 7:
        program.open("/a", fd)
    program.do("fcntl", fd=6, cmd=2, arg=1)
    program.do("close_range", fd=7, max_fd=7, flags=4)
    program.execute(0, program.now(), 7, "/bin/next")
    program.probe(*range(3, 8))
    assert program.files(weft) == {"/a": [4], None: [3, 5, 6, 7]}


@pytest.mark.parametrize("seed", range(3))
def test_forked_tables_change_apart(weft, program, seed):
    dice = random.Random(seed)
    numbers = [*range(12, 20), 255, 256, 4095, 4096, 70_000, 2**31 - 65]
    tables, running, expected = {7: {}}, 7, {}
    for step in range(1500):
        table, fd = tables[running], dice.choice(numbers)
        action = dice.choices("open close range exec fork switch".split(), [20, 3, 2, 1, 1, 3])[0]
        if action == "open":
            table[fd] = f"/{step}", dice.random() < 0.5
            program.open(f"/{step}", fd, flags=O_CLOEXEC * table[fd][1])
        elif action == "close":
            table.pop(fd, None)
            program.do("close", fd=fd)
        elif action == "range":
            last, marks = max(fd, dice.choice([*numbers, 2**32 - 1])), dice.random() < 0.5
            program.do("close_range", fd=fd, max_fd=last, flags=4 * marks)
            tables[running] = {n: (name, closes or fd <= n <= last)
                               for n, (name, closes) in table.items()
                               if marks or not fd <= n <= last}
        elif action == "exec":
            program.execute(0, program.now(), running, "/bin/next")
            tables[running] = {n: entry for n, entry in table.items() if not entry[1]}
        elif action == "fork":
            program.fork(0, program.now(), running, 100 + step)
            tables[100 + step] = dict(table)
        elif (other := dice.choice(list(tables))) != running:
            program.switch(0, program.now(), running, other)
            running = other
        fd = dice.choice(numbers)
        program.do("read", step + 1, fd=fd)
        name = tables[running].get(fd, [None])[0]
        expected[name] = expected.get(name, 0) + step + 1
    rows = weft.rows("io", "--by", "file", program.finish())
    assert keyed(rows, "file", "read_bytes") == expected


@pytest.mark.parametrize("flags, files", [
    (CLONE_FILES, {"/inherited": [3], "/later": [4]}), (0, {"/inherited": [3], None: [4]})])
def test_child_shares_or_copies_the_table(weft, program, flags, files):
    program.open("/inherited", 3)
    program.emit(0, program.now(), "syscall_entry_clone", clone_flags=flags)
    program.fork(0, program.now(), 7, 8)
    program.emit(0, program.now(), "syscall_exit_clone", ret=8)
    program.open("/later", 4)
    program.switch(0, program.now(), 7, 8)
    program.probe(3, 4)
    assert program.files(weft) == files


@pytest.mark.parametrize("call, arguments, name", [
    ("unshare", {"unshare_flags": CLONE_FILES}, "/first"),
    ("unshare", {"unshare_flags": 0x20000}, "/second"),
    ("close_range", {"fd": 3, "max_fd": 9, "flags": 2}, "/first")])
def test_thread_that_unshares_its_table_leaves_the_others_theirs(weft, program, call, arguments,
                                                                 name):
    program.open("/first", 3)
    program.fork(0, program.now(), 7, 8, pid=7)
    program.switch(0, program.now(), 7, 8)
    program.do(call, **arguments)
    program.do("close", fd=3)
    program.open("/second", 3)
    program.switch(0, program.now(), 8, 7)
    program.probe(3)
    assert program.files(weft) == {name: [3]}


def test_table_outlives_the_many_children_that_shared_it(weft, program):
    program.open("/log", 3)
    for tid in range(100, 150):
        program.fork(0, program.now(), 7, tid, pid=7)
        program.switch(0, program.now(), 7, tid)
        program.switch(0, program.now(), tid, 7, DEAD)
    program.probe(3)
    assert program.files(weft) == {"/log": [3]}


@pytest.mark.parametrize("owner", [{"pid": 5}, {"file_table_address": 0xbeef}])
def test_state_dump_names_the_files_that_were_open(weft, program, owner):
    dump = "lttng_statedump_file_descriptor"
    program.declare(dump, f"{next(iter(owner))}:s64 fd:s32 filename:string")
    program.dump(0, program.now(), 7, pid=5, file_table_address=0xbeef)
    program.open("/newer", 4)
    for fd in 3, 4:
        program.emit(0, program.now(), dump, fd=fd, filename="/dumped", **owner)
    program.probe(3, 4)
    assert program.files(weft) == {"/dumped": [3], "/newer": [4]}


def test_no_descriptor_is_trusted_after_a_loss(weft, program):
    program.open("/a", 3)
    program.probe(3)
    program.do("dup", 4, fildes=3)
    program.lose_events(1, 1, program.now(), program.now())
    program.probe(4)
    assert program.files(weft) == {"/a": [3], None: [4]}


def test_pipes_and_sockets_are_named(weft, program):
    program.declare("syscall_exit_pipe2", tsdl="s64 _ret; s32 _fildes[2];")
    program.declare("syscall_entry_connect", tsdl="s32 _fd; u16 _dport;" + ADDRESS)
    program.declare("syscall_exit_accept", tsdl="s64 _ret;" + ADDRESS)
    program.emit(0, program.now(), "syscall_entry_pipe2")
    program.emit_bytes(0, program.now(), "syscall_exit_pipe2", struct.pack("<qii", 0, 3, 4))
    for fd in 5, 6:
        program.do("socket", fd)
    program.emit_bytes(0, program.now(), "syscall_entry_connect",
                       struct.pack("<iHB4sB", 6, 443, 4, socket.inet_aton("192.0.2.1"), 0))
    program.emit(0, program.now(), "syscall_exit_connect", ret=-115)
    program.emit(0, program.now(), "syscall_entry_accept")
    program.emit_bytes(0, program.now(), "syscall_exit_accept",
                       struct.pack("<qBB8H", 7, 0, 8, 0x2001, 0xdb8, 0, 0, 0, 0, 0, 1))
    program.probe(*range(3, 8))
    assert program.files(weft) == {"pipe": [3, 4], "socket": [5], "socket from 2001:db8::1": [7],
                                   "socket to 192.0.2.1 port 443": [6]}


def test_latency_covers_the_calls_that_open_move_and_sync(weft, program):
    program.open("/db", 3)
    program.do("write", 64, fd=3)
    program.do("getpid")
    program.call(0, 500, 900, "fsync", fd=3)
    trace = program.finish()
    assert pick(weft.rows("io", "--latency", trace), "count", "written_bytes", "total_ns") == [
        (3, 64, 420)]
    assert pick(weft.rows("io", "--worst", 1, trace), "syscall", "file", "duration_ns") == [
        ("fsync", "/db", 400)]
    assert pick(weft.rows("io", "--filter", "fd == 4", trace), "tid") == []


def request(script, time_ns, step, sector, sectors=8, rwbs=READ, **values):
    script.emit(0, time_ns, f"block_rq_{step}", dev=VDA, sector=sector, nr_sector=sectors,
                rwbs=rwbs, **values)


def test_disk_requests_pair_by_sector(weft, script):
    script.switch(0, 100, 0, 7)
    request(script, 110, "issue", 0)
    request(script, 111, "issue", 64, 16, WRITE)
    request(script, 112, "issue", 128, 8, DISCARD)
    request(script, 113, "issue", 0, 0, WRITE)
    script.switch(0, 115, 7, 0)
    request(script, 120, "complete", 64, 4, WRITE)
    request(script, 121, "complete", 0, 0, WRITE)
    request(script, 130, "complete", 0)
    request(script, 141, "complete", 68, 12, WRITE)
    request(script, 152, "complete", 128, 8, DISCARD)
    request(script, 160, "complete", 999)
    script.emit(0, 170, "lttng_statedump_block_device", dev=VDA, diskname="vda")
    answer = weft.json("io", "--by", "disk,direction,thread", script.finish())
    assert keyed(answer["rows"], "disk,direction,tid", "count", "total_ns", *BYTES) == {
        ("vda", "read", 7): (1, 20, 4096, 0), ("vda", "write", 7): (1, 30, 0, 8192),
        ("vda", "other", 7): (1, 40, 0, 0)}
    assert "does not show their issue: 1" in warnings(answer)


def test_requeued_request_is_timed_from_its_last_issue(weft, script):
    for time_ns, step in (100, "issue"), (150, "issue"), (160, "complete"):
        request(script, time_ns, step, 0)
    assert pick(weft.rows("io", "--by", "disk", script.finish()), "disk", "count", "total_ns") == [
        ("254:0", 1, 10)]


def by_direction(weft, script):
    answer = weft.json("io", "--by", "direction", script.finish())
    rows = keyed(answer["rows"], "direction", "count", "total_ns", "max_ns", *BYTES)
    return rows, warnings(answer)


@pytest.mark.parametrize("kind, write, flush", [
    ("u32", 97, FLUSH), ("u32", 33, 289), ("string", "WFSM", "FF"), ("string", "WS", "FWS")])
def test_flush_is_a_request_and_the_write_that_asked_for_it_counts_once(weft, script, kind, write,
                                                                        flush):
    for step in "issue", "complete":
        script.declare(f"block_rq_{step}", f"dev:u32 sector:u64 nr_sector:u32 rwbs:{kind}")
    request(script, 100, "issue", 640, 8, write)
    request(script, 110, "complete", 640, 8, write)
    request(script, 120, "issue", 0, 0, flush)
    request(script, 420, "complete", 2**64 - 1, 0, flush)
    request(script, 421, "complete", 640, 0, write)
    assert by_direction(weft, script) == (
        {"write": (1, 10, 10, 0, 4096), "flush": (1, 300, 300, 0, 0)}, "")


def test_flush_of_an_old_kernel_is_not_paired_with_the_end_of_a_write(weft, script):
    script.declare("block_rq_requeue")
    for time_ns, step, sector in [(100, "issue", 2**64 - 1), (200, "complete", 640),
                                  (900, "issue", 2**64 - 1), (910, "complete", 0)]:
        request(script, time_ns, step, sector, 0, WRITE | 16)
    rows, said = by_direction(weft, script)
    assert rows == {"flush": (1, 10, 10, 0, 0)} and "their completion: 1" in said


def test_read_does_not_complete_a_write(weft, script):
    request(script, 100, "issue", 640, 16, WRITE)
    request(script, 900, "complete", 640, 16, READ)
    rows, said = by_direction(weft, script)
    assert rows == {}
    assert "their issue: 1" in said and "their completion: 1" in said


def test_failed_part_of_a_request_moves_no_bytes(weft, script):
    request(script, 100, "issue", 0, 24)
    request(script, 110, "complete", 0, 8)
    request(script, 120, "complete", 8, 8, error=-5)
    request(script, 130, "complete", 16, 8)
    rows, said = by_direction(weft, script)
    assert rows == {"read": (1, 30, 30, 8192, 0)}
    assert "failed, whose time counts but not the bytes: 1" in said


def test_requests_for_one_sector_are_told_apart_by_size_and_order(weft, script):
    for time_ns, step, sectors in [
            (90, "issue", 8), (95, "requeue", 8), (100, "issue", 16), (110, "issue", 8),
            (120, "issue", 8), (130, "complete", 8), (141, "complete", 8), (150, "complete", 16)]:
        request(script, time_ns, step, 64, sectors)
    answer = weft.json("io", "--by", "disk", "--worst", 9, script.finish())
    assert pick(answer["rows"], "duration_ns", "read_bytes") == [(50, 8192), (21, 4096), (20, 4096)]
    assert answer["warnings"] == []


def test_completions_alone_give_bytes_but_no_times(weft, script):
    request(script, 100, "complete", 0)
    answer = weft.json("io", "--by", "disk", script.finish())
    assert pick(answer["rows"], "read_bytes", "max_ns") == [(4096, None)]
    assert "times of disk requests are unknown" in warnings(answer)


def test_each_packet_counts_once_and_only_if_it_was_sent(weft, script):
    for name in "net_if_receive_skb", "net_dev_queue":
        script.declare(name, "len:u32 name:string")
    script.emit(0, 100, "net_dev_queue", len=100, name="eth0")
    script.emit(0, 101, "net_dev_xmit", len=100, name="eth0", rc=16)
    script.emit(0, 102, "net_dev_xmit", len=100, name="eth0")
    script.emit(1, 103, "net_if_receive_skb", len=60, name="eth0")
    script.emit(1, 104, "net_if_receive_skb", len=9, name="lo")
    assert pick(weft.rows("io", "--by", "interface", script.finish()), "interface", *BYTES) == [
        ("eth0", 74, 100), ("lo", 23, 0)]


@pytest.mark.parametrize("name, header, is_shown", [
    ("lo", 14, False), ("wg0", 0, False), ("office", 0, True), ("tunnel", 14, True)])
def test_packet_is_as_long_received_as_sent(weft, script, name, header, is_shown):
    script.declare("net_if_receive_skb", "len:u32 name:string")
    script.declare("net_dev_queue", tsdl="u32 _len; string _name; "
                   "struct { struct { u16 _tot_len; } _ipv4; } _network_header;")
    script.emit(0, 100, "net_if_receive_skb", len=52, name=name)
    if is_shown:
        script.emit_bytes(0, 110, "net_dev_queue",
                          struct.pack(f"<I{len(name) + 1}sH", 52 + header, name.encode(), 52))
    script.emit(0, 111, "net_dev_xmit", len=52 + header, name=name)
    rows = weft.rows("io", "--by", "interface", script.finish())
    assert pick(rows, *BYTES) == [(52 + header, 52 + header)]


def test_calls_that_hide_their_bytes_make_the_table_incomplete(weft, program):
    for name, result in ("io_uring_enter", 4), ("io_uring_enter", 0), ("sendmmsg", -11):
        program.do(name, result)
    (warning,) = weft.json("io", program.finish())["warnings"]
    assert "incomplete" in warning and warning.endswith("io_uring_enter; such calls: 2")


@pytest.mark.parametrize("key", ["thread", "file"])
def test_socketcall_moves_the_bytes_of_the_call_that_it_stands_for(weft, program, key):
    program.declare("syscall_entry_socketcall", "call:s32")
    for call, result in (1, 3), (9, 100), (17, 40):
        program.do("socketcall", result, call=call)
    assert pick(weft.rows("io", "--by", key, program.finish()), *BYTES) == [(40, 100)]


def test_socketcall_is_known_in_a_window_or_cut_without_its_entry(weft, program, tmp_path_factory):
    program.declare("syscall_entry_socketcall", "call:s32")
    program.call(0, 200, 400, "socketcall", 100, call=9)
    program.emit(0, 500, "syscall_exit_socketcall", ret=7)
    trace, cut = program.finish(), tmp_path_factory.mktemp("cut") / "ctf"
    weft("convert", "--to", "ctf", *window(300), "-o", cut, trace)
    for asked in (*window(300), trace), (cut,):
        answer = weft.json("io", *asked)
        assert pick(answer["rows"], *BYTES) == [(0, 100)]
        assert any(text.endswith("socketcall; such calls: 1") for text in answer["warnings"])


def test_call_known_by_its_number_moves_bytes_between_its_files(weft, program):
    program.declare("syscall_entry_unknown", tsdl="s32 _id; u64 _args[6];")
    program.declare("syscall_exit_unknown", "id:s32 ret:s64")
    program.open("/in", 3)
    program.open("/out", 4)
    program.emit_bytes(0, program.now(), "syscall_entry_unknown",
                       struct.pack("<i6Q", 326, 3, 0, 4, 0, 50, 0))
    program.emit(0, program.now(), "syscall_exit_unknown", id=326, ret=50)
    assert keyed(weft.rows("io", "--by", "file", program.finish()), "file", *BYTES) == {
        "/in": (50, 0), "/out": (0, 50)}


@pytest.mark.parametrize("options, message", [
    (["--by", "file,disk"], "one of file, disk and interface"),
    (["--by", "interface", "--worst", "1"], "packets have no durations"),
])
def test_keys_that_count_different_bytes_are_refused(weft, program, options, message):
    assert message in weft("io", *options, program.finish(), status=2).stderr


def test_request_from_an_interrupt_or_an_idle_cpu_has_no_thread(weft, script):
    script.switch(0, 100, 0, 7)
    request(script, 105, "issue", 0)
    script.emit(0, 110, "irq_softirq_entry", vec=4)
    request(script, 111, "issue", 64)
    script.emit(0, 112, "irq_softirq_exit", vec=4)
    script.switch(0, 115, 7, 0)
    request(script, 120, "issue", 128)
    for sector in 0, 64, 128:
        request(script, 130 + sector, "complete", sector)
    rows = weft.rows("io", "--by", "disk,thread", script.finish())
    assert {row["tid"]: row["count"] for row in rows} == {7: 1, None: 2}
