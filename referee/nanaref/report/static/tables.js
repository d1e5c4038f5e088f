"use strict";

function sortKey(cell) {
  return cell.classList.contains("name") ? cell.textContent : Number(cell.dataset.value ?? cell.textContent);
}

function compare(a, b) {
  return typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b;
}

function enhanceTables() {
  for (const button of document.querySelectorAll(".sortable thead button")) {
    button.addEventListener("click", () => {
      const heading = button.closest("th");
      const body = heading.closest("table").tBodies[0];
      const reversed = { ascending: "descending", descending: "ascending" };
      const order = reversed[heading.getAttribute("aria-sort")] ?? heading.dataset.first;
      for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
      heading.setAttribute("aria-sort", order);

      const sign = order === "ascending" ? 1 : -1;
      const key = (row) => sortKey(row.cells[heading.cellIndex]);
      body.append(...[...body.rows].sort((a, b) => sign * compare(key(a), key(b))));
    });
  }

  // Phones hide scroll bars, so a table that goes on to the right has to say so.
  for (const region of document.querySelectorAll(".scroll")) {
    const hint = Object.assign(document.createElement("p"), { className: "hint", textContent: "Scroll sideways for more →" });
    region.before(hint);
    new ResizeObserver(() => (hint.hidden = region.scrollWidth <= region.clientWidth + 1)).observe(region);
  }
}

enhanceTables();
