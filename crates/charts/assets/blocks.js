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

function command(text) {
  const code = make("code", {}, text);
  const button = make("button", {}, "Copy");
  button.onclick = async () => {
    // Browsers offer the clipboard only to secure pages. Elsewhere the text is left selected.
    getSelection().selectAllChildren(code);
    await navigator.clipboard?.writeText(text);
    button.textContent = navigator.clipboard ? "Copied" : "Selected";
  };
  return make("div", { className: "command" }, code, button);
}

/** Charts that all have the same legend share one. */
function row(blocks) {
  const [shared, cells] = [legend([]), make("div", { className: "row" })];
  const element = make("div", {}, shared, cells);
  element.update = (blocks) => {
    render(cells, blocks);
    const legends = [...cells.children].map((cell) => cell.querySelector(":scope > .legend"));
    const shares = legends.length > 1 && legends.every((legend) => legend && legend.innerHTML === legends[0].innerHTML);
    legends.forEach((legend) => legend && (legend.hidden = shares));
    shared.replaceChildren(...(shares ? legends[0].cloneNode(true).childNodes : []));
    shared.hidden = !shares;
  };
  element.update(blocks);
  return element;
}

const KINDS = {
  heading: (text) => make("h2", {}, text),
  text: (text) => make("p", {}, text),
  note: (text) => make("p", { className: "note" }, text),
  heat_map: heatMap,
  ...{ command, stats, chart, ranking, table, row, gallery },
};

/** What tells a block from the others beside it, however its content changes. */
function identity({ kind, content }) {
  return `${kind} ${content.title ?? content[0]?.name ?? ""}`;
}

/** Makes an element show some blocks. Those that it shows already stay in place, with their zoom, page and focus. */
function render(element, blocks) {
  const drawn = Map.groupBy(element.children, (child) => child.identity);
  const wanted = blocks.map((block) => {
    const source = JSON.stringify(block.content);
    const old = drawn.get(identity(block))?.shift();
    if (old?.source === source) return old;
    old?.update?.(block.content);
    return Object.assign(old?.update ? old : KINDS[block.kind](block.content), { source, identity: identity(block) });
  });
  [...element.childNodes].filter((child) => !wanted.includes(child)).forEach((child) => child.remove());
  wanted.forEach((child, at) => element.children[at] === child || element.insertBefore(child, element.children[at] ?? null));
}
