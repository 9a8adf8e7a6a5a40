// Helpers that every kind of block uses.

/** Makes an element. Strings among its children become text, never markup. */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.filter((child) => child != null && child !== false));
  return element;
}

function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/** Reads what `packing.rs` writes. */
function unpack({ places, steps }) {
  let sum = 0;
  return steps.map((step) => (step === null ? null : Number(`${(sum += step)}e${-places}`)));
}

const darkMode = matchMedia("(prefers-color-scheme: dark)");

function colourOf(name, opacity = 1) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
  return hex + Math.round(255 * opacity).toString(16).padStart(2, "0");
}

/** Text as a search compares it, without letter case or accents. */
function folded(text) {
  // These letters have no form without their marks.
  const plain = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ð: "d", ı: "i" };
  return text.toLowerCase().normalize("NFKD").replace(/\p{M}/gu, "").replace(/[ßæœøłđðı]/g, (letter) => plain[letter]);
}

function caption(title, note) {
  return make("figcaption", {}, title && make("b", {}, title), note && make("span", { className: "note" }, note));
}

/** Adds a tooltip to `area`. Returns a function that shows lines beside a point of the area, or hides them. */
function tooltip(area) {
  const tip = area.appendChild(make("div", { className: "tip", hidden: true }));
  return (x, y, lines) => {
    tip.hidden = !lines;
    if (!lines) return;
    tip.replaceChildren(...lines);
    const left = x > area.clientWidth / 2 ? x - 14 - tip.offsetWidth : x + 14;
    const edge = area.getBoundingClientRect().left;
    const shown = Math.max(4 - edge, Math.min(left, document.documentElement.clientWidth - 4 - edge - tip.offsetWidth));
    styled(tip, { left: `${shown}px`, top: `${Math.max(0, Math.min(y, area.clientHeight - tip.offsetHeight))}px` });
  };
}

// Paper is white, and a canvas keeps the colours that it was painted in.
for (const [event, isPrinting] of [["beforeprint", true], ["afterprint", false]]) {
  addEventListener(event, () => {
    document.documentElement.classList.toggle("printing", isPrinting);
    for (const canvas of document.querySelectorAll("foretide-canvas")) canvas.paint(canvas.clientWidth);
  });
}

/** An element that calls `paint(width)` when its width or the colour scheme changes, and `dispose` when removed. */
customElements.define(
  "foretide-canvas",
  class extends HTMLElement {
    #width = 0;
    #repaint = () => this.paint((this.#width = this.clientWidth));
    // Painting changes the height, which must not happen while sizes are being observed.
    #observer = new ResizeObserver(() => {
      requestAnimationFrame(() => this.clientWidth && this.clientWidth !== this.#width && this.#repaint());
    });

    connectedCallback() {
      this.#observer.observe(this);
      darkMode.addEventListener("change", this.#repaint);
    }

    disconnectedCallback() {
      this.#width = 0;
      this.#observer.disconnect();
      darkMode.removeEventListener("change", this.#repaint);
      this.dispose?.();
    }
  },
);
