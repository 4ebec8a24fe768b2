// Which rows the ladder shows at first, and the counts of those that it folds.
//
// A row is a packet (it has `op`), a count of rows that the engine left out (`opcodes`), or a note.

const FEW_ROWS = 24; // a run this short is not folded
const REPEATS_WITHIN_ROWS = 40;
const ROWS_AROUND_FAILURE = 3;

const isPacket = (row) => "op" in row;
const isLeftOut = (row) => "opcodes" in row;
const remarksOf = (row) => row.remarks ?? [];
const hasMark = (row, wanted) => remarksOf(row).some(([mark]) => mark === wanted);

// Sets `silence` on each row that ends one.
function findSilences(rows, leastSilence) {
  rows.forEach((row, index) => {
    const before = rows[index - 1];
    const gap = before ? row.at - (before.until ?? before.at) : 0;
    if (gap >= leastSilence) row.silence = gap;
  });
}

function chooseShown(rows, failedPacket) {
  const shown = rows.map(() => rows.length <= FEW_ROWS);
  const show = (from, to) => shown.fill(true, Math.max(from, 0), to + 1);

  // Only the first few of a series of like rows are news.
  const series = new Map();
  const isNews = (likeness, index, most) => {
    const last = series.get(likeness);
    const count = last && index - last.index <= REPEATS_WITHIN_ROWS ? last.count + 1 : 1;
    series.set(likeness, { index, count });
    return count <= most;
  };

  const opcodes = new Set();
  rows.forEach((row, index) => {
    if (isLeftOut(row)) {
      series.clear();
      return show(index, index);
    }
    if (row.silence && isNews("silence", index, 3)) show(index - 1, index);
    if (row.id && row.id === failedPacket) show(index - ROWS_AROUND_FAILURE, index + ROWS_AROUND_FAILURE);
    if (isPacket(row) && !opcodes.has(row.op)) show(index, index);
    opcodes.add(row.op);
    if (!row.remarks) return;
    const isFault = hasMark(row, "fault");
    const likeness = [row.src, row.dst, row.op, ...row.remarks.map(([, label]) => label)].join();
    if (!isNews(likeness, index, isFault ? 3 : 1)) return;
    const before = rows[index - 1];
    const isContext = isFault && before && !before.remarks && before.src === row.src;
    show(isContext ? index - 1 : index, index);
  });
  if (document.body.matches(".fail")) show(rows.length - ROWS_AROUND_FAILURE, rows.length);

  // A fold of one or two rows would save too little.
  const isFolded = (index) => shown[index] === false;
  const startsThree = (index) => isFolded(index) && isFolded(index + 1) && isFolded(index + 2);
  return shown.map((_, index) => ![index - 2, index - 1, index].some(startsThree));
}

// In the form that the engine gives to the rows that it leaves out.
function countRows(rows) {
  const counts = { at: rows[0].at, until: rows.at(-1).at, notes: 0, opcodes: {}, marks: {} };
  for (const row of rows) {
    if (!isPacket(row)) {
      counts.notes += 1;
      continue;
    }
    counts.opcodes[row.op] = (counts.opcodes[row.op] ?? 0) + 1;
    for (const mark of new Set(remarksOf(row).map(([name]) => name))) {
      counts.marks[mark] = (counts.marks[mark] ?? 0) + 1;
    }
  }
  return counts;
}

const packetsIn = (counts) => sum(Object.values(counts.opcodes));

function describeCounts(counts, verb) {
  const opcodes = Object.entries(counts.opcodes).sort((a, b) => b[1] - a[1]);
  if (opcodes.length > 3) opcodes.push(["others", sum(opcodes.splice(2).map(([, count]) => count))]);
  const parts = opcodes.map(([opcode, count]) => `${grouped(count)} ${opcode}`);
  const marks = Object.keys(MARKS).filter((mark) => mark in counts.marks && mark !== "event");
  const isGood = Object.keys(counts.marks).length === 0;
  const amounts = [];
  if (opcodes.length) amounts.push(counted(packetsIn(counts), isGood ? "good packet" : "packet"));
  if (counts.notes) amounts.push(counted(counts.notes, "event"));
  const span = counts.until > counts.at ? `in ${spellSpan(counts.until - counts.at)}` : "at once";
  return [
    html("b", "", `${amounts.join(" and ")}${verb}`),
    html("span", "", parts.length ? `${span}: ${parts.join(", ")}` : span),
    ...marks.map((mark) => chip(mark, `${grouped(counts.marks[mark])} ${MARKS[mark][1]}`)),
  ];
}
