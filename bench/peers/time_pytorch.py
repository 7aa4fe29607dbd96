#!/usr/bin/env python3
"""Times PyTorch's attention on the workloads of `attn bench`, and writes rows of the same form.

    attn bench --preset=grid --pass=forward,backward --format=json > ours.json
    python3 time_pytorch.py ours.json --backends=flash,cudnn --output=pytorch.json
"""

import argparse
import datetime
import functools
import os
import platform
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

import torch

from backends import BACKENDS, Refusal
from clocks import caller_clock, device_clock, measure
from rows import Row, load, rates, save, workloads
from workloads import Problem

MATRIX_SIZE = 8192
COPY_BYTES = 1 << 30
LONGEST_REASON = 400

# Past this many elements of a mask, FlexAttention ends in an illegal memory access.
FLEX_MASK_LIMIT = 2**31

Task = tuple[Row, Callable[[], Row]]


def time_attention(workload: Row, backend: str, seconds: float) -> Row:
    """Checks one kernel's result and times it. Forward plus backward is timed as its caller sees it."""
    if workload["page_size"] > 0:
        raise Refusal("has no paged cache")
    problem = Problem(workload, torch.device("cpu" if backend == "cpu" else "cuda"))
    kernel = BACKENDS[backend](problem)
    inputs = (problem.q, problem.k, problem.v)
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
    clock = caller_clock if backend == "cpu" or workload["pass"] == "both" else device_clock
    result = measure(calls[workload["pass"]], clock, seconds)
    if kernel.summarize is not None and workload["pass"] != "backward":
        result["summary_ms"] = measure(kernel.summarize, clock, seconds / 2)["median_ms"]
    return result


def time_in_parts(workload: Row, backend: str, seconds: float) -> Row:
    """Where a kernel cannot take the whole batch, times an equal part of it that it can, and multiplies."""
    batch = workload["batch"]
    scores = workload["heads"] * workload["length"] * workload["kv_length"]
    limited = backend == "flex" and workload["mask"] != "none"
    fitting = (n for n in range(1, batch) if batch % n == 0 and batch // n * scores < FLEX_MASK_LIMIT)
    parts = next(fitting, batch) if limited else 1
    result = time_attention(workload | {"batch": batch // parts}, backend, seconds)
    return {key: parts * value if key.endswith("_ms") else value for key, value in result.items()} | {"chunks": parts}


def time_product(seconds: float) -> Row:
    a, b = torch.randn(2, MATRIX_SIZE, MATRIX_SIZE, dtype=torch.bfloat16, device="cuda")
    return measure(lambda: a @ b, device_clock, seconds)


def time_copy(seconds: float) -> Row:
    source, target = torch.randn(2, COPY_BYTES // 4, device="cuda")
    return measure(lambda: target.copy_(source), device_clock, seconds)


def tasks(arguments: argparse.Namespace) -> Iterator[Task]:
    """Yields the start of each row, with the function that measures the rest."""
    seconds = arguments.seconds
    if arguments.ceilings:
        ceiling = {"preset": "ceilings", "pass": "forward", **machine("ceiling")}
        product = {"workload": "bf16 matrix product", "flops": 2 * MATRIX_SIZE**3, "bytes": 6 * MATRIX_SIZE**2}
        yield ceiling | product, functools.partial(time_product, seconds)
        yield ceiling | {"workload": "copy", "flops": 0, "bytes": 2 * COPY_BYTES}, functools.partial(time_copy, seconds)
    for workload in workloads(load(arguments.rows)):
        if arguments.only in f"{workload['preset']} {workload['workload']} {workload['pass']}":
            for backend in arguments.backends:
                yield workload | machine(backend), functools.partial(time_in_parts, workload, backend, seconds)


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


def attempt(row: Row, run: Callable[[], Row]) -> Row:
    try:
        result = run()
    except Exception as error:
        status = "refused" if isinstance(error, Refusal) else "failed"
        return row | {"status": status, "reason": " ".join(str(error).split())[:LONGEST_REASON]}
    return row | result | rates(row | result)


def gpu_is_usable() -> bool:
    """After an illegal memory access it is not, until the process ends."""
    try:
        torch.cuda.synchronize()
        torch.cuda.empty_cache()
    except RuntimeError:
        return False
    return True


def report(row: Row) -> None:
    outcome = row.get("reason") or f"{row['median_ms']:10.4f} ms {row['tflops']:9.3f} TFLOP/s {row['tbps']:7.3f} TB/s"
    print(f"{row['workload']:48} {row['pass']:8} {row['engine']:15} {row['status']:7} {outcome[:100]}", file=sys.stderr)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("rows", nargs="*", type=Path, help="JSON from attn bench, with or without --list")
    parser.add_argument("--output", "-o", type=Path, required=True, help="rewritten after each row")
    parser.add_argument(
        "--backends", type=lambda names: names.split(","), default=["flash", "cudnn", "efficient"],
        help=f"some of {','.join(BACKENDS)}; flex compiles for each shape (default: flash,cudnn,efficient)",
    )
    parser.add_argument("--only", default="", help="take the workloads with this text in 'preset workload pass'")
    parser.add_argument("--seconds", type=float, default=0.15, help="for each row, with warm-up (default: 0.15)")
    parser.add_argument("--ceilings", action="store_true", help="also time a bf16 matrix product and a copy on the GPU")
    parser.add_argument("--resume", action="store_true", help="keep the rows in the output, and add the missing ones")
    arguments = parser.parse_args()
    for name in sorted(set(arguments.backends) - set(BACKENDS)):
        parser.error(f"--backends takes {', '.join(BACKENDS)}, not {name}")
    if (arguments.ceilings or arguments.backends != ["cpu"]) and not torch.cuda.is_available():
        parser.error("this PyTorch finds no GPU; use --backends=cpu")
    return arguments


def identity(row: Row) -> tuple[str, ...]:
    return row["preset"], row["workload"], row["pass"], row["engine"]


def main() -> None:
    arguments = parse_arguments()
    resumes = arguments.resume and arguments.output.exists()
    rows = load([arguments.output]) if resumes else []
    done = {identity(row) for row in rows}
    for start, run in list(tasks(arguments)):
        if identity(start) not in done:
            rows.append(attempt(start, run))
            report(rows[-1])
            save(rows, arguments.output)
            if rows[-1]["status"] == "failed" and start["device"] != "cpu" and not gpu_is_usable():
                os.execv(sys.executable, [sys.executable, *sys.argv, "--resume"])
    save(rows, arguments.output)


if __name__ == "__main__":
    main()
