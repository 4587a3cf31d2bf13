// A canvas with the job's time across it, and a cell that the pointer or the arrow keys choose.

const PLOT_MARGIN = {left: 82, right: 14, top: 8, bottom: 24};
const TICK_SECONDS = [0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600];

const themeColour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();

class TimePlot {
  // paint(plot) draws the data; describe(column, row) words a cell.
  constructor({canvas, readout, timeline, height, rows, paint, describe}) {
    Object.assign(this, {canvas, readout, timeline, height, rows, paint, describe, cell: null});
    this.columns = timeline.memory.length;
    this.pen = canvas.getContext("2d", {willReadFrequently: true});
    canvas.style.height = `${height + PLOT_MARGIN.top + PLOT_MARGIN.bottom}px`;
    readout.textContent = "Point at the chart, or use the arrow keys in it, for figures.";
    for (const type of ["pointermove", "pointerdown"]) {
      canvas.addEventListener(type, ({offsetX, offsetY}) => this.choose(
        Math.floor((offsetX - PLOT_MARGIN.left) / this.width * timeline.seconds / timeline.interval),
        Math.floor((offsetY - PLOT_MARGIN.top) / height * rows)));
    }
    onArrows(canvas, (across, down) => this.cell ? this.choose(this.cell[0] + across, this.cell[1] + down) : this.choose(0, 0));
    keepDrawn(canvas, () => this.draw());
  }

  time(column) {
    return Math.min(column * this.timeline.interval, this.timeline.seconds);
  }

  // Whole pixels, so that cells leave no seams.
  box(column, row) {
    const x = (at) => Math.round(this.time(at) / this.timeline.seconds * this.width);
    const y = (at) => Math.round(at / this.rows * this.height);
    return [x(column), y(row), x(column + 1) - x(column), y(row + 1) - y(row)];
  }

  choose(column, row) {
    const cell = [clamp(column, 0, this.columns - 1), clamp(row, 0, this.rows - 1)];
    if (String(cell) === String(this.cell)) return;
    this.cell = cell;
    this.mark();
  }

  mark() {
    if (!this.cell || !this.picture) return;
    const [column, row] = this.cell;
    const [x, y, width, height] = this.box(column, row);
    this.pen.putImageData(this.picture, 0, 0);
    this.pen.setLineDash([]);
    this.pen.lineWidth = 1;
    for (const [colour, out] of [["paper", 0.5], ["ink", 1.5]]) {
      this.pen.strokeStyle = themeColour(colour);
      this.pen.strokeRect(x - out, y - out, width + 2 * out, height + 2 * out);
    }
    this.readout.textContent =
      `From ${words.seconds(this.time(column))} to ${words.seconds(this.time(column + 1))}: ${this.describe(column, row)}`;
  }

  label(text, x, y, align) {
    Object.assign(this.pen, {fillStyle: themeColour("faint"), textAlign: align, textBaseline: "middle"});
    this.pen.fillText(text, x, y);
  }

  drawTimeAxis() {
    const {seconds} = this.timeline;
    const least = seconds * 80 / Math.max(this.width, 80);
    const step = TICK_SECONDS.find((each) => each >= least) ?? Math.ceil(least / 3600) * 3600;
    const [size, unit] = step < 60 ? [1, "s"] : step < 3600 ? [60, "min"] : [3600, "h"];
    for (let i = 0; i * step <= seconds; i++) {
      const x = Math.round(i * step / seconds * this.width);
      this.label(`${Number((i * step / size).toFixed(2))} ${unit}`, x, this.height + 15, x > this.width - 10 ? "right" : "center");
      this.pen.fillRect(x, this.height, 1, 5);
    }
  }

  draw() {
    const {canvas, pen} = this;
    if (!canvas.clientWidth) return;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    this.width = canvas.clientWidth - PLOT_MARGIN.left - PLOT_MARGIN.right;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.translate(PLOT_MARGIN.left, PLOT_MARGIN.top);
    pen.font = "12px system-ui, sans-serif";
    this.paint(this);
    this.drawTimeAxis();
    this.picture = pen.getImageData(0, 0, canvas.width, canvas.height);
    this.mark();
  }
}

