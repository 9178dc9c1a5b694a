"""Hosts with known clocks, the messages between them, and judges of a clock file."""

import itertools
import math
import random
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from operator import itemgetter
from pathlib import Path
from typing import Any

SECOND = 10**9
EPOCH_NS = 1_700_000_000 * SECOND
HEADER = "sender,receiver,send_ns,receive_ns"
Message = tuple[str, str, int, int]


@dataclass
class Clock:
    offset_ns: int = 0
    drift_ppm: float = 0
    wander_ppm: float = 0
    period_ns: float = 600 * SECOND
    phase: float = 0
    steps: list[tuple[int, int]] = field(default_factory=list)  # when, and by how much
    slews: list[tuple[int, int, float]] = field(default_factory=list)  # from, for how long, ppm

    def __call__(self, true_ns: int) -> int:
        pace = 2 * math.pi / self.period_ns
        swing = self.wander_ppm / pace * math.sin(pace * true_ns + self.phase)
        swing += sum(ppm * min(true_ns - when, length)
                     for when, length, ppm in self.slews if true_ns > when)
        return (self.offset_ns + true_ns + round((self.drift_ppm * true_ns + swing) / 1e6)
                + sum(size for when, size in self.steps if true_ns >= when))


class World:
    def __init__(self, hosts: int, seed: int = 1, *, wander_ppm: float = 0,
                 epoch_ns: int = EPOCH_NS, span_ns: int = 600 * SECOND) -> None:
        self.dice = dice = random.Random(seed)
        self.span_ns = span_ns
        self.names = [f"h{index:0{len(str(hosts - 1))}d}" for index in range(hosts)]
        self.clocks = {
            name: Clock(epoch_ns + dice.randrange(10 * SECOND), dice.uniform(-50, 50), wander_ppm,
                        dice.uniform(0.5, 1.5) * span_ns, dice.uniform(0, 2 * math.pi))
            for name in self.names}
        self.messages: list[Message] = []

    def send(self, sender: str, receiver: str, sent_ns: int, delay_ns: int) -> Message:
        self.messages.append((sender, receiver, self.clocks[sender](sent_ns),
                              self.clocks[receiver](sent_ns + delay_ns)))
        return self.messages[-1]

    def talk(self, links: Iterable[tuple[int, int]], count: int = 100, *, one_way: bool = False,
             least_ns: int | None = None) -> "World":
        for a, b in links:
            least = least_ns or 20_000 * 10 ** self.dice.random()
            for sender, receiver in [(a, b)] if one_way else [(a, b), (b, a)]:
                for _ in range(count):
                    self.send(self.names[sender], self.names[receiver],
                              self.dice.randrange(self.span_ns),
                              round(least + self.dice.expovariate(1 / 50_000)))
        return self

    def discipline(self, ppm: float = 10) -> "World":
        """As NTP does: every 64 s, each clock slews away what it has just measured."""
        for clock in self.clocks.values():
            for poll_ns in range(self.dice.randrange(64 * SECOND), self.span_ns, 64 * SECOND):
                clock.slews.append((poll_ns, self.dice.randrange(5 * SECOND, 60 * SECOND),
                                    self.dice.uniform(-ppm, ppm)))
        return self

    def chain(self) -> list[tuple[int, int]]:
        return list(itertools.pairwise(range(len(self.names))))

    def ring(self) -> list[tuple[int, int]]:
        return [*self.chain(), (len(self.names) - 1, 0)]

    def mesh(self) -> list[tuple[int, int]]:
        """A ring and random chords: six links for each host."""
        count = len(self.names)
        links = {(min(link), max(link)) for link in self.ring()}
        while len(links) < min(3 * count, count * (count - 1) // 2):
            a, b = sorted(self.dice.sample(range(count), 2))
            links.add((a, b))
        return sorted(links)

    def write(self, path: Path) -> Path:
        return write_list(path, self.messages)

    def errors_ns(self, clocks: Any, *, bounded: bool = True, instants: int = 100) -> list[int]:
        """Each host's error at many instants. The truth must lie inside every bound."""
        references = {host["island"]: host for host in clocks["hosts"] if host["reference"]}
        errors = []
        for host, step in itertools.product(clocks["hosts"], range(instants + 1)):
            true_ns, reference = self.span_ns * step // instants, references[host["island"]]
            local_ns = self.clocks[host["name"]](true_ns)
            if host is reference or not covers(host, local_ns):
                continue
            truth_ns = at(reference, self.clocks[reference["name"]](true_ns))
            low, high = at(host, local_ns, "min_ns"), at(host, local_ns, "max_ns")
            assert not bounded or None not in (low, high), (host["name"], true_ns)
            assert low is None or low <= truth_ns, (host["name"], true_ns)
            assert high is None or truth_ns <= high, (host["name"], true_ns)
            errors.append(at(host, local_ns) - truth_ns)
        return errors


def write_list(path: Path, messages: Iterable[Message]) -> Path:
    path.write_text("\n".join([HEADER, *(",".join(map(str, row)) for row in messages)]) + "\n")
    return path


def covers(host: Any, local_ns: int) -> bool:
    return bool(host["points"][0]["local_ns"] <= local_ns <= host["points"][-1]["local_ns"])


def at(host: Any, local_ns: int, key: str = "synced_ns") -> Any:
    points = host["points"]
    index = bisect_left(points, local_ns, 1, len(points) - 1, key=itemgetter("local_ns"))
    a, b = points[index - 1], points[index]
    if a[key] is None or b[key] is None:
        return None
    run = b["local_ns"] - a["local_ns"]
    return a[key] + ((b[key] - a[key]) * (local_ns - a["local_ns"]) + run // 2) // run


def by_name(clocks: Any) -> dict[str, Any]:
    return {host["name"]: host for host in clocks["hosts"]}


def inverted(clocks: Any, messages: Iterable[Message]) -> list[Message]:
    hosts = by_name(clocks)
    return [message for message in messages
            if at(hosts[message[1]], message[3]) < at(hosts[message[0]], message[2])]


def rms(errors: list[int]) -> float:
    return math.sqrt(sum(error * error for error in errors) / len(errors))
