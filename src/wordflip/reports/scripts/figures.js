// The figures that follow verdicts: totals, the budget curve, and the findings' cards.
const EXAMPLE_CONTEXT_LENGTH = 24;

function renderTotals(accepted, bestFlips) {
  const robustCount = run.correct - bestFlips.filter((flip) => flip.row.labelled).length;
  const wrongCount = countRows(accepted, "outcome").get("wrong") ?? 0;
  const rowCounts = { flipped: bestFlips.length, survived: run.attacked - run.unanswered - bestFlips.length };
  const rejectedFindingCount = run.findings.filter(({ id }) => isRejected(id)).length;
  const figures = {
    survived: formatNumber(rowCounts.survived),
    flipped: formatNumber(rowCounts.flipped),
    rejected: formatCount(flips.length - accepted.length, "flip")
      + (rejectedFindingCount ? ` and ${formatCount(rejectedFindingCount, "finding")}` : ""),
  };
  for (const [name, [count, base]] of Object.entries({
    success: [bestFlips.length, run.attacked],
    accuracy: [robustCount, run.judged],
    ...run.outcomes && {
      wrong: [run.outcomes.wrong + wrongCount, run.outcomes.rows],
      fallback: [run.outcomes.fallback + bestFlips.length - wrongCount, run.outcomes.rows],
    },
  })) {
    figures[name] = formatPercent(count / base);
    figures[`${name}Count`] = formatNumber(count);
    figures[`${name}Interval`] = `95% interval ${formatInterval(computeWilsonInterval(count, base))}`;
  }
  for (const node of selectAll("[data-figure]")) node.textContent = figures[node.dataset.figure] ?? node.textContent;
  for (const node of selectAll("[data-rows]")) {
    const count = rowCounts[node.className] ?? Number(node.dataset.rows);
    node.style.flexGrow = count;
    node.hidden = !count;
  }
  $("reviewed").hidden = accepted.length === flips.length;
}

function renderCurve(accepted) {
  const firstQueries = new Map(), singleEditQueries = new Map();
  const keepFirst = (queries, row, query) => queries.set(row, Math.min(query, queries.get(row) ?? Infinity));
  for (const { row, query, edits } of accepted) {
    // The row's own counts may be those of a flip that is now rejected.
    const isIntact = row.flips.every(isAccepted);
    keepFirst(firstQueries, row, isIntact ? row.query : query);
    if (edits.length === 1) keepFirst(singleEditQueries, row, (isIntact && row.singleEditQuery) || query);
  }
  const budget = run.budgets.at(-1);
  const steps = [...new Set(Array.from({ length: 201 }, (_, index) => Math.round(budget ** (index / 200))))];
  const sortQueries = (queries) => Uint32Array.from(queries.values()).sort();
  const countReached = (sorted) => {
    let count = 0;
    return steps.map((step) => {
      while (sorted[count] <= step) count++;
      return count;
    });
  };
  const getPoints = (counts, getRate = (count) => count / run.attacked) => counts.map((count, index) =>
    `${(100 * Math.log(steps[index])) / Math.log(budget)},${100 - (100 * getRate(count)) / run.top}`);
  const sorted = sortQueries(firstQueries);
  const [any, single] = [sorted, sortQueries(singleEditQueries)].map(countReached);
  const [low, high] = [0, 1].map((end) => getPoints(any, (count) => computeWilsonInterval(count, run.attacked)[end]));
  const paths = { curve: getPoints(any), single: getPoints(single), band: [...high, ...low.reverse()] };
  for (const [id, path] of Object.entries(paths)) $(id).setAttribute("d", `M${path.join("L")}`);
  document.querySelector(".lines .single").hidden = String(single) === String(any);
  $("median").textContent = sorted.length
    ? `Half of the flipped rows flipped within ${formatCount(sorted[(sorted.length - 1) >> 1], "query", "queries")}.` : "";
}

function createExample({ flipId, fields, edits, label, to, ...row }) {
  return createElement("li", { flipId },
    createDiff(fields, edits, EXAMPLE_CONTEXT_LENGTH),
    createElement("p", { className: "change" }, ...createArrow(label, to), ...createFacts(describeRowKeys(row))));
}

function initializeFindings() {
  selectAll(".finding").forEach((card, index) => {
    const { id, examples } = run.findings[index];
    const flipCount = flips.filter((flip) => FACETS.finding(flip).includes(index)).length;
    card.querySelector(".examples").append(...examples.map(createExample));
    card.querySelector(".finding-verdict").onclick = () => toggleVerdict(id);
    Object.assign(card.querySelector(".link"), {
      textContent: `List ${formatCount(flipCount, "flip")}`,
      hidden: !flipCount,
      onclick: () => showOnly("finding", index),
    });
  });
}

function renderFindings() {
  for (const example of selectAll(".examples li")) example.classList.toggle("rejected", isRejected(example.flipId));
  selectAll(".finding").forEach((card, index) => {
    const rejected = card.classList.toggle("rejected", isRejected(getFindingId(index)));
    card.querySelector(".finding-verdict").textContent = rejected ? "Restore finding" : "Reject finding";
  });
}
