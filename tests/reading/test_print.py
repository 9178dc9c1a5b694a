"""The text and the JSON lines of small traces whose every value is known."""

import json
import os
import pty
import random
import struct

import pytest

from support.kernel_trace import KernelTrace, write_ctf

PRELUDE = """
    typealias integer { size = 8; } := u8;
    typealias integer { size = 64; } := u64;
    trace { major = 1; minor = 8; byte_order = le; };"""


def write_timed(folder, cycles, clock=""):
    return write_ctf(folder, PRELUDE + f"""
        clock {{ name = c; {clock} }};
        stream {{ event.header := struct {{
            integer {{ size = 64; map = clock.c.value; }} timestamp; }}; }};
        event {{ name = e; fields := struct {{ }}; }};""", struct.pack(f"<{len(cycles)}Q", *cycles))


def write_fields(folder, members, payload):
    return write_ctf(folder, PRELUDE + f"event {{ name = e; fields := struct {{ {members} }}; }};",
                     payload)


def objects(weft, *arguments):
    return list(map(json.loads, weft("print", "--format", "jsonl", *arguments).stdout.splitlines()))


def seconds(time_ns):
    return f"{'-' if time_ns < 0 else ''}{abs(time_ns) // 10**9}.{abs(time_ns) % 10**9:09}"


@pytest.mark.parametrize("origin_s", [0, -3, 1_700_000_000])
def test_times_and_deltas_at_every_scale(weft, tmp_path, origin_s):
    generator = random.Random(origin_s)
    cycles = [0]
    for _ in range(3000):
        digits = generator.choice([0, 3, 6, 7, 8] * 9 + [10])
        cycles.append(cycles[-1] + generator.randrange(10**digits))
    trace = write_timed(tmp_path, cycles, f"offset_s = {origin_s};")
    times = [origin_s * 10**9 + count for count in cycles]
    deltas = ["?.?????????"] + [seconds(after - before) for before, after in zip(times, times[1:])]
    assert weft("print", "--clock-seconds", trace).stdout.splitlines() == [
        f"[{seconds(time)}] (+{delta}) e: {{ }}" for time, delta in zip(times, deltas)]
    assert weft("print", "--clock-seconds", "--no-delta", trace).stdout.splitlines() == [
        f"[{seconds(time)}] e: {{ }}" for time in times]
    assert [event["time_ns"] for event in objects(weft, trace)] == times


