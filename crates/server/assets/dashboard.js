// The dashboard: asks the server for its blocks every second, and draws those that have changed.
(() => {
  "use strict";
  const [notice, login, token, detail, stream, search] = ["notice", "login", "token", "detail", "stream", "search"].map(
    (id) => document.getElementById(id),
  );
  const drawn = new Map();
  let timer, latest;

  function hasChanged(key, value) {
    const text = JSON.stringify(value);
    return drawn.get(key) !== text && Boolean(drawn.set(key, text));
  }

  /** Drawing anew would end a zoom, a hover or a search, so a section that is in use waits unless it was asked for. */
  function draw(id, blocks, isAsked) {
    const section = document.getElementById(id);
    const isInUse = section.querySelector(".reset:not([hidden]), .u-over:hover, .table:hover, input:focus");
    if ((isInUse && !isAsked) || !hasChanged(id, blocks)) return;
    foretide.render(section, blocks);
    // Left to themselves, charts are painted a frame later, and would blink.
    for (const canvas of section.querySelectorAll("foretide-canvas")) canvas.paint(canvas.clientWidth);
  }

  function show(view, isAsked) {
    if (hasChanged("streams", view.streams)) stream.replaceChildren(...view.streams.map((name) => new Option(name)));
    stream.value = view.stream;
    detail.hidden = view.stream === null;
    for (const id of ["overview", "forecasts", "scoreboard"]) draw(id, view[id], isAsked);
  }

  function tell(text, isFailing) {
    notice.textContent = text;
    notice.classList.toggle("failing", isFailing);
  }

  async function refresh(isAsked) {
    clearTimeout(timer);
    const turn = (latest = {});
    try {
      const query = new URLSearchParams({ stream: location.hash.slice(1), search: search.value.trim() });
      const headers = token.value ? { Authorization: `Bearer ${token.value.trim()}` } : {};
      const response = await fetch(`dashboard/view?${query}`, { headers });
      const view = await response.json();
      if (turn !== latest) return;
      login.hidden = response.status !== 401;
      if (!login.hidden) return tell(token.value ? "That is not the token" : "This server needs its token", true);
      if (response.ok) show(view, isAsked);
      tell(response.ok ? "Live" : view.error, !response.ok);
    } catch {
      if (turn !== latest) return;
      tell("The server does not answer; trying again", true);
    }
    if (!document.hidden) timer = setTimeout(refresh, 1000, false);
  }

  login.onsubmit = (event) => {
    event.preventDefault();
    refresh(true);
  };
  stream.onchange = () => {
    search.value = "";
    location.hash = stream.value;
  };
  search.oninput = onhashchange = () => refresh(true);
  document.onvisibilitychange = () => refresh(false);
  refresh(true);
})();
