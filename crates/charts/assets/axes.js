// Where ticks fall and what they say, as `ticks.rs` has it for pictures. A tick is a place and a label.
//
// Times are worked out on the data's clock, written as if it were UTC, so that the reader's own zone never enters.

const [HOUR, DAY] = [3600, 86400];
const MONTH = 30.436875 * DAY;
const MONDAY = 4 * DAY;
const TIME_STEPS = [
  ...[1, 60].flatMap((unit) => [1, 2, 5, 10, 15, 30].map((n) => n * unit)),
  ...[1, 2, 3, 6, 12, 24, 48, 72, 168, 336].map((n) => n * HOUR),
  ...[1, 2, 3, 6, 12].map((n) => n * MONTH),
];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

/** Round values, at least `least` apart. */
function valueTicks(low, high, least) {
  const step = roundStep(least);
  const size = Math.max(Math.abs(low), Math.abs(high));
  const units = [[1e12, "T"], [1e9, "B"], [1e6, "M"]];
  const [unit, suffix] = units.find(([unit]) => size >= unit && size < HUGE && step >= unit / 100) ?? [1, ""];
  const label = (at) => (at === 0 ? "0" : withPlaces(at / unit, -magnitude(step / unit)) + suffix);
  return multiples(low, high, step).map((at) => [at, label(at)]);
}

/** A function that gives how many seconds a zone's clock is ahead of UTC at an instant. */
function offsets(timeZone) {
  if (!timeZone) return () => 0;
  const format = new Intl.DateTimeFormat("en-US", { timeZone, timeZoneName: "longOffset" });
  return (instant) => {
    const [, sign, hours = 0, minutes = 0, seconds = 0] = /GMT(?:(.)(\d+):(\d+)(?::(\d+))?)?/.exec(format.format(1000 * instant));
    return (sign === "+" ? 1 : -1) * (hours * HOUR + minutes * 60 + +seconds);
  };
}

/** A time as finely as ticks `step` apart need, and the rest of its date. */
function timeLabels(wall, step, months) {
  const time = new Date(Math.round(1000 * wall));
  const [year, month] = [`${time.getUTCFullYear()}`, time.getUTCMonth()];
  const day = `${MONTHS[month]} ${time.getUTCDate()}`;
  const clock = time.toISOString().slice(-13, -1);
  if (step < 1) return [clock.slice(5), `${day}, ${year} ${clock.slice(0, 5)}`];
  if (step < DAY) return [clock.slice(0, step < 60 ? 8 : 5), `${day}, ${year}`];
  if (step < MONTH) return [day, year];
  if (step < 11 * MONTH) return [months === 3 ? `Q${Math.floor(month / 3) + 1}` : MONTHS[month], year];
  return [year, ""];
}

function roundTimes(low, high, step) {
  if (step < MONTH) return multiples(low - MONDAY, high - MONDAY, step).map((time) => time + MONDAY);
  const [first, last] = [low, high].map((wall) => new Date(1000 * wall)).map((it) => 12 * it.getUTCFullYear() + it.getUTCMonth());
  const start = (month) => new Date(0).setUTCFullYear(0, month) / 1000;
  return multiples(first, last, Math.round(step / MONTH)).map(start).filter((wall) => wall >= low);
}

function timeAxis({ zone, months }, spacing) {
  const offset = offsets(zone);
  const format = new Intl.DateTimeFormat("en-US", {
    ...{ timeZone: zone ?? "UTC", weekday: "short", year: "numeric", month: "short", day: "numeric" },
    ...(spacing < 23 * HOUR && { hour: "2-digit", minute: "2-digit", hourCycle: "h23" }),
    ...(spacing < 23 * HOUR && zone && { timeZoneName: "short" }),
    ...(spacing < 60 && { second: "2-digit" }),
    ...(spacing < 1 && { fractionalSecondDigits: 3 }),
  });
  const ticks = (low, high, apart) => {
    // Over more than a few days, dates alone are easier to read.
    const least = Math.max(apart, high - low > 3.5 * DAY ? DAY : 0, 0.9 * months * MONTH, 0.001);
    const years = () => 12 * MONTH * roundStep(least / (12 * MONTH));
    const step = least < 1 ? roundStep(least) : (TIME_STEPS.find((step) => step >= least) ?? years());
    let before = "";
    const all = roundTimes(low + offset(low), high + offset(high), step).map((wall) => {
      const [label, context] = timeLabels(wall, step, months);
      const [[day, year], [, yearBefore]] = [context, before].map((date) => date.split(", "));
      const news = context === before ? "" : year && year === yearBefore ? day : context;
      before = context;
      return [wall - offset(wall - offset(wall)), `${label}\n${news}`, wall];
    });
    // An hour that the clock skips has no place.
    return all.filter(([at, , wall]) => Math.abs(at + offset(at) - wall) < 1 || step >= DAY);
  };
  const name = (at) => (months ? timeLabels(at, months * MONTH, months).join(" ").trim() : format.format(1000 * at));
  return { ticks, name, room: 64, size: 42 };
}

/** The `ticks(low, high, apart)` of a horizontal axis, the `name` of a position, and the `room` that a tick needs. */
function horizontal(axis, positions, spacing) {
  if (axis.kind === "time") return timeAxis(axis, spacing);
  if (axis.kind === "numbers") {
    const places = neededPlaces(positions, 9);
    const name = (at) => `${withPlaces(at, places)} ${axis.label}`.trim();
    return { ticks: valueTicks, name, room: Math.max(44, 16 + 7 * withPlaces(positions.at(-1), places).length), size: 26 };
  }
  const divisors = Array.from({ length: axis.period }, (_, n) => n + 1).filter((n) => axis.period % n === 0);
  const ticks = (low, high, apart) => {
    const step = divisors.find((step) => step >= apart) ?? axis.period * roundStep(apart / axis.period);
    return multiples(low, high, step).map((at) => [at, axis.names[at] ?? ""]);
  };
  return { ticks, name: (at) => axis.names[at] ?? "", room: 64, size: 26 };
}
