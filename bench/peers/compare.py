#!/usr/bin/env python3
"""Races attention4j against its peers in one run, and prints the tables of docs/performance.md.

    compare.py gpu [SECTION...]  the GPU engines and PyTorch; tornado too, if TORNADOVM_HOME is set
    compare.py cpu [SECTION...]  the cpu engine, PyTorch and ONNX Runtime
    compare.py tables FILE...    the tables of results that were saved on one machine

Run it with a Python that has PyTorch; only `tables` does without.
"""

import argparse
import functools
import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import functions
import rows
import tables
from ours import Ours
from race import Method, race
from rows import Row

ROOT = Path(__file__).resolve().parents[2]
CORES, TORNADO, CPU = "--engine=tensor-core", "--engine=tornado", "--engine=cpu"
FASTEST = CORES + " --fastest"
PASSES = " --pass=forward,backward"
UNLESS_BACKWARD_OF_DECODE = shlex.quote(r"--filter=^(?!\S+ \d+x\d+x1x.*backward)")


class Run:
    """Collects results, and saves them after each workload."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.method = Method(arguments.settle, arguments.seconds, arguments.rounds)
        self.java = shlex.split(arguments.java) if arguments.java else [str(ROOT / "bench" / "java")]
        self.attn = [*self.java, "dev.attention4j.cli.Attn"] if arguments.java else [str(ROOT / "attn")]
        self.results: list[Row] = []
        self.failed = False

    def race(self, problems: str, engines: list[str], backends: list[str], preset: str = "") -> None:
        """Takes flags of `attn bench`: those that make the problems, and those of each of our contenders.

        The results are filed under `preset`, if that is given.
        """
        import peers

        more = shlex.split(self.arguments.flags)
        ours = [Ours(self.attn, [*shlex.split(problems), *engine.split(), *more]) for engine in engines]
        try:
            while all([each.advance() for each in ours]):
                workload = rows.description(ours[0].row)
                found = race([*ours, *(peers.Peer(workload, backend) for backend in backends)], self.method)
                self._keep([row | {"preset": preset or row["preset"]} for row in found])
                peers.release()
        finally:
            self.failed |= not all([each.finish() for each in ours])

    def functions(self, head_size: int, passes: str) -> None:
        """Races each function against FlexAttention's."""
        shape = f"--shape={functions.BATCH},{functions.HEADS},{functions.LENGTH},{head_size}"
        with tempfile.TemporaryDirectory() as folder:
            for function in functions.FUNCTIONS:
                problem = f"{shape} --dtype=bf16 --pass={passes} {function.flags(Path(folder))}"
                self.race(problem, [CORES], ["flex"], "functions")

    def latent(self) -> None:
        self.ceilings()
        self.race("--preset=latent", [CORES], [])

    def ceilings(self) -> None:
        import peers

        self._keep(race(peers.ceilings(), self.method))
        peers.release()

    def whole_calls(self) -> None:
        """Runs the two programs that time a call from wherever its tensors lie. Each prints names and microseconds."""
        programs = {
            "tensor-core": [*self.java, "dev.attention4j.bench.WholeCalls"],
            "torch": [sys.executable, str(Path(__file__).with_name("time_whole_calls.py"))],
        }
        for engine, command in programs.items():
            done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8")
            self.failed |= done.returncode != 0
            self._keep(rows.whole_calls(engine, done.stdout))

    def onnx_runtime(self) -> None:
        """Runs its JMH benchmark, which has the forward workloads of the cpu preset, and takes no turns."""
        listed = json.loads(subprocess.check_output([*self.attn, "bench", "--preset=cpu", "--list", "--format=json"]))
        workloads = {(row["head_size"], row["causal"]): rows.description(row) for row in listed}
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "results.json")
            command = [*self.java, "org.openjdk.jmh.Main", "OnnxRuntime", "-foe", "true", "-rf", "json", "-rff"]
            quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"}
            done = subprocess.run([*command, str(file)], stdout=sys.stderr, env=quiet)
            self.failed |= done.returncode != 0
            results = [] if done.returncode else json.loads(file.read_text(encoding="utf-8"))
        for result in results:
            parameters = result["params"]
            row = workloads[int(parameters["headSize"]), parameters["causal"] == "true"] | {
                "engine": "onnxruntime " + parameters["operator"].title().replace("_", ""),
                "device": "cpu",
                "status": "ok",
                "median_ms": result["primaryMetric"]["scorePercentiles"]["50.0"] / 1000,
            }
            self._keep([row | rows.rates(row)])

    def _keep(self, found: list[Row]) -> None:
        load = {"load_average": os.getloadavg()[0]} if hasattr(os, "getloadavg") else {}
        self.results += [row | load for row in found]
        self.failed |= any(row["status"] == "failed" for row in found)
        rows.save(self.results, self.arguments.output)
        for row in found:
            outcome = tables.duration(row["median_ms"]) if row["status"] == "ok" else row.get("reason", "")[:100]
            print(f"{row['workload']:48} {row['pass']:8} {tables.column(row):20} {outcome}", file=sys.stderr)


