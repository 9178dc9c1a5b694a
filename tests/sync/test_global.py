"""The global reduction, against clocks that are known."""

import random
from pathlib import Path

import numpy
import pytest
from scipy.optimize import linprog

from sync.world import SECOND, World, at, by_name, inverted, rms, write_list

MS = 10**6


def mesh(hosts=8, seed=1, count=100, **options):
    world = World(hosts, seed, **options)
    return world.talk(world.mesh(), count)


def add_false_matches(world, count):
    return [world.send(*world.dice.choice(world.messages)[:2], world.dice.randrange(world.span_ns),
                       -world.dice.randrange(MS, 200 * MS)) for _ in range(count)]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("shape", ["chain", "mesh"])
def test_no_inversion_is_left_and_the_truth_is_inside_the_bounds(solve, shape, seed):
    world = World(8, seed)
    clocks = solve(world.talk(getattr(world, shape)()))
    assert (clocks["model"], clocks["outliers"], clocks["inversions_after"]) == ("linear", 0, 0)
    assert clocks["inversions_before"] == sum(row[3] < row[2] for row in world.messages)
    assert not inverted(clocks, world.messages)
    assert rms(world.errors_ns(clocks)) < (1500 if shape == "mesh" else 5000)


def test_mesh_gains_on_the_tree(solve):
    worlds = [mesh(12, seed, 30) for seed in range(4)]
    ours, tree = (sum(rms(world.errors_ns(solve(world, "--reduction", name))) for world in worlds)
                  for name in ("global", "accuracy"))
    assert ours < 0.6 * tree


def exact_width_ns(world, clocks, name, local_ns):
    """By linear programs over every message, for corrections to the clock file's own lines."""
    hosts = by_name(clocks)

    def terms(host, time_ns):
        first, last = (hosts[host]["points"][end]["local_ns"] for end in (0, -1))
        row, share = numpy.zeros((len(hosts), 2)), (time_ns - first) / (last - first)
        row[world.names.index(host)] = (1 - share, share) if not hosts[host]["reference"] else 0
        return row.ravel()

    rows = [terms(a, send) - terms(b, receive) for a, b, send, receive in world.messages]
    slacks = [at(hosts[b], receive) - at(hosts[a], send) for a, b, send, receive in world.messages]
    return -sum(linprog(sign * terms(name, local_ns), rows, slacks, bounds=(None, None)).fun
                for sign in (1, -1))


@pytest.mark.parametrize("hosts, one_way, excess", [(6, False, 0.001), (6, True, 0.001),
                                                    (40, False, 0.15), (40, True, 0.01),
                                                    (100, True, 0.05)])
def test_bounds_are_as_narrow_as_the_messages_allow(solve, hosts, one_way, excess):
    world = World(hosts)
    clocks = solve(world.talk(world.ring() if one_way else world.mesh(), 12, one_way=one_way),
                   "--rate-tolerance=0")
    assert world.errors_ns(clocks) and not inverted(clocks, world.messages)
    host = next(host for host in clocks["hosts"] if not host["reference"])
    for point in host["points"][2::6]:
        exact_ns = exact_width_ns(world, clocks, host["name"], point["local_ns"])
        assert exact_ns <= point["max_ns"] - point["min_ns"] <= exact_ns * (1 + excess) + 20


@pytest.mark.parametrize("shape, hosts, parts, excess", [("chain", 80, 4, 0.05),
                                                         ("mesh", 30, 20, 0.001)])
