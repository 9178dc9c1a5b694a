"""trace.dat files that are built here."""

import json
import re
import struct
import subprocess

import pytest

from support import trace_dat
from support.trace_dat import Dat, sample

LAYOUTS = [(6, "none"), (7, "none"), (7, "zstd"), (7, "zlib")]


def events(weft, path, *arguments, **options):
    return list(map(json.loads, weft("print", "--format", "jsonl", path, *arguments,
                                     **options).stdout.splitlines()))


def numbers(weft, path, *arguments, **options):
    return [event["fields"]["ret"] for event in events(weft, path, *arguments, **options)]


def numbered(count, cpus=2, **options):
    dat = Dat(**options)
    record = dat.record("sys_exit")[:-8]
    for number in range(count):
        dat.cpu(number % cpus).add(1000 + 10 * number, record + dat.pack("q", number))
    return dat


def report(program, path):
    return subprocess.run([program("trace-cmd"), "report", "-t", "-N", path], capture_output=True,
                          text=True,
                          check=True).stdout


def reported_times(program, path):
    return [int(whole + part)
            for whole, part in re.findall(r"\] +(\d+)\.(\d{9}):", report(program, path))]


@pytest.mark.parametrize("big_endian, long_bytes", [(False, 8), (False, 4), (True, 8), (True, 4)])
@pytest.mark.parametrize("version, compression", LAYOUTS)
def test_every_layout_gives_the_same_events(weft, tmp_path, version, compression, big_endian,
                                            long_bytes):
    path = sample(version=version, compression=compression, big_endian=big_endian,
                  long_bytes=long_bytes).write(tmp_path / "any name")
    found = events(weft, tmp_path)
    assert [(e["time_ns"], e["host"], e["cpu"], e["context"]["instance"], e["event"])
            for e in found] == [
        (1000, "box", 0, "", "sched_switch"), (1100, "box", 1, "", "irq_handler_entry"),
        (1200, "box", 0, "", "kernel_stack"), (2**33, "box", 0, "", "bprint"),
        (2**33 + 1, "box", 1, "other", "print"), (2**34, "box", 0, "", "sys_exit"),
                (2**34 + 1, "box", 1, "", "bputs")]
    fields = [event["fields"] for event in found]
    assert (fields[0]["next_comm"], fields[0]["next_pid"]) == ("my task", 7)
    assert fields[1] == {"irq": 9, "name": "disk"}
    assert (fields[2]["caller"], fields[2]["caller_symbols"]) == ([0x1010, 0x2000], "first second")
    assert (fields[3]["ip_symbol"], fields[3]["buf"]) == ("first", "ab has -3 of 10000000000")
    assert (fields[4]["buf"], fields[5], fields[6]["str"]) == ("x" * 150, {"id": 1, "ret": -2},
                                                               "constant")
    assert weft.rows("info", path)[0]["discarded_events"] == 5


@pytest.mark.parametrize("version, compression", LAYOUTS[:3])
def test_trace_cmd_reads_what_is_built_here(program, tmp_path, version, compression):
    path = sample(version=version, compression=compression).write(tmp_path / "trace.dat")
    assert reported_times(program, path) == [1000, 1100, 1200, 2**33, 2**33 + 1, 2**34, 2**34 + 1]


def test_standard_input_and_a_host_named_by_its_folder(weft, tmp_path):
    path = numbered(5, hostname=None).write(tmp_path / "web1/trace.dat")
    assert {event["host"] for event in events(weft, path)} == {"web1"}
    with open(path, "rb") as file:
        assert numbers(weft, "-", stdin=file) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("text, arguments, expected", [
    ("%5d|%-5d|%05d|%+d|%.3u", struct.pack("<5i", -1, 2, -3, 4, 5), "   -1|2    |-0003|+4|005"),
    ("%#x %X %#o %lu 100%%", struct.pack("<3IQ", 255, 255, 8, 2**64 - 1),
     "0xff FF 010 18446744073709551615 100%"),
    ("%c%hhd %hd %zd", struct.pack("<cbhq", b"a", -1, -2, -3), "a-1 -2 -3"),
    ("[%*s] [%.2s] %d", struct.pack("<i2s6si", 3, b"a", b"bcde", 7), "[  a] [bc] 7"),
    ("%p %ps %pS %pI4", struct.pack("<3Q8s", 16, 0x1004, 0x1004, b"1.2.3.4"),
     "0x10 first first+0x4 1.2.3.4"),
    ("%d %d %s", struct.pack("<i", 1), "1 %d %s"),
    ('"a"\t%n %', b"", '"a"\t%n %'),
    (None, b"", "(no format at 0x6000)"),
])
def test_bprint_is_formatted_as_by_the_kernel(weft, tmp_path, text, arguments, expected):
    dat = Dat()
    dat.symbols, dat.strings = {0x1000: "first", 0x2000: "_etext"}, {0x6000: text} if text else {}
    dat.emit(0, 1, "bprint", fmt=0x6000, buf=arguments)
    assert events(weft, dat.write(tmp_path / "trace.dat"))[0]["fields"]["buf"] == expected