def test_a_slow_or_fast_clock_is_converted_exactly(weft, tmp_path):
    cycles = [1, 2**53 + 1, 2**63 + 12345]
    trace = write_timed(tmp_path, cycles, "freq = 2800130166;")
    assert [event["time_ns"] for event in objects(weft, trace)] == [
        count * 10**9 // 2800130166 for count in cycles]


def test_a_step_back_is_a_negative_delta(weft, tmp_path):
    text = weft("print", "--clock-seconds", write_timed(tmp_path, [10**9, 10**9 + 60, 10**9 + 5]))
    assert text.stdout.splitlines()[2] == "[1.000000005] (-0.000000055) e: { }"


def test_integers_of_every_length(weft, tmp_path):
    values = sorted({base**power + change for base, most in ((10, 20), (16, 16), (2, 64))
                     for power in range(most) for change in (-1, 0, 1)} | {2**64 - 1} |
                    set(range(1100)))
    trace = write_fields(tmp_path, """u64 u; integer { size = 64; signed = true; } s;
        integer { size = 64; base = 16; } x;
        integer { size = 64; signed = true; byte_order = be; } b;
        """, b"".join(struct.pack("<QQQ", value, value, value) + struct.pack(">Q", value)
                      for value in values))
    signed = [value - (value >> 63 << 64) for value in values]
    assert weft("print", trace).stdout.splitlines() == [
        f"e: {{ u = {u}, s = {s}, x = 0x{u:X}, b = {s} }}" for u, s in zip(values, signed)]
    assert [event["fields"] for event in objects(weft, trace)] == [
        {"u": u, "s": s, "x": u, "b": s} for u, s in zip(values, signed)]


def test_names_of_every_length_between_values_of_any_place(weft, tmp_path):
    lengths = range(1, 80)
    events = [bytes([length, 5]) + b"t" * length + b"\1\x32\7" for length in lengths]
    trace = write_ctf(tmp_path, PRELUDE + """
        stream { packet.context := struct { u8 cpu_id; }; event.header := struct { u8 id; }; };
        """ + "".join(f"""event {{ id = {length}; name = {"e" * length}; fields := struct {{
            integer {{ size = 3; align = 1; }} {"b" * length};
            integer {{ size = 8; encoding = UTF8; }} t[{length}];
            integer {{ size = 12; align = 8; }} odd; integer {{ size = 4; align = 1; }} rest;
            u8 last; }}; }};""" for length in lengths), b"\2" + b"".join(events))
    assert weft("print", trace).stdout.splitlines() == [
        f'{"e" * length}: {{ cpu_id = 2 }}, {{ {"b" * length} = 5, t = "{"t" * length}", '
        "odd = 513, rest = 3, last = 7 }" for length in lengths]


def test_json_has_every_kind_of_value(weft, tmp_path):
    trace = write_fields(tmp_path, """
        enum : u8 { a, b } tag; variant <tag> { u8 a; string b; } choice;
        u8 count; struct { u8 x; } list[count]; u8 pair[2];
        floating_point { exp_dig = 11; mant_dig = 53; align = 8; } real[3];
        """, b"\1hi\0\2\7\10\3\4" + struct.pack("<3d", 0.1, float("nan"), float("-inf")))
    assert objects(weft, trace) == [{
        "time_ns": None, "host": tmp_path.name, "cpu": None, "event": "e", "context": {},
        "fields": {"tag": 1, "choice": {"b": "hi"}, "count": 2, "list": [{"x": 7}, {"x": 8}],
                   "pair": [3, 4], "real": [0.1, "NaN", "-Infinity"]}}]


def test_json_keeps_contexts_that_share_a_name_apart(weft, tmp_path):
    trace = write_ctf(tmp_path, PRELUDE + """
        stream { packet.context := struct { u8 cpu_id; u8 n; };
                 event.context := struct { u8 n; }; };
        event { name = e; context := struct { u8 n; }; fields := struct { u8 n; }; };
        """, b"\5\1\2\3\4")
    [event] = objects(weft, trace)
    assert (event["cpu"], event["fields"]) == (5, {"n": 4})
    assert event["context"] == {"packet.n": 1, "stream.n": 2, "n": 3}


@pytest.mark.parametrize("cpu, known", [(7, 7), (1234, 1234), (2**40, None)])
def test_a_packet_shows_whatever_its_cpu_field_holds(weft, tmp_path, cpu, known):
    trace = write_ctf(tmp_path, PRELUDE + """
        stream { packet.context := struct { u64 cpu_id; }; };
        event { name = e; fields := struct { u8 n; }; };""", struct.pack("<QB", cpu, 1))
    assert weft("print", trace).stdout == f"e: {{ cpu_id = {cpu} }}, {{ n = 1 }}\n"
    assert objects(weft, trace)[0]["cpu"] == known


def test_texts_of_every_length_and_byte_survive_json(weft, tmp_path):
    texts = [b"x" * length for length in range(70)] + [b"y" * 300_000]
    texts += [b"z" * (byte % 40) + bytes([byte]) + "é".encode() for byte in range(1, 256)]
    trace = write_fields(tmp_path, "string s;", b"".join(text + b"\0" for text in texts))
    assert [event["fields"]["s"] for event in objects(weft, trace)] == [
        text.decode(errors="replace") for text in texts]


def test_a_terminal_gets_no_control_character_from_a_trace(weft, tmp_path):
    trace = KernelTrace(tmp_path, "h\\033[2J")
    trace.declare("e\\033]0;x\\007", "s:string")
    trace.emit(0, 1, "e\\033]0;x\\007", s=b"\x1b[31m\xc2\x9b\x9b\x07\r caf\xc3\xa9")
    primary, secondary = pty.openpty()
    weft("print", "--color=never", trace.finish(), stdout=secondary)
    os.close(secondary)
    shown = os.read(primary, 4096).decode().rstrip("\r\n")
    os.close(primary)
    assert shown.isprintable() and "café" in shown and "31m" in shown


def test_an_unknown_word_in_a_list_is_wrong_usage(weft, tmp_path):
    trace = write_timed(tmp_path, [1])
    assert "choose from payload" in weft("print", "--names=body", trace, status=2).stderr
    assert "choose from trace" in weft("print", "--fields=host", trace, status=2).stderr
