"""Score and mask functions, each as flags of `attn` and as PyTorch code. Loading this needs no PyTorch."""

import array
import random
import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from rows import Row

BATCH, HEADS, LENGTH = 4, 16, 4096
IMAGE_WIDTH, REACH = 64, 6
DOCUMENTS = 6

Tensor = Any


@dataclass(frozen=True)
class Table:
    """Two axes of float32, which backward trains, or of int32."""

    rows: int
    elements: "array.array[Any]"

    @property
    def is_trained(self) -> bool:
        return self.elements.typecode == "f"

    def save(self, file: Path) -> None:
        kind, shape = self.elements.typecode, (self.rows, len(self.elements) // self.rows)
        header = f"{{'descr': '<{kind}4', 'fortran_order': False, 'shape': {shape}}}".ljust(117) + "\n"
        file.write_bytes(b"\x93NUMPY\x01\x00" + bytes([len(header), 0]) + header.encode() + self.elements.tobytes())


@dataclass(frozen=True)
class Function:
    """`score` takes the table and s, b, h, p, j, and `visible` the same without s. The text calls the table t."""

    text: str
    score: Callable[..., Tensor] | None = None
    visible: Callable[..., Tensor] | None = None
    table: Table | None = field(default=None, repr=False)

    def flags(self, folder: Path) -> str:
        """Writes the table into the folder, if there is one."""
        flag = ("--visible=" if self.visible else "--score=") + self.text
        if self.table is None:
            return flag
        self.table.save(folder / "t.npy")
        return shlex.join([flag, f"table.t={folder / 't.npy'}"])


def relative_bias() -> Table:
    draw = random.Random(1)
    return Table(HEADS, array.array("f", (draw.gauss(0, 1) for _ in range(HEADS * 2 * LENGTH))))


def documents() -> Table:
    draw = random.Random(2)
    starts = [draw.sample(range(LENGTH), DOCUMENTS - 1) for _ in range(BATCH)]
    return Table(BATCH, array.array("i", (sum(at >= start for start in own) for own in starts for at in range(LENGTH))))


FUNCTIONS = [
    Function(f"s+t[h][p-j+{LENGTH}]", lambda t, s, b, h, p, j: s + t[h, p - j + LENGTH], table=relative_bias()),
    Function("30*tanh(s/30)", lambda t, s, b, h, p, j: 30 * (s / 30).tanh()),
    Function("s-exp(-0.35*(h+1))*abs(p-j)", lambda t, s, b, h, p, j: s - (-0.35 * (h + 1)).exp() * (p - j).abs()),
    Function("s*exp(-0.001*abs(p-j))", lambda t, s, b, h, p, j: s * (-0.001 * (p - j).abs()).exp()),
    Function(
        f"abs(p/{IMAGE_WIDTH}-j/{IMAGE_WIDTH})<={REACH}&&abs(p%{IMAGE_WIDTH}-j%{IMAGE_WIDTH})<={REACH}",
        visible=lambda t, b, h, p, j: ((p // IMAGE_WIDTH - j // IMAGE_WIDTH).abs() <= REACH)
        & ((p % IMAGE_WIDTH - j % IMAGE_WIDTH).abs() <= REACH),
    ),
    Function("t[b][p]==t[b][j]", visible=lambda t, b, h, p, j: t[b, p] == t[b, j], table=documents()),
]


def of(workload: Row) -> Function | None:
    """Returns the function of a workload, if it has one. Raises KeyError for one that is not among these."""
    text = workload.get("score") or workload.get("visible")
    return {function.text: function for function in FUNCTIONS}[text] if text else None
