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

// A row stays if its words hold every word typed, so "age present" finds the edges of age. Dashes and the dots of a
// shortened label only part words, so a pair can be pasted as the headline writes it.
function makeSearchable(grid) {
  const search = grid.querySelector("input");
  const plain = (text) => text.normalize("NFKC").toLowerCase();
  const wordsOf = (row) => [...row.querySelectorAll("td:not(.n)")].map((cell) => cell.textContent).join(" ");
  const rows = [...grid.querySelector("tbody").rows].map((row) => [row, plain(wordsOf(row))]);
  search?.addEventListener("input", () => {
    const typed = search.value.split(/[\s\p{Dash}…]+/u).map(plain);
    for (const [row, words] of rows) row.hidden = !typed.every((word) => words.includes(word));
    grid.querySelector("output").value = `${rows.filter(([row]) => !row.hidden).length} of ${rows.length} rows`;
  });
}

const tip = document.getElementById("tip");
let explained = null; // the line or the variable that the tip is about

function explain(target) {
  explained?.closest(".network").classList.remove("focused");
  explained = target;
  tip.hidden = target === null;
  if (target === null) return;
  tip.textContent = target.dataset.tip;
  target.closest(".network").classList.add("focused");
  for (const edge of target.closest(".network").querySelectorAll(".edge")) {
    edge.classList.toggle("lit", edge === target || edge.dataset.ends.split(" ").includes(target.dataset.node));
  }
}

// Below and to the right of a point, or above it where there is no room.
function placeTip(x, y) {
  const { clientWidth, clientHeight } = document.documentElement;
  const fits = y + 18 + tip.offsetHeight < clientHeight;
  tip.style.left = `${Math.max(Math.min(x + 14, clientWidth - tip.offsetWidth - 8), 0)}px`;
  tip.style.top = `${Math.max(fits ? y + 18 : y - 18 - tip.offsetHeight, 0)}px`;
}

function explainFocused() {
  const node = document.activeElement?.closest(".node:focus-visible");
  const box = node?.getBoundingClientRect();
  explain(node && box.bottom > 0 && box.top < innerHeight ? node : null);
  if (node) placeTip(box.x + box.width / 2, box.y + box.height / 2);
}

// A finger never leaves what it tapped, so the tip also goes on a tap elsewhere, on scrolling, and on Escape.
function makeExplaining() {
  let pointer = [0, 0];
  const follow = (event) => {
    pointer = [event.clientX, event.clientY];
    const target = event.target.closest("[data-tip]");
    if (target !== explained) explain(target);
    placeTip(...pointer);
  };
  document.addEventListener("click", follow);
  for (const network of document.querySelectorAll(".network")) {
    network.addEventListener("pointermove", (event) => event.pointerType === "touch" || follow(event));
    network.addEventListener("pointerleave", () => explain(null));
  }
  document.addEventListener("focusin", explainFocused);
  document.addEventListener("focusout", () => explain(null));
  const scrolledAway = () => explained && !explained.contains(document.elementFromPoint(...pointer));
  document.addEventListener("scroll", () => scrolledAway() && explainFocused(), true);
  document.addEventListener("keydown", (event) => event.key === "Escape" && explain(null));
}

function makeFittable(figure) {
  const [pan, button] = [figure.querySelector(".pan"), figure.querySelector(".fit")];
  new ResizeObserver(() => {
    figure.classList.toggle("cramped", pan.scrollWidth > pan.clientWidth);
    if (pan.querySelector(".network")) pan.scrollLeft = (pan.scrollWidth - pan.clientWidth) / 2;
  }).observe(pan);
  button.addEventListener("click", () => button.setAttribute("aria-pressed", figure.classList.toggle("whole")));
}

const PNG_DPI = 300;
const MOST_PIXELS = 4000; // on a side: a phone's canvas holds no more

async function asPng(address) {
  const image = Object.assign(new Image(), { src: address });
  await image.decode();
  const zoom = Math.min(PNG_DPI / 96, MOST_PIXELS / Math.max(image.width, image.height));
  const size = { width: zoom * image.width, height: zoom * image.height };
  const canvas = Object.assign(document.createElement("canvas"), size);
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
  return new Promise((resolve) => canvas.toBlob(resolve));
}

function makeSaving(button) {
  const { save: form, file, csv } = button.dataset;
  const drawn = button.closest("figure")?.querySelector(".pan > *");
  const address = drawn?.dataset.address ?? drawn?.src;
  const contents = {
    csv: () => new Blob(["\ufeff", csv], { type: "text/csv" }), // the mark tells Excel that it is UTF-8
    svg: () => new Blob([Uint8Array.from(atob(address.split(",")[1]), (c) => c.charCodeAt(0))], { type: "image/svg+xml" }),
    png: () => asPng(address),
  };
  button.addEventListener("click", async () => {
    const download = `${file.toLowerCase().match(/[\p{L}\p{M}\p{N}]+/gu).join("_")}.${form}`;
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await contents[form]()), download }).click();
  });
}

async function copyMethods() {
  const [paragraph, outcome] = [document.querySelector("blockquote"), document.getElementById("copied")];
  getSelection().selectAllChildren(paragraph);
  try {
    await navigator.clipboard.writeText(paragraph.textContent);
    outcome.value = "Copied.";
  } catch {
    outcome.value = "It is selected: copy it with the keyboard or the menu.";
  }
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
document.querySelectorAll("figure").forEach(makeFittable);
document.querySelectorAll("[data-save]").forEach(makeSaving);
document.getElementById("copy").addEventListener("click", copyMethods);
makeExplaining();
makeTabs(document.querySelectorAll(".tabs button"), document.querySelectorAll(".panel"));
