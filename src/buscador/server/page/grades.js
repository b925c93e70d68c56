// Judgments, kept in the browser. They are read from storage at each use, so that two tabs don't undo each other.

import { call } from "./service.js";

function download(name, text) {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(new Blob([text], { type: "application/octet-stream" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

export class Grades {
  constructor(index) {
    this.key = `buscador.grades.${index}`;
  }

  /** Each query with its grades by id. A query keeps its place, which is its topic's number. */
  read() {
    return new Map(JSON.parse(localStorage.getItem(this.key) ?? "[]").map(([query, own]) => [query, new Map(own)]));
  }

  /** Giving the same grade again takes it back. */
  toggle(query, id, grade) {
    const all = this.read();
    const own = all.get(query) ?? new Map();
    if (own.get(id) === grade) own.delete(id);
    else own.set(id, grade);
    localStorage.setItem(this.key, JSON.stringify([...all.set(query, own)].map(([text, each]) => [text, [...each]])));
  }

  clear() {
    localStorage.removeItem(this.key);
  }

  topics() {
    return [...this.read()].map(([query, own], at) => ({ id: `q${at + 1}`, query, own })).filter(({ own }) => own.size);
  }

  async exportQrels() {
    const grades = Object.fromEntries(this.topics().map(({ id, own }) => [id, Object.fromEntries(own)]));
    download("qrels.txt", (await call("qrels", { grades })).qrels);
  }

  exportTopics() {
    download("topics.jsonl", this.topics().map(({ id, query }) => `${JSON.stringify({ id, query })}\n`).join(""));
  }
}
