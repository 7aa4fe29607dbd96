// Each function here turns rows into the options of one ECharts chart. Tooltips are drawn as text, never as HTML.
"use strict";

const GRID = {left: 64, right: 28, top: 16, bottom: 52};

/** Below this many operations a byte, memory sets the speed on any device. */
const MEMORY_BOUND = 16;

const figure = value => Number(value.toPrecision(3)).toString();
const distinct = values => [...new Set(values)];
const rising = values => distinct(values).sort((a, b) => a - b);
const fastest = rows => rows.reduce((a, b) => (b.tflops > a.tflops ? b : a));
const isTimed = row => row.tflops > 0 && row.median_ms > 0;
const intensity = row => row.flops / row.bytes;
const problemOf = row => `${row.workload ?? "unnamed"}, ${row.pass ?? "forward"}`;
const tilingOf = row => `${row.block_m}×${row.block_n}, threads ${row.threads}, stages ${row.stages}, splits ${row.splits}`;
const noiseOf = row => row.noise ?? row.spread ?? 0;
const percent = share => `${(100 * share).toFixed(1)}%`;
const change = share => (share < 0 ? "−" : "+") + percent(Math.abs(share));
const time = ms => (ms >= 10000 ? `${figure(ms / 1000)} s` : ms < 1 ? `${figure(ms * 1000)} µs` : `${figure(ms)} ms`);
const speedOf = row => `${rate(row.tflops, "FLOP/s")}, ${time(row.median_ms)} ± ${percent(noiseOf(row))}`;

/** Returns the unit that fits a rate which is given in 10^12 a second, and the factor that leads to it. */
function unitFor(tera, base) {
  const steps = tera > 0 ? Math.min(3, Math.max(0, Math.ceil(-Math.log10(tera) / 3))) : 0;
  return {name: "TGMk"[steps] + base, factor: 1000 ** steps};
}

function rate(tera, base) {
  const unit = unitFor(tera, base);
  return `${figure(tera * unit.factor)} ${unit.name}`;
}

/** Returns what some rows are measured in: bytes a second if memory bounds them all, and otherwise operations. */
function measureOf(rows) {
  const [key, base] = rows.every(row => intensity(row) < MEMORY_BOUND) ? ["tbps", "B/s"] : ["tflops", "FLOP/s"];
  const unit = unitFor(Math.max(...rows.map(row => row[key])), base);
  return {name: unit.name, of: row => row[key] * unit.factor, text: row => rate(row[key], base)};
}

/** Returns whether a row is no further behind the best than their noise explains. */
function isTied(row, best) {
  return row.median_ms / best.median_ms - 1 <= Math.hypot(noiseOf(row), noiseOf(best));
}

/** Names an engine on a device. A card that an engine reaches in several ways has an id for each. */
function placeOf(row) {
  const way = row.engine === "tornado" ? row.device : row.engine;
  return `${way} on ${row.device_name ?? "an unnamed device"}`;
}

function groupBy(rows, key) {
  const groups = new Map();
  rows.forEach(row => groups.set(key(row), [...(groups.get(key(row)) ?? []), row]));
  return [...groups];
}

function axis(name, type, more = {}) {
  return {name, type, nameLocation: "middle", nameGap: 32, ...more};
}

function speedAxis(name, type, more = {}) {
  return axis(name, type, {nameGap: 48, axisLabel: {formatter: figure}, ...more});
}

/** Leaves a line above the plot for each entry of the legend that may need one. */
function withLegend(names, options) {
  return {...options, legend: {data: names, left: GRID.left}, grid: {...GRID, top: 16 + 22 * Math.min(names.length, 5)}};
}

function heatMap(rows) {
  const [across, down] = [rising(rows.map(row => row.block_n)), rising(rows.map(row => row.block_m))];
  const timed = rows.filter(isTimed);
  const [best, measure] = [fastest(timed), measureOf(timed)];
  const cells = groupBy(rows, row => `${row.block_m} ${row.block_n}`).map(([, alike]) => {
    const row = alike.some(isTimed) ? fastest(alike.filter(isTimed)) : alike[0];
    const tied = isTimed(row) && isTied(row, best);
    const marks = [tied && (row === best ? "best" : "≈ best"), alike.some(each => each.default) && "default"].filter(Boolean);
    return {
      value: [across.indexOf(row.block_n), down.indexOf(row.block_m), row.tflops ?? 0],
      timed: isTimed(row),
      tied,
      caption: isTimed(row) ? [figure(measure.of(row)), ...marks].join("\n") : row.status,
      tip: `${tilingOf(row)}\n${isTimed(row) ? speedOf(row) : String(row.reason ?? "").replace(/(.{60}\S*) /g, "$1\n")}`,
    };
  });
  const layer = (data, color, borderColor = "#fff") => ({
    type: "heatmap", data, itemStyle: {borderColor, borderWidth: 2},
    label: {show: true, color, fontSize: 11, lineHeight: 12, formatter: cell => cell.data.caption},
  });
  const speeds = cells.filter(cell => cell.timed).map(cell => cell.value[2]);
  return {
    grid: GRID,
    xAxis: axis("BLOCK_N (keys)", "category", {data: across}),
    yAxis: axis("BLOCK_M (queries)", "category", {data: down, nameGap: 44}),
    visualMap: [
      {show: false, seriesIndex: [1, 2], min: Math.min(...speeds), max: Math.max(...speeds), inRange: {color: ["#fdf6e0", "#b9e0c4", "#58aee0"]}},
      {show: false, seriesIndex: 0, inRange: {color: ["#eceff3", "#eceff3"]}},
    ],
    series: [
      layer(cells.filter(cell => !cell.timed), "#6b7482"),
      layer(cells.filter(cell => cell.timed && !cell.tied), "#10151c"),
      layer(cells.filter(cell => cell.tied), "#10151c", "#10151c"),
    ],
  };
}

