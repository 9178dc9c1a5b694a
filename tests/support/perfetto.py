"""Decodes a Perfetto trace with protoc, and checks what Perfetto's importer relies on."""

import ast
import subprocess
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

SCHEMA = Path(__file__).with_name("perfetto.proto")
REPEATED = {"packet", "event", "event_names", "debug_annotation_names", "debug_annotations",
            "dict_entries", "array_values"}
NAMES_CLEARED, NAMES_NEEDED = 1, 2
Message = dict[str, Any]


def _scalar(text: str) -> Any:
    if text[0] == '"':
        return ast.literal_eval("b" + text).decode("utf-8")
    if text[0].isalpha():
        return {"true": True, "false": False}.get(text, text)
    return float(text) if "." in text else int(text)


def _parse(text: str) -> Message:
    stack: list[Message] = [{}]
    for line in map(str.strip, text.splitlines()):
        if line == "}":
            stack.pop()
            continue
        name, _, rest = line.partition(" ")
        name, value = name.rstrip(":"), {} if rest == "{" else _scalar(rest)
        assert not name.isdigit(), f"field {name} is unknown, or of the wrong type"
        if name in REPEATED:
            stack[-1].setdefault(name, []).append(value)
        else:
            stack[-1][name] = value
        if rest == "{":
            stack.append(value)
    return stack[0]


@dataclass
class Slice:
    machine: int
    track: str  # the names from the outermost track in, such as "box/CPU 0" or "thread 7/request"
    name: str
    begin_ns: int
    end_ns: int | None  # None if it never ends; equal to `begin_ns` for an instant
    fields: Message


@dataclass
class Export:
    machines: dict[int, str] = field(default_factory=dict)
    tracks: dict[int, Message] = field(default_factory=dict)
    slices: list[Slice] = field(default_factory=list)
    kernel: list[Message] = field(default_factory=list)  # ftrace events, with `machine` and `cpu`
    flows: dict[int, dict[str, Slice]] = field(default_factory=lambda: defaultdict(dict))

    def of_kind(self, kind: str) -> list[Message]:
        """The ftrace events of one kind, each with its own fields laid over the common ones."""
        return [{**event, "on_cpu": event["pid"], **event[kind]}
                for event in self.kernel if kind in event]

    def run_times(self) -> dict[tuple[str, int], int]:
        """By host and tid, from switches that must each follow on from the one before."""
        total_ns: Counter[tuple[str, int]] = Counter()
        last: dict[tuple[int, int], Message] = {}
        for switch in self.of_kind("sched_switch"):
            before = last.get((switch["machine"], switch["cpu"]), {"next_pid": 0})
            assert switch["prev_pid"] == before["next_pid"]
            if switch["prev_pid"]:
                total_ns[self.machines[switch["machine"]], switch["prev_pid"]] += (
                    switch["timestamp"] - before["timestamp"])
            last[switch["machine"], switch["cpu"]] = switch
        assert not any(switch["next_pid"] for switch in last.values())
        return dict(total_ns)

    def track_name(self, uuid: int) -> str:
        track = self.tracks[uuid]
        name = f"thread {track['thread']['tid']}" if "thread" in track else track["name"]
        return f"{self.track_name(track['parent_uuid'])}/{name}" if "parent_uuid" in track else name


def _value(annotation: Message, names: dict[int, str]) -> Any:
    if "dict_entries" in annotation:
        return _fields(annotation["dict_entries"], names)
    if "array_values" in annotation:
        return [_value(element, names) for element in annotation["array_values"]]
    return next((value for key, value in annotation.items() if key.endswith("_value")), None)


def _fields(annotations: list[Message], names: dict[int, str]) -> Message:
    return {names[entry["name_iid"]]: _value(entry, names) for entry in annotations}


def _pair_slices(export: Export, edges: list[tuple[Message, Slice]]) -> None:
    stacks: dict[int, list[Slice]] = defaultdict(list)
    for event, edge in sorted(edges, key=lambda pair: pair[1].begin_ns):
        stack = stacks[event["track_uuid"]]
        if event["type"] == "TYPE_SLICE_END":
            stack[-1].fields.update(edge.fields)
            stack.pop().end_ns = edge.begin_ns
            continue
        export.slices.append(edge)
        if event["type"] == "TYPE_SLICE_BEGIN":
            edge.end_ns = None
            stack.append(edge)
        for key, side in ("flow_ids", "from"), ("terminating_flow_ids", "to"):
            if key in event:
                assert export.flows[event[key]].setdefault(side, edge) is edge
    # The importer keeps flows for each machine apart.
    assert all(flow["from"].machine == flow["to"].machine for flow in export.flows.values())


def decode(protoc: str, path: Path) -> Export:
    with open(path, "rb") as file:
        text = subprocess.run([protoc, "--decode=Trace", f"-I{SCHEMA.parent}", SCHEMA.name],
                              stdin=file, stdout=subprocess.PIPE, text=True, check=True).stdout
    export, edges, machine_of_track = Export(), [], {}
    sequences: dict[int, dict[str, dict[int, str]]] = {}
    for packet in _parse(text)["packet"]:
        machine, flags = packet.get("machine_id", 0), packet.get("sequence_flags", 0)
        if flags & NAMES_CLEARED:
            sequences[packet["trusted_packet_sequence_id"]] = defaultdict(dict)
        interned = sequences[packet["trusted_packet_sequence_id"]]
        for kind, entries in packet.get("interned_data", {}).items():
            interned[kind].update((entry["iid"], entry["name"]) for entry in entries)
        if "system_info" in packet:
            export.machines[machine] = packet["system_info"]["machine_name"]
        if track := packet.get("track_descriptor"):
            assert export.tracks.setdefault(track["uuid"], track) is track
            machine_of_track[track["uuid"]] = machine
        if bundle := packet.get("ftrace_events"):
            export.kernel += [{"machine": machine, "cpu": bundle["cpu"], **event}
                              for event in bundle["event"]]
        if event := packet.get("track_event"):
            assert machine_of_track[event["track_uuid"]] == machine
            assert flags & NAMES_NEEDED or not event.keys() & {"name_iid", "debug_annotations"}
            name = (interned["event_names"][event["name_iid"]] if "name_iid" in event
                    else event.get("name", ""))
            fields = _fields(event.get("debug_annotations", []), interned["debug_annotation_names"])
            edges.append((event, Slice(machine, export.track_name(event["track_uuid"]), name,
                                       packet["timestamp"], packet["timestamp"], fields)))
    export.kernel.sort(key=lambda event: event["timestamp"])
    _pair_slices(export, edges)
    return export
