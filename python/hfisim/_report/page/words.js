// Elements and numbers. Text from the run only ever becomes text nodes.

const byId = (id) => document.getElementById(id);

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

function link(target, text, className = "") {
  return Object.assign(html("a", className, text), { href: `#${target}` });
}

const numberFormat = new Intl.NumberFormat("en-US");
const grouped = (number) => numberFormat.format(number);
const counted = (number, noun) => `${grouped(number)} ${noun}${number === 1 ? "" : "s"}`;
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

function unitOf(picoseconds) {
  const units = [[1e12, "s"], [1e9, "ms"], [1e6, "us"]];
  return units.find(([size]) => Math.abs(picoseconds) >= size) ?? [1e3, "ns"];
}

function spellSpan(picoseconds, digits = 3) {
  const [size, unit] = unitOf(picoseconds);
  return `${Number((picoseconds / size).toPrecision(digits))} ${unit}`;
}

// To the microsecond at least, so that rows differ even after a timeout of seconds.
function spellInstant(picoseconds) {
  const [size, unit] = unitOf(picoseconds);
  return `${(picoseconds / size).toFixed({ s: 6, ms: 3, us: 3, ns: 0 }[unit])} ${unit}`;
}

// Each mark's sign, so that none is told by its colour alone, and its name in a count.
const MARKS = {
  fault: ["◆", "faulted"],
  lost: ["✕", "lost"],
  rhf: ["▲", "flagged"],
  nak: ["↩", "NAK"],
  resend: ["↻", "resent"],
  generation: ["⇧", "in a new generation"],
  event: ["●", "with an event"],
};

// Without the rule and the packet id, which stand beside it.
const deedIn = (text) => text.replace(/^fault\[\d+\] | \(packet \d+\)$/g, "");

const chip = (mark, text) => html("span", `chip ${mark}`, `${MARKS[mark][0]} ${text}`);