def test_stacks_have_as_many_callers_as_were_recorded(weft, tmp_path):
    dat = Dat()
    dat.emit(0, 1, "kernel_stack", size=20, caller=list(range(1, 21)))
    dat.emit(0, 2, "kernel_stack", caller=[1, 2, 2**64 - 1, 4])
    dat.emit(0, 3, "user_stack", tgid=5, caller=[7, 8, 9])
    assert [event["fields"]["caller"]
            for event in events(weft, dat.write(tmp_path / "trace.dat"))] == [
        list(range(1, 21)), [1, 2], [7, 8, 9]]


def time_shift(flags, *samples):
    columns = [value for column in zip(*samples) for value in column]
    return struct.pack(f"<QIII{len(columns)}q", 1, flags, 1, len(samples), *columns)


@pytest.mark.parametrize("option, data, expected", [
    (trace_dat.DATE, "0x10", [17000, 19000]),
    (trace_dat.OFFSET, "-600", [400, 2400]),
    (trace_dat.TSC_TO_NS, struct.pack("<IIQ", 3, 1, 77), [1500, 4500]),
    (trace_dat.TIME_SHIFT, time_shift(0, (0, 50, 1)), [1050, 3050]),
    (trace_dat.TIME_SHIFT, time_shift(1, (0, 0, 1, 0), (2000, 200, 1, 0), (4000, 600, 1, 0)),
     [1100, 3400]),
    (trace_dat.TIME_SHIFT, time_shift(0, (0, -9, 3, 1), (2000, 5, 3, 1), (4000, 0, 3, 1)),
     [1491, 4505]),
], ids=["date", "offset", "ticks", "guest", "interpolated", "scaled"])
def test_clock_options_give_trace_cmds_times(weft, program, tmp_path, option, data, expected):
    dat = Dat()
    dat.option(option, data)
    for time in 1000, 3000:
        dat.emit(0, time, "sys_exit")
    path = dat.write(tmp_path / "trace.dat")
    assert [event["time_ns"] for event in events(weft, path)] == expected
    assert len(events(weft, path, "--begin", f"{expected[1]}ns")) == 1
    assert reported_times(program, path) == expected


def test_counter_clock_and_time_that_goes_back_are_told(weft, tmp_path):
    dat = Dat()
    dat.clock = "x86-tsc"
    for time in 2000, 1000:
        dat.cpu(0).add(time, dat.record("sys_exit"), absolute=True)
    warnings = weft("count", dat.write(tmp_path / "trace.dat")).stderr
    assert "ticks of an unknown length" in warnings and "back" in warnings


def busy_with_gaps(*gaps):
    """Thread 7 runs for 100 ns of every 1000, and each gap takes the 900 between."""
    dat = Dat()
    for turn, gap in enumerate([None, *gaps, None], 1):
        if gap:
            dat.cpu(0).lose(*gap)
        dat.emit(0, 1000 * turn, "sched_switch", next_pid=7, next_comm="work")
        dat.emit(0, 1000 * turn + 100, "sched_switch", pid=7, prev_pid=7, prev_comm="work",
                 prev_state=1)
    return dat


@pytest.mark.parametrize("gaps, has_stats, discarded, lost_packets", [
    ([(5, True), (7, True)], False, 12, 0),
    ([(5, True), (7, False)], True, 12, 0),
    ([(5, True), (7, False)], False, 5, 1),
    ([(5, False), (7, False)], True, 12, 2),
])
def test_lost_pages_are_counted_and_their_time_is_unknown(weft, tmp_path, gaps, has_stats,
                                                          discarded, lost_packets):
    dat = busy_with_gaps(*gaps)
    dat.has_stats = has_stats
    path = dat.write(tmp_path / "trace.dat")
    info, = weft.rows("info", path)
    assert (info["discarded_events"], info["lost_packets"]) == (discarded, lost_packets)
    weft("convert", "--to", "ctf", path, "-o", tmp_path / "copy")
    for source in path, tmp_path / "copy":
        row, = weft.rows("cpus", source)
        assert (row["busy_ns"], row["idle_ns"], row["unknown_ns"]) == (400, 900, 1800)


