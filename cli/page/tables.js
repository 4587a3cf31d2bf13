// The sortable tables. A column is {title, value(row), show(value), kind}; one without `show` is text.

const FIRST_ROWS = 15;
const MORE_ROWS = 200;

function tableCell(column, row) {
  const value = column.value(row);
  const cell = element("td", column.kind, value === null ? "" : column.show ? column.show(value) : value);
  if (column.kind === "bar") cell.style.setProperty("--share", `${100 * clamp(value, 0, 1)}%`);
  return cell;
}

class SortableTable {
  constructor({id, title, help, columns, rows, sortBy}) {
    Object.assign(this, {rows, shown: FIRST_ROWS, columns: columns.filter(Boolean)});
    this.headings = this.columns.map((column) => {
      const heading = element("th", column.kind, element("button", "", column.title));
      heading.addEventListener("click", () => this.sort(column));
      return heading;
    });
    this.body = element("tbody");
    this.count = element("span", "help");
    this.more = element("button", "", "Show more");
    this.more.addEventListener("click", () => {
      this.shown += MORE_ROWS;
      this.draw();
    });
    this.filter = Object.assign(element("input"), {type: "search", placeholder: "Filter", hidden: rows.length <= FIRST_ROWS});
    this.filter.setAttribute("aria-label", `Filter the table of ${title}`);
    this.filter.addEventListener("input", () => this.draw());
    const table = element("table", "", element("thead", "", element("tr", "", ...this.headings)), this.body);
    const section = element("section", "", element("div", "top", element("h2", "", title), this.filter),
      element("p", "help", help), element("div", "scroller", table), element("div", "controls", this.more, this.count));
    section.id = id;
    section.dataset.label = title;
    byId("tables").append(section);
    this.sort(this.columns.find((column) => column.title === sortBy));
  }

  // Figures start with the largest, and names and numbers of things with the first.
  sort(column) {
    this.sign = column === this.sorted ? -this.sign : column.show && !column.ascends ? -1 : 1;
    this.sorted = column;
    const compare = column.show ? (a, b) => a - b : collator.compare;
    this.rows.sort((a, b) => this.sign * compare(column.value(a), column.value(b)));
    this.headings.forEach((heading, i) => heading.setAttribute("aria-sort",
      this.columns[i] !== column ? "none" : this.sign > 0 ? "ascending" : "descending"));
    this.draw();
  }

  draw() {
    const wanted = this.filter.value.trim().toLowerCase();
    const named = this.columns.filter((column) => !column.show);
    const rows = this.rows.filter((row) => named.some((column) => column.value(row).toLowerCase().includes(wanted)));
    this.body.replaceChildren(...rows.slice(0, this.shown).map((row) =>
      element("tr", "", ...this.columns.map((column) => tableCell(column, row)))));
    this.more.hidden = rows.length <= this.shown;
    this.count.textContent = !rows.length ? `None of the ${words.count(this.rows.length, "row")} has that in a name.`
      : this.more.hidden ? "" : `${words.number(this.shown)} of ${words.count(rows.length, "row")}`;
  }
}

const nameColumn = (title, names, at, kind = "text") => ({title, kind, value: (row) => names[row[at]]});
const figureColumn = (title, at, show) => ({title, show, value: (row) => row[at]});
const shareColumn = (title, value, kind) => ({title, kind, value, show: (share) => words.percent(share)});

// An amount, and with several ranks how it is spread over them. The most and its rank are a row's last figures.
function spreadColumns(summary, table, at) {
  const show = (value) => words.amount(summary, value);
  const ifSampled = (last) => (row) => row[at] > 0 ? row[row.length - last] : null;
  return table.ranks <= 1 ? [figureColumn("Amount", at, show)] : [
    {title: "Mean per rank", show, value: (row) => row[at] / table.ranks},
    {title: "Most", show, value: ifSampled(2)},
    {title: "in rank", show: words.rank, ascends: true, value: ifSampled(1)},
  ];
}

