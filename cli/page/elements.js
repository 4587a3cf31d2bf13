// Building the page. Strings only ever become text nodes, so no name from the job can be markup.

const byId = (id) => document.getElementById(id);
const clamp = (value, least, most) => Math.max(least, Math.min(most, value));
const sum = (values) => values.reduce((a, b) => a + b, 0);
const collator = new Intl.Collator("en", {numeric: true});

// As in enum runtime, and then what has no stack.
const RUNTIMES = [
  ["own_code", "your code"], ["mpi", "in MPI"], ["openmp_waiting", "OpenMP waiting"], ["kernel", "kernel or unsampled"],
];
const ARROWS = {ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1]};

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function fillLegend(id, entries) {
  byId(id).replaceChildren(...entries.map(([kind, name]) => element("li", "", element("span", `swatch ${kind}`), name)));
}

// Calls move(across, down) for each arrow key.
function onArrows(target, move) {
  target.addEventListener("keydown", (event) => {
    if (!ARROWS[event.key] || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    move(...ARROWS[event.key]);
  });
}

// Draws now, and again when the width or the colours change.
function keepDrawn(target, draw) {
  let width = target.clientWidth;
  draw();
  addEventListener("resize", () => {
    if (target.clientWidth !== width) draw();
    width = target.clientWidth;
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
}

