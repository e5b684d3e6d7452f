"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });

function makeSortable(grid) {
  const body = grid.querySelector("tbody");
  const headings = [...grid.querySelectorAll("th")];
  headings.forEach((heading, column) => {
    heading.addEventListener("click", () => {
      const numeric = heading.classList.contains("n");
      const before = heading.getAttribute("aria-sort");
      const descending = before ? before === "ascending" : numeric;
      const compare = numeric
        ? (a, b) => a.dataset.n - b.dataset.n
        : (a, b) => collator.compare(a.textContent, b.textContent);
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descending ? "descending" : "ascending");
      body.append(...[...body.rows].sort((a, b) => (descending ? -1 : 1) * compare(a.cells[column], b.cells[column])));
    });
  });
}

// A row stays if its words hold every word typed, so "age present" finds the edges of age.
function makeSearchable(grid) {
  const search = grid.querySelector("input");
  const wordsOf = (row) => [...row.querySelectorAll("td:not(.n)")].map((cell) => cell.textContent).join(" ");
  const rows = [...grid.querySelector("tbody").rows].map((row) => [row, wordsOf(row).toLowerCase()]);
  search?.addEventListener("input", () => {
    const typed = search.value.toLowerCase().split(/\s+/);
    for (const [row, words] of rows) row.hidden = !typed.every((word) => words.includes(word));
    grid.querySelector("output").value = `${rows.filter(([row]) => !row.hidden).length} of ${rows.length} rows`;
  });
}

function makeHoverable(network) {
  const tip = document.getElementById("tip");
  const edges = [...network.querySelectorAll(".edge")];
  const focus = (target) => {
    network.classList.toggle("focused", target !== null);
    for (const edge of edges) {
      edge.classList.toggle("lit", edge === target || edge.dataset.ends.split(" ").includes(target?.dataset.node));
    }
    tip.hidden = target === null;
    tip.textContent = target?.dataset.tip ?? "";
  };
  const follow = (event) => {
    tip.style.left = `${Math.max(Math.min(event.clientX + 14, innerWidth - tip.offsetWidth - 24), 0)}px`;
    tip.style.top = `${Math.min(event.clientY + 14, innerHeight - tip.offsetHeight - 8)}px`;
  };
  network.addEventListener("mouseover", (event) => focus(event.target.closest("[data-tip]")));
  network.addEventListener("mouseleave", () => focus(null));
  network.addEventListener("mousemove", follow);
}

function makeTabs(buttons, panels) {
  buttons.forEach((button, chosen) => {
    button.addEventListener("click", () => {
      buttons.forEach((other, index) => other.setAttribute("aria-pressed", index === chosen));
      panels.forEach((panel, index) => (panel.hidden = index !== chosen));
    });
  });
}

document.querySelectorAll(".grid").forEach(makeSortable);
document.querySelectorAll(".grid").forEach(makeSearchable);
document.querySelectorAll(".network").forEach(makeHoverable);
makeTabs(document.querySelectorAll(".tabs button"), document.querySelectorAll(".panel"));