def test_bounds_are_narrow_between_short_conversations(solve, shape, hosts, parts, excess):
    world = World(hosts)
    for a, b in getattr(world, shape)():
        start_ns = world.dice.randrange(world.span_ns // 2)
        for sender, receiver in 6 * [(a, b), (b, a)]:
            world.send(world.names[sender], world.names[receiver],
                       start_ns + world.dice.randrange(world.span_ns // parts),
                       world.dice.randrange(20_000, 100_000))
    clocks = solve(world, "--rate-tolerance=0")
    assert world.errors_ns(clocks)
    for host in clocks["hosts"][::hosts // 3]:
        point = host["points"][len(host["points"]) // 2]
        exact_ns = exact_width_ns(world, clocks, host["name"], point["local_ns"])
        assert exact_ns <= point["max_ns"] - point["min_ns"] <= exact_ns * (1 + excess) + 20


def test_link_on_no_cycle_bounds_one_side(weft, solve, tmp_path):
    world = World(2).talk([(0, 1)], one_way=True)
    clocks = solve(world)
    assert {(point["min_ns"] is None, point["max_ns"] is None)
            for point in clocks["hosts"][1]["points"]} == {(False, True)}
    assert world.errors_ns(clocks, bounded=False) and not inverted(clocks, world.messages)
    text = " ".join(weft("sync", tmp_path / "m.csv").stdout.split())
    assert "never carries messages both ways" in text


@pytest.mark.parametrize("hosts, count", [(2, 1), (2, 4), (8, 40)])
def test_false_matches_are_dropped_counted_and_listed(solve, hosts, count):
    world = mesh(hosts)
    clean_ns = rms(world.errors_ns(solve(world)))
    false = add_false_matches(world, count)
    clocks = solve(world)
    assert (clocks["model"], clocks["outliers"], clocks["inversions_after"]) == ("linear", count, 0)
    assert {tuple(row.values()) for row in clocks["dropped"]} == set(false)
    assert rms(world.errors_ns(clocks)) < 1.2 * clean_ns


@pytest.mark.parametrize("hosts, false, most_ns", [(2, 0, 15_000), (6, 0, 5000), (5, 15, 5000)])
def test_wander_is_followed_piece_by_piece(solve, hosts, false, most_ns):
    world = mesh(hosts, count=200, wander_ppm=1)
    dropped = add_false_matches(world, false)
    clocks = solve(world)
    assert (clocks["model"], clocks["outliers"]) == ("piecewise", false)
    assert sorted(inverted(clocks, world.messages)) == sorted(dropped)
    assert rms(world.errors_ns(clocks)) < most_ns
    for host in clocks["hosts"]:
        synced = [point["synced_ns"] for point in host["points"]]
        assert synced == sorted(set(synced))


@pytest.mark.parametrize("size_ns", [MS, -MS, 3 * SECOND, -SECOND // 2])
@pytest.mark.parametrize("hosts, culprit", [(2, "h1"), (6, "h0"), (6, "h3")])
def test_step_is_located_and_bridged(solve, hosts, culprit, size_ns):
    world, when_ns = World(hosts), 243 * SECOND
    world.clocks[culprit].steps.append((when_ns, size_ns))
    clocks = solve(world.talk(world.mesh(), 200))
    step, = clocks["steps"]
    assert (clocks["model"], step["host"], clocks["inversions_after"]) == ("stepped", culprit, 0)
    assert step["after_ns"] <= world.clocks[culprit](when_ns) <= step["before_ns"]
    assert step["before_ns"] - step["after_ns"] < 30 * SECOND
    assert step["size_ns"] == pytest.approx(size_ns, abs=100_000)
    assert sorted(map(abs, world.errors_ns(clocks)))[-8] < 20_000
    assert f"the clock of {culprit} made a step" in clocks["warnings"][0]


@pytest.mark.parametrize("when_s, size_ns", [(592, 5 * MS), (592, -5 * MS), (8, 5 * MS)])
def test_step_too_near_an_end_to_measure_takes_away_the_bounds_there(solve, when_s, size_ns):
    world = World(4)
    world.clocks["h2"].steps.append((when_s * SECOND, size_ns))
    clocks = solve(world.talk(world.mesh(), 200))
    points = by_name(clocks)["h2"]["points"]
    assert [points[end]["min_ns"] is None for end in (0, 8, -1)] == [when_s < 9, False, when_s > 9]
    assert world.errors_ns(clocks, bounded=False)
    assert "may have been set" in clocks["warnings"][0]


def test_step_is_found_on_a_wandering_clock(solve):
    world = World(5, wander_ppm=1)
    world.clocks["h1"].steps.append((243 * SECOND, 50 * MS))
    clocks = solve(world.talk(world.mesh(), 200))
    assert (clocks["model"], [step["host"] for step in clocks["steps"]]) == ("piecewise", ["h1"])
    assert world.errors_ns(clocks) and clocks["inversions_after"] == 0


@pytest.mark.parametrize("seed", range(3))
def test_wander_with_few_messages_is_not_taken_for_steps(solve, seed):
    world = mesh(6, seed, 20, wander_ppm=1)
    clocks = solve(world)
    assert (clocks["model"], clocks["steps"]) == ("piecewise", []) and world.errors_ns(clocks)


@pytest.mark.parametrize("span_s", [600, 7200, 86_400])
def test_few_messages_get_few_segments_however_long_they_last(solve, span_s):
    world = mesh(3, 1, 8, wander_ppm=5, span_ns=span_s * SECOND)
    clocks = solve(world)
    assert clocks["model"] == "piecewise" and world.errors_ns(clocks)
    assert not inverted(clocks, world.messages)
    assert max(len(host["points"]) for host in clocks["hosts"]) < 2 * len(world.messages)


def test_few_messages_that_fit_no_model(weft):
    seed = Path(__file__).parents[1] / "fuzz/seeds/sync_evidence/contradicted"
    clocks = weft.json("sync", seed)
    assert (clocks["model"], clocks["messages"]) == ("contradicted", 24)


def test_wrong_frequency_raises_the_limit_on_drift(solve):
    world = World(2)
    world.clocks["h1"].drift_ppm = 40_000
    clocks = solve(world.talk([(0, 1)]))
    assert "the limit on drift was raised" in clocks["warnings"][0] and world.errors_ns(clocks)
    assert solve(world, "--max-drift", 50_000)["warnings"] == []


def test_no_bound_is_stated_when_no_model_fits(solve):
    world = mesh(2)
    add_false_matches(world, 100)
    clocks = solve(world)
    assert (clocks["model"], clocks["outliers"]) == ("contradicted", 0)
    assert clocks["inversions_after"] == len(inverted(clocks, world.messages)) > 0
    assert {point[key] for point in clocks["hosts"][1]["points"] for key in ("min_ns", "max_ns")} \
        == {None}


def test_island_moves_to_keep_times_from_going_negative(solve):
    world = World(2)
    world.clocks["h0"].offset_ns, world.clocks["h1"].offset_ns = -100 * SECOND, 0
    world.messages = [row for row in world.talk([(0, 1)]).messages if min(row[2:]) > 0]
    world.send("h1", "h1", 0, 1)
    clocks = solve(world)
    assert clocks["hosts"][1]["points"][0]["synced_ns"] == 0 and world.errors_ns(clocks)


def test_island_that_cannot_move_within_64_bits_is_refused(weft, tmp_path):
    world = World(2)
    world.clocks["h0"].offset_ns, world.clocks["h1"].offset_ns = -8 * 10**18, 0
    world.talk([(0, 1)]).messages.append(("h0", "h0", 8 * 10**18, 8 * 10**18))
    path = world.write(tmp_path / "m.csv")
    assert "the times of h0 would not fit in 64 bits" in weft("sync", path, status=1).stderr


def test_weakest_link_is_named(weft, tmp_path):
    world = World(4).talk([(0, 1), (2, 3)], least_ns=20_000).talk([(1, 2)], least_ns=5 * MS)
    text = " ".join(weft("sync", world.write(tmp_path / "m.csv"), "--reference=h0").stdout.split())
    assert "Its weakest link is h1 - h2, whose least round trip is 10.00 ms" in text


@pytest.mark.parametrize("seed, wander_ppm", [(1, 0), (2, 0), (3, 1)])
def test_order_of_the_inputs_changes_nothing(weft, solve, tmp_path, seed, wander_ppm):
    world = mesh(4, seed, wander_ppm=wander_ppm)
    add_false_matches(world, 3)
    expected = solve(world)
    random.Random(seed).shuffle(world.messages)
    halves = [write_list(tmp_path / f"{half}.csv", world.messages[half::2]) for half in (1, 0)]
    assert weft.json("sync", *halves) == expected


@pytest.mark.parametrize("seed, wander_ppm", [(1, 0), (2, 0), (3, 1)])
@pytest.mark.parametrize("reduction", ["global", "accuracy"])
def test_epoch_changes_nothing(solve, seed, wander_ppm, reduction):
    def points(epoch_ns):
        world = mesh(4, seed, wander_ppm=wander_ppm, epoch_ns=epoch_ns)
        return [[value and value - epoch_ns for value in point.values()]
                for host in solve(world, "--reduction", reduction)["hosts"]
                for point in host["points"]]

    assert points(100 * SECOND) == points(2**62)


def test_clocks_may_be_a_century_apart(solve):
    world = World(3)
    world.clocks["h0"].offset_ns, world.clocks["h2"].offset_ns = 0, 2**62
    assert rms(world.errors_ns(solve(world.talk(world.ring())))) < 5000
