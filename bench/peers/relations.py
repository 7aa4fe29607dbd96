"""Figures that set some of our results against others of the same run, and not against a peer's."""

from collections.abc import Iterator

from rows import Row


def lines(rows: list[Row]) -> Iterator[tuple[str, str, str]]:
    """Yields what is measured, at which workload, and the figure. What lacks one of its rows is left out."""
    timed = [row for row in rows if row["status"] == "ok" and "median_ms" in row]

    def of(preset: str) -> list[Row]:
        return [row for row in timed if row["preset"] == preset and not row["engine"].startswith("torch")]

    for row, plain in pairs(of("quantized"), "kv_dtype"):
        yield "speed against 16-bit keys", row["workload"], f"{plain['median_ms'] / row['median_ms']:.2f}×"
    for row, plain in pairs(of("invariant"), "batch_invariant"):
        yield "time against the usual bits", row["workload"], f"{row['median_ms'] / plain['median_ms']:.2f}×"
    for row, plain in pairs(of("window function"), "visible"):
        yield f"time against --window, {row['pass']}", row["workload"], f"{row['median_ms'] / plain['median_ms']:.2f}×"
    copy_rate = max((row["tbps"] for row in timed if row["workload"] == "copy"), default=None)
    for row in of("latent"):
        share = f"{row['tbps'] / copy_rate:.0%} of the copy rate, " if copy_rate else ""
        yield "rates", row["workload"], f"{share}{row['tflops']:.3g} TFLOP/s"
    steps = {row["step"]: row for row in of("mixed")}
    for step, row in steps.items():
        parts = step.split("+")
        if len(parts) > 1 and all(part in steps for part in parts):
            apart = sum(steps[part]["median_ms"] for part in parts)
            yield "time against its parts apart", row["workload"], f"{row['median_ms'] / apart:.2f}×"
    if functions := of("functions"):
        slowest = max(functions, key=lambda row: float(row["compile_ms"]))
        yield "slowest first call, beyond a later one", slowest["workload"], f"{slowest['compile_ms'] / 1000:.2f} s"


def pairs(rows: list[Row], key: str) -> Iterator[tuple[Row, Row]]:
    """Yields each row that has a key, with the row of the same sizes on the same device that has not."""
    same = ("device", "pass", "batch", "heads", "length", "kv_length", "head_size", "page_size")
    plain = {tuple(row[name] for name in same): row for row in rows if key not in row}
    for row in rows:
        if key in row and (other := plain.get(tuple(row[name] for name in same))):
            yield row, other
