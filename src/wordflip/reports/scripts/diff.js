// Shows a flip as two whole lines, original and edited. One line that holds both sides of an edit
// would break the joining of Arabic letters and the order of right-to-left words.
const SYMBOLS = { " ": "␣", "\n": "↵", "\t": "⇥", "\u00a0": "NBSP", "\u200b": "ZWSP", "\u200c": "ZWNJ", "\u200d": "ZWJ" };
const INVISIBLE = /[\p{Z}\p{Cc}\p{Cf}\p{Default_Ignorable_Code_Point}]/u;
const RIGHT_TO_LEFT = /[\p{Script=Arabic}\p{Script=Hebrew}\p{Script=Syriac}\p{Script=Thaana}\p{Script=Nko}]/u;
const LOOK_ALIKE = /[\p{Script=Cyrillic}\p{Script=Greek}\uff01-\uff5e]/u;
const GRAPHEMES = new Intl.Segmenter();

const splitGraphemes = (text) => Array.from(GRAPHEMES.segment(text), ({ segment }) => segment);
const formatCodePoint = (character) => `U+${character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0")}`;

// By the majority of words: dir="auto" reads only the first letter, which a greeting can change.
function getDirection(text) {
  const words = text.match(/\p{L}[\p{L}\p{M}]*/gu) ?? [];
  return 2 * words.filter((word) => RIGHT_TO_LEFT.test(word)).length >= words.length + !words.length ? "rtl" : "ltr";
}

// Returns the lengths of the common prefix and suffix of two arrays.
function countCommonEnds(first, second) {
  const limit = Math.min(first.length, second.length);
  let prefix = 0, suffix = 0;
  while (prefix < limit && first[prefix] === second[prefix]) prefix++;
  while (prefix + suffix < limit && first.at(-1 - suffix) === second.at(-1 - suffix)) suffix++;
  return [prefix, suffix];
}

// Returns the prefix, the differing middle and the suffix of each side.
function splitAtDifference(sides, tokenize) {
  const tokens = sides.map(tokenize), [prefix, suffix] = countCommonEnds(...tokens);
  return tokens.map((list) =>
    [list.slice(0, prefix), list.slice(prefix, list.length - suffix), list.slice(list.length - suffix)]
      .map((part) => part.join("")));
}

function revealCharacters(text, revealsSpaces) {
  return splitGraphemes(text).flatMap((grapheme) => {
    if (!INVISIBLE.test(grapheme) || /\p{Emoji_Presentation}|\p{Emoji}\ufe0f/u.test(grapheme)) return grapheme;
    if (grapheme === " " && !revealsSpaces) return grapheme;
    return [...grapheme].map((character) => {
      if (!INVISIBLE.test(character)) return character;
      const symbol = SYMBOLS[character] ?? formatCodePoint(character);
      return createElement("bdi", { className: symbol.length > 1 ? "code-point" : "symbol" }, symbol);
    });
  });
}

// Returns the nodes of each side of an edit, with what the eye cannot see spelt out.
function revealEdit(sides) {
  const parts = splitAtDifference(sides, (text) => [...text]);
  const [removed, added] = parts.map(([, middle]) => middle);
  const onlySpacesDiffer = removed.replace(/\s/g, "") === added.replace(/\s/g, "");
  const nodes = sides.map((side) => revealCharacters(side, onlySpacesDiffer || side.includes("  ")));
  const lookAlike = /^[!-~]+$/.test(removed) && removed.length === added.length && added.match(LOOK_ALIKE);
  if (lookAlike) nodes[1].push(createElement("bdi", { className: "code-point" }, formatCodePoint(lookAlike[0])));
  return nodes;
}

// Narrows an edit of a phrase or of the whole text to the words that differ.
function narrowEdits(parts) {
  const narrowed = [parts[0]];
  for (let index = 1; index < parts.length; index += 2) {
    const [[prefix, before, suffix], [, after]] = splitAtDifference(parts[index], (text) => text.match(/\s+|\S+/g) ?? []);
    narrowed.push(narrowed.pop() + prefix, [before, after], suffix + parts[index + 1]);
  }
  return narrowed;
}

// Long text far from any edit is replaced by a button.
function foldText(text, keptStart, keptEnd, contextLength, expand) {
  if (text.length < keptStart + keptEnd + contextLength) return [text];
  const graphemes = splitGraphemes(text), end = graphemes.length - keptEnd;
  if (end - keptStart < contextLength) return [text];
  const button = createElement("button", { className: "chip", ariaLabel: "Show the whole text", onclick: expand }, "…");
  const head = graphemes.slice(0, keptStart).join("").replace(/(?<=\s)\S{1,12}$/, "");
  return [head, button, graphemes.slice(end).join("").replace(/^\S{1,12}(?=\s)/, "")];
}

function createDiff(fields, edits, contextLength) {
  const diff = createElement("div", { className: "diff", tabIndex: -1 });
  const expand = () => {
    const expanded = createDiff(fields, edits, Infinity);
    diff.replaceWith(expanded);
    expanded.focus({ preventScroll: true });
  };
  splitAtEdits(fields, edits).map(narrowEdits).forEach((parts, fieldIndex) => {
    if (fields.length > 1) diff.append(createElement("small", {}, ["Premise", "Hypothesis"][fieldIndex]));
    const isEdited = parts.length > 1, dir = getDirection(fields[fieldIndex]);
    const revealed = parts.map((part) => Array.isArray(part) && revealEdit(part));
    (isEdited ? ["before", "after"] : ["same"]).forEach((side, sideIndex) => {
      const nodes = parts.flatMap((part, index) => (revealed[index]
        ? createElement(sideIndex ? "ins" : "del", {}, ...revealed[index][sideIndex])
        : foldText(part, index || !isEdited ? contextLength : 0, index < parts.length - 1 ? contextLength : 0, contextLength, expand)));
      diff.append(createElement("p", { className: `text ${side}`, dir }, ...nodes));
    });
  });
  diff.normalize();
  return diff;
}

// An edit without its context: "card → crad", "add Hi," or "drop ?".
function describeEdit([before, after]) {
  const [removed, added] = revealEdit([before, after]).map((nodes) => createElement("bdi", {}, ...nodes));
  if (before && after) return [removed, " → ", added];
  return after ? [createElement("small", {}, "add"), " ", added] : [createElement("small", {}, "drop"), " ", removed];
}
