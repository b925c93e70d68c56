// The search page. Its state is in the address, after the #, so a search can be shared and Back works.

import { Grades } from "./grades.js";
import { call } from "./service.js";
import { element, hitView, marked, suggestionView, valuesView } from "./views.js";
import { language, say, switchLanguage, words } from "./words.js";

const PAGE_HITS = 10;
const MOST_HITS = 1000;
const MOST_FACETS = 16;
// Counting a field's values reads every match, so on a large index it waits to be asked for.
const FEW_DOCUMENTS = 100_000;
const CONTROLS = ["q", "rank", "versus", "unit", "filter"];

const $ = (id) => document.getElementById(id);
let info, grades;
let chosen = new Map();
let shown = { query: "", k: PAGE_HITS, rankings: [], answers: [] };
let latest = 0;

/** A handler whose failure is shown on the page. */
const reporting = (action) => async (event) => {
  try {
    await action(event);
  } catch (error) {
    $("error").textContent = error.message;
  }
};

function translate() {
  document.documentElement.lang = language;
  for (const each of document.querySelectorAll("[data-text]")) each.textContent = say(each.dataset.text);
  for (const each of document.querySelectorAll("[data-label]")) each.ariaLabel = say(each.dataset.label);
  for (const each of document.querySelectorAll("[data-placeholder]")) each.placeholder = say(each.dataset.placeholder);
  $("language").textContent = say("other");
  $("help").replaceChildren(...words("help").flatMap(([code, what]) => [element("dt", {}, code), element("dd", {}, what)]));
  if (info) $("about").textContent = `${info.name} · ${say("size", info.documents)}`;
}

function offerChoices() {
  const [usual] = info.ranks;
  const names = [...info.ranks, `${usual}+expand`, ...(info.rerank ? [`${usual}+rerank`] : [])];
  const options = () => names.map((name) => element("option", { value: name }, name));
  $("rank").append(...options());
  $("versus").append(element("option", { value: "", "data-text": "none" }), ...options());
  const fields = Object.keys(info.fields).filter((name) => !/object|float/.test(info.fields[name]));
  for (const [at, field] of fields.slice(0, MOST_FACETS).entries()) {
    const counted = () => setTimeout(() => facet.open && search(shown.k));
    const summary = element("summary", { click: counted }, field);
    const facet = element("details", { "data-field": field }, summary, element("div", {}));
    facet.open = at < 3 && info.documents <= FEW_DOCUMENTS && matchMedia("(min-width: 801px)").matches;
    $("facets").append(facet);
  }
}

function readAddress() {
  const state = new URLSearchParams(location.hash.slice(1));
  for (const name of CONTROLS) {
    $(name).value = state.get(name) ?? "";
    if ($(name).selectedIndex === -1) $(name).selectedIndex = 0;
  }
  chosen = new Map([...state].filter(([name]) => name.startsWith("f.")).map(([name, value]) => [name.slice(2), value]));
  return search();
}

function submit() {
  const given = CONTROLS.filter((name) => $(name).value && $(name).selectedIndex !== 0);
  const state = [...given.map((name) => [name, $(name).value]), ...[...chosen].map(([name, value]) => [`f.${name}`, value])];
  const address = `#${new URLSearchParams(state)}`;
  if (address !== location.hash) history.pushState(null, "", address);
  return search();
}

function request(query, ranking, k) {
  const [rank, ...switches] = ranking.split("+");
  const filter = [$("filter").value, Object.fromEntries(chosen)];
  const options = Object.fromEntries(switches.map((name) => [name, true]));
  return { query, k, rank, ...options, filter, unit: $("unit").value, syntax: "auto", text: false };
}

async function search(k = PAGE_HITS) {
  const turn = ++latest;
  const query = $("q").value.trim().replace(/\s+/g, " ");
  const rankings = query ? [$("rank").value, $("versus").value].filter(Boolean) : [];
  const count_by = [...$("facets").querySelectorAll("[open]")].map((each) => each.dataset.field);
  const extras = [{ count: true, count_by, suggest: true }];
  let answers = [];
  let failure = "";
  try {
    answers = await Promise.all(rankings.map((name, at) => call("search", { ...request(query, name, k), ...extras[at] })));
  } catch (error) {
    failure = error.message;
  }
  if (turn !== latest) return;
  shown = { query, k, rankings, answers };
  $("error").textContent = failure;
  draw();
}

function choose(field, value) {
  if (chosen.get(field) === value) chosen.delete(field);
  else chosen.set(field, value);
  submit().then(() => document.activeElement === document.body && $("chosen").querySelector("button")?.focus());
}

