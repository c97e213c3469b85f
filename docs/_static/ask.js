// The front page's box: from what is typed to the answer on the page, and to the page's address.
"use strict";

{
  const form = document.querySelector(".ask form"), out = document.querySelector(".ask .answer");
  const root = document.documentElement.dataset.content_root;
  const { product, tuple } = Definition;
  const MOST_CELLS = 200n;

  // Children that are strings become text, and never markup.
  const element = (name, className, ...children) => {
    const made = Object.assign(document.createElement(name), { className });
    made.append(...children);
    return made;
  };
  const link = (address, className, text) => Object.assign(element("a", className, text), { href: root + address });
  const clauseLink = (id) => link(`spec/${ASK_DATA.clauses[id][0]}.html#${id}`, "id", id);
  const count = (n) => Array.from({ length: Number(n) }, (_, flat) => flat);

  function grid(name, shape, origins, hues) {
    const [rows, columns] = [1n, 1n, ...shape].slice(-2).map(Number);
    const planes = count(origins.length / (rows * columns)).map((plane) => {
      const boxes = origins.slice(plane * rows * columns, (plane + 1) * rows * columns).map((origin) => {
        const box = element("span", "", String(origin));
        if (hues.has(origin)) (box.dataset.origin = origin), box.style.setProperty("--hue", hues.get(origin));
        return box;
      });
      const made = element("div", "plane", ...boxes);
      made.style.setProperty("--columns", columns);
      return made;
    });
    return element("div", "grid", element("div", "grid-name", `${name} `, element("span", "quiet", tuple(shape))), element("div", "planes", ...planes));
  }

  function picture(shape, answer) {
    const sizes = [product(shape), product(answer.shape)];
    if (!sizes[1]) return element("p", "quiet", "The result has no element.");
    if (sizes.some((size) => size > MOST_CELLS)) return element("p", "quiet", `There is a picture for arrays of up to ${MOST_CELLS} elements.`);
    const origins = count(sizes[1]).map((flat) => Number(answer.source(BigInt(flat))));
    const selected = [...new Set(origins)].sort((a, b) => a - b);
    const hues = new Map(selected.map((origin, n) => [origin, 25 + Math.floor((330 * n) / selected.length)]));
    const result = element("div", "result", element("span", "arrow", "→"), grid("result", answer.shape, origins, hues));
    return element("figure", "picture", element("div", "scene", grid("x", shape, count(sizes[0]), hues), result));
  }

  function differences(asked, shape, answer) {
    const known = Definition.properties(asked, shape, answer);
    const placed = answer.clauses.some((id) => id.startsWith("mixed."));
    // A refused key is refused before its earlier clauses matter.
    const bearing = answer.refusal ? [answer.refusal.clause] : [...answer.clauses, answer.sharing, placed && "array.zip"];
    // A list stands for an array, and is itself where a framework gives other values for it.
    const asLists = { ...known, index_place: known.index_place.map(() => "python") };
    const covers = (own) => [known, ...(own.wrong ? [asLists] : [])].some((each) => Definition.covers(own, each, ASK_DATA.numeric));
    const found = ASK_DATA.differences.filter((own) => (own.clause ? bearing.includes(own.clause) : covers(own)));
    if (!found.length) return [element("p", "", "No recorded backend is known to differ on a key like this.")];
    const item = (own) => element("li", "", element("span", `badge ${own.style}`, own.word), " ", element("b", "", own.backends.join(", ")), " ", link(own.link, "", own.text));
    const [lacking, differing] = [true, false].map((wanted) => found.filter((own) => (own.word === "unsupported") === wanted));
    const backends = [...new Set(lacking.flatMap((own) => own.backends))].join(", ");
    const more = element("details", "", element("summary", "", `Unsupported in part or whole on ${backends}`), element("ul", "differences", ...lacking.map(item)));
    return [element("ul", "differences", ...differing.map(item)), ...(lacking.length ? [more] : [])];
  }

  function answered(text, lengths) {
    const shape = KeyReader.shape(lengths), asked = KeyReader.expression(text), answer = Definition.read(asked, shape);
    const verdict = answer.refusal
      ? [element("p", "verdict", element("b", "", "Refused"), `: ${answer.refusal.reason}. `, clauseLink(answer.refusal.clause))]
      : [
          element("p", "verdict", "The result has the shape ", element("b", "", tuple(answer.shape)), answer.mayRefuse ? ", or the key may be refused. " : ". ",
            element("span", "quiet", answer.origins.length ? `Its axes come from: ${answer.origins.join(", ")}.` : "")),
          picture(shape, answer),
        ];
    const rules = answer.clauses.map((id) => element("li", "", clauseLink(id), ` ${ASK_DATA.clauses[id][1].replaceAll("`", "")}`));
    return [
      ...verdict,
      element("p", "rubric", "Known to differ on keys like this"), ...differences(asked, shape, answer),
      element("p", "rubric", "The clauses, in the order that they apply"), element("ol", "rules", ...rules),
    ];
  }

  function show() {
    try {
      out.replaceChildren(...answered(form.elements.ask.value, form.elements.shape.value));
    } catch (error) {
      if (!(error instanceof Unread)) throw error;
      const more = element("p", "quiet", "The box reads one key of integers, slices, None, ... and lists. For writes, functions and whole lines of code, use ", link("manual/lines.html", "", "indexspec explain"), ".");
      out.replaceChildren(element("p", "verdict unread", error.message), more);
    }
  }

  const given = new URLSearchParams(location.search);
  if (given.has("ask")) for (const input of form.querySelectorAll("input")) input.value = (given.get(input.name) ?? "").slice(0, input.maxLength);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    history.replaceState(null, "", `?${new URLSearchParams(new FormData(form))}`);
    show();
  });
  form.hidden = false;
  if (given.has("ask")) show();
}
