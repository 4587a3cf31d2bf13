"use strict";
// Quantities as people read them, in the words of the text report.

const words = {
  number: (value) => Math.round(value).toLocaleString("en-US"),
  figure: (value) => value < 100 ? value.toFixed(value < 10 ? 2 : 1) : words.number(value),
  count: (count, noun) => `${words.number(count)} ${noun}${count === 1 ? "" : "s"}`,
  rank: (rank) => rank < 0 ? "launcher" : String(rank),

  seconds(value) {
    if (value === 0) return "0";
    if (value < 1) return `${(value * 1000).toFixed(value < 0.01 ? 1 : 0)} ms`;
    const [size, unit] = value < 120 ? [1, "s"] : value < 7200 ? [60, "min"] : [3600, "h"];
    return `${words.figure(value / size)} ${unit}`;
  },

  // In the unit that suits the whole, so that parts can be compared.
  coreTime(value, whole) {
    const [size, unit] = whole < 120 ? [1, "seconds"] : whole < 7200 ? [60, "minutes"] : [3600, "hours"];
    return `${words.figure(value / size)} core-${unit}`;
  },

  percent(part, whole = 1) {
    const percent = whole > 0 ? 100 * part / whole : 0;
    if (percent <= 0 || percent >= 100 - 1e-3) return `${percent.toFixed(0)}%`;
    return percent < 0.05 ? "<0.1%" : percent >= 99.95 ? ">99.9%" : `${percent.toFixed(1)}%`;
  },

  bytes(value) {
    const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB"];
    let unit = 0;
    for (; value >= 1024 && unit + 1 < units.length; unit++) value /= 1024;
    return `${unit ? words.figure(value) : Math.round(value)} ${units[unit]}`;
  },

  amount: (summary, value) => summary.isTime ? words.seconds(value) : words.number(value),
  quantity: (summary) => summary.isTime ? "CPU time" : summary.event,
};

