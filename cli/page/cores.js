// The map of the cores: nodes, their NUMA nodes, cores and hardware threads.

const MOST_LABELLED_CPUS = 512;
const IDLE_SHARE = 0.05;

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.set(keyOf(item), [...groups.get(keyOf(item)) ?? [], item]);
  return [...groups.values()];
}

function readCpu([number, core, numa, isBound, seconds, own, mpi, openmp, rank, ranks, name]) {
  const parts = [own, mpi, openmp, Math.max(seconds - own - mpi - openmp, 0)];
  return {number, core: core < 0 ? `cpu ${number}` : core, numa, isBound, seconds, parts, rank, ranks, name};
}

function describeCpu({names, summary}, node, cpu) {
  const where = `${names[node.name]}, CPU ${cpu.number}${cpu.numa < 0 ? "" : ` (NUMA node ${cpu.numa})`}`;
  if (!(cpu.seconds > 0)) return `${where}: ${cpu.isBound ? "idle" : "no task was given it"}.`;
  const others = cpu.ranks > 1 ? ` and ${words.count(cpu.ranks - 1, "other")}` : "";
  const parts = RUNTIMES.flatMap(([, name], i) => cpu.parts[i] > 0 ? `${words.percent(cpu.parts[i], cpu.seconds)} ${name}` : []);
  return `${where}: busy for ${words.percent(Math.min(cpu.seconds, summary.elapsed), summary.elapsed)} of the run` +
    `${cpu.ranks ? `, with rank ${cpu.rank}${others}` : ""}. Of that, ${parts.join(", ")}. Busiest: ${names[cpu.name]}.`;
}

function cpuBox(data, node, cpu, hasLabel) {
  const box = element("div", `cpu ${cpu.isBound || cpu.seconds > 0 ? "idle" : "unbound"}`);
  cpu.parts.forEach((seconds, i) => {
    const share = seconds / Math.max(data.summary.elapsed, cpu.seconds);
    if (share >= 0.005) box.appendChild(element("div", RUNTIMES[i][0])).style.height = `${100 * share}%`;
  });
  if (hasLabel && cpu.ranks) box.append(element("span", "", `${cpu.rank}${cpu.ranks > 1 ? "+" : ""}`));
  box.describe = () => describeCpu(data, node, cpu);
  return box;
}

function nodeCaption({summary}, node, cores) {
  if (!cores.length) return node.isMissing ? "no data" : `no profiled step ran on its ${words.count(node.held, "CPU")}`;
  const used = cores.filter((core) => sum(core.map((cpu) => cpu.seconds)) >= IDLE_SHARE * summary.elapsed).length;
  const held = node.held && node.held < node.cpus.length ? `; the job held ${node.held} of its ${node.cpus.length} CPUs` : "";
  const unplaced = node.seconds - sum(cores.flat().map((cpu) => cpu.seconds));
  const unknown = unplaced > IDLE_SHARE * node.seconds ? `; ${words.seconds(unplaced)} on unknown CPUs` : "";
  return `${used} of ${words.count(cores.length, "core")} in use${held}${unknown}${node.isMissing ? "; some data is missing" : ""}`;
}

function nodeBox(data, node, hasLabels) {
  const cores = groupBy(node.cpus.map(readCpu), (cpu) => cpu.core);
  const box = element("div", "node",
    element("b", "", data.names[node.name]), " ", element("span", "faint", nodeCaption(data, node, cores)));
  for (const domain of groupBy(cores, ([cpu]) => cpu.numa)) {
    box.append(element("div", "domain",
      ...domain.map((core) => element("div", "core", ...core.map((cpu) => cpuBox(data, node, cpu, hasLabels))))));
  }
  if (!cores.length && !node.isMissing) {
    const count = clamp(node.held, 0, MOST_LABELLED_CPUS);
    box.append(element("div", "domain", ...Array.from({length: count}, () => element("div", "cpu idle"))));
  }
  return box;
}

// Left and right go from CPU to CPU, up and down from node to node.
function steerCores(map) {
  const nodes = [...map.children].map((node) => [...node.querySelectorAll(".cpu")].filter((box) => box.describe))
    .filter((boxes) => boxes.length);
  let node = 0, cpu = -1;
  onArrows(map, (across, down) => {
    if (!nodes.length) return;
    nodes[node][cpu]?.classList.remove("chosen");
    node = clamp(node + down, 0, nodes.length - 1);
    cpu = clamp(cpu + across, 0, nodes[node].length - 1);
    nodes[node][cpu].classList.add("chosen");
    nodes[node][cpu].scrollIntoView({block: "nearest"});
    byId("cores-readout").textContent = nodes[node][cpu].describe();
  });
  map.addEventListener("pointerover", ({target}) => {
    const box = target.closest(".cpu");
    if (box?.describe) byId("cores-readout").textContent = box.describe();
  });
}

function showCores(data) {
  const {cores} = data;
  if (!cores?.nodes.length) return;
  const map = byId("nodes");
  const hasLabels = sum(cores.nodes.map((node) => node.cpus.length || node.held)) <= MOST_LABELLED_CPUS;
  byId("cores").hidden = false;
  map.classList.toggle("dense", !hasLabels);
  cores.nodes.sort((a, b) => collator.compare(data.names[a.name], data.names[b.name]));
  map.append(...cores.nodes.map((node) => nodeBox(data, node, hasLabels)));
  fillLegend("cores-legend", [...RUNTIMES, ["idle", "idle"], ["unbound", "given to no task"]]
    .filter(([kind]) => map.querySelector(`.${kind}`)));
  byId("cores-note").textContent = [
    hasLabels && "Its number is the rank that used it most, with + if others did too.",
    cores.nodes.length < cores.count &&
      `These are ${cores.nodes.length} of ${words.number(cores.count)} nodes, picked evenly from the busiest to the idlest.`,
  ].filter(Boolean).join(" ");
  byId("cores-readout").textContent = "Point at a CPU, or use the arrow keys in the map, to see what ran on it.";
  steerCores(map);
}

