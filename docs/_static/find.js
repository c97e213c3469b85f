// Finding a clause by its id, words, an error message or an expression, as you type. Sphinx's own search finds only pages.
"use strict";

{
  const root = document.documentElement.dataset.content_root;
  const box = document.querySelector(".sidebar-search");
  const address = (clause) => `${root}spec/${clause.chapter}.html#${clause.id}`;

  let loading;
  const index = () =>
    (loading ??= new Promise((resolve) => {
      const script = document.createElement("script");
      script.src = `${root}_static/clause-index.js`;
      script.onload = () => resolve(window.CLAUSES);
      document.head.append(script);
    }));

  // The same ranking as `find` in indexspec/model/search.py, which makes the index.
  const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
  const pattern = (word, synonyms) => {
    const stem = word.replace(/(?<=\w{4})(ing|ed|es|s|e)$/, "").replaceAll("+", "\\+");
    const others = Object.keys(synonyms).filter((said) => word.startsWith(said));
    return new RegExp(`(?<![a-z])(?:${[stem, ...others.map((said) => synonyms[said])].join("|")})`);
  };

  const matches = async (given) => {
    const known = await index();
    const query = given.slice(0, known.length).trim().toLowerCase();
    const named = known.clauses.filter(({ id }) => id === query);
    if (named.length) return named;
    const scores = new Map();
    for (const [cue, weights] of known.cues) {
      for (const [id, weight] of new RegExp(cue).test(query) ? Object.entries(weights) : []) {
        scores.set(id, Math.max(scores.get(id) ?? 0, weight));
      }
    }
    const words = (query.match(/[a-z0-9+=]+/g) ?? []).filter((word) => !known.fillers.includes(word));
    const patterns = words.map((word) => pattern(word, known.synonyms));
    const found = known.clauses.map(({ id, places }) => ({
      id,
      each: patterns.map((own) => sum(places.map(([text, weight]) => weight * own.test(text)))),
    }));
    const isPhrase = words.length <= 5 && !query.includes("[");
    const most = Math.max(...found.map(({ each }) => each.filter(Boolean).length));
    const byWords = most && (!scores.size || (isPhrase && most === words.length));
    for (const { id, each } of found) {
      if (scores.has(id)) scores.set(id, scores.get(id) + isPhrase * 5 * each.filter((n) => n >= 8).length);
      else if (byWords && each.filter(Boolean).length === most) scores.set(id, sum(each));
    }
    return known.clauses.filter(({ id }) => scores.has(id)).sort((a, b) => scores.get(b.id) - scores.get(a.id));
  };

  const element = (name, properties, ...children) => {
    const made = Object.assign(document.createElement(name), properties);
    made.append(...children);
    return made;
  };
  const item = (clause) =>
    element("li", {}, element("a", { href: address(clause) }, element("code", {}, clause.id), clause.title));

  const list = element("ul", { className: "found" });
  box.form.after(list);
  box.placeholder = "Words, error or code";
  box.autocomplete = "off";
  // At narrow widths the box is in a drawer, which `/` has to open.
  box.addEventListener("focus", () => {
    if (box.getBoundingClientRect().left < 0) document.getElementById("__navigation").checked = true;
  });
  // Sphinx marks a search's words wherever they stand, and throws on those in the titles of icons.
  for (const title of document.querySelectorAll("symbol > title")) title.remove();
  box.addEventListener("input", async () => {
    list.replaceChildren(...(await matches(box.value)).slice(0, 7).map(item));
  });
  list.addEventListener("click", () => (document.getElementById("__navigation").checked = false));
  for (const target of [box, list]) {
    target.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const stops = [box, ...list.querySelectorAll("a")];
      stops[stops.indexOf(document.activeElement) + step]?.focus();
    });
  }

  const results = document.getElementById("search-results");
  if (results) {
    matches(new URLSearchParams(location.search).get("q") ?? "").then((found) => {
      if (!found.length) return;
      const listed = element("ul", { className: "found" }, ...found.slice(0, 20).map(item));
      results.before(element("h2", {}, "Clauses"), listed);
    });
  }

  // A link to a clause that has since moved to another chapter still arrives.
  const wanted = location.hash.slice(1);
  if (wanted.includes(".") && !document.getElementById(wanted)) {
    index().then(({ clauses }) => {
      const moved = clauses.find((clause) => clause.id === wanted);
      if (moved) location.replace(address(moved));
    });
  }
}
