// The plots, on one axis. The engine's columns are equal in busy time, and the longest silences
// get a break of their own between them.

const PLOT = { left: 44, right: 386, height: 44, titleHeight: 24, stripHeight: 12, breakWidth: 12 };
const MOST_BREAKS = 4;
const STRIPS = ["faults", "errors", "resends"];
const PLOT_ORDER = ["header", "eager", "credits"];

const rateFormat = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

class Axis {
  constructor({ edges, silences }) {
    this.edges = edges;
    this.columns = edges.length - 1;
    const whole = edges.at(-1) - edges[0];
    const all = silences.map(([column, start, length]) => ({ column, start, length }));
    const longest = [...all].sort((a, b) => b.length - a.length).slice(0, MOST_BREAKS);
    const standsOut = (silence) => longest.includes(silence) && silence.length >= whole / 100;
    this.breaks = all.filter(standsOut);
    this.lesserSilences = all.filter((silence) => !this.breaks.includes(silence));
    this.columnWidth = (PLOT.right - PLOT.left - this.breaks.length * PLOT.breakWidth) / this.columns;
  }

  // Of a column's left edge. A break follows its column.
  x(column) {
    const breaks = this.breaks.filter((silence) => silence.column < column).length;
    return PLOT.left + column * this.columnWidth + breaks * PLOT.breakWidth;
  }

  columnAt(time) {
    return Math.min(Math.max(this.edges.findLastIndex((edge) => edge <= time), 0), this.columns - 1);
  }

  columnUnder(x) {
    return Math.max(this.edges.slice(1).findLastIndex((_, column) => this.x(column) <= x), 0);
  }

  duration(column) {
    return Math.max(this.edges[column + 1] - this.edges[column], 1);
  }
}

// In Gb/s. Where packets are few, each column is averaged with its neighbours, but not over a break.
function asRate(bytes, axis) {
  const rates = bytes.map((amount, column) => (8000 * amount) / axis.duration(column));
  const reach = Math.ceil((3 * axis.columns) / (bytes.filter(Boolean).length + 16));
  // The last column is unfinished, and so has less say.
  const lastWeight = Math.min(axis.duration(axis.columns - 1) / axis.duration(Math.max(axis.columns - 2, 0)), 1);
  return rates.map((_, column) => {
    let [total, weights] = [0, 0];
    for (let other = column - reach; other <= column + reach; other += 1) {
      const [low, high] = [Math.min(other, column), Math.max(other, column)];
      if (!(other in rates) || axis.breaks.some((each) => low <= each.column && each.column < high)) continue;
      const weight = (reach + 1 - (high - low)) * (other === axis.columns - 1 ? lastWeight : 1);
      total += weight * rates[other];
      weights += weight;
    }
    return total / weights;
  });
}

// Packets give the finer picture. But a tiny message travels in its header, and a backend may show
// no packets, so where they carry less than was verified, the verified bytes are plotted instead.
// Those count a whole message at once, and so can exceed the link's rate.
function goodputOf({ goodput, "bytes verified": verified }) {
  const totals = verified?.all.map((total) => Math.max(total, 0)) ?? [0];
  if (sum(goodput?.all ?? []) >= 0.9 * totals.at(-1)) return goodput;
  const all = totals.map((total, column) => total - (totals[column - 1] ?? 0));
  return { all, lines: [], nodes: Infinity, title: "Goodput by completions" };
}

// A ring starts empty, and its first filling is no shortage.
function onceStocked(lows) {
  const first = lows.findIndex((low) => low >= 0);
  const isFilling = lows[first] === 0 && lows.some((low) => low > 0);
  const stocked = lows.findIndex((low, column) => low > 0 && !(lows[column + 1] > low));
  return isFilling ? [...lows].fill(-1, 0, stocked) : lows;
}

