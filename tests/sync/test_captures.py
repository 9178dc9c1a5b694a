import gzip
import shutil

import pytest

from support.kernel_trace import KernelTrace
from sync.wire import DELAY_NS, LINKS, TCP, UDP, Network, Packet
from sync.world import EPOCH_NS, SECOND, Clock

BOTH_WAYS = {way: (50, DELAY_NS, DELAY_NS) for way in ("ab", "ba")}
DATAGRAM = Packet(protocol=UDP)


@pytest.mark.parametrize("link", LINKS)
@pytest.mark.parametrize("packet", [Packet(), Packet("fd00::9", "fd00::2")], ids=["ipv4", "ipv6"])
def test_every_link_type_is_read(network, latencies, link, packet):
    assert latencies(*network.converse(packet).captures(link)) == BOTH_WAYS


@pytest.mark.parametrize("form", ["micro", "big", "pcapng"])
def test_every_form_of_file_is_read(network, latencies, form):
    assert latencies(*network.converse(Packet()).captures("ethernet", form)) == BOTH_WAYS


@pytest.mark.parametrize("rounds", [3, 3000])
def test_timing_shows_who_sent_what_whatever_the_clocks(tmp_path, weft, rounds):
    network = Network(tmp_path, {"b": Clock(SECOND, 80)}).converse(Packet(), rounds)
    network.carry(Packet(seq=100 * rounds), 40 * SECOND)
    link, = weft.json("sync", *network.captures())["links"]
    assert (link["a_to_b"], link["b_to_a"], link["result"]) == (rounds + 1, rounds, "accurate")


def test_one_way_ring_is_told_by_who_talks_to_two(network, latencies):
    for index, ends in enumerate(["ab", "bc", "ca"]):
        network.carry(Packet(f"10.0.0.{index + 1}", f"10.0.0.{(index + 1) % 3 + 1}", UDP), 0, *ends)
    assert list(latencies(*network.captures())) == ["ab", "ca", "bc"]


def test_lone_one_way_flow_needs_an_address(network, weft, latencies):
    network.carry(DATAGRAM, 0)
    captures = network.captures()
    clocks = weft.json("sync", *captures)
    assert clocks["messages"] == 0 and "which packets were sent by a, b" in clocks["warnings"][0]
    assert latencies(*captures, "--address", "a=10.0.0.1") == {"ab": (1, DELAY_NS, DELAY_NS)}
    assert latencies(network.trace("a"), captures[1]) == {"ab": (1, DELAY_NS, DELAY_NS)}
    assert "HOST=ADDRESS" in weft("sync", *captures, "--address", "a=x", status=2).stderr
    assert "there are a, b" in weft("sync", *captures, "--address", "z=::1", status=2).stderr


def test_broadcast_leaves_the_host_that_owns_its_source(network, latencies):
    network.converse(Packet()).carry(DATAGRAM.but(destination="224.0.0.251"), SECOND)
    assert latencies(*network.captures())["ab"] == (51, DELAY_NS, DELAY_NS)


def test_capture_synchronises_the_trace_of_its_host(tmp_path, weft):
    clocks = {"a": Clock(EPOCH_NS), "b": Clock(EPOCH_NS - 9 * SECOND, 30)}
    captures = Network(tmp_path, clocks).converse(Packet()).captures()
    for name, true_ns in ("a", 200_000_000), ("b", 201_000_000):
        trace = KernelTrace(tmp_path / "traces" / name, name)
        trace.emit(0, clocks[name](true_ns), "irq_handler_exit")
        trace.finish()
    lines = weft("print", "--sync", "--clock-seconds", tmp_path / "traces", *captures).stdout
    assert [int(line[12:21]) for line in lines.splitlines()] \
        == pytest.approx([200_000_000, 201_000_000], abs=500)
    assert "holds no events" in weft("print", *captures, status=1).stderr


