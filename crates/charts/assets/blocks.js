// The remaining blocks, and the way in.

function stats(figures) {
  const stat = ({ label, value, note }) => {
    const [above, below] = [label, note].map((text) => make("span", { className: "note" }, text));
    return make("div", {}, above, make("b", {}, value), below);
  };
  return make("div", { className: "stats" }, ...figures.map(stat));
}

function ranking({ title, bars }) {
  const longest = Math.max(...bars.map((bar) => bar.size)) || 1;
  const cells = bars.flatMap(({ label, size, text, colour }) => [
    make("span", { title: label }, label),
    styled(make("i"), { width: `${(100 * size) / longest}%`, background: `var(--${colour})` }),
    make("span", { className: "number" }, text),
  ]);
  return make("figure", {}, caption(title), make("div", { className: "ranking" }, ...cells));
}

/** Charts that all have the same legend share one. */
function row(blocks) {
  const cells = blocks.map(draw);
  const legends = cells.map((cell) => cell.querySelector(":scope > .legend"));
  const shares = legends.length > 1 && legends.every((legend) => legend?.isEqualNode(legends[0]));
  if (shares) legends.forEach((legend) => legend.remove());
  return make("div", {}, shares && legends[0], make("div", { className: "row" }, ...cells));
}

const KINDS = {
  heading: (text) => make("h2", {}, text),
  text: (text) => make("p", {}, text),
  note: (text) => make("p", { className: "note" }, text),
  heat_map: heatMap,
  ...{ stats, chart, ranking, table, row, gallery },
};

function draw({ kind, content }) {
  return KINDS[kind](content);
}

function render(element, blocks) {
  element.replaceChildren(...blocks.map(draw));
}
