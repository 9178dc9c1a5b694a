"""Inputs and models that tests/mpi leaves out give the same on several ranks as on one."""

import pytest

from support.command import Command
from support.mpi import mpirun_arguments
from sync.wire import UDP, Packet
from sync.world import SECOND, World

pytestmark = pytest.mark.unsanitized


@pytest.fixture
def on_ranks(build, program):
    if not (build / "weft-mpi").exists():
        pytest.skip("built without MPI")
    mpirun = Command(program("mpirun"))
    return lambda *arguments: mpirun(*mpirun_arguments(3), build / "weft-mpi", *arguments)


def test_step_and_outliers_in_a_list(weft, on_ranks, tmp_path):
    world = World(4)
    world.clocks["h1"].steps.append((243 * SECOND, SECOND))
    world.talk(world.mesh()).send("h2", "h3", 100 * SECOND, -SECOND // 10)
    arguments = "sync", world.write(tmp_path / "m.csv"), "--format=json"
    alone = weft(*arguments).stdout
    assert '"stepped"' in alone and on_ranks(*arguments).stdout == alone


def test_slews_and_a_one_way_step(weft, on_ranks, tmp_path):
    world = World(4, span_ns=200 * SECOND).discipline()
    world.clocks["h1"].steps.append((90 * SECOND, SECOND // 100))
    world.talk(world.ring(), 1000, one_way=True)
    arguments = "sync", world.write(tmp_path / "m.csv"), "--format=json"
    assert on_ranks(*arguments).stdout == weft(*arguments).stdout


def test_evaluation_and_graphs_of_captures(weft, on_ranks, network, tmp_path):
    network.converse(Packet()).converse(Packet("10.0.0.1", "10.0.0.3"), ends="ac")
    broadcast = Packet(destination="10.0.0.255", protocol=UDP)
    network.carry(broadcast, SECOND)
    network.see("c", SECOND + 500, False, broadcast)
    arguments = "sync", *network.captures(), "--analysis=eval", "--graphs-dir"
    alone = weft(*arguments, tmp_path / "one").stdout
    assert "Broadcast" in alone and on_ranks(*arguments, tmp_path / "three").stdout == alone
    one, three = ({path.name: sorted(path.read_text().splitlines()) for path in folder.iterdir()}
                  for folder in (tmp_path / "one", tmp_path / "three"))
    assert one == three
