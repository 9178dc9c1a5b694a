"""--debug-info, on real recordings of programs built in several ways."""

import itertools
import re
import resource
import shutil
import subprocess
from pathlib import Path

import pytest

from live.lab import APP

NUMBERS = itertools.count()
MAPPINGS = "lttng_ust_statedump:*,lttng_ust_lib:*"


def line_of(code):
    return APP[:APP.index(code)].count("\n") + 1


@pytest.fixture(scope="module")
def record(lab):
    def run(name, events=MAPPINGS, contexts=("ip", "vpid"), ticks=2):
        folder = lab.home / f"trace-{next(NUMBERS)}"
        lab.lttng("create", folder.name, "--output", folder)
        lab.lttng("enable-event", "-u", ",".join(filter(None, ["app:*,plugin:*", events])))
        lab.lttng("add-context", "-u", *(f"--type={context}" for context in contexts))
        lab.lttng("start")
        app = lab.app(name, {"LD_PRELOAD": "liblttng-ust-dl.so.1"})
        app.ask(f"tick {ticks}")
        app.ask(f"plugin {lab.home}/plugin.so")
        app.end()
        lab.lttng("destroy")
        return folder
    return run


@pytest.fixture(scope="module")
def trace(record):
    return record("app")


@pytest.fixture
def babeltrace2(program):
    return lambda *arguments: subprocess.run(
        [program("babeltrace2"), *arguments], check=True, text=True, capture_output=True,
        timeout=60, env={"TZ": "UTC"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (4 << 30, 4 << 30))).stdout


def places(text, event="app:tick"):
    return re.findall(event + r':.*bin = "(.*?)", func = "(.*?)", src = "(.*?)"', text)


def assert_named(text):
    [(binary, function, source), _] = places(text)
    assert re.fullmatch(r"\w+[+@]0x\w+ work\+0x\w+", f"{binary} {function}")
    assert source == f"app.c:{line_of('lttng_ust_tracepoint')}"


@pytest.mark.parametrize("options", [[], ["--debug-info-full-path"]])
def test_the_whole_text_is_babeltrace2s(weft, babeltrace2, trace, options):
    """But for the lines of code that is not inlined, which babeltrace2 leaves empty."""
    text = weft("print", "--debug-info", *options, trace).stdout
    theirs = babeltrace2("--debug-info", *options, trace)
    for line, expected in zip(text.splitlines(), theirs.splitlines(), strict=True):
        assert expected in (line, re.sub('src = ".*?"', 'src = ""', line))
    assert places(text, r"\w+:tick") == places(theirs, r"\w+:tick")
    assert places(text, "plugin:tick")[0][1].startswith("plugin_work+")


@pytest.mark.parametrize("flags", ["-O2", "-no-pie", "-gdwarf-4", "-gz"])
def test_other_builds(weft, babeltrace2, lab, record, flags):
    folder = record(lab.compile("app", "other", flags).name)
    text = weft("print", "--debug-info", folder).stdout
    assert_named(text)
    assert places(text) == places(babeltrace2("--debug-info", folder))


def test_split_dwarf(weft, lab, record):
    folder = record(lab.compile("app", "split", "-gsplit-dwarf").name)
    assert_named(weft("print", "--debug-info", folder).stdout)


def test_libraries_that_only_dlopen_events_report(weft, babeltrace2, record):
    folder = record("app", "lttng_ust_statedump:*,lttng_ust_dl:*")
    text = weft("print", "--debug-info", folder).stdout
    [place] = places(text, "plugin:tick")
    assert [place] == places(babeltrace2("--debug-info", folder), "plugin:tick") and all(place)
    assert f"app.c:{line_of('dlopen(')}" in [place[2] for place in places(text, "dl:dlopen")]


@pytest.mark.threaded
def test_a_window_a_filter_or_threads_change_no_name(weft, trace):
    lines = weft("print", "--debug-info", "--clock-seconds", "-j", 1, trace).stdout
    begin = re.search(r"\[(.*?)\].*app:tick", lines)[1]
    for options in ["--begin", begin], ["--filter", "app:tick"], ["-j", 4]:
        assert places(weft("print", "--debug-info", *options, trace).stdout) == places(lines)


def test_separate_debug_files(weft, program, lab, record, tmp_path):
    binary = lab.compile("app", "stripped")
    debug = lab.home / "stripped.debug"
    lab.run(program("objcopy"), "--only-keep-debug", binary, debug)
    lab.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", binary)
    folder = record(binary.name)
    assert_named(weft("print", "--debug-info", folder).stdout)

    notes = subprocess.check_output([program("readelf"), "-n", binary], text=True)
    first, rest = re.search(r"Build ID: (..)(\w+)", notes).groups()
    (tmp_path / ".build-id" / first).mkdir(parents=True)
    shutil.move(debug, tmp_path / ".build-id" / first / f"{rest}.debug")
    assert places(weft("print", "--debug-info", folder).stdout)[0][1:] == ("", "")
    assert_named(weft("print", "--debug-info-dir", tmp_path, folder).stdout)


def test_a_binary_that_moved_or_changed(weft, lab, record, tmp_path):
    binary = lab.compile("app", "moved")
    folder = record(binary.name)
    copy = tmp_path / binary.relative_to("/")
    copy.parent.mkdir(parents=True)
    shutil.move(binary, copy)
    assert f"{binary}: no debug info" in weft("print", "--debug-info", folder).stderr
    assert_named(weft("print", "--debug-info-target-prefix", tmp_path, folder).stdout)

    lab.compile("app", "moved", "-O1")
    changed = weft("print", "--debug-info", folder)
    assert places(changed.stdout)[0] == ("", "", "") and "build id" in changed.stderr


def test_a_binary_may_be_overwritten_while_it_is_in_use(weft, lab, record):
    binary = lab.compile("app", "overwritten")
    folder = record(binary.name, ticks=20_000)
    expected = weft("print", "--debug-info", folder).stdout
    with subprocess.Popen([weft.path, "print", "-j", "1", "--debug-info", folder], text=True,
                          stdout=subprocess.PIPE, env={"TZ": "UTC"}) as process:
        # The full pipe holds the command back, long before it has looked up the last address.
        printed = [process.stdout.readline()]
        while "app:tick" not in printed[-1]:
            printed.append(process.stdout.readline())
        assert str(binary) not in Path(f"/proc/{process.pid}/maps").read_text()
        binary.write_bytes(b"")
        assert "".join(printed) + process.stdout.read() == expected
    assert process.returncode == 0


def test_a_recording_that_lacks_something_says_what(weft, record):
    assert "add-context" in weft("print", "--debug-info", record("app", contexts=["ip"])).stderr
    assert "enable-event" in weft("print", "--debug-info", record("app", events="")).stderr
