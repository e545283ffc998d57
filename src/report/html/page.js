"use strict";

// Sorting: a click on a heading sorts by its column, and a second click reverses the order.
function sortBy(heading) {
  const isText = heading.classList.contains("text");
  const before = heading.getAttribute("aria-sort");
  const ascending = before ? before === "descending" : isText;
  const body = heading.closest("table").tBodies[0];
  const cell = (row) => row.cells[heading.cellIndex];
  const compare = isText
    ? (a, b) => a.textContent.localeCompare(b.textContent, "en", { numeric: true })
    : (a, b) => a.dataset.v - b.dataset.v;

  const known = [...body.rows].filter((row) => cell(row).textContent !== "");
  known.sort((a, b) => (ascending ? 1 : -1) * compare(cell(a), cell(b)));
  body.prepend(...known);
  for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
}

document.addEventListener("click", (event) => {
  const heading = event.target.closest("th");
  if (heading) sortBy(heading);
});

// Tips. The heat map has thousands of cells, so theirs are put together here.
function tipFor(element) {
  if (!element.dataset.n) return element.closest("[data-tip]")?.dataset.tip;
  const edges = element.closest("[data-bands]").dataset.bands.split(" ");
  const band = Number(element.getAttribute("y"));
  const count = Number(element.dataset.n);
  const samples = `${count.toLocaleString("en")} sample${count === 1 ? "" : "s"}`;
  return `${element.parentNode.dataset.time}: ${samples} of ${edges[band + 1]} to ${edges[band]}`;
}

document.addEventListener("pointermove", (event) => {
  const tip = document.getElementById("tip");
  const text = tipFor(event.target);
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const rightmost = document.documentElement.clientWidth - tip.offsetWidth - 8;
  tip.style.left = `${Math.min(event.clientX + 12, rightmost)}px`;
  tip.style.top = `${event.clientY + 16}px`;
});
