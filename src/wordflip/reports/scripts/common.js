// Number formats and DOM helpers. Users' text enters the page only as text nodes.
const Z = 1.959964;
const $ = (id) => document.getElementById(id);
const selectAll = (selector, root = document) => [...root.querySelectorAll(selector)];

const NUMBER_FORMAT = new Intl.NumberFormat("en");
const formatNumber = (count) => NUMBER_FORMAT.format(count);
const formatCount = (count, one, many = `${one}s`) => `${formatNumber(count)} ${count === 1 ? one : many}`;
// Ties go to the even digit, as in the terminal: 1 of 16 is 6.2%.
const formatTenths = (value) => ((value * 4) % 2 === 1 ? Math.round(value * 5) / 5 : value).toFixed(1);
const formatPercent = (rate) => (Number.isNaN(rate) ? "–" : `${formatTenths(rate * 100)}%`);
const formatInterval = ([low, high]) => `${formatTenths(low * 100)} to ${formatPercent(high)}`;
const formatName = (name) => name || "(blank)";

function computeWilsonInterval(successes, trials) {
  if (!trials) return [0, 1];
  const centre = (successes + (Z * Z) / 2) / (trials + Z * Z);
  const half = (Z * Math.sqrt((successes * (trials - successes)) / trials + (Z * Z) / 4)) / (trials + Z * Z);
  return [successes ? centre - half : 0, successes < trials ? centre + half : 1];
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Each side is isolated, so that right-to-left text cannot reverse the arrow's meaning.
const createArrow = (from, to) => [createElement("bdi", {}, from), " → ", createElement("bdi", {}, to)];

const createFacts = (facts) => facts.filter(Boolean).flatMap((fact) => [" · ", createElement("bdi", {}, fact)]);

// Unlike the built-in method, this takes any number of children.
function replaceChildren(parent, children) {
  parent.replaceChildren();
  for (const child of children) parent.append(child);
}