def test_overwritten_beginning_is_unknown_but_a_silent_one_is_not(weft, tmp_path):
    dat = busy_with_gaps()
    dat.cpu(1).lose(9)
    for cpu in 1, 2:
        dat.emit(cpu, 1600, "sched_switch", next_pid=10 + cpu)
    rows = weft.rows("cpus", dat.write(tmp_path / "trace.dat"))
    assert {row["cpu"]: (row["busy_ns"], row["idle_ns"], row["unknown_ns"]) for row in rows} == {
        0: (200, 900, 0), 1: (500, 0, 600), 2: (500, 600, 0)}


def test_events_that_were_never_written_are_counted(weft, tmp_path):
    dat = numbered(4)
    dat.cpu(1).dropped = 6
    assert weft.rows("info", dat.write(tmp_path / "trace.dat"))[0]["discarded_events"] == 6


def test_saved_names_serve_threads_that_no_event_names(weft, tmp_path):
    dat = Dat()
    dat.tasks = {9: "other", 7: "my task"}
    dat.emit(0, 1, "sys_enter", pid=7)
    dat.emit(0, 2, "sys_exit", pid=7)
    row, = weft.rows("syscalls", "--by", "thread,syscall", dat.write(tmp_path / "trace.dat"))
    assert (row["thread"], row["syscall"]) == ("my task", "read")


def test_formats_of_a_whole_kernel_do_not_count_as_recorded(weft, tmp_path):
    dat = busy_with_gaps()
    dat.events |= {f"system{number}/event{number}": "int a" for number in range(40)}
    path = dat.write(tmp_path / "trace.dat")
    assert "raw_syscalls" in weft("syscalls", path, status=None).stderr
    assert weft.json("count", path)["names"] == {"sched_switch": 4}


@pytest.mark.parametrize("compression", ["none", "zlib"])
def test_windows_and_threads_over_many_packets(weft, tmp_path, compression):
    path = numbered(60_000, compression=compression).write(tmp_path / "trace.dat")
    assert weft.rows("info", path)[0]["packets"] == 4
    for first in 0, 37_000, 59_000:
        window = "--begin", f"{1000 + 10 * first}ns", "--end", f"{1000 + 10 * (first + 999)}ns"
        assert numbers(weft, path, *window, "-j", 3) == list(range(first, first + 1000))


def test_large_file_is_skimmed_only_if_its_statistics_count_no_loss(weft, tmp_path):
    dat = Dat()
    record = dat.record("print", buf="x" * 4000)
    for number in range(2200):
        if number == 1000:
            dat.cpu(0).lose(3)
        dat.cpu(0).add(1 + number, record)
    path = dat.write(tmp_path / "trace.dat")
    assert weft.rows("info", path)[0]["discarded_events"] == 3
    dat.cpu(0).overrun = 0
    assert "statistics count none" in weft("count", dat.write(path), status=1).stderr
    assert weft.json("count", "--salvage", path)["names"] == {"print": 2200}
    assert weft.rows("info", "--salvage", path)[0]["discarded_events"] == 3


