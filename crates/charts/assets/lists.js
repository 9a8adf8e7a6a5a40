// Tables and galleries, which show one page of their matches at a time.

// Up to this many items that are shown one at a time get a button each.
const MOST_CHOICES = 30;

/** A search box and page buttons. `show` gets the indices to display; `arrange(order)` sets their order. */
function browser(names, perPage, show) {
  const folded = names.map((name) => name.toLowerCase());
  const search = make("input", { type: "search", placeholder: "Search by name", ariaLabel: "Search by name" });
  const status = make("span", { className: "note", role: "status" });
  const [back, next] = ["Previous", "Next"].map((label) => make("button", {}, label));
  const choice = (name) => make("button", { className: "choice", title: name }, name);
  const choices = perPage === 1 && names.length <= MOST_CHOICES ? names.map(choice) : [];
  let order = [...names.keys()];
  let page = 0;
  const turnTo = (wanted) => {
    const query = search.value.trim().toLowerCase();
    const isExact = (index) => folded[index] === query;
    const matches = order.filter((index) => folded[index].includes(query)).sort((a, b) => isExact(b) - isExact(a));
    const [from, to] = [(page = wanted), page + 1].map((page) => Math.min(matches.length, page * perPage));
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
  back.hidden = next.hidden = names.length <= perPage || choices.length > 0;
  status.hidden = choices.length > 0;
  const arrange = (wanted = order) => {
    order = wanted;
    turnTo(0);
  };
  return { controls: make("div", { className: "controls" }, search, ...choices, status, back, next), arrange };
}

const ROWS_PER_PAGE = 12;

/** The decimal places that give numbers of like size four digits, or null if they differ too much to share any. */
function sharedPlaces(numbers) {
  const sizes = Float64Array.from(numbers, Math.abs).filter(Boolean).sort();
  return sizes.at(-1) < 100 * sizes[0] ? 3 - Math.floor(Math.log10(sizes.at(-1))) : null;
}

function table(given) {
  const columns = given.map((column) => ({ ...column, places: column.places ?? sharedPlaces(column.numbers ?? []) }));
  const cells = columns.map((column) => column.texts ?? column.numbers);
  const names = columns.find((column) => column.texts)?.texts ?? cells[0].map(String);
  const className = (column) => (column.texts ? "" : "number");
  const shown = ({ texts, numbers, places }, row) => {
    if (texts) return texts[row];
    return places === null ? withDigits(numbers[row], 4) : withPlaces(numbers[row], places);
  };
  const body = make("tbody");
  const line = (row) => make("tr", {}, ...columns.map((c) => make("td", { className: className(c) }, shown(c, row))));
  const { controls, arrange } = browser(names, ROWS_PER_PAGE, (rows) => body.replaceChildren(...rows.map(line)));
  const heads = columns.map((column, at) => {
    const head = make("th", { className: className(column), scope: "col" }, make("button", {}, column.name));
    const compare = column.texts ? new Intl.Collator("en", { numeric: true }).compare : (a, b) => a - b;
    head.onclick = () => {
      const descends = head.ariaSort ? head.ariaSort === "ascending" : !column.texts;
      heads.forEach((other) => (other.ariaSort = null));
      head.ariaSort = descends ? "descending" : "ascending";
      const inOrder = (a, b) => (a === null) - (b === null) || (descends ? -1 : 1) * compare(a, b);
      arrange([...names.keys()].sort((a, b) => inOrder(cells[at][a], cells[at][b])));
    };
    return head;
  });
  arrange();
  const grid = make("table", {}, make("thead", {}, make("tr", {}, ...heads)), body);
  const scroller = make("div", { className: "scroller" }, grid);
  return make("div", { className: "table" }, names.length > ROWS_PER_PAGE && controls, scroller);
}

function openParcel(parcel) {
  const bytes = Uint8Array.from(atob(parcel), (character) => character.charCodeAt(0));
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).json();
}

function gallery({ names, parcels, per_page: perPage, per_parcel: perParcel }) {
  const content = make("div");
  let latest;
  const { controls, arrange } = browser(names, perPage, async (indices) => {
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
    render(content, perPage > 1 ? [{ kind: "row", content: blocks }] : blocks);
  });
  arrange();
  return make("div", { className: "gallery" }, names.length > 1 && controls, content);
}
