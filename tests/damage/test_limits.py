"""Input past a limit is refused by name, in bounded memory and processor time."""

import json
import os
import resource
import struct
import tempfile
from pathlib import Path

import pytest

from support.kernel_trace import write_ctf

pytestmark = pytest.mark.unsanitized

START = ("typealias integer { size = 8; } := u8; typealias integer { size = 64; } := u64;"
         "trace { major = 1; minor = 8; byte_order = le; };")
MIB = 2**20


def cap():
    resource.setrlimit(resource.RLIMIT_AS, (512 * MIB, 512 * MIB))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


@pytest.fixture
def refusal(weft):
    return lambda *arguments, status=1: weft("print", "-j", 2, *arguments, status=status,
                                             preexec_fn=cap).stderr


def with_fields(folder, fields, stream=b"\0", declarations=""):
    return write_ctf(folder, f"{START} {declarations} "
                     f"event {{ name = e; fields := struct {{ {fields} }}; }};", stream)


def test_metadata_size(refusal, tmp_path):
    os.truncate(with_fields(tmp_path, "u8 n;") / "metadata", 2**33)
    assert "metadata: larger than the limit of 64 MiB" in refusal(tmp_path)


@pytest.mark.parametrize("fields", ["u8 n;" * MIB, "enum : u64 {" + "a," * MIB + "} n;"],
                         ids=["members", "labels"])
def test_items_of_metadata(refusal, tmp_path, fields):
    assert "limit of 1048576 declarations" in refusal(with_fields(tmp_path, fields))


@pytest.mark.parametrize("fields", [
    "struct { " * 100_000 + "u8 n;" + "} s; " * 100_000,
    "u8 n" + "[1]" * 100_000 + ";",
], ids=["structures", "arrays"])
def test_nesting(refusal, tmp_path, fields):
    assert "limit of 100" in refusal(with_fields(tmp_path, fields))


def test_nesting_through_aliases(refusal, tmp_path):
    chain = "typedef u8 t0;" + "".join(f"typedef struct {{ t{n} m; }} t{n + 1};"
                                       for n in range(5000))
    assert "limit of 100" in refusal(with_fields(tmp_path, "t5000 n;", declarations=chain))


def test_nesting_in_ctf2(refusal, tmp_path):
    nested = '{"type": "static-length-array", "length": 1, "element-field-class": ' * 100_000
    (tmp_path / "metadata").write_text(
        "\x1e" + json.dumps({"type": "preamble", "version": 2}) +
        '\x1e{"type": "field-class-alias", "name": "a", "field-class": ' + nested +
        '{"type": "null-terminated-string"}' + "}" * 100_001)
    assert "too deep" in refusal(tmp_path)


def test_aliases_that_double(refusal, tmp_path):
    doubling = "typedef u8 t0;" + "".join(f"typedef struct {{ t{n} a; t{n} b; }} t{n + 1};"
                                          for n in range(60))
    assert "limit of 1048576" in refusal(with_fields(tmp_path, "t60 n;", declarations=doubling))


def test_lengths_in_one_event(refusal, tmp_path):
    fields = "".join(f"u8 n{n}; u8 v{n}[n{n}];" for n in range(2000))
    assert "limit of 1024" in refusal(with_fields(tmp_path, fields))


@pytest.mark.parametrize("element", ["u8", "u64", "string", "struct { u8 m; u8 w[m]; }"])
@pytest.mark.parametrize("length", [2**31, 2**61, 2**64 - 1])
def test_a_length_beyond_the_file_costs_nothing(refusal, tmp_path, element, length):
    trace = with_fields(tmp_path, f"u64 n; {element} v[n];", struct.pack("<Q", length) + bytes(99))
    assert "stream: byte 0: the event runs past the end" in refusal(trace)


@pytest.mark.parametrize("fields", ["u64 n; struct { } v[n];", "u64 n; u8 v[n][0];",
                                    "u64 n; u8 m; u8 v[n][m];",
                                    "u64 n; struct { } v[100000][100000][100000];"])
