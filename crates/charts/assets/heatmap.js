// Matrices as colours.

// Viridis, whose lightness alone carries its order.
const SIZES = ["#440154", "#414487", "#2a788e", "#22a884", "#7ad151", "#fde725"];

function blend(stops, share) {
  const place = Math.min(1, Math.max(0, share)) * (stops.length - 1);
  const index = Math.min(stops.length - 2, Math.floor(place));
  return [1, 3, 5].map((at) => {
    const [from, to] = [index, index + 1].map((stop) => parseInt(stops[stop].slice(at, at + 2), 16));
    return from + (to - from) * (place - index);
  });
}

/** The colour stops, the values at their ends, and where a value lies between them. The extremes are clipped. */
function colourScale(values, scale) {
  const sizes = Float64Array.from(values, Math.abs).filter(Boolean).sort();
  const quantile = (share) => sizes[Math.round(share * (sizes.length - 1))] ?? 1;
  const high = quantile(0.999);
  if (scale === "signed") {
    const stops = () => ["blue", "ground", "red"].map((name) => colourOf(name));
    return { stops, ends: [-high, high], share: (value) => 0.5 + value / high / 2 };
  }
  const low = Math.min(quantile(0.4), high / 2);
  return { stops: () => SIZES, ends: [low, high], share: (value) => Math.log(value / low) / Math.log(high / low) };
}

/** Some evenly spread names, each placed at the middle of its cell. */
function spread(names, landmarks, most, side) {
  const [anchor = 0, other = anchor + 1] = landmarks.map((name) => names.indexOf(name)).filter((index) => index >= 0);
  const period = Math.abs(other - anchor);
  let stride = Math.ceil(names.length / most);
  while (stride % period && period % stride) stride++;
  return names.flatMap((name, index) => {
    const place = { [side]: `${(100 * (index + 0.5)) / names.length}%` };
    return (index - anchor) % stride ? [] : styled(make("span", { title: name }, name), place);
  });
}

function heatMap({ title, labels, rows, columns, landmarks, scale, ...packed }) {
  const values = unpack(packed.values);
  const { stops, ends, share } = colourScale(values, scale);
  const picture = make("canvas", { width: columns.length, height: rows.length, role: "application", tabIndex: 0 });
  picture.ariaLabel = `Heat map: ${title}. Arrow keys read the values.`;
  const area = make("foretide-canvas", { className: "cells" }, picture);
  const [across, ramp] = [make("div", { className: "across" }), make("i")];
  area.paint = (width) => {
    const [image, colours] = [new ImageData(columns.length, rows.length), stops()];
    values.forEach((value, at) => image.data.set([...blend(colours, share(value ?? 0)), 255], 4 * at));
    picture.getContext("2d").putImageData(image, 0, 0);
    ramp.style.background = `linear-gradient(to right, ${colours})`;
    const longest = Math.min(12, Math.max(...columns.map((name) => name.length)));
    const most = Math.max(1, Math.floor(width / (6.5 * longest + 10)));
    across.replaceChildren(...spread(columns, landmarks, most, "left"));
  };
  const showTip = tooltip(area);
  const spoken = make("span", { className: "spoken", ariaLive: "polite" });
  let [row, column] = [0, 0];
  const point = (down, across) => {
    [row, column] = [clamp(Math.floor(down), 0, rows.length - 1), clamp(Math.floor(across), 0, columns.length - 1)];
    const lines = [
      [labels[0], rows[row]],
      [labels[1], columns[column]],
      ["value", withDigits(values[row * columns.length + column], 3)],
    ];
    const [x, y] = [(picture.clientWidth * (column + 0.5)) / columns.length, (picture.clientHeight * row) / rows.length];
    showTip(x, y, lines.map(([label, text]) => make("div", {}, make("span", {}, label), make("b", {}, text))));
    return lines.flat().join(" ");
  };
  picture.onpointermove = picture.onpointerdown = ({ offsetX: x, offsetY: y }) => {
    point((rows.length * y) / picture.clientHeight, (columns.length * x) / picture.clientWidth);
  };
  picture.onkeydown = (event) => {
    const move = { ArrowUp: [-1, 0], ArrowDown: [1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] }[event.key];
    if (!move) return;
    event.preventDefault();
    spoken.textContent = point(row + move[0], column + move[1]);
  };
  picture.onblur = picture.onpointerleave = () => showTip();
  const [low, high] = ends.map((end) => withDigits(end, 2));
  const key = make("div", { className: "key" }, low, ramp, high, scale === "logarithmic" && " (log scale)");
  const down = make("div", { className: "down" }, ...spread(rows, landmarks, 16, "top"));
  const [side, foot] = ["side", "foot"].map((className, at) => make("div", { className }, labels[at]));
  const map = make("div", { className: "heat" }, side, down, area, across, foot, key);
  return make("figure", {}, caption(title), map, spoken);
}
