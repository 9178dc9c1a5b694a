"""Tables and facts, each beside what the command gives."""

import csv
import io
import signal
import subprocess
import sys
from collections import Counter

import numpy
import pytest

from kernel.script import Script, sums
from kernel.simulation import Simulation
from support.command import BUILD, PROJECT, Command
from support.scene import FLIGHT_NS, write_service

pytestmark = pytest.mark.unsanitized
PATH = {"PYTHONPATH": str(BUILD / "python")}


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    return Simulation(tmp_path_factory.mktemp("busy") / "trace", 3, is_lossy=True).path


@pytest.fixture(scope="module")
def service(tmp_path_factory):
    return write_service(tmp_path_factory.mktemp("service"), 40, {7: 5 * 10**6}, {9: 3 * 10**6})


@pytest.mark.parametrize("command, options, words", [
    ("top", {"by": "command", "begin": "+1us"}, "--by command --begin +1us"),
    ("stats", {"by": ["cpu", "mode"], "sort": "events", "limit": 3},
     "--by cpu,mode --sort events --limit 3"),
    ("cpus", {"every": 20_000}, "--every 20us"),
    ("syscalls", {"worst": 4, "histogram": False, "filter": "cpu == 1"},
     "--worst 4 --filter cpu==1"),
    ("irq", {"histogram": True}, "--histogram"),
    ("info", {"events": True}, "--events"),
    ("count", {"traces": True}, "--traces"),
])
def test_a_table_is_what_the_command_gives(package, weft, busy, command, options, words):
    table = package.Traces(busy).table(command, **options)
    answer = weft.json(command, *words.split(), busy)
    assert table.rows() == answer["rows"] != []
    assert sorted(table.warnings) == sorted(answer["warnings"])
    assert (len(table), table.columns) == (len(answer["rows"]), list(answer["rows"][0]))


def test_every_command_with_a_table_is_offered(package, weft, commands, busy):
    offered = package.Traces(busy).analyses
    tabular = {name for name in commands if "--fail-if" in weft(name, "--help").stdout}
    assert tabular - set(offered) == {"merge"}
    assert "command" in offered["top"].options["by"]


def test_time_along_paths_is_synchronised(package, weft, service):
    rows = package.Traces(service).table("flame", time="path", slow=True).rows()
    assert rows == weft.rows("flame", "--time", "path", "--slow", service)
    assert any("on server" in row["stack"] for row in rows)


def test_a_path_is_synchronised_and_later_tables_are_not(package, weft, service):
    traces = package.Traces(service)
    assert traces.table("why").rows() == weft.rows("why", service)
    assert traces.table("why", thread="curl", worst=True, summary=True).rows() == weft.rows(
        "why", "--thread", "curl", "--worst", "--summary", service)
    for options, words in [({}, []), ({"sync": True}, ["--sync"]),
                           ({"sync_reference": "server"}, ["--sync-reference", "server"])]:
        assert traces.table("syscalls", worst=3, **options).rows() == weft.rows(
            "syscalls", "--worst", 3, *words, service)


def test_synchronisation_is_a_table(package, weft, service):
    table = package.Traces(service).table("sync", reference="server", rate_tolerance=0)
    text = weft("sync", "--reference", "server", "--rate-tolerance", 0, "--format", "csv", service)
    assert [{name: str(value) for name, value in row.items()} for row in table.rows()] == list(
        csv.DictReader(io.StringIO(text.stdout)))


def test_a_plugin_appears_by_itself(package, weft, busy):
    traces = package.Traces(busy, plugins=[BUILD / "tests/history/top.so"])
    assert traces.table("plugged-top", by="process").rows() == weft.rows("top", "--by", "process",
                                                                         busy)


@pytest.mark.parametrize("command, options, message", [
    ("tpo", {}, "did you mean 'top'"),
    ("top", {"evry": "1s"}, "did you mean 'every'"),
    ("top", {"by": True}, "by takes text or a number"),
    ("irq", {"raised": "no"}, "raised takes True or False"),
    ("top", {"by": "colour"}, "no key 'colour'"),
    ("top", {"sort": "colour"}, "cannot sort by"),
])
def test_a_wrong_question_is_named(package, busy, command, options, message):
    with pytest.raises(package.Error, match=message):
        package.Traces(busy).table(command, **options)


@pytest.mark.parametrize("window", [{}, {"begin": "+10us", "end": "+40us"}])
def test_facts_add_up_to_the_tables(package, busy, window):
    traces = package.Traces(busy)
    top = traces.table("top", **window).rows()
    runs = [row for row in traces.facts("runs", **window).rows() if row["tid"]]
    assert sums(runs, "tid,thread", "duration_ns") == sums(top, "tid,thread", "cpu_ns") != {}
    blocked = [row for row in traces.facts("waits", **window).rows() if row["status"] == "blocked"]
    assert sums(blocked, "tid", "duration_ns") == sums(top, "tid", "blocked_ns") != {}
    assert sums(traces.facts("modes", **window).rows(), "mode", "duration_ns") == sums(
        traces.table("stats", by="mode", **window).rows(), "mode", "time_ns")
    for kind, command, key in ("syscalls", "syscalls", "syscall"), ("interrupts", "irq", "mode"):
        assert sums(traces.facts(kind, **window).rows(), key, "duration_ns") == sums(
            traces.table(command, by=key, **window).rows(), key, "total_ns") != {}


