// Lays out the page. Whatever comes from a row enters the document as a text node.

const COLOURS = ["#1f5fa8", "#e07b13", "#2c9153", "#c23b4b", "#7a55b5", "#0f9aa8", "#8c6239", "#d162a8", "#6b7482"];
const MACHINE_COLUMNS = ["engine", "device", "device_name", "device_details", "processor", "cores", "os", "java", "version"];
const RESULT_COLUMNS = [
  "workload", "pass", "engine", "device", "block_m", "block_n", "threads", "stages", "splits", "median_ms", "noise", "tflops", "tbps",
  "status", "reason",
];
const CHANGE_COLUMNS = ["verdict", "change", "workload", "pass", "noise", "before_ms", "median_ms", "engine", "device", "block_m", "block_n", "reason"];
const VERDICTS = ["broken", "slower", "faster", "same", "new", "missing"];

/** The heading and the text of each column that has a unit. */
const UNITS = {
  median_ms: ["time", time],
  before_ms: ["before", time],
  noise: ["noise", percent],
  change: ["change", change],
  tflops: ["speed", tera => rate(tera, "FLOP/s")],
  tbps: ["traffic", tera => rate(tera, "B/s")],
};

const allRows = JSON.parse(document.getElementById("rows").textContent);
const places = distinct(allRows.map(placeOf));
const colourOf = place => COLOURS[places.indexOf(place) % COLOURS.length];
const kernelNames = distinct(allRows.flatMap(row => Object.keys(row.kernel_ms ?? {})));
const colourOfKernel = kernel => COLOURS[kernelNames.indexOf(kernel) % COLOURS.length];

function add(parent, tag, className = "", text = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), {className, textContent: text}));
}

function addSection(title, explanation, className) {
  const section = add(document.querySelector("main"), "section");
  add(section, "h2", "", title);
  add(section, "p", "", explanation);
  return add(section, "div", className);
}

/** Adds a section of charts, each with a title, a note, ECharts options and perhaps a height, if there are any. */
function addCharts(title, explanation, charts) {
  const section = charts.length > 0 && addSection(title, explanation, "figures");
  for (const {title, note = "", options, height = 360, wide = false} of charts) {
    const frame = add(section, "figure", wide ? "wide" : "");
    const caption = add(frame, "figcaption");
    add(caption, "b", "", title);
    add(caption, "span", "", note);
    const canvas = add(frame, "div");
    canvas.style.height = `${height}px`;
    const chart = echarts.init(canvas, null, {renderer: "svg"});
    chart.setOption({animation: false, tooltip: {renderMode: "richText", confine: true, formatter: item => item.data.tip}, ...options});
    new ResizeObserver(() => chart.resize()).observe(canvas);
  }
}

function addTable(title, explanation, rows, columns) {
  const shown = columns.filter(column => rows.some(row => (row[column] ?? "") !== ""));
  const table = add(addSection(title, explanation, "scroll"), "table");
  const heading = add(table, "tr");
  shown.forEach(column => add(heading, "th", UNITS[column] ? "number" : "", UNITS[column]?.[0] ?? column.replaceAll("_", " ")));
  for (const row of rows) {
    const line = add(table, "tr", shown.includes("verdict") ? row.verdict : "");
    for (const column of shown) {
      const value = row[column] ?? "";
      const kind = typeof value === "number" ? "number" : String(value).length < 40 ? "short" : "long";
      add(line, "td", kind, kind === "number" && UNITS[column] ? UNITS[column][1](value) : value);
    }
  }
}

function sweepChart([title, rows]) {
  const timed = rows.filter(isTimed);
  const raced = timed.find(row => "gain" in row);
  const verdict = raced
    ? ` Time of the default against ${raced.block_m}×${raced.block_n}, by turns: ${change(raced.gain)} (${change(raced.gain_low)} to ${change(raced.gain_high)}).`
    : "";
  const height = Math.max(240, GRID.top + GRID.bottom + 48 * distinct(rows.map(row => row.block_m)).length);
  return {title, height, note: `In ${measureOf(timed).name}. Best: ${tilingOf(fastest(timed))}.${verdict}`, options: heatMap(rows)};
}

/** Names what problems must share to lie on one line against length. */
function familyOf(row) {
  return problemOf(row).replace(/ \d+x\d+x\d+x(\d+)/, " head size $1").replace(/ kv-length=\d+/, " long keys");
}

/** Splits a family by batch and heads if it has two problems of one length. */
function families(rows) {
  return groupBy(rows, familyOf).flatMap(([name, family]) => {
    const crowded = distinct(family.map(problemOf)).length > distinct(family.map(row => row.kv_length)).length;
    return crowded ? groupBy(family, row => `${name}, batch ${row.batch}, ${row.heads} heads`) : [[name, family]];
  });
}

function layOut() {
  const best = groupBy(allRows.filter(isTimed), row => problemOf(row) + placeOf(row)).map(([, rows]) => fastest(rows));
  const shown = best.filter(row => row.preset !== "roof");
  const lines = families(shown).filter(([, rows]) => distinct(rows.map(row => row.kv_length)).length > 1);
  const single = shown.filter(row => !lines.some(([, rows]) => rows.includes(row)));
  const sweeps = groupBy(allRows.filter(row => "default" in row), row => `${problemOf(row)}: ${placeOf(row)}`);
  const sized = best.filter(row => intensity(row) > 0);
  const compared = VERDICTS.flatMap(verdict => allRows.filter(row => row.verdict === verdict));

  if (compared.length > 0) {
    addTable("Before and after", "A change of time counts only beyond its noise. The rest of the page shows the later results.", compared, CHANGE_COLUMNS);
  }
  addCharts("Tilings", "The fastest tiling with each size of tile; framed cells cannot be told from the best. " +
    "Point at a cell for the rest of its tiling, or for why it did not run.",
    sweeps.filter(([, rows]) => rows.some(isTimed)).map(sweepChart));
  addCharts("Speed against length", "Device time alone, with each engine's fastest tiling.",
    lines.map(([title, rows]) => ({title, options: speedByLength(rows, colourOf)})));
  addCharts("Speed at one length", "Measure several, as with --length=1024,4096, to see speed against length.",
    groupBy(single, problemOf).map(([title, rows]) => ({title, height: 12 + 30 * rows.length, options: speedByPlace(rows, colourOf)})));
  addCharts("Where the time goes", "Each kernel's share of a call, by the device's own clock.",
    shown.filter(row => row.kernel_ms).map(row => ({
      title: `${problemOf(row)}: ${placeOf(row)}`, height: 48 + 20 * Object.keys(row.kernel_ms).length, options: kernelShares(row, colourOfKernel),
    })));
  addCharts("Roofline", "A roof is the best that any row reached on that device: flat for arithmetic, and sloped for memory if a row is bound by it.",
    sized.length === 0 ? [] : [{title: "", wide: true, height: 480, options: roofline(sized, colourOf)}]);
  addTable("Machines", "", groupBy(allRows.filter(row => row.device_name), placeOf).map(([, rows]) => rows[0]), MACHINE_COLUMNS);
  addTable("All rows", `${allRows.length} in all.`, allRows, RESULT_COLUMNS);
}

layOut();