def test_elements_that_take_no_room(refusal, tmp_path, fields):
    trace = with_fields(tmp_path, fields, struct.pack("<QB", 2**60, 0))
    assert "limit of 1048576" in refusal(trace)


@pytest.mark.parametrize("element", ["u8", "string", "struct { u8 m; u8 w[m]; }"])
def test_an_array_that_the_file_does_hold(refusal, tmp_path, element):
    trace = with_fields(tmp_path, f"u64 n; {element} v[n];", struct.pack("<Q", 2**28))
    os.truncate(trace / "stream", 2**33)
    assert "stream: byte 0: the event is larger than the limit of 128 MiB" in refusal(trace)


@pytest.mark.parametrize("element, count", [
    ("string", 10**8), ("struct { u8 m; u8 w[m]; }", 10**8), ("struct { string s[1000]; }", 10**5),
    ("struct { u8 m;" + "".join(f"string s{n}[m];" for n in range(1000)) + "}", 10**5),
], ids=["strings", "sequences", "nested", "empty_fields"])
def test_many_tiny_elements_of_varying_size(refusal, tmp_path, element, count):
    trace = with_fields(tmp_path, f"u64 n; {element} v[n];", struct.pack("<Q", count))
    os.truncate(trace / "stream", 2**33)
    assert "byte 0: the event has more than the limit of 4194304 elements" in refusal(trace)


def test_each_event_may_have_as_many_strings_as_the_limit_allows(weft, tmp_path):
    count = 2**21 - 2  # each is an element and a string, and the event has other fields
    event = struct.pack("<Q", count) + bytes(count) + b"\7"
    trace = with_fields(tmp_path, "u64 n; string v[n]; u8 last;", 3 * event)
    assert weft("print", trace, "--filter", "last == 7").stdout.count("last = 7") == 3


def test_a_string_without_end(refusal, tmp_path):
    trace = with_fields(tmp_path, "string s;", b"x" * (129 * MIB))
    assert "stream: byte 0: the event is larger than the limit of 128 MiB" in refusal(trace)
    (trace / "stream").unlink()


@pytest.fixture
def memory_folder():
    """On a disk, making and removing so many names takes many seconds."""
    parent = "/dev/shm" if os.access("/dev/shm", os.W_OK) else None
    with tempfile.TemporaryDirectory(dir=parent) as path:
        yield Path(path)


def test_stream_files(refusal, memory_folder):
    with_fields(memory_folder, "u8 n;")
    for number in range(2**18):
        os.mknod(f"{memory_folder}/s_{number}")
    assert "limit of 262144 stream files" in refusal(memory_folder)


def test_hosts(refusal, memory_folder):
    for number in range(2**14 + 1):
        os.mkdir(f"{memory_folder}/{number}")
    assert "more folders than the limit of 16384 hosts" in refusal(memory_folder)


def test_hosts_in_nested_folders(refusal, memory_folder):
    for number in range(2**14 + 1):
        folder = f"{memory_folder}/{number // 128:03}/{number % 128}/kernel"
        os.makedirs(f"{folder}/index")
        os.mknod(f"{folder}/metadata")
    # The search ends at the limit, or it would meet this.
    os.makedirs(memory_folder.joinpath(*"z" * 70))
    assert "128/0/kernel: the inputs hold more than the limit of 16384 hosts" \
        in refusal(memory_folder)


def test_folder_depth(refusal, tmp_path):
    with_fields(tmp_path.joinpath(*"d" * 70), "u8 n;")
    assert "limit of 64" in refusal(tmp_path)


def test_threads(refusal, tmp_path):
    assert "1024" in refusal("-j", 1025, with_fields(tmp_path, "u8 n;"), status=2)


def test_filter_depth(refusal, tmp_path):
    trace = with_fields(tmp_path, "u8 n;")
    assert "limit of 200" in refusal("--filter", "(" * 100_000, trace, status=2)
