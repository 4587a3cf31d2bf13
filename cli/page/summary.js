// The header, the split of the time, the findings and the trust lines.

function showSplit(split) {
  for (const part of split.parts.filter((each) => each.seconds > 0)) {
    const piece = element("div", part.key);
    piece.style.flex = `${100 * part.seconds / split.total} 0 0`;
    piece.title = part.name;
    byId("split-bar").append(piece);
    byId("split-parts").append(element("li", "",
      element("span", `swatch ${part.key}`), element("b", "", words.percent(part.seconds, split.total)), ` ${part.name}`,
      element("p", "faint", words.coreTime(part.seconds, split.total))));
  }
}

// A strip of characters that is a chart in the terminal becomes small bars.
function evidenceLine(line) {
  const [before, strip, after] = line.split(/ {2}([.:#]+) {2}(.*)/);
  if (!strip) return element("p", "", line);
  const bars = [...strip].map((mark) => element("i", {".": "low", ":": "middle", "#": "high"}[mark]));
  return element("p", "", before, element("span", "strip", ...bars), after);
}

function findingItem(finding, archive) {
  const item = element("li", "",
    element("div", "top", element("h3", "", finding.title), element("span", "saving", finding.saving)),
    ...finding.evidence.filter(Boolean).map(evidenceLine));
  if (finding.remedy) item.append(element("p", "", element("b", "", "Try: "), finding.remedy));
  const more = finding.view ? ["See: ", element("code", "", `psprofile report ${archive} ${finding.view}`), " "] : [];
  item.append(element("p", "faint", ...more, `[${finding.name}]`));
  return item;
}

function showSummary({summary}) {
  const [title, ...facts] = summary.header;
  document.title = `${title} - psprofile`;
  byId("title").textContent = title;
  byId("facts").append(...facts.map((line) => element("p", "", line)));
  byId("headline").textContent =
    summary.noSamples || summary.split?.headline || `The job sampled ${summary.event}, and not time.`;
  byId("split-bar").hidden = !summary.split || Boolean(summary.noSamples);
  if (!byId("split-bar").hidden) showSplit(summary.split);
  byId("findings").append(...summary.findings.map((finding) => findingItem(finding, summary.archive)));
  byId("no-findings").hidden = summary.findings.length > 0 || byId("split-bar").hidden;
  byId("trust").append(...[...summary.trust, `Made by ${summary.version}.`].map((line) => element("p", "", line)));
}

