// The dashboard: asks the server for its blocks every second, and brings the page up to date.
(() => {
  "use strict";
  const PAUSE = 1000;
  // An answer that takes longer than the first of these is late, and after the second it is asked for again.
  const [LATE, GIVEN_UP] = [2000, 30000];
  const part = (id) => document.getElementById(id);
  const [notice, login, token, stream, search] = ["notice", "login", "token", "stream", "search"].map(part);
  let timer, latest, answered;
  let page = 0;
  // It lasts as long as the tab.
  token.value = sessionStorage.getItem("token") ?? "";

  function welcome() {
    const address = new URL("v1/streams/sales", location).href.replaceAll("'", "%27");
    const curl = token.value ? `curl -H "Authorization: Bearer $FORETIDE_TOKEN"` : "curl";
    const rows = [12, 15, 14].map((sold, day) => `{"date": "2024-05-0${day + 1}", "sold": ${sold}}`);
    const text = (content) => ({ kind: "text", content });
    return [
      text("This server forecasts the rows that you send it, and it has none yet. First, create a stream:"),
      { kind: "command", content: `${curl} -X PUT '${address}' -d '{"horizon": 7}'` },
      text("Then send it some rows, and its forecast appears here:"),
      {
        kind: "command",
        content: `${curl} '${address}/observations' -H 'Content-Type: application/json' -d '[${rows.join(", ")}]'`,
      },
      { kind: "note", content: "To watch an example instead, run: foretide serve --demo" },
    ];
  }

  function show(view) {
    const names = [...stream.options].map((option) => option.value);
    if (`${names}` !== `${view.streams}`) stream.replaceChildren(...view.streams.map((name) => new Option(name)));
    if (view.stream !== stream.dataset.shown) {
      // Another stream's charts must not pass on their zoom.
      for (const id of ["forecasts", "details"]) part(id).replaceChildren();
      stream.dataset.shown = view.stream;
    }
    if (stream.value !== view.stream) stream.value = view.stream;
    // The address holds the stream that is shown, so that a new one does not take its place.
    if (view.pages > 0 && !location.hash) history.replaceState(null, "", `#${view.stream}`);
    page = view.page;
    part("demo").textContent = view.demo;
    part("demo").hidden = !view.demo;
    part("detail").hidden = view.stream === null;
    part("choice").hidden = view.streams.length < 2;
    part("paging").hidden = !view.is_wide && !search.value;
    part("place").textContent = view.place;
    part("back").disabled = page === 0;
    part("next").disabled = page + 1 >= view.pages;
    const isNew = view.streams.length ? `${view.streams}` === "sales" && !view.forecasts.length : !view.overview.length;
    foretide.render(part("welcome"), isNew ? welcome() : []);
    for (const id of ["summary", "forecasts", "details", "overview"]) foretide.render(part(id), view[id]);
  }

  function tell(text, isFailing) {
    const age = isFailing && answered ? `. What you see is from ${answered.toLocaleTimeString()}` : "";
    if (notice.textContent !== text + age) notice.textContent = text + age;
    notice.classList.toggle("failing", isFailing);
  }

  function askForToken() {
    login.hidden = false;
    sessionStorage.removeItem("token");
    tell(token.value ? "That is not the token" : "This server needs its token", true);
  }

  async function refresh() {
    clearTimeout(timer);
    const turn = (latest = {});
    const secret = token.value.trim();
    // No token has other characters, and a header cannot carry them.
    if (/[^!-~]/.test(secret)) return askForToken();
    if (document.hidden) return tell("Paused while hidden", false);
    timer = setTimeout(tell, LATE, "Waiting for the server", true);
    const query = new URLSearchParams({ stream: location.hash.slice(1), search: search.value.trim(), page });
    const options = { headers: secret ? { Authorization: `Bearer ${secret}` } : {}, signal: AbortSignal.timeout(GIVEN_UP) };
    const read = async (response) => ({ status: response.status, view: await response.json() });
    const { status, view } = await fetch(`dashboard/view?${query}`, options).then(read).catch(() => ({}));
    if (turn !== latest) return;
    clearTimeout(timer);
    if (status === 401) return askForToken();
    timer = setTimeout(refresh, PAUSE);
    if (status !== 200) return tell(view?.error ?? "The server does not answer; trying again", true);
    login.hidden = true;
    sessionStorage.setItem("token", secret);
    show(view);
    answered = new Date();
    tell("Live", false);
  }

  function turnTo(wanted) {
    page = wanted;
    refresh();
  }

  login.onsubmit = (event) => {
    event.preventDefault();
    refresh();
  };
  stream.onchange = () => (location.hash = stream.value);
  onhashchange = () => {
    search.value = "";
    turnTo(0);
  };
  search.oninput = () => turnTo(0);
  part("back").onclick = () => turnTo(Math.max(0, page - 1));
  part("next").onclick = () => turnTo(page + 1);
  document.onvisibilitychange = refresh;
  refresh();
})();
