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
const speedOf = row => `${figure(row.tflops)} TFLOP/s, ${figure(row.median_ms)} ms`;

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
  const cells = groupBy(rows, row => `${row.block_m} ${row.block_n}`).map(([, alike]) => {
    const row = alike.some(isTimed) ? fastest(alike.filter(isTimed)) : alike[0];
    const marks = [row === fastest(timed) && "best", alike.some(each => each.default) && "default"].filter(Boolean);
    return {
      value: [across.indexOf(row.block_n), down.indexOf(row.block_m), row.tflops ?? 0],
      timed: isTimed(row),
      caption: isTimed(row) ? [figure(row.tflops), marks.join(", ")].join("\n").trim() : row.status,
      tip: `${tilingOf(row)}\n${isTimed(row) ? speedOf(row) : String(row.reason ?? "").replace(/(.{60}\S*) /g, "$1\n")}`,
    };
  });
  const layer = (data, color) => ({
    type: "heatmap", data, itemStyle: {borderColor: "#fff", borderWidth: 2},
    label: {show: true, color, lineHeight: 14, formatter: cell => cell.data.caption},
  });
  const speeds = cells.filter(cell => cell.timed).map(cell => cell.value[2]);
  return {
    grid: GRID,
    xAxis: axis("BLOCK_N (keys)", "category", {data: across}),
    yAxis: axis("BLOCK_M (queries)", "category", {data: down, nameGap: 44}),
    visualMap: [
      {show: false, seriesIndex: 0, min: Math.min(...speeds), max: Math.max(...speeds), inRange: {color: ["#fdf6e0", "#b9e0c4", "#58aee0"]}},
      {show: false, seriesIndex: 1, inRange: {color: ["#eceff3", "#eceff3"]}},
    ],
    series: [layer(cells.filter(cell => cell.timed), "#10151c"), layer(cells.filter(cell => !cell.timed), "#6b7482")],
  };
}

function speedByLength(rows, colourOf) {
  const lengths = rising(rows.map(row => row.kv_length));
  const decoding = rows.every(row => intensity(row) < MEMORY_BOUND);
  const series = groupBy(rows, placeOf).map(([name, own]) => ({
    name, type: "line", color: colourOf(name), symbolSize: 8,
    data: own.toSorted((a, b) => a.kv_length - b.kv_length).map(row => ({
      value: [lengths.indexOf(row.kv_length), decoding ? row.tbps : row.tflops],
      tip: `${name}\n${problemOf(row)}\n${speedOf(row)}`,
    })),
  }));
  return withLegend(series.map(line => line.name), {
    xAxis: axis("keys", "category", {data: lengths}),
    yAxis: speedAxis(decoding ? "TB/s" : "TFLOP/s", scaleFor(rows)),
    series,
  });
}

/** A processor beside a GPU is a flat line at zero unless the scale is logarithmic. */
function scaleFor(rows) {
  return fastest(rows).tflops > 30 * Math.min(...rows.map(row => row.tflops)) ? "log" : "value";
}

function speedByPlace(rows, colourOf) {
  const ranked = rows.toSorted((a, b) => a.tflops - b.tflops);
  const decoding = intensity(rows[0]) < MEMORY_BOUND;
  return {
    grid: {left: 8, right: 96, top: 4, bottom: 4, containLabel: true},
    xAxis: {type: "value", show: false},
    yAxis: {type: "category", data: ranked.map(placeOf), axisLabel: {width: 240, overflow: "truncate"}},
    series: [{
      type: "bar",
      label: {show: true, position: "right", formatter: bar => `${figure(bar.value)} ${decoding ? "TB/s" : "TFLOP/s"}`},
      data: ranked.map(row => ({
        value: decoding ? row.tbps : row.tflops, itemStyle: {color: colourOf(placeOf(row))}, tip: `${placeOf(row)}\n${speedOf(row)}`,
      })),
    }],
  };
}

function roofline(rows, colourOf) {
  const [left, right] = [Math.min(1, ...rows.map(intensity)), 2 * Math.max(100, ...rows.map(intensity))];
  const points = groupBy(rows, placeOf).map(([name, own]) => ({
    name, type: "scatter", color: colourOf(name), symbolSize: 9,
    data: own.map(row => ({value: [intensity(row), row.tflops], tip: `${name}\n${problemOf(row)}\n${speedOf(row)}`})),
  }));
  const roofs = groupBy(rows, row => row.device_name).map(([, own]) => {
    const peak = fastest(own).tflops;
    const bandwidth = Math.max(...own.map(row => row.tflops / intensity(row)));
    const sloped = own.some(row => intensity(row) < MEMORY_BOUND);
    const ridge = {value: [peak / bandwidth, peak]};
    const note = (text, position) => ({show: true, position, color: "#525c6b", formatter: () => text});
    return {
      type: "line", color: "#8a93a1", symbolSize: 1, silent: true, lineStyle: {type: "dashed", width: 1.5},
      data: [
        ...(sloped ? [{value: [left, left * bandwidth], label: note(`${figure(bandwidth)} TB/s`, [12, 0])}, ridge] : [[left, peak]]),
        {value: [right, peak], label: note(`${figure(peak)} TFLOP/s`, [-90, -16])},
      ],
    };
  });
  return withLegend(points.map(each => each.name), {
    xAxis: axis("operations for each byte read or written", "log", {axisLabel: {formatter: figure}}),
    yAxis: speedAxis("TFLOP/s", "log"),
    series: [...points, ...roofs],
  });
}
