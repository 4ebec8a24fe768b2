// The ladder diagram: a lane for each node, and a row for each packet or event, in order of time.

const ROWS_PER_UNFOLDING = 100;
const MOST_LANE_HEADS = 12;

class Ladder {
  // Shows all of the run's rows, or those that involve one node.
  constructor(run, node, endRow) {
    this.run = run;
    const involves = (row) => isLeftOut(row) || row.src === node || row.dst === node;
    this.rows = node === null ? run.rows : run.rows.filter(involves);
    this.shown = chooseShown(this.rows, run.failed_packet);
    this.layOutLanes();
    byId("rows").replaceChildren(this.draw(0, this.rows.length), endRow);
  }

  nameOf(node) {
    if (node < this.run.nodes) return `node ${node}`;
    return "only_node" in this.run ? "others" : "no node";
  }

  layOutLanes() {
    const lanes = nodesIn(this.rows);
    this.isLabelled = lanes.length <= 2;
    const margin = 28;
    const spread = this.isLabelled ? 400 : Math.min(280, 90 * (lanes.length - 1));
    const xOf = (index) => margin + Math.round((index * spread) / Math.max(lanes.length - 1, 1));
    this.x = new Map(lanes.map((node, index) => [node, xOf(index)]));

    const every = lanes.length <= MOST_LANE_HEADS ? 1 : Math.ceil(lanes.length / 4);
    const named = lanes.filter((_, index) => index % every === 0);
    const lifeline = (node) =>
      `linear-gradient(var(--rule), var(--rule)) ${this.x.get(node)}px 0 / 1.5px 100% no-repeat`;
    const { style, classList } = byId("scroller");
    style.setProperty("--lanes-width", `${spread + 2 * margin}px`);
    style.setProperty("--lifelines", named.map(lifeline).join() || "none");
    classList.toggle("labelled", this.isLabelled);

    const heads = named.map((node, index) => {
      const isBrief = (index > 0 || named.length > 8) && lanes.length > 5 && node < this.run.nodes;
      return placed(html("b", "", isBrief ? node : this.nameOf(node)), this.x.get(node));
    });
    byId("lane-heads").replaceChildren(
      html("time", "", "time"),
      html("span", "id", "id"),
      html("div", "lanes", ...heads),
    );
  }

  // Each element knows its rows, as `from` and `to`.
  draw(from, to) {
    const drawn = document.createDocumentFragment();
    for (let index = from, end; index < to; index = end) {
      const row = this.rows[index];
      end = index + 1;
      let element;
      if (!this.shown[index]) {
        while (end < to && !this.shown[end]) end += 1;
        element = this.drawCounts(countRows(this.rows.slice(index, end)), "fold", "");
        Object.assign(element, { tabIndex: 0, role: "button", title: "Unfold" });
      } else if (isLeftOut(row)) {
        element = this.drawCounts(row, "left-out", " left out of this page");
      } else {
        if (row.silence) drawn.append(band("silence", "", `${spellSpan(row.silence)} of silence`));
        element = isPacket(row) ? this.drawPacket(row) : this.drawNote(row);
      }
      drawn.append(Object.assign(element, { from: index, to: end }));
    }
    return drawn;
  }

  drawCounts(counts, kind, verb) {
    const element = band(kind, spellInstant(counts.at), ...describeCounts(counts, verb));
    element.dataset.packets = packetsIn(counts);
    return element;
  }

  drawPacket(row) {
    const marks = new Set(remarksOf(row).map(([mark]) => mark));
    const start = this.x.get(row.src);
    const reach = (this.x.get(row.dst) - start) * (marks.has("lost") && !("flight" in row) ? 0.6 : 1);
    const arrow = html("div", ["arrow", ...marks, reach < 0 ? "back" : ""].join(" "));
    const lanes = html("div", "lanes");
    lanes.append(placed(arrow, Math.min(start, start + reach), Math.max(Math.abs(reach), 10)));
    const said = html("div", "said");
    if (this.isLabelled) {
      lanes.append(placed(Object.assign(html("div", "label", row.text), { title: row.text }), 34, 388));
    } else {
      const end = (node) => (node < this.run.nodes ? node : this.nameOf(node));
      said.append(html("span", "dim", `${end(row.src)}→${end(row.dst)}`), html("span", "", row.text));
    }
    said.append(...briefRemarks(row));
    const isBlamed = row.id && row.id === this.run.failed_packet;
    if (isBlamed) said.append(html("span", "chip fault", "✕ named in the failure"));

    const id = row.id ? link(`packet-${row.id}`, `#${row.id}`, "id") : html("span", "id");
    const element = html("div", "row packet", html("time", "", spellInstant(row.at)), id, lanes, said);
    element.classList.toggle("hit", marks.has("fault"));
    element.classList.toggle("blamed", Boolean(isBlamed));
    element.dataset.packets = 1;
    if (row.id) element.dataset.id = row.id;
    return element;
  }

