// Reading and zooming a chart without a mouse.

const KEYS_HINT = "Arrow keys read the values, plus and minus zoom, and Escape resets.";

/** uPlot zooms by mouse alone. This does the same for a finger that is drawn sideways. */
function zoomByTouch(plot) {
  let start = null;
  const place = (event) => clamp(event.offsetX, 0, plot.over.clientWidth);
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

/** Moves a chart's cursor among `stops`, or zooms around it. Returns whether the key does anything. */
function steer(plot, stops, { key, ctrlKey, metaKey, altKey }) {
  if (ctrlKey || metaKey || altKey || !stops.length) return false;
  const [first, last] = [plot.data[0][0], plot.data[0].at(-1)];
  const { min, max } = plot.scales.x;
  const held = plot.data[0][plot.cursor.idx];
  const index = held === undefined ? -1 : stops.findLastIndex((stop) => stop <= held);
  const leap = Math.ceil(stops.length / 10);
  const moves = { ArrowRight: 1, ArrowLeft: -1, PageDown: leap, PageUp: -leap, Home: -Infinity, End: Infinity };
  const factors = { "+": 0.5, "=": 0.5, "-": 2, Escape: Infinity };
  if (!(key in moves || key in factors)) return false;
  const at = stops[index < 0 && key in factors ? stops.length >> 1 : clamp(index + (moves[key] ?? 0), 0, stops.length - 1)];
  const width = clamp((max - min) * (factors[key] ?? 1), (4 * (last - first)) / stops.length, last - first);
  const left = clamp(key in factors || at < min || at > max ? at - width / 2 : min, first, last - width);
  plot.batch(() => plot.setScale("x", width < last - first ? { min: left, max: left + width } : { min: first, max: last }));
  plot.setCursor({ left: Math.max(0, plot.valToPos(at, "x")), top: 0 });
  return true;
}
