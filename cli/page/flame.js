// The flame graph. Only boxes that are wide enough to see are in the document.

const FLAME_ROW_PIXELS = 21;
const FLAME_LEAST_PIXELS = 2;
// Narrower boxes go only so many rows below the last wide one, or a few deep samples would make it all empty space.
const FLAME_WIDE_PIXELS = 12;
const FLAME_NARROW_ROWS = 2;

// Callers come before what they call, and wider calls before narrower ones.
function flameCalls({flame, names}) {
  const root = {name: "whole job", module: "", colour: "unsampled", total: flame.total, self: 0, start: 0, depth: 0};
  const calls = [Object.assign(root, {callees: [], filled: 0})];
  for (const [place, name, module, runtime, total, self] of flame.rows) {
    const caller = calls[place];
    const call = {
      caller, name: names[name], module: names[module], colour: RUNTIMES[runtime][0], total, self,
      start: caller.start + caller.filled, depth: caller.depth + 1, callees: [], filled: 0,
    };
    caller.filled += total;
    caller.callees.push(call);
    calls.push(call);
  }
  return calls;
}

class FlameGraph {
  constructor(data) {
    this.data = data;
    this.calls = flameCalls(data);
    this.root = this.zoomed = this.chosen = this.calls[0];
    this.boxes = new Map();
  }

  addBox(call, left, width, pixels) {
    const box = element("div", call.colour, width * pixels > 24 ? call.name : "");
    box.classList.toggle("above", call.depth < this.zoomed.depth);
    box.classList.toggle("match", Boolean(call.matches));
    box.classList.toggle("leads", Boolean(call.leadsToMatch));
    Object.assign(box.style, {left: `${100 * left}%`, width: `${100 * width}%`, top: `${call.depth * FLAME_ROW_PIXELS}px`});
    Object.assign(box, {call, title: call.name});
    this.boxes.set(call, box);
  }

  draw() {
    const {zoomed} = this;
    const pixels = byId("boxes").clientWidth;
    const pending = [zoomed];
    let depth = 0, wideDepth = zoomed.depth;
    this.boxes.clear();
    for (let call = zoomed.caller; call; call = call.caller) this.addBox(call, 0, 1, pixels);
    for (const call of pending) {
      if (call.depth > wideDepth + FLAME_NARROW_ROWS) break;
      if (call.total / zoomed.total * pixels >= FLAME_WIDE_PIXELS) wideDepth = call.depth;
      this.addBox(call, (call.start - zoomed.start) / zoomed.total, call.total / zoomed.total, pixels);
      depth = call.depth;
      pending.push(...call.callees.filter((callee) => callee.total / zoomed.total * pixels >= FLAME_LEAST_PIXELS));
    }
    byId("boxes").replaceChildren(...this.boxes.values());
    byId("boxes").style.height = `${(depth + 1) * FLAME_ROW_PIXELS}px`;
    byId("unzoom").disabled = zoomed === this.root;
    this.choose(this.boxes.has(this.chosen) ? this.chosen : zoomed);
  }

  describe(call) {
    const {summary} = this.data;
    const part = (amount) => `${words.percent(amount, this.root.total)} (${words.amount(summary, amount)})`;
    const module = call.module ? ` in ${call.module}` : "";
    const own = call === this.root ? "" : `, and ${part(call.self)} without what it calls`;
    byId("flame-readout").replaceChildren(
      element("b", "", element("bdi", "", call.name)), `${module}: ${part(call.total)} of all ${words.quantity(summary)}${own}.`);
  }

  choose(call) {
    this.boxes.get(this.chosen)?.classList.remove("chosen");
    this.chosen = call;
    this.boxes.get(call).classList.add("chosen");
    this.describe(call);
  }

  zoom(call) {
    this.zoomed = this.chosen = call;
    this.draw();
  }

  move(across, down) {
    const level = [...this.boxes.keys()].filter((call) => call.depth === this.chosen.depth + down);
    const next = down > 0 ? level.find((call) => call.caller === this.chosen)
      : down < 0 ? this.chosen.caller : level[level.indexOf(this.chosen) + across];
    if (!next) return;
    this.choose(next);
    this.boxes.get(next).scrollIntoView({block: "nearest"});
  }

  // A match below another counts once.
  search(text) {
    const wanted = text.trim().toLowerCase();
    const names = new Set();
    let amount = 0;
    for (const call of this.calls) {
      call.matches = wanted !== "" && call !== this.root && call.name.toLowerCase().includes(wanted);
      call.isCovered = Boolean(call.caller && (call.caller.matches || call.caller.isCovered));
      call.leadsToMatch = false;
      if (call.matches) names.add(call.name);
      if (call.matches && !call.isCovered) amount += call.total;
    }
    for (const call of this.calls.slice(1).reverse()) call.caller.leadsToMatch ||= call.matches || call.leadsToMatch;
    const isPruned = this.data.flame.widestLeftOut > 0;
    const share = `${isPruned ? "at least " : ""}${words.percent(amount, this.root.total)}`;
    byId("matches").textContent = !wanted ? "" : !names.size ? "No function in the graph has that in its name."
      : `Found ${words.count(names.size, "function")}, with ${share} of all ${words.quantity(this.data.summary)}. ` +
        "Underlined boxes lead there.";
    byId("boxes").classList.toggle("searching", wanted !== "");
    this.draw();
  }
}

function showFlame(data) {
  const {flame} = data;
  if (!(flame?.total > 0)) return;
  const graph = new FlameGraph(data);
  const frame = byId("flame-window");
  byId("flame").hidden = false;
  document.querySelector("#flame .quantity").textContent = words.quantity(data.summary);
  fillLegend("flame-legend", RUNTIMES.filter(([kind]) => graph.calls.some((call) => call.colour === kind)));
  if (flame.widestLeftOut > 0) {
    byId("flame-note").textContent = `The graph has the widest ${words.number(flame.rows.length)} of ` +
      `${words.number(flame.count)} boxes. Each of the others has at most ` +
      `${(100 * flame.widestLeftOut / flame.total).toPrecision(2)}%, which still counts in its callers.`;
  }
  frame.addEventListener("click", ({target}) => target.call && graph.zoom(target.call));
  frame.addEventListener("pointerover", ({target}) => target.call && graph.describe(target.call));
  frame.addEventListener("keydown", ({key}) => {
    if (key === "Enter" || key === "Escape") graph.zoom(key === "Enter" ? graph.chosen : graph.root);
  });
  onArrows(frame, (across, down) => graph.move(across, down));
  byId("unzoom").addEventListener("click", () => {
    graph.zoom(graph.root);
    frame.focus({preventScroll: true});
  });
  byId("search").addEventListener("input", ({target}) => graph.search(target.value));
  keepDrawn(frame, () => graph.draw());
}

