"""A client and a server on stock kernels, whose packets were recorded by probes."""

import json

import pytest


@pytest.fixture(params=["pair-dat", "pair-perf", "mixed"])
def pair(request, weft, unpacked, tmp_path):
    folder = unpacked("pair-dat" if request.param == "mixed" else request.param)
    inputs = [folder / "client", folder / "server"]
    if request.param == "mixed":
        weft("convert", "--to", "ctf", inputs[1], "-o", tmp_path / "server")
        inputs[1] = tmp_path / "server"
    return inputs, json.loads((folder / "truth.json").read_text())


def test_truth_lies_inside_the_bounds(weft, pair):
    inputs, truth = pair
    client, server = truth["hosts"]["client"], truth["hosts"]["server"]
    clocks = weft.json("sync", "--reference", client["hostname"], *inputs)
    assert (clocks["model"], clocks["inversions_after"], clocks["outliers"]) == ("linear", 0, 0)
    assert clocks["messages"] >= sum(link["packets"] for link in truth["links"])
    host, = (host for host in clocks["hosts"] if host["name"] == server["hostname"])
    for point in host["points"]:
        true_ns = server["true_ref_ns"] + (point["local_ns"] - server["trace_ref_ns"]) * 10**9 // (
            10**9 + server["drift_ppb"])
        assert point["min_ns"] <= true_ns <= point["max_ns"]


def test_each_stall_is_traced_to_its_call_on_the_server(weft, pair):
    inputs, truth = pair
    client, server = truth["hosts"]["client"], truth["hosts"]["server"]
    rows = weft.rows("why", "--thread", f"{client['hostname']}:{client['tid']}", "--sync-reference",
                     client["hostname"], *inputs)
    for stall in truth["stalls"]:
        steps = [row for row in rows
                 if stall["begin_true_ns"] <= row["begin_ns"]
                 and row["end_ns"] <= stall["end_true_ns"]]
        remote = [row for row in steps if row["host"] == server["hostname"]]
        state = "timer" if stall["kind"] == "sleep" else "disk"
        assert any(row["state"] == state for row in remote)
        assert any((row["tid"], row["syscall"]) == (server["tid"], stall["syscall"])
                   for row in remote)
        assert sum(row["duration_ns"] for row in remote) >= stall["syscall_ns"] * 0.999
        assert all("had no request" in row["detail"] for row in steps if row["state"] == "unknown")
        assert server["hostname"] in {row["sender"] for row in steps}


def test_the_wait_that_stands_out_is_the_clients(weft, pair):
    inputs, truth = pair
    why = weft.json("report", *inputs)["why"]
    assert (why["host"], why["tid"]) == (truth["hosts"]["client"]["hostname"],
                                         truth["hosts"]["client"]["tid"])
