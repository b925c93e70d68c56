// Answers to elements. Strings only ever become text nodes, and the page's policy forbids any other way.

import { language, say, words } from "./words.js";

const FIELDS_SHOWN = 4;

export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") made.addEventListener(name, value);
    else made.setAttribute(name, value);
  }
  made.append(...children.filter(Boolean));
  return made;
}

/** The server counts in code points, where JavaScript's strings count in halves of some. */
export function marked(text, spans) {
  const points = Array.from(text);
  const pieces = document.createDocumentFragment();
  let at = 0;
  for (const [start, end] of spans) {
    pieces.append(points.slice(at, start).join(""), element("mark", {}, points.slice(start, end).join("")));
    at = end;
  }
  pieces.append(points.slice(at).join(""));
  return pieces;
}

function movement(hit, other) {
  const rank = other.find(({ id }) => id === hit.id)?.rank;
  if (!rank) return element("span", { class: "move alone" }, say("onlyHere"));
  const [kind, sign] = rank > hit.rank ? ["up", "▲"] : rank < hit.rank ? ["down", "▼"] : ["same", "="];
  const distance = Math.abs(rank - hit.rank) || "";
  return element("span", { class: `move ${kind}`, title: say("otherRank", rank) }, `${sign} ${distance}`.trim());
}

function gradeButtons(hit, grade) {
  const button = (value) => {
    const name = say(`grade${value}`);
    const attributes = { type: "button", "data-grade": value, title: name, "aria-label": `${value}: ${name}` };
    return element("button", { ...attributes, click: () => grade(hit.id, value) }, String(value));
  };
  return element("div", { class: "grade", role: "group", "aria-label": say("grade") }, ...[0, 1, 2, 3].map(button));
}

export function hitView(hit, other, { read, grade }) {
  const fields = Object.entries(hit.fields).slice(0, FIELDS_SHOWN);
  const facts = [
    hit.title && hit.id,
    hit.passage.page && say("page", hit.passage.page),
    hit.passage.heading !== hit.title && hit.passage.heading,
    ...fields.map(([name, value]) => `${name}: ${typeof value === "string" ? value : JSON.stringify(value)}`),
  ].filter(Boolean);
  return element(
    "li",
    { class: "hit", "data-id": hit.id },
    element("span", { class: "rank" }, String(hit.rank)),
    element(
      "div",
      { class: "head" },
      element("button", { type: "button", class: "open", dir: "auto", click: () => read(hit) }, hit.title || hit.id),
      other && movement(hit, other),
      element("span", { class: "score" }, hit.score.toFixed(3)),
    ),
    element("p", { class: "snippet", dir: "auto" }, marked(hit.snippet, hit.highlights)),
    element(
      "div",
      { class: "foot" },
      element("div", { class: "facts" }, ...facts.map((fact) => element("bdi", {}, fact.slice(0, 80)))),
      gradeButtons(hit, grade),
    ),
  );
}

export function valuesView(counts, isChosen, choose) {
  const commonest = Object.entries(counts).sort((one, other) => other[1] - one[1]);
  return commonest.map(([value, count]) =>
    element(
      "button",
      { type: "button", "aria-pressed": isChosen(value), click: () => choose(value) },
      element("bdi", {}, value),
      element("span", {}, count.toLocaleString(language)),
    ),
  );
}

export function suggestionView(suggestion, accept) {
  const [before, after] = words("didYouMean").split("{}");
  return element("span", {}, before, element("button", { type: "button", class: "link", click: accept }, suggestion), after);
}
