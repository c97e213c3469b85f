// Folding and filtering the conformance table and the list of bugs. Without this script all shows.
// The address holds each view, so that it can be linked to.
"use strict";

{
  const asked = new URLSearchParams(location.search);
  const remember = (state) => {
    const set = Object.entries(state).filter(([, value]) => value !== "" && value !== false);
    const query = String(new URLSearchParams(set)).replaceAll("%2C", ",");
    history.replaceState(null, "", location.pathname + (query && `?${query}`));
  };

  for (const table of document.querySelectorAll(".conformance")) {
    const form = table.querySelector(".controls");
    const { filter, differences, all } = form.elements;
    const picks = [...form.querySelectorAll("[name=backends]")];
    const chapters = [...table.querySelectorAll("tbody")];
    const total = table.querySelectorAll(".clause-row").length;
    const open = new Set();

    // Some picked backend deviates, or two that have a verdict disagree.
    const differs = (row) => {
      const said = picks.flatMap((pick, n) => (pick.checked ? [row.cells[n + 1].dataset.says] : []));
      const verdicts = new Set(said.filter((own) => !/^(unmeasured|not-run)/.test(own)));
      return verdicts.size > 1 || said.some((own) => own.startsWith("deviates"));
    };

    const show = () => {
      const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
      for (const row of table.querySelectorAll("tr")) picks.forEach((pick, n) => (row.cells[n + 1].hidden = !pick.checked));
      let matched = 0;
      for (const chapter of chapters) {
        const toggle = chapter.querySelector(".chapter-row button");
        const before = matched;
        for (const row of chapter.querySelectorAll(".clause-row")) {
          const text = `${toggle.textContent} ${row.cells[0].textContent}`.toLowerCase();
          const fits = words.every((word) => text.includes(word)) && (!differences.checked || differs(row));
          matched += fits;
          row.hidden = !(fits && open.has(chapter.dataset.chapter));
        }
        chapter.hidden = matched === before;
        toggle.setAttribute("aria-expanded", open.has(chapter.dataset.chapter));
      }
      form.querySelector("output").value = `${matched} of ${total} clauses`;
    };

    const unfolded = () => (filter.value.trim() || differences.checked || all.checked ? chapters.map((own) => own.dataset.chapter) : []);
    const fold = (names) => (open.clear(), names.forEach((name) => open.add(name)));
    const changed = () => {
      show();
      const picked = picks.filter((pick) => pick.checked).map((pick) => pick.value);
      remember({
        backends: picked.length < picks.length && (picked.join() || "none"),
        filter: filter.value,
        differences: differences.checked && "on",
        all: all.checked && "on",
        open: open.size !== unfolded().length && ([...open].join() || "none"),
      });
    };

    for (const chapter of chapters) {
      const head = chapter.querySelector(".chapter-row");
      head.querySelector("button").disabled = false;
      head.addEventListener("click", () => {
        if (!open.delete(chapter.dataset.chapter)) open.add(chapter.dataset.chapter);
        changed();
      });
    }
    form.addEventListener("input", (event) => {
      if (event.target.name !== "backends") fold(unfolded());
      changed();
    });
    for (const button of form.querySelectorAll(".picker button")) {
      button.addEventListener("click", () => {
        for (const pick of picks) pick.checked = button.name === "every" || button.name in pick.dataset;
        changed();
      });
    }
    form.addEventListener("submit", (event) => event.preventDefault());

    filter.value = asked.get("filter") ?? "";
    differences.checked = asked.has("differences");
    all.checked = asked.has("all");
    for (const pick of picks) pick.checked = asked.get("backends")?.split(",").includes(pick.value) ?? true;
    const named = asked.get("open")?.split(",");
    fold(named ? chapters.map((own) => own.dataset.chapter).filter((name) => named.includes(name)) : unfolded());
    form.hidden = false;
    show();
  }

  for (const list of document.querySelectorAll(".bugs")) {
    const form = list.querySelector(".controls"), filters = [...form.querySelectorAll("select")];
    const entries = [...list.querySelectorAll(".finding")];
    const show = () => {
      for (const entry of entries) {
        entry.hidden = filters.some(({ name, value }) => value && !entry.dataset[name].split(" ").includes(value));
      }
      for (const section of list.querySelectorAll("section")) section.hidden = !section.querySelector(".finding:not([hidden])");
      form.querySelector("output").value = `${entries.filter((own) => !own.hidden).length} of ${entries.length} deviations`;
    };
    for (const select of filters) {
      select.value = asked.get(select.name) ?? "";
      if (select.selectedIndex < 0) select.value = "";
    }
    form.addEventListener("input", () => {
      show();
      remember(Object.fromEntries(new FormData(form)));
    });
    form.hidden = false;
    show();
  }
}
