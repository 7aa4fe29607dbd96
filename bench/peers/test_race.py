"""Run with `python3 -m unittest` in this folder. Needs no PyTorch."""

import sys
import unittest

import rows
import tables
from ours import Ours
from race import Method, race
from rows import Row

WORK = {"status": "ok", "flops": 4e9, "bytes": 2e9}


class Scripted:
    """Takes the given times, and fails after the last."""

    def __init__(self, name: str, times: list[float], log: list[str], status: str = "ok") -> None:
        self.row: Row = WORK | {"engine": name, "status": status}
        self.times, self.log = times, log

    def turn(self, method: Method) -> Row:
        self.log.append(self.row["engine"])
        return {"status": "ok", "median_ms": self.times.pop(0)} if self.times else {"status": "failed"}


class RaceTest(unittest.TestCase):
    def test_contenders_take_turns_and_get_their_medians(self) -> None:
        log: list[str] = []
        found = race([Scripted("a", [9, 2, 1], log), Scripted("b", [4, 4, 4], log)], Method())
        self.assertEqual("".join(log), "abbaab")
        self.assertEqual([(row["median_ms"], row["tflops"]) for row in found], [(2, 2), (4, 1)])

    def test_whoever_refuses_or_fails_has_no_time(self) -> None:
        log: list[str] = []
        found = race([Scripted("a", [1], log), Scripted("b", [1], log, "refused")], Method())
        self.assertEqual("".join(log), "aa")
        self.assertEqual([row["status"] for row in found], ["failed", "refused"])
        self.assertFalse(any("median_ms" in row for row in found))

    def test_a_process_that_dies_in_its_turn_is_a_failed_row(self) -> None:
        ours = Ours([sys.executable, "-c", "print('noise'); print('{\"status\": \"ok\"}'); exit(3)"], [])
        self.assertTrue(ours.advance())
        self.assertEqual(race([ours], Method())[0]["status"], "failed")
        self.assertFalse(ours.advance())
        self.assertFalse(ours.finish())

    def test_whole_calls_stand_beside_the_peers(self) -> None:
        found = rows.whole_calls("tensor-core", "attention4j on H200\nforward, pinned\t2000.0\n")
        found += rows.whole_calls("torch", "PyTorch 2 on H200\nforward, pinned\t3000.0\n")
        self.assertIn("| forward, pinned | 2.00 ms | 3.00 ms | 1.50× torch |", tables.render(found))