@pytest.mark.parametrize("version, compression", [(6, "none"), (7, "none"), (7, "zlib")])
@pytest.mark.parametrize("instance", ["", "other"])
def test_cut_file_is_located_and_salvage_gives_every_whole_record(weft, tmp_path, version,
                                                                  compression, instance):
    dat = numbered(6000, cpus=3, version=version, compression=compression)
    dat.instances = {"": {}, instance: dat.instances[""]}
    path = dat.write(tmp_path / "trace.dat")
    data, page = path.read_bytes(), dat.cpu(1, instance).pages[10]
    kept = 10 * (int.from_bytes(page[8:12], "little") // 28)
    if compression == "none":
        end, kept = data.index(page) + 16 + 5 * 28 + 9, kept + 5
    else:
        end = data.index(dat.packed(b"".join(dat.cpu(1, instance).pages[10:]))) + 20
    path.write_bytes(data[:end])
    assert re.search(r"trace.dat: byte \d+: the file ends", weft("count", path, status=1).stderr)
    found = events(weft, path, "--salvage", status=3)
    assert [(event["cpu"], event["fields"]["ret"]) for event in found] == [
        (number % 3, number) for number in sorted([*range(0, 6000, 3), *range(1, 3 * kept, 3)])]
    assert "before the data of CPU 2" in weft("count", "--salvage", path, status=3).stderr


def test_killed_trace_cmd_leaves_events_that_nothing_points_to(weft, tmp_path):
    path = numbered(500).write(tmp_path / "trace.dat")
    data = path.read_bytes()
    end = len(data) - len(data) % 4096
    path.write_bytes(data[:end].replace(struct.pack("<HIQ", 0, 8, end),
                                        struct.pack("<HIQ", 0, 8, 0)))
    assert "as when trace-cmd is killed" in weft("count", path, status=1).stderr
    assert numbers(weft, path, "--salvage", status=3) == list(range(500))


@pytest.mark.parametrize("place, patch, told, cause, lost", [
    (16 + 2 * 28 + 4, b"\xff\x7f", 16 + 2 * 28, "no format for event 32767", range(2, 3)),
    (16 + 2 * 28 + 4, b"\x07", 16 + 2 * 28, "too short for event 7", range(2, 3)),
    (16 + 2 * 28, bytes(4) + b"\xff" * 4, 16 + 2 * 28, "runs past the data of its page",
     range(2, 145)),
    (8, b"\xff\xff", 0, "more data than it can hold", range(145)),
    (0, bytes(4096), 0, "nothing but zeros", range(145)),
], ids=["id", "size", "length", "commit", "zeros"])
def test_corrupt_page_is_located_and_salvage_skips_no_more(weft, tmp_path, place, patch, told,
                                                           cause, lost):
    dat = numbered(500, cpus=1)
    path = dat.write(tmp_path / "trace.dat")
    data = bytearray(path.read_bytes())
    start = data.index(dat.cpu(0).pages[1])
    data[start + place:start + place + len(patch)] = patch
    path.write_bytes(data)
    assert re.search(f"trace.dat: byte {start + told}: .*{cause}",
                     weft("count", path, status=1).stderr)
    assert numbers(weft, path, status=1) == list(range(145 + lost[0]))
    assert numbers(weft, path, "--salvage", status=3) == [number for number in range(500)
                                                          if number - 145 not in lost]


def test_corrupt_chunk_costs_only_its_own_pages(weft, tmp_path):
    dat = numbered(4000, cpus=1, compression="zlib")
    path = dat.write(tmp_path / "trace.dat")
    data = bytearray(path.read_bytes())
    start = data.index(dat.packed(b"".join(dat.cpu(0).pages[10:20])))
    data[start + 100] ^= 0xff
    path.write_bytes(data)
    assert f"byte {start}: compressed data cannot be unpacked" in weft("count", path,
                                                                       status=1).stderr
    assert numbers(weft, path, "--salvage", status=3) == [*range(1450), *range(2900, 4000)]


@pytest.mark.parametrize("version, old, new, cause", [
    (6, b"tracing6", b"tracing8", "version 6 or 7"),
    (6, b"flyrecord", b"latency  ", "latency tracer's text"),
    (6, b"\x08\0\x10\0\0", b"\x08\0\0\0\x10", "larger than the limit of 1 MiB"),
    (6, b"ID: 2\n", b"ID: 1\n", "two events have the id 1"),
    (7, b"none", b"lzma", "neither zstd nor zlib"),
    (7, b"header_page", b"header_cage", "expected `header_page`"),
])
def test_refusals_say_why(weft, tmp_path, version, old, new, cause):
    path = numbered(2, version=version).write(tmp_path / "trace.dat")
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    assert re.search(rf"trace.dat: byte \d+: .*{cause}", weft("count", path, status=1).stderr)


@pytest.mark.parametrize("big_endian", [False, True])
def test_probes_match_packets_and_junk_is_not_one(weft, tmp_path, big_endian):
    hosts = [Dat(hostname="a"), Dat(hostname="b", big_endian=big_endian)]
    for number in range(40):
        way, time = number % 2, 10**6 * (number + 1)
        addresses, ports = bytes([10, 0, 0, 1 + way, 10, 0, 0, 2 - way]), (80 + way, 81 - way)
        packet = struct.pack(">BBHHHBBH8sHHIIBB30x", 0x45, 0, 50 if number < 36 else 9000, number
                             + 1, 0, 64, 6, 0,
                             addresses, *ports, 10 * (number // 2), 0, 0x50, 0x10)
        words = {f"h{index}": packet[8 * index:8 * index + 8] for index in range(8)}
        hosts[way].emit(0, time + 10**9 * way, "packet_out", len=64, **words)
        hosts[1 - way].emit(0, time + 5000 + 10**9 * (1 - way), "packet_in", len=50, **words)
    for index, dat in enumerate(hosts):
        dat.write(tmp_path / f"{index}.dat")
    clocks = weft.json("sync", "--reference", "a", tmp_path)
    assert clocks["messages"] == 36
    for point in clocks["hosts"][1]["points"]:
        assert point["min_ns"] <= point["local_ns"] - 10**9 <= point["max_ns"] < point[
            "min_ns"] + 20_000
