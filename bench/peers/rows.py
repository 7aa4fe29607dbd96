"""Results, as the flat JSON objects that `attn bench` writes."""

import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

Row = dict[str, Any]

# The keys of a row that say what is computed. The others are some engine's results.
DESCRIPTION = (
    "workload preset pass dtype batch heads kv_heads length kv_length head_size causal window_left window_right "
    "query_offset scale softcap score visible dropout layout page_size mask kv_dtype value_size step flops bytes"
).split()


def load(files: Iterable[Path]) -> list[Row]:
    rows: list[Row] = []
    for file in files:
        try:
            found = json.loads(file.read_text(encoding="utf-8"))
        except (OSError, ValueError) as error:
            raise SystemExit(f"{file}: cannot be read as JSON: {error}") from error
        if not isinstance(found, list) or not all(isinstance(row, dict) and "workload" in row for row in found):
            raise SystemExit(f"{file}: is not an array of results from attn bench or a peer")
        rows += found
    return rows


def save(rows: list[Row], file: Path) -> None:
    draft = file.with_name(file.name + ".part")
    draft.write_text(json.dumps(rows, indent=1) + "\n", encoding="utf-8")
    draft.replace(file)


def description(row: Row) -> Row:
    return {key: row[key] for key in DESCRIPTION if key in row}


def rates(row: Row) -> Row:
    return {"tflops": row["flops"] / row["median_ms"] / 1e9, "tbps": row["bytes"] / row["median_ms"] / 1e9}


def whole_calls(engine: str, printed: str) -> list[Row]:
    """Reads a line 'LIBRARY on DEVICE', and lines that each have a name, a tab and microseconds."""
    lines = printed.splitlines()
    version, _, device = next((line for line in lines if " on " in line), "").partition(" on ")
    shared = {"preset": "whole calls", "pass": "forward", "engine": engine, "device": "cuda:0", "status": "ok"}
    return [
        shared | {"workload": name, "median_ms": float(micros) / 1000, "device_name": device, "version": version}
        for name, micros in (line.split("\t") for line in lines if "\t" in line)
    ]
