// The run's flips, and the facets by which the page counts and filters them.
const run = JSON.parse($("data").textContent);

// Offsets count code points, as Python does.
function splitAtEdits(fields, edits) {
  return fields.map((field, fieldIndex) => {
    const characters = /[\ud800-\udfff]/.test(field) ? [...field] : null, parts = [];
    const slice = (start, end) => characters?.slice(start, end).join("") ?? field.slice(start, end);
    let offset = 0;
    for (const [index, start, end, before, after] of edits) {
      if (index !== fieldIndex) continue;
      parts.push(slice(offset, start), [before, after]);
      offset = end;
    }
    return [...parts, slice(offset)];
  });
}

const getEditedFields = (flip) => splitAtEdits(flip.row.fields, flip.edits).map((parts) =>
  parts.map((part) => (Array.isArray(part) ? part[1] : part)).join(""));

const flips = run.rows.flatMap((row) => row.flips.map((flip) => Object.assign(flip, { row })));

const describeRowKeys = ({ id, groups = [] }) => [
  id !== undefined && `id ${id}`,
  ...groups.map((value, index) => `${run.groupColumns[index]}: ${formatName(value)}`),
];

const MAX_COUNTED_EDIT_LENGTH = 30;
// A pair of texts is one facet value, in JSON.
const FACETS = {
  finding: (flip) => flip.findings ?? [],
  kind: (flip) => [flip.kind],
  class: ({ row }) => (row.isSet ? row.classes ?? [] : [row.label]),
  change: (flip) => (flip.change ??= (flip.changes ?? [[flip.row.label, flip.to]]).map((pair) => JSON.stringify(pair))),
  outcome: (flip) => [flip.outcome],
  length: (flip) => [flip.row.length],
  edit: (flip) => (flip.editKeys ??= flip.edits
    .map((edit) => edit.slice(3))
    .filter((pair) => pair.every((text) => text.length <= MAX_COUNTED_EDIT_LENGTH))
    .map((pair) => JSON.stringify(pair))),
  word: (flip) => (flip.words ??= flip.edits
    .map(([, , , before]) => before.toLowerCase())
    .filter((before) => /^[\p{L}\p{M}'’-]+$/u.test(before))),
  ...Object.fromEntries(run.groupColumns.map((column, index) =>
    [`group${index}`, (flip) => [flip.row.groups[index]]])),
};

// Returns the number of distinct rows for each value. One row's flips must be adjacent.
function countRows(selectedFlips, facet) {
  const counts = new Map(), lastRows = new Map();
  for (const flip of selectedFlips) {
    for (const value of FACETS[facet](flip)) {
      if (lastRows.get(value) !== flip.row) counts.set(value, (counts.get(value) ?? 0) + 1);
      lastRows.set(value, flip.row);
    }
  }
  return counts;
}

const sortByCount = (counts) => [...counts].sort((a, b) => b[1] - a[1]);
