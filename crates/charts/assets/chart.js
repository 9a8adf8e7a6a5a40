// Charts, drawn by uPlot.

const AXIS_FONT = "11px Inter, system-ui, sans-serif";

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

/** The positions and the marks, each with a value or null at every position. A closure gets a position of its own. */
function unpackChart({ positions: packed, marks, longest_stroke: longest }) {
  const [positions, places] = [[], []];
  for (const position of unpack(packed)) {
    if (longest && position - positions.at(-1) > longest) positions.push((position + positions.at(-1)) / 2);
    places.push(positions.push(position) - 1);
  }
  const column = (values, first) => {
    const cells = positions.map(() => null);
    if (values) unpack(values).forEach((value, index) => first + index < places.length && (cells[places[first + index]] = value));
    return cells;
  };
  const spread = (mark) => {
    return { ...mark, places: mark.values.places, values: column(mark.values, mark.first), lows: column(mark.lows, mark.first) };
  };
  return { positions, stops: places.map((place) => positions[place]), marks: marks.map(spread) };
}

/** The bottom and the top of a plot of values from `least` to `most`. */
function padded(least, most, fromZero) {
  const [low, high] = fromZero ? [Math.min(0, least), Math.max(0, most)] : [least, most];
  if (!(low <= high)) return [0, 1];
  const size = Math.max(Math.abs(low), Math.abs(high));
  const pad = high - low > 1e-13 * size ? 0.05 * high - 0.05 * low : size / 10 || 1;
  return [low > -1e-9 * pad ? Math.max(0, low - pad) : low - pad, high + pad];
}

const isAlone = (values, index) => values[index] !== null && values[index - 1] == null && values[index + 1] == null;

