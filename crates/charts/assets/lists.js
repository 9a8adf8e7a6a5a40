// Tables and galleries, which show one page of their matches at a time.

// Up to this many items that are shown one at a time get a button each.
const MOST_CHOICES = 30;

/** A search box and page buttons. `show` gets the indices to display; `list` sets the names and their order. */
function browser(perPage, show) {
  const search = make("input", { type: "search", placeholder: "Search by name", ariaLabel: "Search by name" });
  const status = make("span", { className: "note", role: "status" });
  const [back, next] = ["Previous", "Next"].map((label) => make("button", {}, label));
  let [names, order, choices, page] = [[], [], [], 0];
  const turnTo = (wanted) => {
    const query = folded(search.value.trim());
    const isExact = (index) => names[index] === query;
    const matches = order.filter((index) => names[index].includes(query)).sort((a, b) => isExact(b) - isExact(a));
    page = clamp(wanted, 0, Math.ceil(matches.length / perPage) - 1);
    const [from, to] = [page, page + 1].map((page) => Math.min(matches.length, page * perPage));
    const [first, last, total] = [from + 1, to, matches.length].map((count) => withPlaces(count, 0));
    status.textContent = matches.length ? `${from + 1 < to ? `${first}–` : ""}${last} of ${total}` : "No match";
    [back.disabled, next.disabled] = [page === 0, to === matches.length];
    choices.forEach((choice, index) => {
      choice.hidden = !matches.includes(index);
      choice.ariaPressed = index === matches[from];
      choice.onclick = () => turnTo(matches.indexOf(index));
    });
    show(matches.slice(from, to));
  };
  search.oninput = () => turnTo(0);
  back.onclick = () => turnTo(page - 1);
  next.onclick = () => turnTo(page + 1);
  const list = (given, arranged = [...given.keys()], wanted = page) => {
    [names, order] = [given.map(folded), arranged];
    if (perPage === 1 && names.length <= MOST_CHOICES) {
      choices = given.map((name) => make("button", { className: "choice", title: name }, name));
      search.after(...choices);
    }
    back.hidden = next.hidden = names.length <= perPage || choices.length > 0;
    status.hidden = choices.length > 0;
    turnTo(wanted);
  };
  return { controls: make("div", { className: "controls" }, search, status, back, next), list };
}

const ROWS_PER_PAGE = 12;

/** A function that writes a column's cell. Numbers of like size share their places, and get no zeros that none needs. */
function cellWriter({ texts, numbers, places }) {
  if (texts) return (row) => texts[row];
  const sizes = Float64Array.from(numbers, Math.abs).filter(Boolean).sort();
  const shared = sizes.at(-1) < 100 * sizes[0] ? neededPlaces(numbers, 3 - magnitude(sizes.at(-1))) : null;
  const own = (value) => (value ? neededPlaces([value], 3 - magnitude(value)) : 0);
  return (row) => withPlaces(numbers[row], places ?? shared ?? own(numbers[row]));
}

/** A column has `texts` or `numbers`. Texts with `keys` are sorted by those. */
function table(given) {
  let columns, writers, sorted;
  const className = ({ numbers, keys }, at) => (numbers || (keys && at > 0) ? "number" : "");
  const [heads, body] = [make("tr"), make("tbody")];
  const cell = (row) => (column, at) => make("td", { className: className(column, at) }, writers[at](row));
  const line = (row) => make("tr", {}, ...columns.map(cell(row)));
  const { controls, list } = browser(ROWS_PER_PAGE, (rows) => body.replaceChildren(...rows.map(line)));
  const arrange = (page) => {
    const names = columns.find((column) => column.texts)?.texts ?? columns[0].numbers.map(String);
    const order = [...names.keys()];
    columns.forEach((column, at) => {
      const isSorted = column.name === sorted?.name;
      heads.children[at].ariaSort = isSorted ? (sorted.descends ? "descending" : "ascending") : null;
      if (!isSorted) return;
      const cells = column.keys ?? column.numbers ?? column.texts;
      const compare = cells === column.texts ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
      const inOrder = (a, b) => (a === null) - (b === null) || (sorted.descends ? -1 : 1) * compare(a, b);
      order.sort((a, b) => inOrder(cells[a], cells[b]));
    });
    controls.hidden = names.length <= ROWS_PER_PAGE;
    list(names, order, page);
  };
  const head = (column, at) => {
    const onclick = () => {
      sorted = { name: column.name, descends: sorted?.name === column.name ? !sorted.descends : !column.texts };
      arrange(0);
    };
    return make("th", { className: className(column, at), scope: "col", onclick }, make("button", {}, column.name));
  };
  const scroller = make("div", { className: "scroller" }, make("table", {}, make("thead", {}, heads), body));
  const element = make("div", { className: "table" }, controls, scroller);
  element.update = (given) => {
    const names = (columns) => JSON.stringify(columns?.map((column) => column.name));
    if (names(given) !== names(columns)) heads.replaceChildren(...given.map(head));
    [columns, writers] = [given, given.map(cellWriter)];
    arrange();
  };
  element.update(given);
  return element;
}

function openParcel(parcel) {
  const bytes = Uint8Array.from(atob(parcel), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

function gallery({ names, parcels, per_page: perPage, per_parcel: perParcel, no_match: noMatch }) {
  const content = make("div");
  let latest;
  const { controls, list } = browser(perPage, async (indices) => {
    latest = indices;
    const opened = new Map();
    const item = async (index) => {
      const parcel = Math.floor(index / perParcel);
      if (!opened.has(parcel)) opened.set(parcel, openParcel(parcels[parcel]));
      return (await opened.get(parcel))[index % perParcel];
    };
    const blocks = (await Promise.all(indices.map(item))).flat();
    // A later search may have overtaken this one.
    if (latest !== indices) return;
    // Long charts get more width.
    const longest = Math.max(0, ...blocks.map((block) => block.content.positions?.steps.length ?? 0));
    content.className = perPage === 1 ? "" : blocks.length <= 3 || longest > 600 ? "few" : longest > 140 ? "wide" : "";
    const found = perPage > 1 ? [{ kind: "row", content: blocks }] : blocks;
    // Items have charts of the same names, which must not pass on their zoom.
    if (perPage === 1) content.replaceChildren();
    render(content, blocks.length ? found : [{ kind: "text", content: noMatch }]);
  });
  list(names);
  return make("div", { className: "gallery" }, names.length > 1 && controls, content);
}
