// Reveals the podium from the last place to the first, at a key press or a click.
"use strict";

const places = [...document.querySelectorAll("#places li")];
const next = document.getElementById("next");
let hiddenPlaces;

function keepHidden(count) {
  hiddenPlaces = Math.max(0, Math.min(places.length, count));
  places.forEach((place, index) => (place.querySelector(".holder").hidden = index < hiddenPlaces));
  next.hidden = !hiddenPlaces;
  next.querySelector("button").textContent = `Reveal place ${hiddenPlaces}`;
  document.getElementById("afterwards").hidden = hiddenPlaces > 0;
  places[hiddenPlaces]?.scrollIntoView({ block: "nearest" });
}

// A presenter's remote sends the page keys or the arrows.
const STEPS = { " ": 1, Enter: 1, ArrowRight: 1, ArrowDown: 1, PageDown: 1, ArrowLeft: -1, ArrowUp: -1, PageUp: -1, Backspace: -1 };

document.addEventListener("keydown", (event) => {
  const followsALink = event.key === "Enter" && event.target.closest("a");
  if (!STEPS[event.key] || followsALink || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  if (!event.repeat) keepHidden(hiddenPlaces - STEPS[event.key]);
  history.replaceState({ hiddenPlaces }, "");
});

document.querySelector("main").addEventListener("click", ({ target }) => {
  if (!target.closest("a")) keepHidden(hiddenPlaces - 1);
  history.replaceState({ hiddenPlaces }, "");
});

// Coming back from a replay carries on, and a reload begins again.
const hasComeBack = performance.getEntriesByType("navigation")[0]?.type === "back_forward";
keepHidden(hasComeBack && history.state ? history.state.hiddenPlaces : places.length);
document.body.classList.add("ready");
