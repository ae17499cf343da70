// Verdicts on flips and findings. They come from the run's files and from the browser's storage,
// and the latest one on each counts, as in runs/verdicts.py.
const STORAGE_KEY = `wordflip:${run.digest}`;
const verdicts = new Map(Object.entries(run.verdicts));
let saveTime = 0;

const getFindingId = (index) => run.findings[index].id;
const isRejected = (id) => verdicts.get(id)?.rejected ?? false;
const isRejectedByFinding = (flip) => FACETS.finding(flip).some((index) => isRejected(getFindingId(index)));
const isAccepted = (flip) => !isRejected(flip.id) && !isRejectedByFinding(flip);

// Storage can be blocked, as in a sandboxed frame. The page then warns before it closes unsaved.
function loadStoredVerdicts() {
  try {
    const stored = JSON.parse(localStorage.getItem(STORAGE_KEY)) ?? { saveTime: 0, verdicts: [] };
    saveTime = Math.max(saveTime, stored.saveTime);
    for (const [id, verdict] of stored.verdicts) {
      if (verdict.time > (verdicts.get(id)?.time ?? -1)) verdicts.set(id, verdict);
    }
  } catch {}
}

let isStored = true;
function storeVerdicts() {
  try {
    localStorage.setItem(STORAGE_KEY, JSON.stringify({ saveTime, verdicts: [...verdicts] }));
    isStored = true;
  } catch {
    isStored = false;
  }
}

function toggleVerdict(id) {
  const rejected = !isRejected(id);
  loadStoredVerdicts();
  const time = Math.max(Date.now(), saveTime + 1, (verdicts.get(id)?.time ?? 0) + 1);
  verdicts.set(id, { rejected, time });
  storeVerdicts();
  renderVerdicts();
}

// The verdicts that the run's directory did not hold when this page was written.
const getNewVerdicts = () => [...verdicts]
  .filter(([id, { time }]) => time > (run.verdicts[id]?.time ?? -1))
  .map(([, verdict]) => verdict);
const hasUnsavedVerdicts = () => getNewVerdicts().some(({ time }) => time > saveTime);

function saveVerdicts() {
  loadStoredVerdicts();
  const content = { format_version: run.formatVersion, rejected: [], restored: [] };
  const addEntry = (id, subject) => {
    const { rejected, time } = verdicts.get(id);
    content[rejected ? "rejected" : "restored"].push({ ...subject, time });
    saveTime = Math.max(saveTime, time);
  };
  for (const { id, key } of run.findings.filter(({ id }) => verdicts.has(id))) addEntry(id, { finding: key });
  for (const flip of flips.filter(({ id }) => verdicts.has(id))) {
    const fields = getEditedFields(flip);
    addEntry(flip.id, { row: flip.row.row, adversarial: fields.length > 1 ? fields : fields[0] });
  }
  downloadFile("verdicts.json", "application/json", `${JSON.stringify(content, null, 2)}\n`);
  saveTime = Math.max(saveTime, Date.now());
  storeVerdicts();
  renderVerdictBar();
}

function renderVerdictBar() {
  const state = hasUnsavedVerdicts() ? "unsaved" : getNewVerdicts().length ? "saved" : "applied";
  $("verdicts").hidden = !verdicts.size;
  for (const node of selectAll("[data-state]")) node.hidden = node.dataset.state !== state;
  $("save").classList.toggle("primary", state === "unsaved");
}