class Plots {
  constructor(chart, node, onPick) {
    this.axis = new Axis(chart);
    this.root = svg("svg", { role: "img", "aria-label": "Levels and goodput over time" });
    this.y = 0;
    this.frames = [];
    this.readouts = [];
    const goodput = goodputOf(chart.plots);
    if (goodput) this.addPlot("goodput", goodput, node);
    const rank = (name) => (PLOT_ORDER.findIndex((word) => name.includes(word)) + 100) % 100;
    const names = Object.keys(chart.plots).filter((name) => ![...STRIPS, "goodput", "bytes verified"].includes(name));
    for (const name of names.sort((a, b) => rank(a) - rank(b))) {
      this.addPlot(name, chart.plots[name], node);
    }
    this.y += 6;
    for (const name of STRIPS) if (name in chart.plots) this.addStrip(name, chart.plots[name].all);
    this.addAxis();
    this.root.setAttribute("viewBox", `0 0 ${PLOT.right + 2} ${this.y + 32}`);
    this.follow(onPick);

    const skips = chart.silences.length ? "The axis skips silences, and gives the longest in bold. " : "";
    const caption = `${skips}The bar on the axis is the ladder's view: click a plot to move it.`;
    byId("plots").replaceChildren(this.root, html("p", "dim", caption));
  }

  add(tag, attributes, ...children) {
    return this.root.appendChild(svg(tag, attributes, ...children));
  }

  addFrame(height) {
    this.frames.push([this.y, height]);
    this.add("rect", { class: "frame", x: PLOT.left, y: this.y, width: PLOT.right - PLOT.left, height });
    this.y += height;
  }

  // One node's line, those of two nodes, or one line for all.
  chooseLines(plot, node, isRate) {
    const own = plot.lines.filter((line) => line.node === node);
    const carriesData = (line) => !isRate || sum(line.values) >= sum(plot.all) / 100;
    const lines = own.length ? own : plot.nodes <= 2 ? plot.lines.filter(carriesData) : null;
    const name = (line) => `${isRate ? "to " : ""}node ${line.node}`;
    if (lines) return lines.map((line) => ({ ...line, name: name(line) })).sort((a, b) => a.node - b.node);
    const extreme = `${plot.is_supply ? "lowest" : "highest"} node`;
    return [{ ...plot.lines[0], values: plot.all, name: isRate ? "all nodes" : extreme }];
  }

  addPlot(name, plot, node) {
    const isRate = name === "goodput";
    const lines = this.chooseLines(plot, node, isRate);
    if (isRate) for (const line of lines) line.values = asRate(line.values, this.axis);
    if (plot.is_supply) for (const line of lines) line.values = onceStocked(line.values);
    const spell = (value) => (value < 0 ? "–" : isRate ? rateFormat.format(value) : grouped(value));
    const known = (line) => line.values.filter((value) => value >= 0);
    const extremeOf = (line) => (plot.is_supply ? Math.min : Math.max)(...known(line));
    const top = Math.max(...lines.flatMap(known), isRate ? 1e-9 : 1);
    const sign = plot.is_supply ? 1 : -1;
    const worst = [...lines].sort((a, b) => sign * (extremeOf(a) - extremeOf(b)))[0];
    const limit = worst.capacity ? ` of ${grouped(worst.capacity)}` : "";
    const where = isRate ? "" : ` at node ${worst.node}`;
    const summary = `${plot.is_supply ? "low" : "peak"} ${spell(extremeOf(worst))}${limit}${where}`;

    this.y += PLOT.titleHeight;
    const title = (plot.title ?? name[0].toUpperCase() + name.slice(1)) + (isRate ? ", Gb/s" : "");
    this.add("text", { class: "title", x: 0, y: this.y - 6 }, title);
    const readout = this.add("text", { x: PLOT.right, y: this.y - 6, "text-anchor": "end" }, summary);
    this.readouts.push((column) => {
      const values = lines.map((line) => `${line.name}: ${spell(line.values[column ?? 0])}`);
      readout.textContent = column === null ? summary : values.join(", ");
    });
    const topLabel = spell(top).length <= 6 ? spell(top) : top.toExponential(0).replace("+", "");
    this.add("text", { x: PLOT.left - 5, y: this.y + 10, "text-anchor": "end" }, topLabel);
    this.addFrame(PLOT.height);
    this.add("text", { x: PLOT.left - 5, y: this.y, "text-anchor": "end" }, "0");
    lines.forEach((line, index) => this.addLine(line.values, top, index > 0));
    this.addLegend(lines);
  }

