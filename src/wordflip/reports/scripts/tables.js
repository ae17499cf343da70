// The tables of rates and counts. A row's name filters the list of flips.
const COLLAPSED_ROW_COUNT = 8, MIN_HIDDEN_ROW_COUNT = 5;
const expandedTables = new Set();
const flippedValues = Object.fromEntries(Object.keys(FACETS).map((facet) => [facet, countRows(flips, facet)]));

function describeValue(facet, value) {
  if (facet === "edit") return describeEdit(JSON.parse(value));
  if (facet === "change") return createArrow(...JSON.parse(value));
  return [createElement("bdi", {}, facet === "finding" ? run.findings[value].title : formatName(value))];
}

function createNameCell(facet, value) {
  const name = describeValue(facet, value), onclick = () => showOnly(facet, value);
  return createElement("th", { scope: "row" },
    ...(flippedValues[facet].has(value) ? [createElement("button", { className: "link", onclick }, ...name)] : name));
}

const createCountCell = (count, rows, detail = "") =>
  createElement("td", { className: "count" }, `${formatNumber(count)} of ${formatNumber(rows)}`, detail);

function createRateCell(rate, interval, base = "") {
  if (rate === null) return createElement("td", { className: "rate" }, createElement("small", {}, "not tested"));
  const [fill, whisker] = ["fill", "whisker"].map((className) => createElement("i", { className }));
  fill.style.width = formatPercent(rate);
  Object.assign(whisker.style, { left: formatPercent(interval[0]), width: formatPercent(interval[1] - interval[0]) });
  return createElement("td", { className: "rate" },
    createElement("span", {}, createElement("b", {}, formatPercent(rate)), " ",
      createElement("small", {}, formatInterval(interval), base)),
    createElement("span", { className: "meter" }, fill, whisker));
}

function fillTable(table, entries, createCells) {
  const showsAll = isPrinting || expandedTables.has(table) || entries.length < COLLAPSED_ROW_COUNT + MIN_HIDDEN_ROW_COUNT;
  const shown = showsAll ? entries : entries.slice(0, COLLAPSED_ROW_COUNT);
  replaceChildren(table.tBodies[0], shown.map((entry) => createElement("tr", { tabIndex: -1 }, ...createCells(entry))));
  Object.assign(table.nextElementSibling, {
    hidden: showsAll,
    textContent: `Show all ${formatNumber(entries.length)}`,
    onclick() {
      expandedTables.add(table);
      fillTable(table, entries, createCells);
      table.tBodies[0].rows[COLLAPSED_ROW_COUNT].focus();
    },
  });
}

function renderRateTable(facet, groups, accepted) {
  const counts = countRows(accepted, facet), table = $(`by-${facet}`);
  const wrongCounts = run.outcomes && countRows(accepted.filter((flip) => flip.outcome === "wrong"), facet);
  const entries = groups.map((group) => {
    const count = counts.get(group.name) ?? 0;
    return { ...group, count, interval: computeWilsonInterval(count, group.rows) };
  });
  if (facet !== "length") entries.sort((a, b) => b.interval[0] - a.interval[0] || b.rows - a.rows);
  fillTable(table, entries, ({ name, rows, count, interval, everyday, everydayInterval, draws }) => [
    createNameCell(facet, name),
    createCountCell(count, rows,
      wrongCounts ? createElement("small", {}, ` ${formatNumber(wrongCounts.get(name) ?? 0)} to a wrong label`) : ""),
    createRateCell(count / rows, interval),
    ...(table.matches(".everyday") ? [createRateCell(everyday, everydayInterval, ` · ${formatCount(draws, "edit")}`)] : []),
  ]);
}

function renderTables(accepted) {
  for (const [facet, groups] of Object.entries(run.breakdowns)) {
    if (groups.length) renderRateTable(facet, groups, accepted);
  }
  if (!flips.length) return;
  const classSizes = new Map(run.breakdowns.class.map(({ name, rows }) => [name, rows]));
  fillTable($("by-change"), sortByCount(countRows(accepted, "change")), ([change, count]) => {
    // A label set can gain a label in every row that lacks it.
    const [from, to] = JSON.parse(change);
    const rows = classSizes.get(from) ?? run.attacked - (classSizes.get(to) ?? 0);
    return [
      createNameCell("change", change),
      createCountCell(count, rows),
      createRateCell(count / rows, computeWilsonInterval(count, rows)),
    ];
  });
  for (const facet of ["edit", "word"]) {
    // A ranking in which nothing repeats says nothing.
    const repeated = sortByCount(countRows(accepted, facet)).filter(([, count]) => count > 1);
    $(`by-${facet}`).closest("section").hidden = !repeated.length;
    fillTable($(`by-${facet}`), repeated, ([value, count]) =>
      [createNameCell(facet, value), createElement("td", {}, formatCount(count, "row"))]);
  }
}