function draw() {
  const { query, k, rankings, answers } = shown;
  document.title = query ? `${query} · buscador` : "buscador";
  const columns = answers.map(({ hits }, at) => {
    const views = hits.map((hit) => hitView(hit, answers[1 - at]?.hits, { read: reporting(read), grade: reportGrade }));
    return element("section", {}, answers[1] && element("h2", {}, rankings[at]), element("ol", {}, ...views));
  });
  $("rankings").replaceChildren(...columns);
  $("status").replaceChildren(...(answers.length ? status() : []));
  const chip = ([field, value]) => {
    const name = `${field}: ${value}`;
    return element("button", { type: "button", "aria-label": say("remove", name), click: () => choose(field, value) }, `${name} ✕`);
  };
  $("chosen").replaceChildren(...[...chosen].map(chip));
  for (const facet of $("facets").children) {
    const { field } = facet.dataset;
    const counts = new Map(Object.entries(answers[0]?.counts ?? {})).get(field) ?? {};
    facet.lastChild.replaceChildren(...valuesView(counts, (v) => chosen.get(field) === v, (v) => choose(field, v)));
  }
  $("facets").hidden = !answers.length || !$("facets").children.length;
  $("more").hidden = k >= MOST_HITS || !answers.some(({ hits }) => hits.length === k);
  $("help").hidden = Boolean(answers[0]?.hits.length);
  drawGrades();
}

function status() {
  const [{ hits, total, suggestion }, other] = shown.answers;
  const byWords = !/^(dense|hybrid)/.test(shown.rankings[0]);
  const parts = [say(!hits.length ? "noHits" : !byWords ? "nearest" : total === 1 ? "oneMatch" : "matches", total)];
  if (other) parts.push(say("shared", hits.filter(({ id }) => other.hits.some((hit) => hit.id === id)).length));
  const accept = () => {
    $("q").value = suggestion;
    $("q").focus();
    submit();
  };
  return [element("span", {}, parts.join(" · ")), ...(suggestion ? [suggestionView(suggestion, accept)] : [])];
}

function drawGrades() {
  const topics = grades.topics();
  const own = topics.find(({ query }) => query === shown.query)?.own;
  document.body.classList.toggle("grading", $("grading").checked);
  $("grades").hidden = !$("grading").checked;
  $("graded").textContent = say("graded", topics.reduce((sum, each) => sum + each.own.size, 0), topics.length);
  for (const button of $("grades").querySelectorAll("button")) button.disabled = !topics.length;
  for (const button of document.querySelectorAll("[data-grade]")) {
    button.ariaPressed = own?.get(button.closest(".hit").dataset.id) === Number(button.dataset.grade);
  }
}

function reportGrade(id, grade) {
  return reporting(() => {
    grades.toggle(shown.query, id, grade);
    drawGrades();
  })();
}

async function read({ document: id, passage }) {
  const { title, text } = await call(`documents/${encodeURIComponent(id)}`);
  const whole = passage.start === 0 && passage.end >= Array.from(text).length;
  $("reader-title").textContent = title || id;
  $("reader-text").replaceChildren(marked(text, whole ? [] : [[passage.start, passage.end]]));
  $("reader").showModal();
  $("reader-text").querySelector("mark")?.scrollIntoView({ block: "center" });
}

function onKey(event) {
  const { key, target } = event;
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (target.matches("select, input:not([type=checkbox])") && !(target === $("q") && key === "ArrowDown")) return;
  const hit = target.closest(".hit");
  const lists = [...$("rankings").querySelectorAll("ol")];
  const beside = (list) => hit && list?.children[Math.min([...hit.parentNode.children].indexOf(hit), list.children.length - 1)];
  const next = {
    "/": $("q"),
    ArrowDown: hit ? hit.nextElementSibling : lists[0]?.firstElementChild,
    ArrowUp: hit && (hit.previousElementSibling ?? $("q")),
    ArrowLeft: beside(lists[0]),
    ArrowRight: beside(lists[1]),
  }[key];
  if (next) {
    event.preventDefault();
    (next.querySelector(".open") ?? next).focus();
    next.select?.();
  } else if (hit && /^[0-3]$/.test(key)) {
    $("grading").checked = true;
    reportGrade(hit.dataset.id, Number(key));
  }
}

function listen() {
  $("search").onsubmit = (event) => (event.preventDefault(), submit());
  for (const name of ["rank", "versus", "unit"]) $(name).onchange = submit;
  $("more").onclick = async () => {
    const { k } = shown;
    await search(k + PAGE_HITS);
    $("rankings").querySelector(`.hit:nth-child(${k + 1}) .open`)?.focus();
  };
  $("language").onclick = () => (switchLanguage(), translate(), draw());
  $("grading").onchange = drawGrades;
  $("export-qrels").onclick = reporting(() => grades.exportQrels());
  $("export-topics").onclick = () => grades.exportTopics();
  $("forget").onclick = () => confirm(say("sure")) && (grades.clear(), drawGrades());
  addEventListener("popstate", readAddress);
  addEventListener("storage", drawGrades);
  addEventListener("keydown", onKey);
}

await reporting(async () => {
  translate();
  // What is typed and sent before the index's description arrives is searched once it has.
  let early = false;
  $("search").onsubmit = (event) => (event.preventDefault(), (early = true));
  info = await call("info");
  grades = new Grades(info.name);
  offerChoices();
  translate();
  listen();
  await (early ? submit() : location.hash ? readAddress() : draw());
})();
