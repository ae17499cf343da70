// Starts the page, and renders what a verdict or printing changes.
let isPrinting = false, closedDetails = [], shownCount = 0;

function renderVerdicts() {
  const accepted = flips.filter(isAccepted);
  renderTotals(accepted, accepted.filter((flip, index) => flip.row !== accepted[index - 1]?.row));
  renderTables(accepted);
  if ($("curve")) renderCurve(accepted);
  renderFindings();
  selectAll("#flips > li").forEach(renderFlipVerdict);
  renderVerdictBar();
}

// On paper, nothing can be expanded, so every listed flip and table row is shown whole.
function setPrinting(value) {
  if (value === isPrinting) return;
  isPrinting = value;
  if (isPrinting) [closedDetails, shownCount] = [selectAll("details:not([open])"), selectAll("#flips > li").length];
  for (const details of closedDetails) details.open = isPrinting;
  renderTables(flips.filter(isAccepted));
  if (!flips.length) return;
  $("flips").replaceChildren();
  if (isPrinting) appendFlips(Infinity, Infinity);
  else appendFlips(shownCount);
}

loadStoredVerdicts();
initializeFindings();
if (flips.length) initializeList();
renderVerdicts();
$("save").onclick = saveVerdicts;
addEventListener("storage", () => {
  loadStoredVerdicts();
  renderVerdicts();
});
addEventListener("beforeunload", (event) => {
  if (!isStored && hasUnsavedVerdicts()) event.preventDefault();
});
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").onchange = ({ matches: isPrintMedia }) => setPrinting(isPrintMedia);
