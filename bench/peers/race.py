"""The method behind every published ratio: all contenders hold the same problem on one device, and take turns."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from rows import Row, rates

LONGEST_REASON = 400


class Refusal(Exception):
    """A contender does not take the workload."""


@dataclass(frozen=True)
class Method:
    """A card's clock follows its power with a lag, so each turn starts with `settle` seconds of untimed calls."""

    settle: float = 0.7
    seconds: float = 0.25
    rounds: int = 3


class Contender(Protocol):
    @property
    def row(self) -> Row:
        """The workload and the engine, with the status of a check of its results."""

    def turn(self, method: Method) -> Row:
        """Returns a status, and if that is ok, the `median_ms` of a call and perhaps its `summary_ms`."""


def race(contenders: Sequence[Contender], method: Method) -> list[Row]:
    """Returns a row for each. The order is reversed from round to round, and whoever fails takes no more turns."""
    turns: list[list[Row]] = [[] for _ in contenders]
    order = list(zip(contenders, turns))
    for _ in range(method.rounds):
        for contender, taken in order:
            if all(row["status"] == "ok" for row in (contender.row, *taken)):
                taken.append(contender.turn(method))
        order.reverse()
    return [outcome(contender.row, taken, method) for contender, taken in zip(contenders, turns)]


def outcome(row: Row, turns: list[Row], method: Method) -> Row:
    if not turns or turns[-1]["status"] != "ok":
        return row | (turns[-1] if turns else {})
    times = [turn["median_ms"] for turn in turns]
    median = statistics.median(times)
    timed = row | {
        "median_ms": median,
        "min_ms": min(times),
        "max_ms": max(times),
        "noise": (max(times) - min(times)) / median,
        "settle_s": method.settle,
    }
    if "summary_ms" in turns[0]:
        timed["summary_ms"] = statistics.median(turn["summary_ms"] for turn in turns)
    return timed | rates(timed)


def setback(error: Exception) -> Row:
    status = "refused" if isinstance(error, Refusal) else "failed"
    return {"status": status, "reason": " ".join(str(error).split())[:LONGEST_REASON]}
