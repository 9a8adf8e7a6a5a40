// Numbers as text.

// Beyond these sizes, numbers are written with an exponent.
const [TINY, HUGE] = [1e-6, 1e15];

const magnitude = (value) => Math.floor(Math.log10(Math.abs(value)) + 1e-12);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));

/** A number rounded to some decimal places, which may be fewer than none. */
function withPlaces(value, places) {
  if (value == null) return "–";
  if (value === 0 && places > 6) return "0";
  const size = Math.abs(value);
  const digits = clamp(places, 0, 20);
  const text =
    size >= HUGE || (size < TINY && places > 6)
      ? value.toExponential(clamp(magnitude(value) + places, 0, 15)).replace("e+", "e")
      : value.toLocaleString("en-US", { signDisplay: "negative", minimumFractionDigits: digits, maximumFractionDigits: digits });
  return text.replaceAll("-", "−");
}

function withDigits(value, digits) {
  return withPlaces(value, value ? digits - 1 - magnitude(value) : 0);
}

/** The fewest decimal places, up to `most`, that write all of some numbers as `most` would. */
function neededPlaces(numbers, most) {
  const isExact = (places) => numbers.every((value) => !value || +value.toFixed(places) === +value.toFixed(most));
  if (most <= 0 || most > 20) return most;
  return Array.from({ length: most + 1 }, (_, places) => places).find(isExact);
}

/** The least of 1, 2 and 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  return [1, 2, 5, 10].map((first) => Number(`${first}e${magnitude(least)}`)).find((step) => step >= least);
}

/** The multiples of `step` from `low` to `high`. */
function multiples(low, high, step) {
  const first = Math.ceil(low / step - 1e-9);
  const count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: clamp(count, 0, 1000) }, (_, n) => (first + n) * step + 0);
}
