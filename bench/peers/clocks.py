"""Medians after warm-up, by the caller's clock or by the device's."""

import statistics
import time
from collections.abc import Callable

import torch

Call = Callable[[], object]
Clock = Callable[[Call, int], float]

SAMPLE_MS = 5
MOST_CALLS = 100
FEWEST_SAMPLES = 3

# The GPU idles for 60 microseconds a call, which lets Python enqueue a whole sample before its timing starts.
HEAD_START_CYCLES = 100_000


def caller_clock(call: Call, calls: int) -> float:
    """Returns the milliseconds from the first of some calls until the device is done."""
    start = time.perf_counter()
    for _ in range(calls):
        call()
    if torch.cuda.is_initialized():
        torch.cuda.synchronize()
    return 1000 * (time.perf_counter() - start)


def device_clock(call: Call, calls: int) -> float:
    """Returns the milliseconds that the GPU spends on some calls, without Python's share."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    torch.cuda._sleep(HEAD_START_CYCLES * calls)
    start.record()
    for _ in range(calls):
        call()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def fair_clock(call: Call) -> Clock:
    """Returns the caller's clock, under which the card never rests, unless Python could not keep the card busy."""
    caller_clock(call, FEWEST_SAMPLES)
    start = time.perf_counter()
    for _ in range(FEWEST_SAMPLES):
        call()
    enqueued = time.perf_counter()
    torch.cuda.synchronize()
    return device_clock if enqueued - start > (time.perf_counter() - start) / 2 else caller_clock


def measure(call: Call, clock: Clock, untimed: float, timed: float) -> float:
    """Returns the median milliseconds of a call, over samples of some calls each. The two spans are in seconds."""
    calls, start = 1, time.perf_counter()
    clock(call, 1)
    while time.perf_counter() - start < untimed:
        calls = max(1, min(MOST_CALLS, round(SAMPLE_MS * calls / clock(call, calls))))
    samples: list[float] = []
    start = time.perf_counter()
    while len(samples) < FEWEST_SAMPLES or time.perf_counter() - start < timed:
        samples.append(clock(call, calls) / calls)
    return statistics.median(samples)