def racing(problems: str, engines: list[str], *backends: str, preset: str = "") -> Callable[[Run], None]:
    return functools.partial(Run.race, problems=problems, engines=engines, backends=list(backends), preset=preset)


def side_by_side(engine: str, count: int) -> list[str]:
    """Makes each of some problems a contender of its own, so that they take turns."""
    return [f"{engine} --part={part}/{count}" for part in range(1, count + 1)]


SECTIONS: dict[str, dict[str, Callable[[Run], None]]] = {
    "gpu": {
        "ceilings": Run.ceilings,
        "forward": racing("--preset=grid", [CORES], "cudnn", "flash"),
        "backward": racing("--preset=grid --pass=backward", [CORES, FASTEST], "cudnn", "flash"),
        "random": racing(f"--preset=random {UNLESS_BACKWARD_OF_DECODE}" + PASSES, [CORES], "cudnn", "flash"),
        "decode": racing("--preset=decode", [CORES], "cudnn", "flash"),
        "dropout": racing("--preset=dropout", [CORES], "cudnn", "flash"),
        "masked": racing("--preset=masked --filter=triangular|random" + PASSES, [CORES], "cudnn", "efficient", "flex"),
        "window": racing("--preset=window", [CORES], "flex"),
        "f32": racing("--preset=f32" + PASSES, [CORES], "efficient"),
        **{
            f"functions-{name}-{size}": functools.partial(Run.functions, head_size=size, passes=passes)
            for name, passes in (("forward", "forward"), ("training", "both"))
            for size in (64, 128)
        },
        "window-function": racing(
            "--shape=1,16,16384,128 --dtype=bf16 --causal --pass=forward,both",
            [CORES + " --window=511,-1", CORES + " --visible=p-j<=511"],
            preset="window function",
        ),
        "quantized": racing("--preset=quantized", side_by_side(CORES, 4)),
        "latent": Run.latent,
        "mixed": racing("--preset=mixed", side_by_side(CORES, 3)),
        "invariant": racing("--preset=decode", [CORES, CORES + " --batch-invariant"], preset="invariant"),
        "whole-calls": Run.whole_calls,
        "tornado": racing("--preset=f32" + PASSES, [TORNADO], "efficient"),
        "tornado-16-bit": racing("--preset=f32 --dtype=f16,bf16", [TORNADO]),
        "tornado-decode": racing("--preset=decode,window", [TORNADO]),
    },
    "cpu": {
        "dense": racing("--preset=cpu" + PASSES, [CPU], "cpu"),
        "decode": racing("--preset=decode --filter=kv-length=32768", [CPU], "cpu"),
        "window": racing("--preset=window --heads=1 --dtype=f32", [CPU]),
        "quantized": racing("--preset=quantized --batch=2", side_by_side(CPU, 4)),
        "onnx": Run.onnx_runtime,
    },
}


def parse_arguments() -> argparse.Namespace:
    listed = "\n".join(f"sections of {device}: {' '.join(names)}" for device, names in SECTIONS.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listed, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("what", choices=[*SECTIONS, "tables"])
    parser.add_argument("names", nargs="*", help="sections (default: all), or for tables JSON from this or attn bench")
    parser.add_argument("--output", "-o", type=Path, default=Path("results.json"), help="default: results.json")
    parser.add_argument("--settle", type=float, default=Method.settle, help="untimed seconds of a turn (%(default)s)")
    parser.add_argument("--seconds", type=float, default=Method.seconds, help="timed seconds of a turn (%(default)s)")
    parser.add_argument("--rounds", type=int, default=Method.rounds, help="turns of each contender (%(default)s)")
    parser.add_argument("--flags", default="", help="more flags for attn, such as --flags=--filter=4096x128")
    parser.add_argument("--java", help="a java command with cli and bench on its class path, in place of building")
    arguments = parser.parse_intermixed_args()
    if not (0 <= arguments.settle <= 3600 and 0 < arguments.seconds <= 3600 and arguments.rounds > 0):
        parser.error("--settle must be 0 to 3600, --seconds above 0 and at most 3600, and --rounds at least 1")
    if arguments.what == "tables":
        if not arguments.names:
            parser.error("tables needs files")
        return arguments
    known = SECTIONS[arguments.what]
    for name in set(arguments.names) - set(known):
        parser.error(f"the sections of {arguments.what} are {', '.join(known)}, not {name}")
    try:
        import peers
    except ImportError as error:
        parser.error(f"this Python cannot load PyTorch: {error}")
    if arguments.what == "gpu" and not peers.has_gpu():
        parser.error("this PyTorch finds no GPU")
    usual = [name for name in known if os.environ.get("TORNADOVM_HOME") or not name.startswith("tornado")]
    arguments.names = arguments.names or usual
    return arguments


def main() -> int:
    arguments = parse_arguments()
    run = Run(arguments)
    try:
        if arguments.what == "tables":
            run.results = [row for row in rows.load(map(Path, arguments.names)) if "status" in row]
        else:
            for name in arguments.names:
                SECTIONS[arguments.what][name](run)
    finally:
        if run.results:
            print(tables.render(run.results), end="")
    return 1 if run.failed else 0


if __name__ == "__main__":
    sys.exit(main())