function leftOut(table, at, noun) {
  const others = table.count - table.rows.length;
  const rest = Math.max(table.amount - sum(table.rows.map((row) => row[at])), 0);
  return others ? ` Left out: ${words.count(others, `smaller ${noun}`)}, with ${words.percent(rest, table.total)} in all.` : "";
}

function functionTable({functions, names, summary}) {
  return {
    id: "functions", title: "Functions", rows: functions.rows, sortBy: "Self",
    help: `Shares of all ${words.quantity(summary)}. Self is in the function's own lines; inclusive adds all that it calls.` +
      leftOut(functions, 2, "function"),
    columns: [
      nameColumn("Function", names, 0, "long"),
      shareColumn("Self", (row) => row[2] / functions.total, "bar"),
      shareColumn("Inclusive", (row) => row[3] / functions.total),
      ...spreadColumns(summary, functions, 2),
      nameColumn("Program or library", names, 1),
    ],
  };
}

function callTable({calls, names, summary}) {
  return {
    id: "calls", title: "MPI calls", rows: calls.rows, sortBy: "Share",
    help: "Each call by the place that made it. Time in MPI is often spent waiting for a slower rank." + leftOut(calls, 4, "call"),
    columns: [
      nameColumn("Call", names, 0),
      shareColumn("Share", (row) => row[4] / calls.total, "bar"),
      ...spreadColumns(summary, calls, 4),
      nameColumn("Called from", names, 1, "long"),
      calls.rows.some((row) => row[3]) && {title: "Line", kind: "text", value: (row) => row[3] ? `${names[row[2]]}:${row[3]}` : ""},
    ],
  };
}

function rankTable({ranks, names}) {
  const has = (at) => ranks.rows.some((row) => row[at] > 0);
  const picked = ranks.rows.length === ranks.count ? "" : ` Of ${words.count(ranks.count, "rank")}, these are the ` +
    `${ranks.extremes} with the most, the ${ranks.extremes} with the least, and an even pick of those between.`;
  return {
    id: "ranks", title: "Ranks", rows: ranks.rows, sortBy: "Useful work",
    help: `The mean of useful work is ${words.seconds(ranks.meanWork)}.${picked}`,
    columns: [
      {title: "Rank", kind: "text", value: (row) => String(row[0])},
      nameColumn("Node", names, 1),
      figureColumn("CPU time", 2, words.seconds),
      figureColumn("Useful work", 3, words.seconds),
      has(4) && shareColumn("In MPI", (row) => row[4] / row[2] || 0),
      has(5) && shareColumn("OpenMP waiting", (row) => row[5] / row[2] || 0),
      figureColumn("Largest process", 6, words.bytes),
      figureColumn("Read", 7, words.bytes),
      figureColumn("Written", 8, words.bytes),
    ],
  };
}

function stepTable({steps, names}) {
  return {
    id: "steps", title: "Steps", rows: steps.rows, sortBy: "Started at",
    help: steps.rows.length < steps.count ? `The ${steps.rows.length} with the most useful work, of ${words.number(steps.count)}.` : "",
    columns: [
      {title: "Step", kind: "text", value: (row) => `${row[0]}.${names[row[1]]}`},
      nameColumn("Command", names, 2, "long"),
      figureColumn("Tasks", 3, words.number),
      {...figureColumn("Started at", 4, words.seconds), ascends: true},
      figureColumn("Took", 5, words.seconds),
      figureColumn("CPU time", 6, words.seconds),
      steps.rows.some((row) => row[7] > 0) && shareColumn("In MPI", (row) => row[7] / row[6] || 0),
    ],
  };
}

function showTables(data) {
  const tables = {functions: functionTable, calls: callTable, ranks: rankTable, steps: stepTable};
  for (const [key, describe] of Object.entries(tables)) {
    if (data[key]?.rows.length) new SortableTable(describe(data));
  }
}

