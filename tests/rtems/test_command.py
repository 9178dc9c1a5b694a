"""The flags of rtems-record-lttng, and the folder that it writes."""

import re
import resource
import subprocess

import pytest

from robustness.test_every_point import Outcome
from support.command import Command
from support.rtems_capture import Capture, schedule


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture
def original_name(weft, tmp_path):
    (tmp_path / "rtems-record-lttng").symlink_to(weft.path)
    return Command(tmp_path / "rtems-record-lttng")


def test_under_the_original_name_it_writes_to_the_current_folder(
        original_name, saved, records, folder):
    original_name(saved(records), cwd=folder)
    assert sorted(contents(folder)) == ["metadata", "stream_0", "stream_1"]


def test_help_lists_every_flag_and_the_default_target(original_name):
    usage = original_name("-h").stdout
    for word in "--host --port --input --limit --base64 --zlib --elf --config --defaults --log " \
                "127.0.0.1 1234".split():
        assert word in usage


@pytest.mark.parametrize("flags", [
    ["--bogus"], ["second-file"], ["-t", "-b"], ["-tz"], ["-p", "70000"], ["-l", "ten"],
    ["-l", "-1"], ["-i", "other-file"]], ids=" ".join)
def test_wrong_usage_exits_as_each_name_promises(
        weft, original_name, saved, records, folder, flags):
    arguments = [*flags, "-o", folder, saved(records)]
    assert weft("rtems", *arguments, status=2).stderr
    assert original_name(*arguments, status=1).stderr
    assert contents(folder) == {}


def test_the_first_version_named_its_file_with_a_flag(weft, saved, records, folder):
    weft("rtems", "-i", saved(records), "-o", folder)
    assert "stream_1" in contents(folder)


def test_missing_files_are_named(weft, saved, records, folder, tmp_path):
    absent, capture = tmp_path / "absent", saved(records)
    for arguments in ([absent], [capture, "-c", absent], [capture, "-e", absent],
                      [capture, "-o", absent]):
        assert str(absent) in weft("rtems", "-o", folder, *arguments, status=1).stderr
    assert contents(folder) == {}


def test_the_defaults_are_a_configuration_that_changes_nothing(weft, convert, saved, records):
    defaults = weft("rtems", "-d").stdout
    lines = defaults.splitlines()
    assert (len(lines), lines[:2], lines[-1]) == (1025, ["[EventNames]", "0 = EMPTY"],
                                                  "1023 = USER_511")
    assert convert(records, "-c", saved(defaults.encode())).metadata == convert(records).metadata


@pytest.mark.parametrize("text", [
    "[EventNames]\n512 = sample\n",
    "; comment\n# another\n[EventNames]\n0x200=sample ; inline\n",
    "\ufeff[eventnames]\r\n\r\n  1023 = other\r\n  01000 = sample",
    "[EventNames] # ours\n512 = sample  # the sensor's " + "x" * 300 + "\n513 = C#\n",
    "[EventNames]\n512\xa0=\xa0sample\xa0# pasted\n",
    "[EventNames]\r1023 = other\r512 = sample\r",
])
def test_a_configuration_renames_events(convert, saved, records, text):
    renamed = convert(records, "--config", saved(text.encode())).times("sample")
    assert renamed == convert(records).times("USER_0")


@pytest.mark.parametrize("text, cause", [
    ("[Other]\n1 = a\n", "line 2"), ("512 = a\n", "[EventNames]"),
    ("[EventNames]\n1024 = a\n", "0 to 1023"), ("[EventNames]\nx = a\n", "0 to 1023"),
    ("[EventNames]\n512 =\n", "needs a name"), ("[EventNames]\n\n512\n", "line 3"),
    ("[EventNames]\n512 = " + "a" * 70000, "too long"), ("[\0E\0", "NUL"),
], ids=lambda text: text[:20])
def test_a_bad_configuration_is_refused(weft, saved, records, folder, text, cause):
    assert cause in weft("rtems", "-c", saved(text.encode()), "-o", folder, saved(records),
                         status=1).stderr


def test_a_quote_in_a_name_leaves_the_metadata_readable(weft, convert, saved, records, folder):
    convert(records, "-c", saved(b'[EventNames]\n512 = say "hi" \\\n'))
    assert 'say "hi" \\' in weft.json("count", folder)["names"]


def test_an_earlier_conversion_is_replaced_and_other_files_stay(convert, records, folder):
    wide = Capture(cpus=5)
    schedule(wide, 1)
    convert(wide)
    (folder / "event_3").write_bytes((folder / "stream_3").read_bytes())
    (folder / "event_7").write_text("my notes")
    convert(records)
    assert sorted(contents(folder)) == ["event_7", "metadata", "stream_0", "stream_1"]


