"""Runs the tests of viewer/tests in Chromium, on traces that are built here."""

import json
import os
import subprocess

import pytest

from support.command import PROJECT

VIEWER = PROJECT / "viewer"


@pytest.fixture(scope="module")
def run_node(program):
    def run(name, **variables):
        environment = {**os.environ, **{key: str(value) for key, value in variables.items()}}
        process = subprocess.run([program("node"), VIEWER / "tests" / name], env=environment,
                                 stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                                 timeout=360)
        assert process.returncode == 0, process.stdout
    return run


@pytest.fixture(scope="module")
def drive(run_node, program, weft, tmp_path_factory):
    program(VIEWER / "node_modules/.bin/playwright-core")

    def run(name, megabytes=9, **sets):
        """Each set is a trace, or a tuple of one and its options."""
        folder, described = tmp_path_factory.mktemp("pages"), {}
        for key, given in sets.items():
            trace, *options = map(str, given if isinstance(given, tuple) else [given])
            described[key] = {"trace": trace, "options": options, "file": f"{folder}/{key}.html"}
            weft("view", trace, *options, "--max-size", megabytes, "-o", described[key]["file"])
        run_node(name, CHROMIUM=program("chromium"), WEFT=weft.path, SETS=json.dumps(described))
    return run


@pytest.mark.unsanitized
def test_parts_that_need_no_browser(run_node):
    run_node("parts.test.js")


@pytest.mark.unsanitized
def test_one_host(drive, story):
    drive("story.test.js", story=story, filtered=(story, "--filter", "cpu == 1"))


@pytest.mark.unsanitized
def test_several_hosts(drive, cluster):
    drive("cluster.test.js", cluster=cluster)


@pytest.mark.unsanitized
def test_summaries(drive, dense, crowded_shop):
    drive("dense.test.js", megabytes=1, dense=dense, shop=crowded_shop)


@pytest.mark.unsanitized
def test_requests(drive, shop, stacks, gauges, claimed):
    drive("requests.test.js", shop=shop, stacks=stacks, gauges=gauges, claimed=claimed)


@pytest.mark.unsanitized
def test_recordings(drive, unpacked):
    drive("recordings.test.js", ust=unpacked("kernel-ust"), pair=unpacked("pair"),
          rtems=unpacked("captures") / "real-v4-t4240.bin")
