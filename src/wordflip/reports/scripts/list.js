// The list of flips: search, filters, order and paging. The filters live in the history entry.
const PAGE_SIZE = 25, CONTEXT_LENGTH = 90;
const DEFAULT_VIEW = { search: "", state: "", order: "edits", filters: {} };
const ORDERS = {
  edits: (a, b) => a.edits.length - b.edits.length || a.row.tokens - b.row.tokens,
  similar: (a, b) => (b.similarity ?? -1) - (a.similarity ?? -1),
  dissimilar: (a, b) => (a.similarity ?? 2) - (b.similarity ?? 2),
  queries: (a, b) => a.query - b.query,
  tokens: (a, b) => a.row.tokens - b.row.tokens,
  row: (a, b) => a.row.row - b.row.row,
};
const facetValues = new Map();
let view = DEFAULT_VIEW, matches = [];

// Ignores case, accents, the style of quotes, invisible characters, and "_" against a space.
const normalizeText = (text) => text.normalize("NFKD").toLowerCase()
  .replace(/[\u0300-\u036f\u064b-\u065f\p{Cf}]/gu, "")
  .replace(/[‘’ʼ`]/g, "'").replace(/[“”„]/g, '"').replace(/[\s_]{2,}|[^\S ]|_/g, " ");

function createSearchFilter(search) {
  const query = normalizeText(search).trim();
  const [, prefix, number] = query.replaceAll(",", "").match(/^(row ?|#)?(\d+)$/) ?? [];
  if (prefix?.startsWith("row")) return (flip) => flip.row.row === Number(number);
  return (flip) => {
    const { row } = flip;
    if (!query || row.row === Number(number)) return true;
    flip.searchText ??= normalizeText(
      [...row.fields, ...getEditedFields(flip), row.label, flip.to, flip.kind, row.id ?? "", ...row.groups ?? []].join("\0"));
    return flip.searchText.includes(query);
  };
}

function renderList() {
  const filters = Object.entries(view.filters), matchesSearch = createSearchFilter(view.search);
  matches = flips.filter((flip) => filters.every(([facet, value]) => FACETS[facet](flip).includes(value))
    && (!view.state || isAccepted(flip) === (view.state === "accepted"))
    && matchesSearch(flip)).sort(ORDERS[view.order]);
  const rowCount = new Set(matches.map((flip) => flip.row)).size;
  $("found").textContent = `${formatNumber(matches.length)} of ${formatCount(flips.length, "flip")}, in ${formatCount(rowCount, "row")}`;
  for (const id of ["search", "state", "order"]) if ($(id).value !== view[id]) $(id).value = view[id];
  for (const [select, values] of facetValues) select.selectedIndex = 1 + values.indexOf(view.filters[select.id]);
  $("filters").replaceChildren(...filters.map(([facet, value]) => {
    const onclick = () => {
      setFilter(facet, undefined);
      $("review-title").focus({ preventScroll: true });
    };
    return createElement("button", { className: "chip", title: "Remove this filter", onclick }, ...describeValue(facet, value), " ✕");
  }));
  $("export").disabled = !matches.length;
  $("flips").replaceChildren();
  appendFlips(PAGE_SIZE);
}

function updateView(changes) {
  view = { ...view, ...changes };
  history.replaceState(view, "");
  renderList();
}

function setFilter(facet, value) {
  const { [facet]: _, ...others } = view.filters;
  updateView({ filters: value === undefined ? others : { ...others, [facet]: value } });
}

// Adds a history entry, so that Back returns to the table or finding that was chosen.
function showOnly(facet, value) {
  history.pushState(view, "");
  updateView({ search: "", state: "", filters: { [facet]: value } });
  $("review-title").focus({ preventScroll: true });
  $("review").scrollIntoView();
}

function restoreView() {
  view = history.state ?? DEFAULT_VIEW;
  // The entry may come from an earlier build of the page.
  const filters = Object.entries(view.filters).filter(([facet, value]) => flippedValues[facet]?.has(value));
  view = { ...view, filters: Object.fromEntries(filters) };
  renderList();
}

function appendFlips(count, contextLength = CONTEXT_LENGTH) {
  const start = $("flips").childElementCount;
  const items = matches.slice(start, start + count).map((flip) => createFlipItem(flip, contextLength));
  for (const item of items) $("flips").append(item);
  $("more").hidden = start + count >= matches.length;
  return items;
}

function createFlipItem(flip, contextLength) {
  const { row } = flip;
  const facts = [
    ...describeRowKeys(row),
    flip.edits.length > 1 && formatCount(flip.edits.length, "edit"),
    flip.similarity !== undefined && `similarity ${flip.similarity.toFixed(2)}`,
  ];
  const tags = [flip.kind, flip.outcome === "fallback" && "fallback"].filter(Boolean);
  const item = createElement("li", { tabIndex: -1, flip },
    createElement("div", { className: "head" },
      createElement("span", {},
        createElement("b", {}, ...createArrow(row.label, flip.to)), " ",
        ...tags.map((tag) => createElement("span", { className: "chip" }, tag)), " ",
        createElement("small", {}, `row ${row.row}`, ...createFacts(facts))),
      createElement("button", { className: "verdict", onclick: () => toggleVerdict(flip.id) })),
    createDiff(row.fields, flip.edits, contextLength),
    ...createWordList("Pivot set", row.pivots),
    ...createWordList("Weighs most", row.topWords));
  renderFlipVerdict(item);
  return item;
}

function renderFlipVerdict(item) {
  const rejected = item.classList.toggle("rejected", !isAccepted(item.flip)), disabled = isRejectedByFinding(item.flip);
  const textContent = disabled ? "Finding rejected" : rejected ? "Restore" : "Reject";
  Object.assign(item.querySelector(".verdict"), { textContent, disabled });
}

function createWordList(name, words) {
  const chips = words?.map((word) => createElement("span", { className: "chip" }, word));
  return chips ? [createElement("p", { className: "note" }, `${name} `, ...chips)] : [];
}

function initializeList() {
  for (const select of selectAll("select[data-facet]")) {
    const values = sortByCount(flippedValues[select.id]).map(([value]) => value);
    if (select.id === "finding") values.sort((a, b) => a - b);
    facetValues.set(select, values);
    select.hidden = values.length < (select.id === "finding" ? 1 : 2);
    for (const value of values) {
      select.append(new Option(createElement("span", {}, ...describeValue(select.id, value)).textContent));
    }
    select.oninput = () => setFilter(select.id, values[select.selectedIndex - 1]);
  }
  for (const id of ["search", "state", "order"]) $(id).oninput = () => updateView({ [id]: $(id).value });
  $("more").onclick = () => appendFlips(PAGE_SIZE)[0].focus();
  $("export").onclick = () => exportFlips(matches);
  addEventListener("popstate", restoreView);
  restoreView();
}
