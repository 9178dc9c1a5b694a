"""Matching TCP. Clocks are true here, so an invented constraint shows as a negative latency."""

import random

import pytest

from sync.wire import ACK, DELAY_NS, FIN, RST, SYN, Packet

MS = 10**6
IPV6 = Packet("fd00::1", "fd00::2")
both_versions = pytest.mark.parametrize("base", [Packet(), IPV6], ids=["ipv4", "ipv6"])


def exactly(count):
    return count, DELAY_NS, DELAY_NS


def connection(base, number, count=5, first_id=1):
    """One direction of it, from SYN to FIN."""
    data = [base.but(seq=number + 1 + 100 * index) for index in range(count)]
    packets = [base.but(seq=number, flags=SYN, length=0), *data,
               base.but(seq=number + 1 + 100 * count, flags=FIN | ACK, length=0)]
    return [packet.but(id=first_id + index) for index, packet in enumerate(packets)]


@both_versions
def test_every_segment_and_bare_acknowledgement_is_matched(network, latencies, base):
    for index, packet in enumerate(connection(base, 7000)):
        network.carry(packet, index * MS)
        network.carry(base.back(length=0, ack=packet.seq + 100 + index, id=index + 1),
                      index * MS + MS // 2, "b", "a")
    network.carry(base.but(flags=RST, length=0), 20 * MS)
    assert latencies(*network.traces()) == {"ab": exactly(7), "ba": exactly(7)}


def test_id_tells_which_copy_of_a_retransmission_arrived(network, latencies):
    network.see("a", 0, True, Packet(id=1))
    network.carry(Packet(id=2), 200 * MS)
    assert latencies(*network.traces()) == {"ab": exactly(1)}


@pytest.mark.parametrize("base", [Packet(id=0), Packet(id=9), IPV6])
def test_without_a_telling_id_the_earliest_send_is_taken(network, latencies, base):
    network.carry(base, 0)
    network.carry(base.but(seq=100), MS)
    network.see("a", 200 * MS, True, base)
    assert latencies(*network.traces()) == {"ab": exactly(2)}


@both_versions
@pytest.mark.parametrize("lost", [0, 1])
def test_retransmission_does_not_stand_in_for_an_unrecorded_send(network, latencies, base, lost):
    packets = [base.but(seq=100 * index, id=index + 1) for index in range(3)]
    for index, packet in enumerate(packets):
        network.see("b", index * MS + DELAY_NS, False, packet)
        if index != lost:
            network.see("a", index * MS, True, packet)
    network.see("a", 200 * MS, True, packets[lost].but(id=4))
    assert latencies(*network.traces()) == {"ab": exactly(2)}


@both_versions
def test_data_does_not_stand_in_for_an_unrecorded_acknowledgement(network, latencies, base):
    network.carry(base.but(seq=0, ack=50, id=1), 0)
    network.see("b", MS, False, base.but(seq=100, length=0, ack=90, id=2))
    network.carry(base.but(seq=100, ack=90, id=3), 40 * MS)
    assert latencies(*network.traces()) == {"ab": exactly(2)}


def test_id_exposes_a_retransmission_that_opens_the_trace(network, latencies):
    network.see("b", DELAY_NS, False, Packet(id=1))
    network.see("a", 200 * MS, True, Packet(id=2))
    assert latencies(*network.traces()) == {}


@both_versions
def test_segments_may_be_cut_and_joined_on_the_way(network, latencies, base):
    network.see("a", 0, True, base.but(length=3000, id=1))
    for index in range(3):
        network.see("b", DELAY_NS, False, base.but(seq=1000 * index, length=1000, id=1 + index))
        small = base.but(seq=3000 + 500 * index, length=500, id=4 + index)
        network.see("a", MS + index, True, small)
    network.see("b", MS + 2 + DELAY_NS, False, base.but(seq=3000, length=1500, id=4))
    # A retransmission that is cut as the receiver saw it has unique headers, but is not the one.
    network.see("a", 200 * MS, True, base.but(seq=1000, length=1000, id=7))
    assert latencies(*network.traces()) == {"ab": exactly(4)}


@both_versions
@pytest.mark.parametrize("seed", range(3))
def test_loss_duplication_and_reordering_invent_nothing(network, latencies, base, seed):
    dice, arrived = random.Random(seed), set()
    for index in range(6000):
        number = index - dice.randrange(1, 30) if index > 30 and dice.random() < 0.1 else index
        packet = base.but(seq=2**32 - 50_000 + 100 * number, id=65000 + index)
        network.see("a", index * MS, True, packet)
        for _ in range(dice.choice([0, 1, 1, 1, 1, 2])):
            network.see("b", index * MS + DELAY_NS + dice.randrange(5 * MS), False, packet)
            arrived.add(number)
    count, least_ns, _ = latencies(*network.traces())["ab"]
    assert least_ns >= DELAY_NS and count > 0.95 * len(arrived)


@pytest.mark.parametrize("first_sent, first_received", [(0, 0), (20, 0), (0, 20)])
def test_laps_of_sequence_numbers_are_told_apart(network, latencies, first_sent, first_received):
    for index in range(64):
        packet = Packet(seq=index * 2**28, id=index + 1)
        if index >= first_sent:
            network.see("a", index * MS, True, packet)
        if index >= first_received:
            network.see("b", index * MS + DELAY_NS, False, packet)
    assert latencies(*network.traces()) == {"ab": exactly(64 - first_sent - first_received)}


def test_laps_that_look_alike_are_left_unmatched(network, weft):
    for index in range(64):
        network.carry(IPV6.but(seq=index * 2**28), index * MS)
    clocks = weft.json("sync", *network.traces())
    assert clocks["messages"] == 0
    assert "about 64 receives were not used" in clocks["warnings"][-1]


@both_versions
@pytest.mark.parametrize("numbers", [(1000, 1200, 900), (1000, 1000, 1000)])
def test_ports_may_be_used_again(network, latencies, base, numbers):
    for turn, number in enumerate(numbers):
        for index, packet in enumerate(connection(base, number, first_id=10 * turn + 1)):
            network.carry(packet, (100 * turn + index) * MS)
    assert latencies(*network.traces()) == {"ab": exactly(21)}


@both_versions
@pytest.mark.parametrize("number, skipped", [(1000, 0), (1000, 1), (1100, 0), (1100, 1)])
def test_earlier_connection_is_not_taken_for_the_recorded_one(network, latencies, base, number,
                                                              skipped):
    for index, packet in enumerate(connection(base, number)[skipped:]):
        network.see("b", index * MS, False, packet)
    for index, packet in enumerate(connection(base, 1000, first_id=50)):
        network.carry(packet, (100 + index) * MS)
    undecidable = base.is_ipv6 and (number, skipped) == (1000, 0)
    assert latencies(*network.traces()) == ({} if undecidable else {"ab": exactly(7)})


@pytest.mark.parametrize("address, device", [("127.0.0.1", "lo"), ("::1", "lo"), ("10.9.9.9", "x")])
def test_loopback_traffic_joins_no_hosts(network, latencies, address, device):
    packet = Packet(address, address)
    network.see("a", MS, True, packet, device)
    network.see("b", 0, False, packet, device)
    assert latencies(*network.traces()) == {}


@both_versions
def test_packet_on_several_interfaces_counts_once(network, latencies, base):
    for index, packet in enumerate(connection(base, 5)):
        now_ns = index * MS
        for step, (sent, device) in enumerate([(True, "veth"), (False, "br0"), (True, "eth0")]):
            network.see("a", now_ns + step, sent, packet, device)
            network.see("b", now_ns + DELAY_NS + step, not sent, packet, device)
    assert latencies(*network.traces()) == {"ab": exactly(7)}


def test_router_is_linked_to_both_ends(network, latencies):
    for index, packet in enumerate(connection(Packet(), 5)):
        network.carry(packet, index * MS, "a", "r")
        network.carry(packet, index * MS + DELAY_NS + 10, "r", "b")
    through_ns = 2 * DELAY_NS + 10
    assert latencies(*network.traces()) == {"ar": exactly(7), "rb": exactly(7),
                                            "ab": (7, through_ns, through_ns)}


def test_two_networks_may_use_the_same_addresses(network, latencies):
    for ends, number in ("ab", 1000), ("cd", 900_000):
        for index, packet in enumerate(connection(Packet(), number)[1:]):
            network.carry(packet, number + index * MS, *ends)
    assert latencies(*network.traces()) == {"ab": exactly(6), "cd": exactly(6)}


def test_fragments_and_other_protocols_are_passed_over(network, latencies):
    network.carry(Packet(fragment=0x2000), 0)
    network.carry(Packet(protocol=47), MS)
    assert latencies(*network.traces()) == latencies(*network.captures("cooked")) == {}