  drawNote(row) {
    const [mark, label, text] = row.remarks[0];
    const said = html("div", "said");
    if (mark !== "event") said.append(chip(mark, mark === "generation" ? "new generation" : label));
    said.append(html("span", "", mark === "fault" ? deedIn(text) : text));
    if (row.about) said.append(link(`packet-${row.about}`, `#${row.about}`));
    const lanes = html("div", "lanes", placed(html("div", "dot"), this.x.get(row.src)));
    const kind = mark === "fault" ? "row note hit" : "row note";
    return html("div", kind, html("time", "", spellInstant(row.at)), html("span", "id"), lanes, said);
  }

  elementOf(index) {
    return [...byId("rows").children].find(({ from, to }) => from <= index && index < to);
  }

  unfold(fold, from = fold.from, to = fold.from + ROWS_PER_UNFOLDING) {
    this.shown.fill(true, Math.max(from, fold.from), Math.min(to, fold.to));
    fold.replaceWith(this.draw(fold.from, fold.to));
  }

  // The row's own element, unfolded with its neighbours if need be.
  reveal(index) {
    if (!this.shown[index]) this.unfold(this.elementOf(index), index - 3, index + 4);
    return this.elementOf(index);
  }
}

function nodesIn(rows) {
  const nodes = new Set(rows.flatMap((row) => [row.src, row.dst]));
  nodes.delete(undefined);
  return [...nodes].sort((a, b) => a - b);
}

function placed(element, left, width) {
  element.style.left = `${left}px`;
  if (width) element.style.width = `${width}px`;
  return element;
}

function band(kind, time, ...children) {
  const parts = [html("time", "", time), html("div", "lanes"), html("div", "band", ...children)];
  return html("div", `row ${kind}`, ...parts);
}

// What fits beside an arrow. A NIC's event mostly says again what its RHF says.
function briefRemarks(row) {
  const isNamedByRhf = remarksOf(row).some(([, label]) => label.startsWith("RHF"));
  return remarksOf(row).flatMap(([mark, label, text]) => {
    if (mark === "lost" && label === "dropped") return [];
    if (mark === "event" && label !== "tampered") return isNamedByRhf ? [] : [html("span", "", text)];
    return [chip(mark, mark === "resend" ? `resend of #${row.about}` : label)];
  });
}

function describePacket(row, ladder) {
  const { run } = ladder;
  const close = Object.assign(html("button", "", "Close"), { id: "close-packet" });
  const flight = "flight" in row ? `, and arrived ${spellSpan(row.flight)} later` : "";
  const way = `From ${ladder.nameOf(row.src)} to ${ladder.nameOf(row.dst)}, ${counted(row.size, "byte")}.`;
  const lines = [
    html("h2", "", row.id ? `Packet ${row.id}` : "A packet from another process", close),
    html("b", "", row.text),
    html("p", "", `${way} ${row.id ? "Sent" : "Arrived"} at ${spellInstant(row.at)}${flight}.`),
    ...remarksOf(row).map(([mark, label, text]) => html("p", "", chip(mark, label), deedIn(text))),
  ];
  if (row.about) lines.push(html("p", "", "First sent as ", link(`packet-${row.about}`, `#${row.about}`)));
  const resend = row.id && run.rows.find((other) => isPacket(other) && other.about === row.id);
  if (resend) lines.push(html("p", "", "Sent again as ", link(`packet-${resend.id}`, `#${resend.id}`)));
  if (row.rhf) lines.push(html("p", "dim", `RHF ${row.rhf}`));

  const values = row.hex.split(" ");
  const fields = run.field_names[row.names].map((name, index) => {
    const value = BigInt(`0x${values[index]}`);
    const isBits = value > 0xffffffn || /opcode|key|crc/.test(name);
    const field = html("div", "", html("span", "dim", name), isBits ? `0x${values[index]}` : `${value}`);
    return Object.assign(field, { title: `${value} = 0x${values[index]}` });
  });
  return [...lines, html("div", "fields", ...fields)];
}