function speedByLength(rows, colourOf) {
  const lengths = rising(rows.map(row => row.kv_length));
  const measure = measureOf(rows);
  const series = groupBy(rows, placeOf).map(([name, own]) => ({
    name, type: "line", color: colourOf(name), symbolSize: 8,
    data: own.toSorted((a, b) => a.kv_length - b.kv_length).map(row => ({
      value: [lengths.indexOf(row.kv_length), measure.of(row)],
      tip: `${name}\n${problemOf(row)}\n${speedOf(row)}`,
    })),
  }));
  return withLegend(series.map(line => line.name), {
    xAxis: axis("keys", "category", {data: lengths}),
    yAxis: speedAxis(measure.name, scaleFor(rows)),
    series,
  });
}

/** A processor beside a GPU is a flat line at zero unless the scale is logarithmic. */
function scaleFor(rows) {
  return fastest(rows).tflops > 30 * Math.min(...rows.map(row => row.tflops)) ? "log" : "value";
}

function speedByPlace(rows, colourOf) {
  const ranked = rows.toSorted((a, b) => a.tflops - b.tflops);
  const measure = measureOf(rows);
  return {
    grid: {left: 8, right: 96, top: 4, bottom: 4, containLabel: true},
    xAxis: {type: "value", show: false},
    yAxis: {type: "category", data: ranked.map(placeOf), axisLabel: {width: Math.min(240, innerWidth / 3), overflow: "truncate"}},
    series: [{
      type: "bar",
      label: {show: true, position: "right", formatter: bar => bar.data.caption},
      data: ranked.map(row => ({
        value: measure.of(row), caption: measure.text(row), itemStyle: {color: colourOf(placeOf(row))},
        tip: `${placeOf(row)}\n${speedOf(row)}`,
      })),
    }],
  };
}

/** One bar of a call, divided among its kernels. */
function kernelShares(row, colourOf) {
  const kernels = Object.entries(row.kernel_ms);
  const total = kernels.reduce((sum, [, ms]) => sum + ms, 0);
  const series = kernels.map(([kernel, ms]) => ({
    name: `${kernel} ${percent(ms / total)}`, type: "bar", stack: "call", barWidth: 24, color: colourOf(kernel),
    data: [{value: ms, tip: `${kernel}\n${time(ms)}`}],
  }));
  return {
    legend: {left: 0, top: 36, orient: "vertical", selectedMode: false, itemGap: 6},
    grid: {left: 4, right: 4, top: 4, height: 28},
    xAxis: {type: "value", show: false, max: total},
    yAxis: {type: "category", show: false},
    series,
  };
}

function roofline(rows, colourOf) {
  const [left, right] = [Math.min(1, ...rows.map(intensity)), 2 * Math.max(100, ...rows.map(intensity))];
  const unit = unitFor(fastest(rows).tflops, "FLOP/s");
  const points = groupBy(rows, placeOf).map(([name, own]) => ({
    name, type: "scatter", color: colourOf(name), symbolSize: 9,
    data: own.map(row => ({value: [intensity(row), row.tflops * unit.factor], tip: `${name}\n${problemOf(row)}\n${speedOf(row)}`})),
  }));
  const roofs = groupBy(rows, row => row.device_name).map(([, own]) => {
    const peak = fastest(own).tflops;
    const bandwidth = Math.max(...own.map(row => row.tflops / intensity(row)));
    const sloped = own.some(row => intensity(row) < MEMORY_BOUND);
    const ridge = {value: [peak / bandwidth, peak * unit.factor]};
    const note = (text, position) => ({show: true, position, color: "#525c6b", formatter: () => text});
    const foot = {value: [left, left * bandwidth * unit.factor], label: note(rate(bandwidth, "B/s"), [12, 0])};
    return {
      type: "line", color: "#8a93a1", symbolSize: 1, silent: true, lineStyle: {type: "dashed", width: 1.5},
      data: [
        ...(sloped ? [foot, ridge] : [[left, peak * unit.factor]]),
        {value: [right, peak * unit.factor], label: note(rate(peak, "FLOP/s"), [-90, -16])},
      ],
    };
  });
  return withLegend(points.map(each => each.name), {
    xAxis: axis("operations for each byte read or written", "log", {axisLabel: {formatter: figure}}),
    yAxis: speedAxis(unit.name, "log"),
    series: [...points, ...roofs],
  });
}