/** uPlot's columns, series and bands for some marks. `scaled` maps their values to its own. */
function layers({ marks, positions }, scaled) {
  const [data, series, bands] = [[positions], [{}], []];
  const add = (mark, values, options) => {
    const colour = () => colourOf(mark.colour, isFilled(mark) ? 0.4 : 1);
    const filter = ({ data }, at) => {
      const alone = mark.style === "bars" ? [] : [...data[at].keys()].filter((index) => isAlone(data[at], index));
      return alone.length ? alone : null;
    };
    series.push({ stroke: colour, points: { show: false, filter, size: 5, stroke: colour, fill: colour }, ...options });
    return data.push(values.map((value) => (value === null ? null : scaled(value)))) - 1;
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

/** All that drawing a chart needs. uPlot fails on extreme values, so it gets them as shares of their range. */
function prepare(content) {
  const shown = { ...content, ...unpackChart(content) };
  const { positions, stops, marks, axis } = shown;
  const spacing = stops.length > 1 ? stops.slice(1).reduce((least, stop, at) => Math.min(least, stop - stops[at]), Infinity) : 1;
  const margin = positions.length === 1 || marks.some((mark) => mark.style === "bars") ? spacing / 2 : 0;
  const values = marks.flatMap((mark) => [...mark.values, ...mark.lows]).filter((value) => value !== null);
  const [least, most] = [Math.min, Math.max].map((pick) => values.reduce((a, b) => pick(a, b), values[0]));
  const [low, high] = padded(least, most, content.from_zero);
  const [base, unit] = [content.from_zero ? 0 : low, high / 2 - low / 2];
  const reading = (mark, at) => {
    const [value, bottom] = [mark.values[at], mark.lows[at]];
    if (value === null) return "";
    const text = (number) => withPlaces(number, Math.min(mark.places, 4 - magnitude(unit)));
    return mark.style === "band" ? `${text(bottom)} to ${text(value)}` : text(value - bottom);
  };
  return Object.assign(shown, {
    spacing,
    reading,
    across: horizontal(axis, stops, spacing),
    whole: { min: positions[0] - margin, max: positions.at(-1) + margin },
    scaled: (value) => (value - base) / unit,
    unscaled: (share) => base + share * unit,
  });
}

/** The lines of the tooltip at the position with this index. */
function readings({ marks, positions, across, reading }, at) {
  const lines = marks.filter((mark) => mark.label && mark.values[at] !== null).map((mark) => {
    const key = swatch(mark, mark.style === "band" ? 0.35 : 1);
    return make("div", {}, key, make("span", {}, mark.label), make("b", {}, reading(mark, at)));
  });
  return lines.length ? [make("div", { className: "note" }, across.name(positions[at])), ...lines] : undefined;
}

/** The columns of a table of what a chart shows. */
function valueColumns({ marks, positions, across, reading }) {
  const labelled = marks.filter((mark) => mark.label);
  const rows = [...positions.keys()].filter((at) => labelled.some((mark) => mark.values[at] !== null));
  const column = ([name, own]) => {
    const texts = rows.map((at) => own.map((mark) => reading(mark, at)).filter(Boolean).join("; "));
    return { name, texts, keys: rows.map((at) => own.find((mark) => mark.values[at] !== null)?.values[at] ?? null) };
  };
  const keys = rows.map((at) => positions[at]);
  return [{ name: "At", texts: keys.map(across.name), keys }, ...[...Map.groupBy(labelled, (mark) => mark.label)].map(column)];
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

/** uPlot's options for an axis whose ticks `find(plot, min, max)` gives. */
function ticked(find) {
  let ticks;
  const splits = (plot, _axis, min, max) => (ticks = find(plot, min, max)).map(([at]) => at);
  // uPlot hides an axis unless one of these steps suits it.
  const incrs = (_plot, _axis, min, max) => [10 ** magnitude(max - min), max - min];
  const look = { font: AXIS_FONT, stroke: () => colourOf("grey"), space: 1 };
  return { ...look, incrs, splits, values: () => ticks.map(([, label]) => label) };
}

/** uPlot's scales and axes for the chart that `current()` gives. */
function frame(current) {
  const { axis, across } = current();
  const faint = { stroke: () => colourOf("faint"), width: 1 };
  const along = (plot, min, max) => {
    const { across, spacing } = current();
    // Ticks are no closer than the positions, so that months are never marked in days.
    return across.ticks(min, max, Math.max(0.9 * spacing, ((max - min) * across.room) / (plot.width - 70)));
  };
  const up = (plot, min, max) => {
    const [low, high] = [min, max].map(current().unscaled);
    const apart = ((high / 2 - low / 2) / (plot.height - 50)) * 52;
    return valueTicks(low, high, apart).map(([at, label]) => [current().scaled(at), label]);
  };
  const indent = (_, labels) => Math.max(40, 14 + 6.6 * Math.max(0, ...(labels ?? []).map((label) => label.length)));
  const label = axis.label && { label: axis.label, labelSize: 16, labelFont: AXIS_FONT };
  const [ticks, border] = [{ ...faint, size: 5 }, { ...faint, show: true }];
  const span = (_, min, max) => {
    const { positions, whole } = current();
    return min <= positions[0] && max >= positions.at(-1) ? [whole.min, whole.max] : [min, max];
  };
  const extent = (_, least, most) => {
    const { scaled, unscaled, from_zero: fromZero } = current();
    return padded(unscaled(least ?? 0), unscaled(most ?? 1), fromZero).map(scaled);
  };
  return {
    scales: {
      x: { time: false, range: span },
      y: { range: extent },
    },
    axes: [
      { ...ticked(along), ...label, size: across.size, gap: 3, grid: { show: false }, ticks, border },
      { ...ticked(up), size: indent, gap: 8, grid: faint, ticks: { show: false } },
    ],
  };
}

function chart(content) {
  let shown, plot, looks, showTip, zoom;
  const [heading, key, values] = [caption(), legend([]), make("div", { hidden: true })];
  const reset = make("button", { hidden: true }, "Reset zoom");
  const toggle = make("button", { ariaExpanded: false }, "Values");
  const spoken = make("span", { className: "spoken", ariaLive: "polite" });
  const canvas = make("foretide-canvas", { className: "plot", role: "application", tabIndex: 0 });
  const tools = make("div", { className: "tools" }, reset, toggle);
  const top = make("div", { className: "top" }, heading, tools);
  const figure = make("figure", { className: "chart" }, top, key, canvas, spoken, values);

  const listValues = () => values.hidden || render(values, [{ kind: "table", content: valueColumns(shown) }]);
  const onScale = ({ scales: { x } }) => {
    reset.hidden = x.min <= shown.positions[0] && x.max >= shown.positions.at(-1);
    zoom = reset.hidden ? null : { min: x.min, max: x.max };
  };
  const onCursor = ({ cursor: { idx, left, top } }) => showTip?.(left, top, idx == null ? undefined : readings(shown, idx));
  const keepZoom = (wanted) => plot.setScale("x", wanted?.max > shown.positions[0] ? wanted : shown.whole);

  canvas.paint = (width) => {
    const size = { width, height: canvas.clientHeight };
    if (plot) return plot.batch(() => plot.setSize(size));
    const { data, ...drawn } = layers(shown, shown.scaled);
    const hooks = { drawAxes: [(plot) => drawRules(plot, shown.rules)], setScale: [onScale], setCursor: [onCursor] };
    const cursor = { y: false, points: { show: false }, drag: { dist: 6 } };
    const options = { ...drawn, ...size, ...frame(() => shown), hooks, cursor, padding: [12, 18, 0, 0], legend: { show: false } };
    const wanted = zoom;
    plot = new uPlot(options, data, canvas);
    if (wanted) keepZoom(wanted);
    showTip = tooltip(plot.over);
    zoomByTouch(plot);
  };
  canvas.dispose = () => (plot = plot?.destroy());
  canvas.onkeydown = (event) => {
    if (!plot || !steer(plot, shown.stops, event)) return;
    event.preventDefault();
    const lines = readings(shown, plot.cursor.idx) ?? [];
    spoken.textContent = lines.map((line) => [...line.childNodes].map((part) => part.textContent).join(" ")).join(",");
  };
  canvas.onblur = () => plot?.setCursor({ left: -10, top: -10 });
  reset.onclick = () => (keepZoom(null), canvas.focus());
  toggle.onclick = () => {
    toggle.ariaExpanded = !(values.hidden = !values.hidden);
    listValues();
  };

  figure.update = (content) => {
    shown = prepare(content);
    const { title, note, marks } = shown;
    heading.replaceChildren(...caption(title, note).childNodes);
    key.replaceChildren(...legend(marks).childNodes);
    canvas.ariaLabel = `Chart: ${title} ${note}. ${KEYS_HINT}`;
    listValues();
    const before = looks;
    looks = JSON.stringify(marks.map(({ style, colour }) => [style, colour]));
    if (!plot) return;
    if (looks === before) {
      plot.setData(layers(shown, shown.scaled).data, false);
      return keepZoom(zoom);
    }
    const { left, top } = plot.cursor;
    canvas.dispose();
    canvas.paint(canvas.clientWidth);
    // The new plot can place its cursor once it has laid itself out.
    queueMicrotask(() => plot?.setCursor({ left, top }));
  };
  figure.update(content);
  return figure;
}
