"""Markdown tables of the results from one machine. A ratio is the peer's time over ours."""

import statistics
from collections import defaultdict
from collections.abc import Iterable

import relations
from rows import Row

OUR_ENGINES = ("tensor-core", "tornado", "cpu")

# Elsewhere the count of operations says little, and the time is what matters.
PRESETS_WITH_RATES = ("grid", "f32", "cpu", "tuning", "models")
PRESETS_WITH_TRAFFIC = ("decode", "quantized", "latent", "invariant")

Cells = dict[str, Row]


def render(rows: list[Row]) -> str:
    """Returns a section for each preset and pass, with the GPU's and the processor's apart."""
    groups: dict[tuple[bool, str, str], list[Row]] = defaultdict(list)
    for row in rows:
        groups[row["device"] == "cpu", row["preset"], row["pass"]].append(row)
    products = [row["tflops"] for row in rows if row["workload"] == "bf16 matrix product" and "tflops" in row]
    sections = [section(group, max(products, default=None)) for group in groups.values()]
    related = list(relations.lines(rows))
    among_ours = [table(["figure", "workload", "value"], related)] if related else []
    return "\n\n".join([headlines(list(groups.values())), *among_ours, machines(rows), *sections]) + "\n"


def headlines(groups: list[list[Row]]) -> str:
    """Sets each of our engines against whichever peer is the fastest at each shape."""
    lines = []
    for rows in groups:
        workloads = fastest_by_workload(rows)
        for name in dict.fromkeys(column(row) for row in rows if is_ours(row)):
            leads = {workload: found for workload, cells in workloads.items() if (found := lead(cells, name))}
            if leads:
                worst = min(leads, key=leads.__getitem__)
                mean = statistics.geometric_mean(ratio for ratio, _ in leads.values())
                lines.append([
                    f"{rows[0]['preset'] or 'other'}, {rows[0]['pass']}", name,
                    f"{mean:.2f}×{share(len(leads), len(workloads))}", f"{in_words(leads[worst])}, at {worst}",
                ])
    return table(["work", "engine", "geometric mean against the best peer", "worst shape"], lines)


def machines(rows: list[Row]) -> str:
    keys = ("device_name", "cores", "version", "java")
    facts = {(column(row), *(str(row.get(key, "")) for key in keys)) for row in rows}
    return table(["engine", "device", "host threads", "version", "Java"], sorted(facts))


def section(rows: list[Row], matrix_rate: float | None) -> str:
    first = rows[0]
    columns = list(dict.fromkeys(column(row) for row in sorted(rows, key=lambda row: not is_ours(row))))
    ours = [name for name in columns if any(is_ours(row) and column(row) == name for row in rows)]
    peers = [name for name in columns if name not in ours]
    racers = ours if peers else []
    workloads = fastest_by_workload(rows)
    lines = [
        [workload, *(cell(cells.get(name)) for name in columns),
         *(in_words(lead(cells, name)) for name in racers)]
        for workload, cells in workloads.items()
    ]
    place = "CPU" if first["device"] == "cpu" else "GPU"
    parts = [
        f"### {first['preset'] or 'other'}, {first['pass']}, {place}",
        table(["workload", *columns, *(name + " against the best peer" for name in racers)], lines),
    ]
    if ours and peers and first["preset"] in PRESETS_WITH_RATES:
        means = [[name, *(mean_ratio(workloads.values(), name, peer) for peer in peers)] for name in ours]
        parts.append(table(["geometric mean (lowest)", *peers], means))
    rates = [row["tflops"] for row in rows if is_ours(row) and "tflops" in row]
    if first["preset"] == "grid" and matrix_rate and rates:
        parts.append(f"Our best point is {max(rates) / matrix_rate:.0%} of the card's measured bf16 matrix rate.")
    return "\n\n".join(parts)


def fastest_by_workload(rows: list[Row]) -> dict[str, Cells]:
    """Keeps the lowest median of each cell, since other programs only ever slow a run down; but a failure stays."""
    found: dict[str, Cells] = defaultdict(dict)
    for row in rows:
        cells = found[row["workload"]]
        cells[column(row)] = min(
            row, cells.get(column(row), row), key=lambda r: (r["status"] != "failed", r.get("median_ms", float("inf")))
        )
    return found


def is_ours(row: Row) -> bool:
    return row["engine"] in OUR_ENGINES


def column(row: Row) -> str:
    name: str = row["engine"]
    if name == "tornado":
        name += " on " + row["device"]
    return name if row.get("repeatable", True) or row["pass"] == "forward" else name + ", fastest"


def cell(row: Row | None) -> str:
    if row is None or row["status"] != "ok":
        return "" if row is None else str(row["status"])
    if row["preset"] in PRESETS_WITH_TRAFFIC or row.get("flops") == 0:
        return f"{duration(row['median_ms'])}, {rate(row['tbps'], 'B/s')}"
    if row["preset"] in (*PRESETS_WITH_RATES, "ceilings"):
        return rate(row["tflops"], "FLOP/s")
    kept = f" ({duration(row['median_ms'] - row['summary_ms'])} with the summary kept)" if "summary_ms" in row else ""
    return duration(row["median_ms"]) + kept


def lead(cells: Cells, ours: str) -> tuple[float, str] | None:
    """Returns the best peer's time over that of one of our columns, and that peer."""
    timed = {name: row for name, row in cells.items() if row["status"] == "ok"}
    peers = [(row["median_ms"], name) for name, row in timed.items() if not is_ours(row)]
    return (min(peers)[0] / timed[ours]["median_ms"], min(peers)[1]) if ours in timed and peers else None


def in_words(found: tuple[float, str] | None) -> str:
    return f"{found[0]:.2f}× {found[1]}" if found else ""


def mean_ratio(workloads: Iterable[Cells], ours: str, peer: str) -> str:
    everything = list(workloads)
    ratios = [
        cells[peer]["median_ms"] / cells[ours]["median_ms"]
        for cells in everything
        if all(cells.get(name, {}).get("status") == "ok" for name in (ours, peer))
    ]
    some = share(len(ratios), len(everything))
    return f"{statistics.geometric_mean(ratios):.2f}× ({min(ratios):.2f}×){some}" if ratios else ""


def share(counted: int, everything: int) -> str:
    return "" if counted == everything else f", on {counted} of {everything}"


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}".rstrip(".")


def duration(milliseconds: float) -> str:
    return f"{figure(milliseconds)} ms" if milliseconds >= 1 else f"{figure(1000 * milliseconds)} µs"


def rate(tera: float, unit: str) -> str:
    return f"{figure(tera)} T{unit}" if tera >= 1 else f"{figure(1000 * tera)} G{unit}"


def table(headings: list[str], lines: Iterable[Iterable[str]]) -> str:
    rule = ["---"] * len(headings)
    return "\n".join("| " + " | ".join(line) + " |" for line in (headings, rule, *lines))
