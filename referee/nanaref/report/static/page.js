// Sorts tables, shows times in the reader's zone, and swaps in newer content without losing their place.
"use strict";

function sortKey(cell) {
  if (cell.classList.contains("name")) return cell.querySelector("[title]").title;
  return Number(cell.dataset.value ?? cell.textContent);
}

function compare(a, b) {
  return typeof a === "string" ? a.localeCompare(b, undefined, { numeric: true }) : a - b;
}

function sortBy(heading, order) {
  for (const other of heading.parentElement.cells) other.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);
  const body = heading.closest("table").tBodies[0];
  const sign = order === "ascending" ? 1 : -1;
  const key = (row) => sortKey(row.cells[heading.cellIndex]);
  body.append(...[...body.rows].sort((a, b) => sign * compare(key(a), key(b))));
}

// Phones hide scroll bars, so a table that goes on to the right has to say so.
function hintAtScrolling(region) {
  const hint = document.createElement("p");
  hint.className = "hint";
  hint.textContent = "Scroll sideways for more →";
  const update = () => (hint.hidden = region.scrollWidth <= region.clientWidth + 1);
  region.before(hint);
  update();
  new ResizeObserver(update).observe(region);
}

function showLocalTimes(within) {
  const style = { year: "numeric", month: "short", day: "numeric", hour: "numeric", minute: "2-digit", timeZoneName: "short" };
  for (const time of within.querySelectorAll("time[datetime]")) {
    time.textContent = new Date(time.dateTime).toLocaleString(undefined, style);
  }
}

function enhance(within) {
  within.querySelectorAll(".scroll").forEach(hintAtScrolling);
  showLocalTimes(within);
}

// A function that finds the element's counterpart in newer content: the same kind of element,
// as far into the same section. A link is known by its address, since rows change places.
function counterpartOf(element) {
  const section = element.closest("[id]");
  if (!section) return () => null;
  if (section === element) return () => document.getElementById(section.id);
  const selector = element.matches("a[href]") ? `a[href="${CSS.escape(element.getAttribute("href"))}"]` : element.tagName;
  const index = [...section.querySelectorAll(selector)].indexOf(element);
  return () => document.getElementById(section.id)?.querySelectorAll(selector)[index];
}

// Gives `target` the children of `fresh`, and keeps the sort orders, open details, focus and scrolling.
function replaceContent(target, fresh) {
  const restorers = [];
  function keep(element, restore) {
    const find = counterpartOf(element);
    restorers.push(() => find() && restore(find()));
  }
  for (const heading of target.querySelectorAll("[aria-sort]")) {
    keep(heading, (twin) => sortBy(twin, heading.getAttribute("aria-sort")));
  }
  for (const details of target.querySelectorAll("details")) keep(details, (twin) => (twin.open = details.open));
  for (const region of target.querySelectorAll(".scroll, .log")) {
    const { scrollLeft, scrollTop } = region;
    keep(region, (twin) => twin.scrollTo(scrollLeft, scrollTop));
  }
  if (target.contains(document.activeElement)) keep(document.activeElement, (twin) => twin.focus({ preventScroll: true }));
  const inView = [...target.querySelectorAll("section[id]")].find((section) => section.getBoundingClientRect().bottom > 0);
  if (inView && scrollY > 0) {
    const { top } = inView.getBoundingClientRect();
    keep(inView, (twin) => scrollBy(0, twin.getBoundingClientRect().top - top));
  }

  target.replaceChildren(...fresh.childNodes);
  enhance(target);
  for (const restore of restorers) restore();
}

document.addEventListener("click", ({ target }) => {
  const heading = target.closest(".sortable thead button")?.closest("th");
  if (!heading) return;
  const reversed = { ascending: "descending", descending: "ascending" };
  sortBy(heading, reversed[heading.getAttribute("aria-sort")] ?? heading.dataset.first);
});
enhance(document);
