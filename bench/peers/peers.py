"""PyTorch's kernels as contenders, on the workloads of `attn bench`."""

import datetime
import functools
import platform
from collections.abc import Callable
from pathlib import Path

import torch

from backends import BACKENDS, Kernel
from clocks import Call, Clock, caller_clock, fair_clock, measure
from race import Method, Refusal, setback
from rows import Row
from workloads import Problem

MATRIX_SIZE = 8192
COPY_BYTES = 1 << 30

# Past this many elements of a mask, FlexAttention ends in an illegal memory access.
FLEX_MASK_LIMIT = 2**31


class Peer:
    """A kernel whose results have been checked. Forward plus backward is timed as its caller sees it."""

    def __init__(self, workload: Row, backend: str) -> None:
        self._parts = parts(workload, backend)
        self.row = workload | machine(backend) | {"status": "ok", "chunks": self._parts}
        try:
            self._kernel, self._call = checked(workload | {"batch": workload["batch"] // self._parts}, backend)
            with self._kernel.chosen():
                waits = backend == "cpu" or workload["pass"] == "both"
                self._clock: Clock = caller_clock if waits else fair_clock(self._call)
        except Exception as error:
            self.row |= setback(error)

    def turn(self, method: Method) -> Row:
        try:
            with self._kernel.chosen():
                times = {"median_ms": measure(self._call, self._clock, method.settle, method.seconds)}
            if self._kernel.summarize is not None and self.row["pass"] != "backward":
                times["summary_ms"] = measure(self._kernel.summarize, self._clock, 0, method.seconds / 4)
        except Exception as error:
            return setback(error)
        return {"status": "ok", **{key: self._parts * time for key, time in times.items()}}


class Ceiling:
    """Something simple that shows what the card can do at best."""

    def __init__(self, name: str, flops: int, moved: int, call: Call) -> None:
        work = {"workload": name, "preset": "ceilings", "pass": "forward", "flops": flops, "bytes": moved}
        self.row = work | machine("ceiling") | {"status": "ok"}
        self._call = call

    def turn(self, method: Method) -> Row:
        return {"status": "ok", "median_ms": measure(self._call, caller_clock, method.settle, method.seconds)}


def ceilings() -> list[Ceiling]:
    a, b = torch.randn(2, MATRIX_SIZE, MATRIX_SIZE, dtype=torch.bfloat16, device="cuda")
    source, target = torch.randn(2, COPY_BYTES // 4, device="cuda")
    return [
        Ceiling("bf16 matrix product", 2 * MATRIX_SIZE**3, 6 * MATRIX_SIZE**2, lambda: a @ b),
        Ceiling("copy", 0, 2 * COPY_BYTES, lambda: target.copy_(source)),
    ]


def checked(workload: Row, backend: str) -> tuple[Kernel, Call]:
    """Returns a kernel, and its call for the workload's pass."""
    if workload["page_size"] > 0:
        raise Refusal("has no paged cache")
    if workload.keys() & {"kv_dtype", "value_size", "step"}:
        raise Refusal("takes only plain keys")
    problem = Problem(workload, torch.device("cpu" if backend == "cpu" else "cuda"))
    kernel = BACKENDS[backend](problem)
    inputs = problem.trained()
    with kernel.chosen():
        out = kernel.attend()
    backward = functools.partial(torch.autograd.grad, out, inputs, problem.dout, retain_graph=True)
    if problem.dropout == 0:
        error = problem.error(out, None if workload["pass"] == "forward" else backward()[0])
        if not error <= problem.tolerance:
            raise ArithmeticError(f"wrong result: the relative error in the last batch and head is {error:.3g}")
    calls: dict[str, Callable[[], object]] = {
        "forward": kernel.attend,
        "backward": backward,
        "both": lambda: torch.autograd.grad(kernel.attend(), inputs, problem.dout),
    }
    return kernel, calls[workload["pass"]]


def parts(workload: Row, backend: str) -> int:
    """Where a kernel cannot take the whole batch, an equal part of it is timed, and the time multiplied by this."""
    batch: int = workload["batch"]
    scores = workload["heads"] * workload["length"] * workload["kv_length"]
    fitting = (n for n in range(1, batch) if batch % n == 0 and batch // n * scores < FLEX_MASK_LIMIT)
    return next(fitting, batch) if backend == "flex" and workload["mask"] != "none" else 1


def has_gpu() -> bool:
    return bool(torch.cuda.is_available())


def release() -> None:
    """Gives the card's memory back, for the next workload. Raises if a kernel has left the card unusable."""
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
        torch.cuda.empty_cache()


@functools.cache
def machine(backend: str) -> Row:
    on_gpu = backend != "cpu"
    cudnn = f", cuDNN {torch.backends.cudnn.version()}" if on_gpu else ""
    return {
        "engine": "torch-" + backend,
        "device": "cuda:0" if on_gpu else "cpu",
        "device_name": torch.cuda.get_device_name() if on_gpu else processor(),
        "processor": processor(),
        "cores": torch.get_num_threads(),
        "version": f"PyTorch {torch.__version__}{cudnn}",
        "date": datetime.datetime.now(datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ"),
    }


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text(encoding="utf-8").splitlines() if info.exists() else []
    return next((line.split(":", 1)[1].strip() for line in lines if line.startswith("model name")), platform.machine())