def test_facts_name_wakers_disks_and_receivers(package, service):
    traces = package.Traces(service, sync=True)
    [stall] = [row for row in traces.facts("waits", filter="state.submode == fsync").rows()
               if row["status"] == "blocked"]
    assert (stall["thread"], stall["syscall"], stall["waker"]) == ("httpd", "fsync", "disk")
    [request] = traces.facts("disk_requests").rows()
    assert (request["device"], request["disk"], request["sector"]) == ("8:0", "sda", 64)
    packets = traces.facts("packets")
    assert Counter(zip(packets["thread"], packets["receiver"])) == {("curl", "server"): 40,
                                                                    ("httpd", "client"): 40}
    assert abs(packets["duration_ns"] - FLIGHT_NS).max() < 1000
    assert package.Traces(service).facts("packets")["duration_ns"].mask.all()
    with pytest.raises(package.Error, match="nearest: waits"):
        traces.facts("wait")


def test_spans_are_facts(package, tmp_path):
    script = Script(tmp_path / "trace")
    script.switch(0, 0, 0, 5)
    script.declare("tracing_mark_write", "buf:string")
    for time_ns, text in enumerate(["B|5|outer", "B|5|inner", "E|5", "E|5"]):
        script.emit(0, 10 + time_ns**2, "tracing_mark_write", buf=text)
    rows = package.Traces(script.finish()).facts("spans").rows()
    assert [(row["span"], row["parent"], row["duration_ns"], row["self_ns"], row["tid"])
            for row in rows] == [("outer", None, 9, 6, 5), ("inner", "outer", 3, 3, 5)]


def test_the_state_is_columns_of_events(package, weft, busy):
    columns = package.Traces(busy).columns("state.mode", "state.tid")
    counted = Counter(zip(columns["state.mode"].tolist(), columns["state.tid"].tolist()))
    assert counted == sums(weft.rows("stats", "--by", "mode,thread", busy), "mode,tid", "events")


@pytest.fixture
def hostile(tmp_path):
    script = Script(tmp_path / "trace")
    script.names.update({5: "<b>\x1b[2J", 6: b"caf\xe9"})
    script.switch(0, 0, 0, 5)
    script.switch(0, 2000, 5, 6)
    script.switch(0, 3000, 6, 0)
    return script.finish()


def test_a_table_shows_text_as_text_and_outlives_its_traces(package, hostile):
    with package.Traces(hostile) as traces:
        table = traces.table("top")
    assert table["cpu_ns"].dtype == numpy.int64 and table["user_ns"].mask.all()
    assert "<td>&lt;b&gt;\\x1b[2J</td><td>2.000 us</td>" in table._repr_html_()
    assert "\x1b" not in repr(table) and "warning: " in repr(table)
    with pytest.raises(KeyError, match="the columns are host, "):
        table["cpu"]


ARROW = """
import sys, duckdb, pandas, polars, pyarrow, weft
top = weft.Traces(sys.argv[1]).table("top")
expected = [{**row, "thread": row["thread"].replace("\\udce9", "\\ufffd")} for row in top.rows()]
top.__arrow_c_stream__()
pyarrow.table(top).validate(full=True)
assert pyarrow.table(top).to_pylist() == polars.DataFrame(top).to_dicts() == expected
assert duckdb.sql("SELECT sum(cpu_ns), count(user_ns) FROM top").fetchall() == [(3000, 0)]
assert pandas.DataFrame.from_arrow(top)["cpu_ns"].tolist() == [2000, 1000]
assert polars.DataFrame(weft.Traces(sys.argv[1]).facts("spans")).shape == (0, 14)
try:
    pandas.DataFrame(top)
except TypeError as advice:
    print(advice)
"""


def test_tables_go_into_data_frames(program, hostile):
    python = Command(program(PROJECT / "build/tools/readers/bin/python"))
    assert "from_arrow" in python("-B", "-c", ARROW, hostile, env=PATH).stdout


ENDLESS = """
import signal, sys, weft
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
traces = weft.Traces(sys.argv[1], plugins=sys.argv[2])
try:
    traces.table("endless")
except KeyboardInterrupt:
    print(len(traces.table("cpus")))
"""


def test_ctrl_c_ends_a_long_call_and_the_traces_still_serve(busy):
    with subprocess.Popen([sys.executable, "-B", "-c", ENDLESS, busy,
                           BUILD / "tests/python/endless.so"], env=PATH, text=True,
                          stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == "reading\n"
            process.send_signal(signal.SIGINT)
            assert int(process.communicate(timeout=60)[0]) > 0
        finally:
            process.kill()


def test_the_example_plots_latency_by_cause(tmp_path):
    script = Script(tmp_path / "trace")
    script.declare("tracing_mark_write", "buf:string")
    script.switch(0, 0, 0, 5)
    for number in range(50):
        script.emit(0, number * 10**8, "tracing_mark_write", buf="B|5|request")
        script.emit(0, number * 10**8 + (80 if number == 7 else 2) * 10**6, "tracing_mark_write",
                    buf="E|5")
    Command(sys.executable)("-B", PROJECT / "examples/latency_by_cause.py", script.finish(),
                            tmp_path / "plot.svg", env={**PATH, "MPLCONFIGDIR": str(tmp_path)})
    assert "running (1)" in (tmp_path / "plot.svg").read_text()


def test_symbols_may_lie_elsewhere_and_before_may_be_a_path(package, tmp_path):
    subprocess.run(["tar", "--zstd", "-xf", PROJECT / "examples/shop.tar.zst", "-C", tmp_path],
                   check=True)
    moved = {"symfs": (tmp_path / "shop/root").rename(tmp_path / "binaries"),
             "kallsyms": (tmp_path / "shop/kallsyms").rename(tmp_path / "names")}
    traces = package.Traces(tmp_path / "shop", **moved)
    worst = traces.table("slow").rows()[0]
    assert worst["function"] == "commit_order" and "ext4_sync_file" in worst["stack"]
    assert "request" in traces.table("diff", before=tmp_path / "shop", all=True)["name"]
