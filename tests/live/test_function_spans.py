"""A real program's functions, as -finstrument-functions and LTTng record them."""

import pytest


@pytest.mark.parametrize("variant", ["", "-fast"])
def test_functions_go_by_their_names(weft, lab, variant):
    program = lab.compile("app", "profiled", "-finstrument-functions")
    folder = lab.home / f"functions{variant}"
    lab.lttng("create", folder.name, "--output", folder)
    lab.lttng("enable-event", "-u", "lttng_ust_statedump:*,lttng_ust_cyg_profile*")
    lab.lttng("add-context", "-u", "--type=vpid", "--type=vtid")
    lab.lttng("start")
    app = lab.app(program.name, {"LD_PRELOAD": f"liblttng-ust-cyg-profile{variant}.so.1"})
    app.ask("tick 5")
    app.end()
    lab.lttng("destroy")
    rows = {row["span"]: row for row in weft.rows("spans", folder)}
    assert (rows["main"]["count"], rows["work"]["count"]) == (1, 5)
    assert rows["main"]["self_ns"] <= rows["main"]["total_ns"] - rows["work"]["total_ns"]
