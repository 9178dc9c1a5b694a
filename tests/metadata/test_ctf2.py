"""CTF 2: what field classes mean for the bytes of a stream, and how mistakes are told."""

import json

import pytest

from support.ctf2 import (PREAMBLE, TEXT, array, number, of_type, optional, signed, structure,
                          unsigned, variant, write_event, write_every_kind, write_fragments)

STREAM = of_type("data-stream-class")
CLOCK = of_type("clock-class", id="c", frequency=1000)


def events(weft, trace):
    return [json.loads(line)
            for line in weft("print", "--format", "jsonl", trace).stdout.splitlines()]


def event(**members):
    return of_type("event-record-class", name="e", payload_field_class=structure(**members))


def counted(*path, **location):
    return of_type("dynamic-length-array", length_field_location={"path": path, **location},
                   element_field_class=unsigned())


def test_every_kind_of_field(weft, tmp_path):
    first, second = (each["fields"] for each in events(weft, write_every_kind(tmp_path)))
    assert first == {
        "small": -1, "flipped": 16, "big": 2**64 - 1, "level": -2, "count": 300, "step": -300,
        "half": 1.5, "real": -0.1, "bits": 5, "flags": 1, "text": 'a\ufffd"', "wide": "é€",
        "blob": "00fe", "has": True, "maybe": 7, "n": 3, "rows": [
            {"m": 2, "cells": [1, -1], "which": 0, "value": {"word": "x"}},
            {"m": 0, "cells": [], "which": 1, "value": {"pair": [8, 9]}},
            {"m": 1, "cells": [4], "which": 0, "value": {"word": ""}}]}
    assert (second["has"], second["maybe"], second["rows"]) == (False, None, [])


@pytest.mark.parametrize("members, stream, last", [
    ({"n": unsigned(), "z": structure(n=unsigned(), v=counted(None, "n"))}, b"\1\2\7",
     {"n": 2, "v": [7]}),
    ({"s": structure(n=unsigned()), "z": counted("s", "n", origin="event-record-payload")},
     b"\1\7", [7]),
    ({"k": unsigned(), "n": variant("k", a=unsigned(), b=unsigned(16)), "z": counted("n")},
     b"\1\2\0\7\x08", [7, 8]),
    ({"a": unsigned(), "z": {**structure(b=unsigned()), "minimum-alignment": 32}}, b"\1\0\0\0\2",
     {"b": 2}),
], ids=["parent", "origin", "through a variant", "alignment"])
def test_locations_and_alignment(weft, tmp_path, members, stream, last):
    trace = write_event(tmp_path, structure(**members), stream)
    assert events(weft, trace)[0]["fields"]["z"] == last


def test_roles_aliases_and_attributes(weft, tmp_path):
    trace = write_fragments(tmp_path, [
        {**PREAMBLE, "uuid": list(range(16))},
        of_type("field-class-alias", name="byte", field_class=unsigned()),
        of_type("trace-class", environment={"hostname": "board", "n": 2**64 - 1},
                packet_header_field_class=structure(
                    a=unsigned(32, roles=["packet-magic-number"]),
                    b=of_type("static-length-blob", length=16, roles=["metadata-stream-uuid"]),
                    c=unsigned(roles=["data-stream-class-id"]))),
        {**CLOCK, "origin": "unix-epoch", "offset-from-origin": {"seconds": 60, "cycles": 1}},
        of_type("data-stream-class", id=3, default_clock_class_id="c",
                event_record_header_field_class=structure(
                    d=unsigned(roles=["event-record-class-id"]),
                    e=unsigned(roles=["default-clock-timestamp"]))),
        {**event(_x="byte"), "id": 9, "data-stream-class-id": 3,
         "attributes": {"lttng.org,2009": {"log-level": "warning"}, "other": [1]}},
    ], b"\xc1\x1f\xfc\xc1" + bytes(range(16)) + b"\3\x09\4\5")
    assert events(weft, trace) == [{"time_ns": 60_005_000_000, "host": "board", "cpu": None,
                                    "event": "e", "context": {}, "fields": {"_x": 5}}]
    assert "TRACE_WARNING (4)" in weft("print", "--fields", "loglevel", trace).stdout


def with_header(**members):
    return {**STREAM, "event-record-header-field-class": structure(**members)}


