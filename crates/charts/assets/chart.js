// Charts, drawn by uPlot.

const AXIS_FONT = "11px Inter, system-ui, sans-serif";
const [HOUR, DAY] = [3600, 86400];

// For ticks at least so many seconds apart: their label, then that where a year, month, day, hour, minute or second
// begins.
const TIME_LABELS = [
  [365 * DAY, "{YYYY}", null, null, null, null, null, null, 1],
  [28 * DAY, "{MMM}", "\n{YYYY}", null, null, null, null, null, 1],
  [DAY, "{MMM} {D}", "\n{YYYY}", null, null, null, null, null, 1],
  [60, "{HH}:{mm}", "\n{MMM} {D}, {YYYY}", null, "\n{MMM} {D}", null, null, null, 1],
  [1, "{HH}:{mm}:{ss}", "\n{MMM} {D}, {YYYY}", null, "\n{MMM} {D}", null, null, null, 1],
  [0.001, ":{ss}.{fff}", "\n{MMM} {D} {HH}:{mm}", null, "\n{MMM} {D} {HH}:{mm}", null, "\n{HH}:{mm}", null, 1],
];

// The distances between ticks on an axis of numbers.
const ROUND_STEPS = Array.from({ length: 60 }, (_, n) => [1, 2, 5].map((first) => Number(`${first}e${n - 30}`))).flat();

const isFilled = (mark) => mark.style === "band" || mark.style === "layer";

function swatch(mark, opacity = 1) {
  return styled(make("i", { className: `swatch ${mark.style}` }), { color: `var(--${mark.colour})`, opacity });
}

function legend(marks) {
  const entries = new Map();
  let clear = 1;
  for (const mark of marks.filter((mark) => mark.label && marks.length > 1)) {
    if (entries.has(mark.label)) continue;
    // Bands come widest first, so each lies on those before.
    const opacity = mark.style === "band" ? 1 - (clear *= 1 - mark.opacity) : mark.opacity;
    entries.set(mark.label, make("span", {}, swatch(mark, opacity), mark.label));
  }
  return make("div", { className: "legend" }, ...entries.values());
}