def test_a_failed_write_leaves_the_folder_as_it_was(weft, convert, saved, records, folder):
    convert(records[:4000])
    before = contents(folder)
    process = weft("rtems", "-o", folder, saved(records), status=1,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000)))
    assert "cannot write" in process.stderr and contents(folder) == before


def test_the_input_is_never_replaced(weft, records, folder):
    (folder / "stream_0").write_bytes(records)
    assert "replace the input" in weft("rtems", "stream_0", cwd=folder, status=2).stderr
    assert contents(folder) == {"stream_0": records}


def test_the_metadata_has_what_trace_compass_looks_for(convert, records):
    metadata = convert(records).metadata
    for line in ('domain = "kernel";', 'tracer_name = "lttng-modules";', "tracer_major = 2;",
                 "tracer_minor = 11;", "uint32_t cpu_id;"):
        assert line in metadata
    assert re.findall(r" _(\w+)", metadata.split('"sched_switch"')[1].split("};")[0]) == [
        "prev_comm", "prev_tid", "prev_prio", "prev_state", "next_comm", "next_tid", "next_prio"]


def test_babeltrace2_reads_the_events_and_the_losses(program, convert, folder):
    capture = Capture(cpus=3)
    schedule(capture, 40000)
    trace = convert(capture.block(capture.anchor(1 << 40), cpu=1, lost=12))
    read = subprocess.run([program("babeltrace2"), "--clock-cycles", folder], check=True, text=True,
                          capture_output=True, timeout=60, preexec_fn=lambda: resource.setrlimit(
                              resource.RLIMIT_AS, (4 << 30, 4 << 30)))
    lines = re.findall(r"^\[(\d+)\] \S+ RTEMS (\w+): { cpu_id = (\d+)", read.stdout, re.M)
    assert sorted((int(time), int(cpu), name) for time, name, cpu in lines) == sorted(
        event[:3] for event in trace.events)
    assert "discarded 12 events" in read.stderr


SOURCE = """int counter;
void first(void) { counter++; }
void second(void)
{
    counter--;
}
void _start(void) { first(); second(); }
"""


@pytest.mark.parametrize("compiler, flags, place", [
    ("cc", ["-g"], "app.c:{}"), ("cc", ["-gdwarf-4", "-gz"], "app.c:{}"), ("cc", [], "<invalid>:0"),
    ("clang", ["-g"], "app.c:{}")])
def test_an_executable_names_code(program, convert, tmp_path, compiler, flags, place):
    (tmp_path / "app.c").write_text(SOURCE)
    subprocess.run([program(compiler), *flags, "-nostdlib", "-static", "app.c", "-o", "app"],
                   cwd=tmp_path, check=True)
    symbols = subprocess.check_output([program("nm"), tmp_path / "app"], text=True)
    addresses = {name: int(value, 16) for value, _, name in map(str.split, symbols.splitlines())}
    capture = Capture(bits=64).block(
        [(1, "LINE", address) for address in (addresses["first"], addresses["second"] + 1, 8)])
    trace = convert(capture, "-e", tmp_path / "app")
    assert [event.fields[0] for event in trace.named("LINE")] == [
        "first at " + place.format(2), "second at " + place.format(4), "<invalid>:0"]


@pytest.mark.unsanitized  # libdw leaks when memory runs out
def test_no_name_goes_missing_for_want_of_memory(program, build, saved, tmp_path):
    (tmp_path / "app.c").write_text(SOURCE)
    subprocess.run([program("cc"), "-g", "-nostdlib", "-static", "-Wl,-Ttext=0x10000", "app.c"],
                   cwd=tmp_path, check=True)
    capture = saved(Capture().block([(1, "LINE", 0x10000)]))

    def command(folder):
        return [build / "tests/robustness/weft-failing", "rtems", "-e", tmp_path / "a.out",
                "-o", folder, capture]
    sound = Outcome(command, tmp_path)
    assert b"first at app.c:2" in sound.files["stream_0"]
    for number in range(1, sound.allocations + 1):
        outcome = Outcome(command, tmp_path, FAIL_ALLOCATION=str(number))
        assert (outcome.status, outcome.files) in ((0, sound.files), (1, {}))
        assert "libdw" not in outcome.errors


def test_a_file_that_is_not_an_executable_is_refused(weft, saved, records, folder):
    path = saved(records)
    assert "not an ELF file" in weft("rtems", "-e", path, "-o", folder, path, status=1).stderr
