"""Workloads, as `attn bench` describes them, with data and a check of results."""

from dataclasses import dataclass

import torch
from torch import Tensor

import functions
from rows import Row

DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}
HEAD_SHIFTS = 251
CHECKED_ROWS = 16


@dataclass(frozen=True)
class Band:
    """Causality and the window: query i sees the keys from i + offset - left to i + offset + right."""

    offset: int
    left: int | None
    right: int | None

    @staticmethod
    def of(row: Row) -> "Band":
        left, right = row["window_left"], 0 if row["causal"] else row["window_right"]
        offset = row.get("query_offset", row["kv_length"] - row["length"])
        hides_left = left >= 0 and row["length"] - 1 + offset - left > 0
        hides_right = right >= 0 and offset + right < row["kv_length"] - 1
        return Band(offset, left if hides_left else None, right if hides_right else None)

    @property
    def is_open(self) -> bool:
        return self.left is None and self.right is None

    @property
    def is_causal(self) -> bool:
        """Whether it is what PyTorch's is_causal means."""
        return self == Band(0, None, 0)

    def shows(self, query: Tensor, key: Tensor) -> Tensor:
        ahead = key - query - self.offset
        shown = torch.ones_like(ahead, dtype=torch.bool)
        if self.left is not None:
            shown = shown & (ahead >= -self.left)
        if self.right is not None:
            shown = shown & (ahead <= self.right)
        return shown


class Problem:
    """A workload's random tensors, made on the device, as [batch, heads, length, size] views."""

    def __init__(self, row: Row, device: torch.device) -> None:
        self.row = row
        self.device = device
        self.band = Band.of(row)
        self.scale: float = row.get("scale", row["head_size"] ** -0.5)
        self.softcap: float | None = row.get("softcap")
        self.dropout: float = row["dropout"]
        self.q, self.dout = (self._random(row["heads"], row["length"]) for _ in range(2))
        self.k, self.v = (self._random(row["kv_heads"], row["kv_length"]) for _ in range(2))
        self.mask = self._mask()
        self.function = functions.of(row) or functions.Function("")
        self.table = self._table()
        for tensor in self.trained():
            tensor.requires_grad_(row["pass"] != "forward")

    def trained(self) -> tuple[Tensor, ...]:
        """Returns what backward gives a gradient, q first."""
        tables = [self.table] if self.table is not None and self.table.is_floating_point() else []
        return (self.q, self.k, self.v, *tables)

    def changed(self, score: Tensor, batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        """Applies the softcap and the score function."""
        if self.softcap is not None:
            score = self.softcap * torch.tanh(score / self.softcap)
        if self.function.score is not None:
            score = self.function.score(self.table, score, batch, head, query + self.band.offset, key)
        return score

    def shows(self, batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        shown = self.band.shows(query, key)
        if self.mask is not None:
            shown = shown & self.mask[batch, head, query, key]
        if self.function.visible is not None:
            shown = shown & self.function.visible(self.table, batch, head, query + self.band.offset, key)
        return shown

    def grid(self) -> tuple[Tensor, Tensor]:
        """Returns a column of the queries' indices and a row of the keys'."""
        queries = torch.arange(self.row["length"], device=self.device)
        return queries[:, None], torch.arange(self.row["kv_length"], device=self.device)[None]

    def error(self, out: Tensor, dq: Tensor | None) -> float:
        """Returns the relative error, against float64, of the last rows of the last batch and head."""
        rows = slice(-CHECKED_ROWS, None)
        q = self.q[-1, -1, rows].detach().double().requires_grad_()
        scores = self.scale * q @ self.k[-1, -1].detach().double().T
        queries, keys = self.grid()
        batch, head = (torch.tensor(self.row[size] - 1, device=self.device) for size in ("batch", "heads"))
        pair = (batch, head, queries[rows], keys)
        weights = self.changed(scores, *pair).masked_fill(~self.shows(*pair), -torch.inf).softmax(-1)
        exact = weights @ self.v[-1, -1].detach().double()
        pairs = [(out, exact.detach())]
        if dq is not None:
            pairs.append((dq, torch.autograd.grad(exact, q, self.dout[-1, -1, rows].double())[0]))
        errors = [(got.detach()[-1, -1, rows] - want).square().sum() / want.square().sum() for got, want in pairs]
        return float(torch.stack(errors).max().sqrt())

    @property
    def tolerance(self) -> float:
        return 1e-3 if self.q.dtype == torch.float32 else 3e-2

    def _random(self, heads: int, length: int) -> Tensor:
        swapped = self.row.get("layout") == "bshd"
        shape = (self.row["batch"], *((length, heads) if swapped else (heads, length)), self.row["head_size"])
        tensor = torch.randn(shape, dtype=DTYPES[self.row["dtype"]], device=self.device)
        return tensor.transpose(1, 2) if swapped else tensor

    def _table(self) -> Tensor | None:
        table = self.function.table
        if table is None:
            return None
        kind = torch.float32 if table.is_trained else torch.int32
        return torch.tensor(table.elements.tolist(), dtype=kind, device=self.device).view(table.rows, -1)

    def _mask(self) -> Tensor | None:
        pattern, batch, heads = self.row["mask"], self.row["batch"], self.row["heads"]
        if pattern == "none":
            return None
        queries, keys = self.grid()
        ahead = keys - queries - (self.row["kv_length"] - self.row["length"])
        mask = torch.empty((batch, heads, *ahead.shape), dtype=torch.bool, device=self.device)
        shifts = torch.arange(batch * heads, device=self.device).view(batch, heads, 1, 1) % HEAD_SHIFTS
        for part, shift in zip(mask, shifts):
            if pattern == "random":
                part.bernoulli_(0.5)
            else:
                part.copy_(ahead <= (shift if pattern == "per-head" else 0))
        return mask
