// Downloads. The CSV has the columns of runs/export.py.
function downloadFile(name, type, content) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  createElement("a", { href, download: name }).click();
}

function getCsvRecord(flip) {
  const { row } = flip, edited = getEditedFields(flip);
  return new Map([
    ...Object.entries({
      row: row.row,
      id: row.id,
      text: row.fields[0],
      premise: row.fields[0],
      hypothesis: row.fields[1],
      label: row.label,
      adversarial: edited[0],
      adversarial_premise: edited[0],
      adversarial_hypothesis: edited[1],
      adversarial_label: flip.to,
      swaps: flip.edits.map(([, , , before, after]) => `${before} → ${after}`).join("; "),
      edits: flip.edits.length,
      similarity: flip.similarity,
      first_flip_query: flip.query,
    }),
    // The group columns follow `row` and `id`, renamed if they collide with another.
    ...(row.groups ?? []).map((value, index) => [run.columns[(row.id === undefined ? 1 : 2) + index], value]),
  ]);
}

function exportFlips(selectedFlips) {
  const formula = new RegExp(run.formula);
  const formatCell = (value) => (typeof value === "number" ? value
    : `"${formula.test(value) ? "'" : ""}${value.replaceAll('"', '""')}"`);
  const hasRejected = !selectedFlips.every(isAccepted);
  const header = run.columns.map((name) => (/^\w+$/.test(name) ? name : formatCell(name)));
  if (hasRejected) header.push("verdict");
  const lines = selectedFlips.map((flip) => {
    const record = getCsvRecord(flip), values = run.columns.map((name) => record.get(name) ?? "");
    if (hasRejected) values.push(isAccepted(flip) ? "accepted" : "rejected");
    return values.map(formatCell);
  });
  downloadFile("flips.csv", "text/csv", `\ufeff${[header, ...lines].join("\r\n")}\r\n`);
}