/** uPlot's options for the horizontal axis, the room that a tick needs, and the name of a position by its index. */
function horizontal(axis, positions, spacing) {
  if (axis.kind === "time") {
    const timeZone = axis.zone ?? "UTC";
    const format = {
      timeZone,
      ...{ year: "numeric", month: "short" },
      ...(spacing < 27 * DAY && { weekday: "short", day: "numeric" }),
      ...(spacing < 23 * HOUR && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
      ...(spacing < 23 * HOUR && axis.zone && { timeZoneName: "short" }),
      ...(spacing < 60 && { second: "2-digit" }),
      ...(spacing < 1 && { fractionalSecondDigits: 3 }),
    };
    return {
      tzDate: (seconds) => uPlot.tzDate(new Date(1000 * seconds), timeZone),
      axis: { values: TIME_LABELS, size: 42 },
      room: 56,
      name: (index) => new Date(1000 * positions[index]).toLocaleString("en-US", format),
    };
  }
  const labelled = { size: 26, ...(axis.label && { label: axis.label, labelSize: 16, labelFont: AXIS_FONT }) };
  if (axis.kind === "numbers") {
    const name = (value) => formatNumber(value, { maximumFractionDigits: 9 });
    return {
      axis: { ...labelled, incrs: ROUND_STEPS, values: (_, ticks) => ticks.map(name) },
      room: Math.max(44, 16 + 7 * name(positions.at(-1)).length),
      name: (index) => `${name(positions[index])} ${axis.label}`,
    };
  }
  const divisors = Array.from({ length: axis.period - 1 }, (_, n) => n + 1).filter((n) => axis.period % n === 0);
  const multiples = [1, 10, 100, 1e3, 1e4, 1e5].flatMap((power) => [1, 2, 5].map((n) => n * power * axis.period));
  const values = (_, ticks) => ticks.map((tick) => axis.names[tick] ?? "");
  const incrs = [...divisors, ...multiples];
  return { axis: { ...labelled, incrs, values }, room: 64, name: (index) => axis.names[index] };
}

function valueLabels(_plot, ticks, _axis, _space, step) {
  const size = Math.max(...ticks.map(Math.abs));
  const units = [[1e12, "T"], [1e9, "B"], [1e6, "M"]];
  const [unit, suffix] = units.find(([unit]) => size >= unit && size < 1e15 && step >= unit / 100) ?? [1, ""];
  const places = -Math.floor(Math.log10(step / unit) + 1e-9);
  return ticks.map((tick) => (tick === 0 ? "0" : withPlaces(tick / unit, places) + suffix));
}

/** uPlot's columns, series and bands for some marks. */
function layers(marks, positions) {
  const [data, series, bands] = [[positions], [{}], []];
  const add = (mark, values, options) => {
    const column = positions.map((_, index) => values[index - mark.first] ?? null);
    const isAlone = (index) => column[index] !== null && column[index - 1] == null && column[index + 1] == null;
    const alone = mark.style === "bars" ? [] : [...column.keys()].filter(isAlone);
    const colour = () => colourOf(mark.colour, isFilled(mark) ? 0.4 : 1);
    const points = { show: false, filter: alone.length ? alone : null, size: 5, stroke: colour, fill: colour };
    series.push({ stroke: colour, points, ...options });
    return data.push(column) - 1;
  };
  for (const mark of [...marks.filter(isFilled), ...marks.filter((mark) => !isFilled(mark))]) {
    const fill = () => colourOf(mark.colour, mark.opacity);
    if (isFilled(mark)) {
      const edges = [mark.values, mark.lows].map((edge) => add(mark, edge, { stroke: "transparent" }));
      bands.push({ series: edges, fill });
    } else if (mark.style === "bars") {
      add(mark, mark.values, { width: 0, fill, paths: uPlot.paths.bars({ size: [0.8, 24, 1] }) });
    } else if (mark.style === "dots") {
      add(mark, mark.values, { paths: () => null, points: { show: true, size: 8, stroke: fill, fill } });
    } else {
      const dash = mark.style === "dashed" ? [5 * devicePixelRatio] : [];
      add(mark, mark.values, { width: positions.length > 150 ? 1.25 : 1.6, pxAlign: 0, dash });
    }
  }
  return { data, series, bands };
}

/** A line of the tooltip for each mark that has a value at a position. */
function readings(marks, index) {
  return marks.flatMap((mark) => {
    const [value, low] = [mark.values, mark.lows].map((values) => values[index - mark.first]);
    if (value == null || !mark.label) return [];
    const shown = (number) => withPlaces(number, mark.places);
    const text = mark.style === "band" ? `${shown(low)} to ${shown(value)}` : shown(value - (low ?? 0));
    const key = swatch(mark, mark.style === "band" ? 0.35 : 1);
    return make("div", {}, key, make("span", {}, mark.label), make("b", {}, text));
  });
}

function drawRules({ ctx, bbox, valToPos }, rules) {
  ctx.save();
  ctx.beginPath();
  for (const x of rules.map((rule) => valToPos(rule, "x", true))) {
    if (x < bbox.left || x > bbox.left + bbox.width) continue;
    ctx.moveTo(Math.round(x) + 0.5, bbox.top);
    ctx.lineTo(Math.round(x) + 0.5, bbox.top + bbox.height);
  }
  ctx.setLineDash([4 * devicePixelRatio]);
  Object.assign(ctx, { strokeStyle: colourOf("grey", 0.7), lineWidth: devicePixelRatio }).stroke();
  ctx.restore();
}

/** uPlot zooms by mouse alone. This does the same for a finger that is drawn sideways. */
function zoomByTouch(plot) {
  let start = null;
  const place = (event) => Math.max(0, Math.min(plot.over.clientWidth, event.offsetX));
  const select = (left, width) => plot.setSelect({ left, width, top: 0, height: plot.over.clientHeight }, false);
  plot.over.onpointerdown = (event) => (start = event.pointerType === "touch" ? place(event) : null);
  plot.over.onpointermove = (event) => {
    if (start !== null) select(Math.min(start, place(event)), Math.abs(place(event) - start));
  };
  plot.over.onpointerup = plot.over.onpointercancel = (event) => {
    if (start === null) return;
    const { left, width } = plot.select;
    const [min, max] = [left, left + width].map((x) => plot.posToVal(x, "x"));
    if (event.type === "pointerup" && width > 20) plot.setScale("x", { min, max });
    select(0, 0);
    start = null;
  };
}

function chart({ title, note, axis, rules, from_zero: fromZero, ...packed }) {
  const positions = unpack(packed.positions);
  const marks = packed.marks.map(({ values, lows, ...mark }) => {
    return { ...mark, places: values.places, values: unpack(values), lows: lows ? unpack(lows) : [] };
  });
  const gaps = positions.slice(1).map((position, index) => position - positions[index]);
  const spacing = gaps.length ? gaps.reduce((a, b) => Math.min(a, b)) : 1;
  const across = horizontal(axis, positions, spacing);
  const { data, series, bands } = layers(marks, positions);
  const margin = positions.length === 1 || marks.some((mark) => mark.style === "bars") ? spacing / 2 : 0;
  const whole = { min: positions[0] - margin, max: positions.at(-1) + margin };

  const extent = (_, least, most) => {
    const [low, high] = fromZero ? [Math.min(0, least), Math.max(0, most)] : [least ?? 0, most ?? 0];
    const pad = high > low ? 0.05 * (high - low) : Math.abs(high) / 10 || 1;
    return [low >= 0 ? Math.max(0, low - pad) : low - pad, high + pad];
  };
  // Ticks are no closer than the positions, so that months are never marked in days. Over several days, dates alone
  // are easier to read.
  const space = (_plot, _axis, min, max, width) => {
    const least = axis.kind === "time" && max - min > 3.5 * DAY ? Math.max(DAY, spacing) : spacing;
    return Math.max(across.room, (0.9 * least * width) / (max - min));
  };
  const indent = (_, labels) => Math.max(40, 14 + 6.6 * Math.max(0, ...(labels ?? []).map((label) => label.length)));
  const look = { font: AXIS_FONT, stroke: () => colourOf("grey") };
  const faint = { stroke: () => colourOf("faint"), width: 1 };
  const scaled = { incrs: ROUND_STEPS, size: indent, values: valueLabels };
  const border = { ...faint, show: true };

  let plot, showTip;
  const reset = make("button", { className: "reset", hidden: true }, "Reset zoom");
  reset.onclick = () => plot.setScale("x", whole);
  const options = {
    series,
    bands,
    tzDate: across.tzDate,
    padding: [12, 18, 0, 0],
    legend: { show: false },
    cursor: { y: false, points: { show: false }, drag: { dist: 6 } },
    scales: {
      x: {
        time: axis.kind === "time",
        range: (_, min, max) => (min <= positions[0] && max >= positions.at(-1) ? [whole.min, whole.max] : [min, max]),
      },
      y: { range: extent },
    },
    axes: [
      { ...look, space, gap: 3, grid: { show: false }, ticks: { ...faint, size: 5 }, border, ...across.axis },
      { ...look, ...scaled, space: 26, gap: 8, grid: faint, ticks: { show: false } },
    ],
    hooks: {
      drawAxes: [(plot) => drawRules(plot, rules)],
      setScale: [({ scales: { x } }) => (reset.hidden = x.min <= positions[0] && x.max >= positions.at(-1))],
      setCursor: [
        ({ cursor: { idx, left, top } }) => {
          if (idx == null) return showTip?.();
          showTip?.(left, top, [make("div", { className: "note" }, across.name(idx)), ...readings(marks, idx)]);
        },
      ],
    },
  };
  const canvas = make("foretide-canvas", { className: "plot", role: "img", ariaLabel: `Chart: ${title} ${note}` });
  canvas.paint = (width) => {
    const size = { width, height: canvas.clientHeight };
    if (plot) return plot.setSize(size);
    plot = new uPlot({ ...options, ...size }, data, canvas);
    showTip = tooltip(plot.over);
    zoomByTouch(plot);
  };
  canvas.dispose = () => (plot = plot?.destroy());
  return make("figure", { className: "chart" }, caption(title, note), legend(marks), canvas, reset);
}
