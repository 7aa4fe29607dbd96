"""attention4j as a contender: `attn turns` in a process of its own, which is idle between its turns."""

import json
import subprocess
from typing import IO, cast

from race import Method
from rows import Row


class Ours:
    """Goes through the workloads that some flags make, one at a time."""

    def __init__(self, attn: list[str], flags: list[str]) -> None:
        command = [*attn, "turns", *flags]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        self.row: Row = {}

    def advance(self) -> bool:
        """Moves on to the next workload, and returns whether there is one."""
        self.row = self._ask("") if self.row else self._answer()
        return bool(self.row)

    def turn(self, method: Method) -> Row:
        answer = self._ask(f"{method.settle:f} {method.seconds:f}")
        return answer or {"status": "failed", "reason": "attn ended during its turn"}

    def finish(self) -> bool:
        """Returns whether the process ended well. One that has workloads left does not."""
        self._process.communicate()
        return self._process.returncode == 0

    def _ask(self, order: str) -> Row:
        try:
            print(order, file=self._process.stdin, flush=True)
        except BrokenPipeError:
            return {}
        return self._answer()

    def _answer(self) -> Row:
        """Passes over what the JVM or a driver prints."""
        lines = cast(IO[str], self._process.stdout)
        return next((dict(json.loads(line)) for line in lines if line.startswith("{")), {})
