"""Bounds on clocks that are slewed, as NTP does, or set by little."""

import statistics

import pytest

from sync.world import SECOND, World, at, inverted

US = 1000
SPAN_NS = 200 * SECOND


def converse(world, shape="chain", count=1000, **options):
    return world.talk(getattr(world, shape)(), count, one_way=shape == "ring", **options)


def width_ns(clocks):
    def widths(host):
        first_ns, last_ns = (host["points"][end]["local_ns"] for end in (0, -1))
        return [at(host, time_ns, "max_ns") - at(host, time_ns, "min_ns")
                for time_ns in range(first_ns, last_ns, (last_ns - first_ns) // 200)]

    return statistics.median(width for host in clocks["hosts"] if not host["reference"]
                             for width in widths(host))


def assert_nothing_is_blamed(world, clocks):
    assert (clocks["steps"], clocks["outliers"]) == ([], 0)
    assert world.errors_ns(clocks, instants=2000) and not inverted(clocks, world.messages)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("hosts, shape", [(2, "chain"), (4, "chain"), (4, "ring"), (4, "mesh")])
def test_truth_stays_inside_the_bounds_under_ntp(solve, hosts, shape, seed):
    world = converse(World(hosts, seed, wander_ppm=0.3, span_ns=SPAN_NS).discipline(), shape)
    clocks = solve(world)
    assert_nothing_is_blamed(world, clocks)
    assert clocks["islands"][0]["rate_tolerance_ppm"] == 50


@pytest.mark.parametrize("reduction", ["global", "accuracy"])
def test_slew_that_no_message_sees_is_covered(solve, reduction):
    world = World(2, span_ns=SPAN_NS)
    world.clocks["h1"].slews += [(60 * SECOND, 40 * SECOND, 40), (100 * SECOND, 40 * SECOND, -40)]
    start_ns = world.clocks["h0"](0)
    world.messages = [row for row in converse(world).messages
                      if not 59 * SECOND < row[2 + (row[0] != "h0")] - start_ns < 141 * SECOND]
    assert_nothing_is_blamed(world, solve(world, "--reduction", reduction))
    for ppm in 0, 20:
        with pytest.raises(AssertionError):
            world.errors_ns(solve(world, "--reduction", reduction, "--rate-tolerance", ppm))


@pytest.mark.parametrize("hosts, shape, span_s, count", [
    (2, "chain", 200, 1000), (4, "chain", 200, 1000), (4, "mesh", 200, 1000),
    (2, "chain", 3600, 40_000)])
def test_tolerance_costs_little_on_continuous_traffic(solve, hosts, shape, span_s, count):
    world = converse(World(hosts, span_ns=span_s * SECOND), shape, count, least_ns=50 * US)
    steady, usual = solve(world, "--rate-tolerance=0"), solve(world)
    assert steady["islands"][0]["rate_tolerance_ppm"] == 0
    assert width_ns(steady) < width_ns(usual) < 1.6 * width_ns(steady)


@pytest.mark.parametrize("shape", ["chain", "ring"])
@pytest.mark.parametrize("length_s, ppm", [(10, 200), (40, -500)])
def test_fast_slew_raises_the_tolerance(solve, shape, length_s, ppm):
    world = World(3, span_ns=SPAN_NS)
    world.clocks["h1"].slews.append((80 * SECOND, length_s * SECOND, ppm))
    clocks = solve(converse(world, shape), "--reference=h0")
    assert_nothing_is_blamed(world, clocks)
    assert clocks["islands"][0]["rate_tolerance_ppm"] > abs(ppm)
    assert any("demand a greater rate tolerance for h1" in text for text in clocks["warnings"])


@pytest.mark.parametrize("reference", ["h0", "h1"])
@pytest.mark.parametrize("length_ms, ppm, seed", [
    (2000, 500, 4), (1000, 1000, 0), (500, -2000, 2), (1000, 5000, 1), (200, 83_333, 3)])
def test_slew_that_passes_for_a_step_stays_inside_the_bounds(solve, length_ms, ppm, seed,
                                                             reference):
    world = World(2 + seed % 2, seed, span_ns=SPAN_NS)
    world.clocks["h1"].slews.append((80 * SECOND, length_ms * 1000 * US, ppm))
    clocks = solve(converse(world), f"--reference={reference}")
    assert clocks["steps"] and world.errors_ns(clocks, instants=4000)


def test_only_false_matches_are_dropped_under_ntp(solve):
    world = converse(World(3, span_ns=SPAN_NS).discipline())
    false = {world.send("h0", "h1", when_s * SECOND, -20_000 * US) for when_s in (30, 90, 170)}
    clocks = solve(world)
    assert {tuple(row.values()) for row in clocks["dropped"]} == false
    assert clocks["steps"] == [] and world.errors_ns(clocks)


@pytest.mark.parametrize("seed", [5, 7])
def test_lone_false_match_is_not_taken_for_a_slew(solve, seed):
    world = converse(World(2, seed))
    false = world.send("h0", "h1", 200 * SECOND, -500 * US)
    clocks = solve(world)
    assert [tuple(row.values()) for row in clocks["dropped"]] == [false] and world.errors_ns(clocks)


@pytest.mark.parametrize("shape", ["chain", "ring"])
@pytest.mark.parametrize("size_us", [70, -100, 180, -300])
def test_small_step_stays_inside_the_bounds(solve, shape, size_us):
    world = World(3, span_ns=SPAN_NS)
    world.clocks["h1"].steps.append((90 * SECOND, size_us * US))
    clocks = solve(converse(world, shape, least_ns=60 * US), "--reference=h0")
    assert world.errors_ns(clocks, instants=4000)


@pytest.mark.parametrize("size_ns", [5000 * US, -5000 * US, SECOND])
@pytest.mark.parametrize("shape, ppm", [("ring", 0), ("ring", 10), ("chain", 10)])
def test_step_is_found_on_one_way_links_and_among_slews(solve, shape, ppm, size_ns):
    world = World(4, span_ns=SPAN_NS).discipline(ppm)
    world.clocks["h2"].steps.append((90 * SECOND, size_ns))
    clocks = solve(converse(world, shape), "--reference=h0")
    step, = clocks["steps"]
    assert (step["host"], step["size_ns"]) == ("h2", pytest.approx(size_ns, rel=0.1))
    assert world.errors_ns(clocks, instants=2000)


@pytest.mark.parametrize("options", [[], ["--rate-tolerance=0"]])
def test_many_steps_are_all_found(solve, options):
    world = World(2, span_ns=800 * SECOND)
    world.clocks["h1"].steps += [(10 * index * SECOND, 3000 * US) for index in range(1, 80)]
    clocks = solve(converse(world, count=4000), *options)
    assert (clocks["model"], len(clocks["steps"])) == ("stepped", 79)
    assert world.errors_ns(clocks, instants=2000)


def test_congestion_is_not_taken_for_a_step(solve):
    world = converse(World(2, span_ns=SPAN_NS), least_ns=50 * US)
    start_ns = world.clocks["h0"](0)
    world.messages = [(a, b, send_ns, receive_ns + 20_000 * US * (
        a == "h0" and 90 * SECOND < send_ns - start_ns < 100 * SECOND))
        for a, b, send_ns, receive_ns in world.messages]
    clocks = solve(world)
    assert_nothing_is_blamed(world, clocks)
    assert clocks["hosts"][1]["max_error_ns"] < 500 * US