MISTAKES = [
    ([PREAMBLE], "the first fragment, and no other, is the preamble"),
    ([[]], "is not an object"),
    ([of_type("novelty")], "no such type of fragment"),
    ([{**STREAM, "colour": 1}], "unknown property `colour`"),
    ([{**STREAM, "id": -1}], "`id` must not be negative"),
    ([{**STREAM, "extensions": {"x": {"y": 1}}}], "an extension of `x`"),
    ([{**STREAM, "default-clock-class-id": "c"}], "no clock class `c`"),
    ([STREAM, STREAM], "two stream classes have id 0"),
    ([STREAM, of_type("trace-class")], "before any data stream class"),
    ([{**CLOCK, "frequency": 0}], "needs a `frequency` above 0"),
    ([CLOCK, CLOCK], "`c` is declared twice"),
    ([{**CLOCK, "offset-from-origin": {"cycles": 1000}}], "`cycles` must be below the frequency"),
    ([{**CLOCK, "origin": "boot"}], "`origin` must be `unix-epoch` or an object"),
    ([with_header(t=unsigned(roles=["default-clock-timestamp"]))], "needs a `default-clock-class"),
    ([with_header(t=unsigned(roles=["packet-total-length"]))], "belongs in another scope"),
    ([with_header(t=unsigned(roles=["hero"]))], "cannot have the role `hero`"),
    ([event()], "stream class 0, which is not declared"),
    ([STREAM, {**event(), "payload-field-class": TEXT}], "the payload is not a structure"),
    *(([STREAM, event(**members)], cause) for members, cause in [
        ({"f": "byte"}, "no alias `byte`"),
        ({"f": of_type("novelty")}, "no such type of field class"),
        ({"f": unsigned(65)}, "it must have 1 to 64"),
        ({"f": number("floating-point-number", 128)}, "it must have 16, 32 or 64"),
        ({"f": unsigned(byte_order="middle")}, "`byte-order` must be"),
        ({"f": unsigned(preferred_display_base=3)}, "must be 2, 8, 10 or 16"),
        ({"f": unsigned(mappings={"a": [[2, 1]]})}, "a range ends before it begins"),
        ({"f": unsigned(mappings={"a": [[1]]})}, "an array of two integers"),
        ({"f": number("bit-map", 8, flags={"a": [[8, 8]]})}, "flag `a` lies past the last bit"),
        ({"f": {**TEXT, "encoding": "latin-1"}}, "unknown encoding `latin-1`"),
        ({"f": of_type("static-length-string", length=3, encoding="utf-16le")}, "whole number"),
        ({"f": counted(None, "n")}, "leads out of its scope"),
        ({"f": counted("n", None)}, "`path` must end with a name"),
        ({"f": counted("n", origin="sky")}, "unknown origin `sky`"),
        ({"n": signed(), "f": array("n", TEXT)}, "length `n` is not an unsigned integer"),
        ({"n": unsigned(), "f": optional("n", TEXT)}, "is not a boolean, yet has no ranges"),
        ({"n": TEXT, "f": variant("n", a=TEXT)}, "selector `n` is not an integer"),
        ({"n": unsigned(), "f": variant("n")}, "has no `options`"),
    ]),
]


@pytest.mark.parametrize("fragments, cause", MISTAKES, ids=[cause for _, cause in MISTAKES])
def test_a_mistake_is_told_with_the_line_of_its_fragment(weft, tmp_path, fragments, cause):
    message = weft("print", write_fragments(tmp_path, [PREAMBLE, *fragments]), status=1).stderr
    assert f"{tmp_path}/metadata: line {1 + len(fragments)}: " in message and cause in message


@pytest.mark.parametrize("text, cause", [
    ('\x1e{"type": }', "not valid JSON"),
    ('\x1e{"type":\x1e{}', "it is never closed"),
    ('\x1e{"type": "trace-class"} {}', "without a byte 0x1E"),
    ('\x1e{"type"', "ends inside a fragment"),
    ("\x1e[" + "0," * 2**19 + "0]", "limit of 524288 values"),
], ids=lambda value: value[:30])
def test_text_that_is_no_sequence_of_fragments(weft, tmp_path, text, cause):
    (tmp_path / "metadata").write_text(f"\x1e{json.dumps(PREAMBLE)}\n{text}")
    message = weft("print", tmp_path, status=1).stderr
    assert "metadata: line 2: " in message and cause in message


@pytest.mark.parametrize("seconds, status", [(2**64, 1), (-2**63 - 1, 1), (-5, 0)])
def test_an_integer_past_64_bits_is_not_rounded(weft, tmp_path, seconds, status):
    clock = of_type("clock-class", id=f'"{10**30}', frequency=1000, attributes={"x": 1e300},
                    offset_from_origin={"seconds": seconds})
    (tmp_path / "metadata").write_text("".join(f"\x1e{json.dumps(fragment)}"
                                               for fragment in (PREAMBLE, clock, STREAM)))
    assert ("limit of 64 bits" in weft("info", tmp_path, status=status).stderr) == bool(status)


@pytest.mark.parametrize("header", [{}, {"event_record_header_field_class": structure(
    spare=unsigned())}], ids=["no header", "header"])
def test_without_an_id_field_every_event_is_of_class_zero(weft, tmp_path, header):
    classes = [of_type("event-record-class", id=number, name=f"e{number}",
                       payload_field_class=structure(x=unsigned())) for number in (1, 0, 2)]
    stream = bytes([1, 7, 2, 8] if header else [7, 8])
    trace = write_fragments(tmp_path, [PREAMBLE, of_type("data-stream-class", **header), *classes],
                            stream)
    assert [(each["event"], each["fields"]["x"]) for each in events(weft, trace)] == [
        ("e0", 7), ("e0", 8)]
