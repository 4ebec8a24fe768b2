"""Reads timeline.json, and holds it to what Perfetto asks of Chrome's JSON trace format."""

import itertools
import json
from collections import defaultdict
from decimal import Decimal

NEEDED = {"M": {"args"}, "X": {"dur"}, "i": {"s"}, "s": {"id"}, "f": {"id", "bp"}, "C": {"args"}}


class Timeline:
    """Each event gains `node` and `track`, and `start` and `end` in nanoseconds."""

    def __init__(self, folder):
        document = json.loads((folder / "timeline.json").read_text(), parse_float=Decimal)
        assert list(document) == ["traceEvents", "displayTimeUnit", "otherData"]
        self.about = document["otherData"]
        self.all = document["traceEvents"]
        self._name_events()
        self._check_slices()
        self.arrows = self._follow_arrows()

    def _name_events(self):
        processes, threads = {}, {}
        for event in self.all:
            assert {"name", "pid", "tid", "ts"} | NEEDED[event["ph"]] <= event.keys(), event
            if event["name"] == "process_name":
                assert processes.setdefault(event["pid"], event) is event
            elif event["name"] == "thread_name":
                assert threads.setdefault(event["tid"], event) is event
        assert not processes.keys() & threads.keys()
        for event in self.all:
            event["node"] = processes[event["pid"]]["args"]["name"]
            thread = threads.get(event["tid"], {"pid": event["tid"], "args": {"name": None}})
            assert thread["pid"] == event["pid"]
            event["track"] = thread["args"]["name"]
            start, length = event["ts"] * 1000, event.get("dur", 0) * 1000
            assert start == int(start) >= 0
            assert length == int(length) >= (event["ph"] == "X")
            event["start"], event["end"] = int(start), int(start + length)
            if event["ph"] == "C":
                assert [type(value) for value in event["args"].values()] == [int]

    def _check_slices(self):
        by_thread = defaultdict(list)
        for event in self.find("X"):
            by_thread[event["tid"]].append(event)
        for slices in by_thread.values():
            slices.sort(key=lambda event: event["start"])
            for first, second in itertools.pairwise(slices):
                assert first["end"] < second["start"], (first, second)

    def _follow_arrows(self):
        """Each end must be within a slice, or the viewer drops the arrow."""
        slices = {(event["tid"], event["start"]): event for event in self.find("X")}
        starts, ends = (sorted(self.find(phase), key=lambda e: e["id"]) for phase in "sf")
        assert len({start["id"] for start in starts}) == len(starts)
        arrows = []
        for start, end in zip(starts, ends, strict=True):
            assert all(start[key] == end[key] for key in ("id", "cat", "name"))
            assert start["start"] < end["start"]
            arrows.append([slices[point["tid"], point["start"]] for point in (start, end)])
        return arrows

    def find(self, phase, node=None, **wanted):
        wanted["ph"] = phase
        if node is not None:
            wanted["node"] = f"node {node}"
        return [event for event in self.all if wanted.items() <= event.items()]

    def levels(self, name, node=None):
        samples = sorted(self.find("C", node, name=name), key=lambda event: event["start"])
        return [value for sample in samples for value in sample["args"].values()]


def packets_of(events):
    return [event["args"]["packet"] for event in events]
