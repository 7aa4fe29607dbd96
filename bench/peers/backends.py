"""PyTorch's attention kernels, each as a function of a problem."""

import functools
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.attention.flex_attention import create_block_mask, flex_attention

from race import Refusal
from workloads import Problem


@dataclass(frozen=True)
class Kernel:
    """A call of attention, which runs inside `chosen()`. `summarize` is the part of it that reads the mask, if any."""

    attend: Callable[[], Tensor]
    summarize: Callable[[], object] | None = None
    chosen: Callable[[], AbstractContextManager[object]] = nullcontext


def sdpa(backend: SDPBackend, problem: Problem) -> Kernel:
    """One back end of scaled_dot_product_attention, with no fallback to another."""
    if problem.softcap is not None or problem.function.text:
        raise Refusal("has no softcap and no functions")
    mask = problem.mask
    is_causal = problem.band.is_causal and mask is None
    if not (is_causal or problem.band.is_open):
        band = problem.band.shows(*problem.grid())
        mask = band if mask is None else mask & band
    call = functools.partial(
        torch.nn.functional.scaled_dot_product_attention,
        problem.q, problem.k, problem.v, mask, problem.dropout, is_causal,
        scale=problem.scale, enable_gqa=problem.q.size(1) != problem.k.size(1),
    )
    with sdpa_kernel(backend), warnings.catch_warnings(record=True) as reasons:
        warnings.simplefilter("always")
        try:
            call()
        except RuntimeError as error:
            if "No available kernel" in str(error) or "No viable backend" in str(error):
                causes = (str(reason.message).split("(Triggered")[0] for reason in reasons)
                raise Refusal("no available kernel; " + " ".join(causes)) from error
            raise
    return Kernel(call, chosen=functools.partial(sdpa_kernel, backend))


@functools.cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    result: Callable[..., Any] = torch.compile(function, dynamic=False)
    return result


def flex(problem: Problem) -> Kernel:
    """FlexAttention, compiled, with its block mask made anew on each call if there is a dense mask."""
    if problem.dropout > 0:
        raise Refusal("has no dropout")
    # After a few shapes PyTorch would stop compiling, and run a slow form in silence.
    torch.compiler.reset()
    mask, function = problem.mask, problem.function

    # FlexAttention tells its two kinds of function apart by their parameters, so they cannot be bound methods.
    def shows(batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return problem.shows(batch, head, query, key)

    def changed(score: Tensor, batch: Tensor, head: Tensor, query: Tensor, key: Tensor) -> Tensor:
        return problem.changed(score, batch, head, query, key)

    def summarize() -> object:
        if mask is None and function.visible is None and problem.band.is_open:
            return None
        batch, heads = (problem.q.size(0) if function.table else None, None) if mask is None else mask.shape[:2]
        return compiled(create_block_mask)(shows, batch, heads, problem.q.size(2), problem.k.size(2), problem.device)

    kept = summarize()
    score = None if problem.softcap is None and function.score is None else changed

    def attend() -> Tensor:
        out: Tensor = compiled(flex_attention)(
            problem.q, problem.k, problem.v, score, kept if mask is None else summarize(),
            scale=problem.scale, enable_gqa=problem.q.size(1) != problem.k.size(1),
        )
        return out

    return Kernel(attend, None if mask is None else summarize)


BACKENDS: dict[str, Callable[[Problem], Kernel]] = {
    "flash": functools.partial(sdpa, SDPBackend.FLASH_ATTENTION),
    "cudnn": functools.partial(sdpa, SDPBackend.CUDNN_ATTENTION),
    "efficient": functools.partial(sdpa, SDPBackend.EFFICIENT_ATTENTION),
    "flex": flex,
    "cpu": functools.partial(sdpa, SDPBackend.FLASH_ATTENTION),
}
