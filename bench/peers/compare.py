#!/usr/bin/env python3
"""Times attention4j and its peers in one run, and prints the tables of docs/performance.md.

    compare.py cpu             the cpu engine, PyTorch and ONNX Runtime
    compare.py gpu             the GPU engines and PyTorch; tornado too, if TORNADOVM_HOME is set
    compare.py tables FILE...  the tables of results that were saved on one machine

Run it with a Python that has PyTorch; only `tables` does without.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import rows
import tables
from rows import Row

ROOT = Path(__file__).resolve().parents[2]
BOTH_PASSES = "--pass=forward,backward"


class Run:
    """Collects results, and saves them after each step. A step that fails stops none of the others."""

    def __init__(self, output: Path) -> None:
        self.output = output
        self.results: list[Row] = []
        self.failed = False

    def attn(self, *flags: str) -> list[Row]:
        return self._keep(self._step([str(ROOT / "attn"), "bench", *flags], "--json"))

    def pytorch(self, workloads: list[Row], *flags: str) -> None:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "workloads.json")
            rows.save(workloads, file)
            script = Path(__file__).with_name("time_pytorch.py")
            self._keep(self._step([sys.executable, str(script), str(file), *flags], "--output"))

    def onnx_runtime(self, workloads: list[Row]) -> None:
        """Runs its JMH benchmark, which has the forward workloads of the cpu preset."""
        forward = {(w["head_size"], w["causal"]): w for w in rows.workloads(workloads) if w["pass"] == "forward"}
        found = []
        for result in self._step([str(ROOT / "bench" / "jmh"), "OnnxRuntime", "-foe", "true", "-rf", "json"], "-rff"):
            parameters = result["params"]
            row = forward[int(parameters["headSize"]), parameters["causal"] == "true"] | {
                "engine": "onnxruntime " + parameters["operator"].title().replace("_", ""),
                "status": "ok",
                "median_ms": result["primaryMetric"]["scorePercentiles"]["50.0"] / 1000,
            }
            machine = {key: workloads[0][key] for key in ("device", "device_name", "cores", "java")}
            found.append(row | machine | rows.rates(row))
        self._keep(found)

    def _step(self, command: list[str], output_flag: str) -> list[Row]:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "results.json")
            self.failed |= subprocess.run([*command, output_flag, str(file)], stdout=sys.stderr).returncode != 0
            written = file.exists() and file.stat().st_size > 0
            return list(json.loads(file.read_text(encoding="utf-8"))) if written else []

    def _keep(self, found: list[Row]) -> list[Row]:
        load = {"load_average": os.getloadavg()[0]} if hasattr(os, "getloadavg") else {}
        self.results += [row | load for row in found]
        self.failed |= any(row["status"] == "failed" for row in found)
        rows.save(self.results, self.output)
        return found


def compare_on_cpu(run: Run) -> None:
    dense = run.attn("--engine=cpu", "--preset=cpu", BOTH_PASSES)
    decode = run.attn("--engine=cpu", "--preset=decode", "--filter=kv-length=32768")
    run.pytorch(dense + decode, "--backends=cpu", "--seconds=2")
    if dense:
        run.onnx_runtime(dense)
    run.attn("--engine=cpu", "--preset=window", "--heads=1", "--dtype=f32")


def compare_on_gpu(run: Run) -> None:
    fast = "--engine=tensor-core"
    grid = run.attn(fast, "--preset=grid", BOTH_PASSES)
    run.attn(fast, "--preset=grid", "--pass=backward", "--fastest")
    run.pytorch(grid + run.attn(fast, "--preset=dropout,decode"), "--backends=flash,cudnn", "--ceilings")
    masked = run.attn(fast, "--preset=masked", "--filter=triangular|random", BOTH_PASSES)
    run.pytorch(masked, "--backends=cudnn,efficient,flex")
    run.attn(fast, "--preset=window")
    if os.environ.get("TORNADOVM_HOME"):
        run.pytorch(run.attn("--engine=tornado", "--preset=f32", BOTH_PASSES), "--backends=efficient")
        run.attn("--engine=tornado", "--preset=f32", "--dtype=f16,bf16")
        run.attn("--engine=tornado", "--preset=decode,window")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["cpu", "gpu", "tables"])
    parser.add_argument("files", nargs="*", type=Path, help="for tables: JSON from this, attn bench or time_pytorch.py")
    parser.add_argument("--output", "-o", type=Path, default=Path("results.json"), help="default: results.json")
    parser.add_argument("--rounds", type=int, default=1, help="repeat it all, and show each cell's lowest median")
    arguments = parser.parse_args()
    if (arguments.what == "tables") != bool(arguments.files):
        parser.error("tables needs files, and cpu and gpu take none")
    run = Run(arguments.output)
    for _ in range(0 if arguments.files else arguments.rounds):
        (compare_on_cpu if arguments.what == "cpu" else compare_on_gpu)(run)
    print(tables.render([row for row in run.results + rows.load(arguments.files) if "status" in row]), end="")
    return 1 if run.failed else 0


if __name__ == "__main__":
    sys.exit(main())