def test_bad_capture_is_named_with_its_cause(network, weft, tmp_path):
    good, path = network.converse(Packet()).captures()
    whole = path.read_bytes()
    for content, cause in [(whole[:32] + b"\xff" * 4 + whole[36:], "packet 1: invalid"),
                           (whole[:10], "truncated"),
                           (whole[:20] + b"\x69\0\0\0" + whole[24:], "link type 105")]:
        path.write_bytes(content)
        assert f"{path}: {cause}" in weft("sync", good, path, status=1).stderr
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / good.name).write_bytes(whole)
    assert "name each capture after its host" in weft(
        "sync", good, tmp_path / "other" / good.name, status=2).stderr


@pytest.mark.parametrize("form, lost_bytes", [("nano", 5), ("nano", 60), ("pcapng", 5)])
def test_capture_cut_in_its_last_packet_keeps_the_others(network, weft, form, lost_bytes):
    good, path = network.converse(Packet()).captures("ethernet", form)
    path.write_bytes(path.read_bytes()[:-lost_bytes])
    clocks = weft.json("sync", good, path)
    assert clocks["messages"] == 99
    warning, = clocks["warnings"]
    assert warning.startswith(f"{path}: it ends within a packet")


@pytest.mark.parametrize("protocol", [TCP, UDP])
def test_address_that_ends_in_255_can_be_a_host(network, latencies, protocol):
    network.converse(Packet("10.0.0.255", "10.0.1.255", protocol))
    assert latencies(*network.captures()) == BOTH_WAYS


def test_broadcast_to_255_is_received_by_all_others(network, latencies):
    network.converse(Packet()).carry(DATAGRAM.but(destination="10.0.0.255"), SECOND)
    assert latencies(*network.captures())["ab"] == (51, DELAY_NS, DELAY_NS)


@pytest.mark.parametrize("form", ["captures", "traces"])
@pytest.mark.parametrize("offloader", "ab")
@pytest.mark.parametrize("packet", [DATAGRAM, Packet(), Packet("fd00::9", "fd00::2")])
def test_length_of_0_is_taken_from_the_frame(network, latencies, form, offloader, packet):
    network.converse(packet)
    network.seen[offloader] = [(time_ns, sent, seen.but(offloaded=True), device)
                               for time_ns, sent, seen, device in network.seen[offloader]]
    assert latencies(*getattr(network, form)()) == BOTH_WAYS


@pytest.mark.parametrize("name, host", [
    ("b.pcap.1", "b"), ("b.pcap0", "b"), ("b.PCAPNG.12", "b"), ("b.cap.1", "b"), ("b2", "b2"),
    ("b.lan.pcap.1", "b.lan"), ("b.1.pcap", "b.1"), ("b.dump", "b"),
])
def test_rotated_capture_is_named_after_its_host(network, weft, name, host):
    first, second = network.converse(Packet()).captures()
    clocks = weft.json("sync", first, second.rename(second.with_name(name)))
    assert [entry["name"] for entry in clocks["hosts"]] == ["a", host]


def test_packed_captures_are_read(network, weft, tmp_path, tmp_path_factory):
    first, second = network.converse(Packet()).captures()
    expected = weft.json("sync", first, second)
    elsewhere = tmp_path_factory.mktemp("packed")
    for form in "gztar", "zip":
        assert weft.json("sync", shutil.make_archive(elsewhere / "all", form, tmp_path)) == expected
    packed = first.with_name(first.name + ".gz")
    packed.write_bytes(gzip.compress(first.read_bytes()))
    assert "have one name" in weft("sync", tmp_path, status=2).stderr
    first.unlink()
    assert weft.json("sync", packed, second) == weft.json("sync", tmp_path) == expected
    network.traces()
    assert weft.json("count", shutil.make_archive(elsewhere / "both", "tar", tmp_path))[
        "events"] == 200


def test_folder_of_captures_stands_for_them(network, weft, tmp_path):
    expected = weft.json("sync", *network.converse(Packet()).captures())
    (tmp_path / "README").write_text("two hosts\n")
    assert expected["messages"] == 100 and weft.json("sync", tmp_path) == expected
    assert "only serves to synchronise" in weft("count", tmp_path, status=1).stderr
    assert "would replace" in weft("sync", tmp_path, "-o", tmp_path / "a.pcap", status=2).stderr
    network.traces()
    assert weft.json("count", tmp_path)["events"] == 200
