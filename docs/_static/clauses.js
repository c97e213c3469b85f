// Copying a clause's citation, and tracing a cell through a picture.
"use strict";

{
  // An address on this machine would be of no use to whoever reads the citation.
  const isPublic =
    location.protocol.startsWith("http") && !/^(localhost|127\.[\d.]+|\[::1\])$/.test(location.hostname);
  const site = new URL(document.documentElement.dataset.content_root, location.href);

  for (const button of document.querySelectorAll("button.cite")) {
    const label = button.textContent;
    button.hidden = false;
    button.addEventListener("click", async () => {
      const { plain, linked, folder } = button.dataset;
      // A citation leads to this version's own address, which never changes.
      const base = site.href.endsWith(`/${folder}`) ? site : new URL(folder, site);
      const citation = isPublic ? linked.replace("SITE/", () => base.href) : plain;
      try {
        await navigator.clipboard.writeText(citation);
        button.textContent = "Copied";
        setTimeout(() => (button.textContent = label), 1500);
      } catch {
        prompt("Copy the citation:", citation);
      }
    });
  }

  document.addEventListener("pointerover", ({ target }) => {
    for (const box of document.querySelectorAll(".traced")) box.classList.remove("traced");
    const alike = target.dataset?.origin && target.closest(".picture").querySelectorAll(`[data-origin="${target.dataset.origin}"]`);
    for (const box of alike || []) box.classList.add("traced");
  });
}