  addLine(values, top, isSecond) {
    const yOf = (value) => (this.y - (value / top) * (PLOT.height - 4)).toFixed(1);
    const first = Math.max(values.findIndex((value) => value >= 0), 0);
    const steps = values.slice(first).map((value, at) => `V${yOf(value)}H${this.axis.x(first + at + 1).toFixed(1)}`);
    const path = `M${this.axis.x(first)} ${yOf(values[first])}${steps.join("")}`;
    if (!isSecond) this.add("path", { class: "area", d: `${path}V${this.y}H${this.axis.x(first)}Z` });
    this.add("path", { class: isSecond ? "line second" : "line", d: path });
  }

  // Only where it differs from the plot above.
  addLegend(lines) {
    const legend = lines.map((line) => line.name).join();
    if (legend === this.lastLegend) return;
    this.lastLegend = legend;
    this.y += 13;
    lines.forEach((line, index) => {
      const x = PLOT.left + index * 90;
      this.add("path", { class: index ? "line second" : "line", d: `M${x} ${this.y - 4}h16` });
      this.add("text", { x: x + 20, y: this.y }, line.name);
    });
    this.y += 1;
  }

  addStrip(name, counts) {
    this.addFrame(PLOT.stripHeight);
    this.add("text", { x: PLOT.left - 5, y: this.y - 2, "text-anchor": "end" }, name);
    const [most, width] = [Math.max(...counts), Math.max(this.axis.columnWidth, 1.5)];
    const bar = (count, column) =>
      count ? `M${this.axis.x(column)} ${this.y}v${-4 - (7 * count) / most}h${width}V${this.y}Z` : "";
    this.add("path", { class: name, d: counts.map(bar).join("") });
  }

  addAxis() {
    const { axis } = this;
    const taken = [];
    const label = (x, text, line, className = "") => {
      const half = text.length * 3 + 3;
      const centre = Math.min(x, PLOT.right - half + 4);
      if (taken.some((other) => other.line === line && Math.abs(other.centre - centre) < other.half + half)) return;
      taken.push({ line, centre, half });
      this.add("path", { class: "tick", d: `M${x} ${this.y}v${line ? 20 : 7}` });
      this.add("text", { class: className, x: centre, y: this.y + 18 + 13 * line, "text-anchor": "middle" }, text);
    };
    for (const { column, length } of [...axis.breaks].sort((a, b) => b.length - a.length)) {
      const x = axis.x(column + 1) - PLOT.breakWidth;
      for (const [y, height] of this.frames) this.add("rect", { class: "break", x, y, width: PLOT.breakWidth, height });
      label(x + PLOT.breakWidth / 2, spellSpan(length), 1, "title");
      taken.push({ line: 0, centre: x + PLOT.breakWidth / 2, half: 1 });
    }
    for (const { column } of axis.lesserSilences) {
      this.add("path", { class: "tick", d: `M${axis.x(column + 1)} ${this.y}v3` });
    }
    // After a break, times count from its end.
    for (const share of [0, 1, 0.5, 0.25, 0.75]) {
      const column = share ? Math.round(share * axis.columns) : axis.columnAt(0);
      const before = axis.breaks.findLast((silence) => silence.column < column);
      const since = before ? before.start + before.length : 0;
      const time = share ? `${before ? "+" : ""}${spellSpan(Math.max(axis.edges[column] - since, 0))}` : "0";
      label(axis.x(column), time, 0);
    }
    this.inView = this.add("rect", { class: "in-view", y: this.y + 1, height: 4, rx: 2 });
  }

  follow(onPick) {
    const cursor = this.add("path", { class: "cursor" });
    const columnOf = (event) => {
      const point = new DOMPoint(event.clientX, event.clientY);
      return this.axis.columnUnder(point.matrixTransform(this.root.getScreenCTM().inverse()).x);
    };
    const point = (column) => {
      const marks = this.frames.map(([y, height]) => `M${this.axis.x(column ?? 0)} ${y}v${height}`);
      cursor.setAttribute("d", column === null ? "" : marks.join(""));
      for (const readout of this.readouts) readout(column);
    };
    this.root.onpointermove = (event) => point(columnOf(event));
    this.root.onpointerleave = () => point(null);
    this.root.onclick = (event) => onPick(this.axis.edges[columnOf(event)]);
  }

  showView(from, until) {
    const x = this.axis.x(this.axis.columnAt(from));
    this.inView.setAttribute("x", x);
    this.inView.setAttribute("width", Math.max(this.axis.x(this.axis.columnAt(until) + 1) - x, 4));
  }
}
