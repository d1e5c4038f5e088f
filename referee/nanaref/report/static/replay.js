// Draws the frames that the referee's engine produced. It knows none of the rules.
"use strict";

const MILLISECONDS_PER_MOVE = 900;
const MILLISECONDS_PER_ROUND_END = 5000;
const MIN_CAPTION_PIXELS = 11;
const byId = (id) => document.getElementById(id);
const match = JSON.parse(byId("match").textContent);
const NO_MOVE = { by: null, privately: "", whyPrivately: "", left: null, landed: null, forfeit: null, then: "", scored: "" };

// A frame comes with only as much of the state as has changed. Moves and tricks are counted here.
const frames = [];
for (const changes of match.frames) {
  const before = frames.at(-1) ?? { move: 0 };
  const frame = { ...before, ...NO_MOVE, ...changes };
  if (frame.by === null) {
    frame.trick = 0;
  } else {
    frame.move += 1;
    if (!before.table) frame.trick += 1;
  }
  frames.push(frame);
}
const last = frames.length - 1;
const roundButtons = [...byId("rounds").querySelectorAll("[data-hidden-until]")];
const isMistake = (frame) => frame.by !== null && frame.move in match.marks;

let at = 0;
// The furthest frame that the viewer has been to or asked for. Nothing shown depends on a later one.
let reached = 0;
let viewer = null;
let timer = null;
let isDragging = false;

function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

const face = (value, extra = "") => element("span", `card v${value} ${extra}`, value);
const back = (text = "") => element("span", "card back", text);
const canSee = (seat) => viewer === null || viewer === seat;
const plural = (number, word) => `${number} ${number === 1 ? word.slice(0, -1) : word}`;

function handCards(frame, seat) {
  const hand = [...frame[`hand${seat}`]];
  if (!canSee(seat)) return hand.map(() => back());
  const cards = hand.map((value) => face(value));
  if (frame.by === seat && frame.landed) {
    const [position, count] = frame.landed;
    for (const card of cards.slice(position, position + count)) card.classList.add("landed");
  }
  if (frame.by === seat && frame.left) {
    const [position, values] = frame.left;
    cards.splice(position, 0, ...[...values].map((value) => face(value, "left")));
  }
  return cards;
}

function offeredCards(frame, seat) {
  if (!frame.offered || frame.turn !== seat) return [];
  const isHidden = frame.drawn && !canSee(seat);
  const cards = [...frame.offered].map((value) => (isHidden ? back() : face(value)));
  return [element("span", "how", frame.drawn ? "drew" : "beat"), ...cards];
}

function statusOf(frame, seat) {
  const words = [];
  if (frame.move >= match.forfeits[seat]) words.push("autopilot");
  if (at === last && match.winners.includes(seat)) words.push("★ winner");
  else if (frame.out.includes(seat)) words.push(frame.out[0] === seat ? "first out" : "out");
  else if (frame.turn === seat) words.push("to move");
  return words.join(", ");
}

function drawSeat(row, frame, seat) {
  row.classList.toggle("moved", frame.by === seat);
  const score = frame.move >= match.forfeits[seat] ? "forfeited" : plural(frame.scores[seat], match.scoreName);
  row.querySelector(".score").textContent = score;
  row.querySelector(".status").textContent = statusOf(frame, seat);
  row.querySelector(".hand").replaceChildren(...handCards(frame, seat));
  row.querySelector(".offered").replaceChildren(...offeredCards(frame, seat));
}

function drawCentre(frame) {
  const fill = (id, cards) => byId(id).querySelector(".cards").replaceChildren(...cards);
  fill("table", [...frame.table].map((value) => face(value, frame.left ? "landed" : "")));
  byId("table-owner").textContent = frame.table ? `(played by ${match.names[frame.tableSeat]})` : "";
  fill("pile", [back(frame.pile)]);
  fill("discards", [..."1234567"].map((value) => {
    const count = [...frame.discards].filter((card) => card === value).length;
    const tally = element("span", count ? "tally" : "tally none");
    tally.append(face(value), `×${count}`);
    return tally;
  }));
}

const sentenceOf = (told, seat) => (canSee(seat) && told.privately) || told.says;

// A bot's note and a reviewer's mark can give its hand away, so other seats do not see them.
function asides(frame) {
  if (frame.by === null || !canSee(frame.by)) return [];
  const note = match.notes[frame.move];
  const mark = match.marks[frame.move];
  return [note && element("q", "note", note), mark && element("span", "mistake", mark)];
}

const forfeitOf = (frame) => frame.forfeit && element("b", "bad", sentenceOf(frame.forfeit, frame.by));
const spaced = (parts) => parts.filter(Boolean).flatMap((part) => [part, " "]);

function drawSentence(frame) {
  const said = element("b", "", sentenceOf(frame, frame.by));
  const why = element("span", "quiet", (canSee(frame.by) && frame.whyPrivately) || frame.why);
  const move = [forfeitOf(frame), said, !frame.scored && why, ...asides(frame)];
  const parts = at === last ? [element("b", "", match.verdict), element("br", ""), ...move] : [...move, frame.then, frame.scored];
  byId("sentence").replaceChildren(...spaced(parts));
  fitSentence();
}

// A caption that would run off the bottom of the window is set in smaller type.
function fitSentence() {
  const caption = byId("sentence");
  caption.style.fontSize = "";
  let pixels = parseFloat(getComputedStyle(caption).fontSize);
  while (pixels > MIN_CAPTION_PIXELS && caption.getBoundingClientRect().bottom + scrollY > innerHeight) {
    pixels = Math.max(MIN_CAPTION_PIXELS, pixels - 1);
    caption.style.fontSize = `${pixels}px`;
  }
}

function drawResult() {
  byId("reveal").textContent = reached === last ? "Hide the result" : "Show the result";
  for (const part of document.querySelectorAll("[data-hidden-until]")) {
    part.hidden = readAddress(part.dataset.hiddenUntil).index > reached;
  }
}

function listedMove(frame, index) {
  const line = element("a", frame.by === null ? "deal" : "move");
  line.href = addressOf(index, viewer);
  line.id = `frame-${index}`;
  line.tabIndex = -1;
  if (frame.by === null) {
    line.append(element("h2", "", `Round ${frame.round}`));
    return line;
  }
  const said = element("span", "");
  said.append(...spaced([forfeitOf(frame), sentenceOf(frame, frame.by), ...asides(frame)]));
  if (frame.out.length > frames[index - 1].out.length) said.append(element("b", "out", frame.then));
  line.append(element("span", "quiet", frame.move), said);
  return line;
}

// Adds the moves that have been reached since the list was last drawn.
function drawMoves() {
  const lines = [];
  for (let index = byId("moves").querySelectorAll("a").length; index <= reached; index++) {
    const frame = frames[index];
    const startsTrick = frame.by !== null && frame.trick !== frames[index - 1].trick;
    if (startsTrick) lines.push(element("h3", "", `Trick ${frame.trick}`));
    lines.push(listedMove(frame, index));
    if (frame.scored) lines.push(element("p", "scored", `${frame.scored} ${frame.totals}`));
  }
  byId("moves").append(...lines);
}

// Only the current move is a tab stop, and it takes the focus if the list has it.
function markCurrentMove(isFocused) {
  const before = byId("moves").querySelector("[aria-current]");
  if (before) {
    before.removeAttribute("aria-current");
    before.tabIndex = -1;
  }
  const line = byId(`frame-${at}`);
  line.setAttribute("aria-current", "true");
  line.tabIndex = 0;
  if (isFocused) line.focus({ preventScroll: true });
  scrollToItem(line.nextElementSibling?.matches(".scored") ? line.nextElementSibling : line, byId("moves"));
}

// A slider of the true length would tell which round is the last, and so often who wins it.
function sliderLength() {
  if (reached === last) return last;
  const usual = 20 * match.names.length ** 2; // a little more than most matches have
  const furthest = Math.max(reached, frames.findLastIndex(isMistake));
  return Math.max(usual, Math.ceil(furthest * 1.1));
}

function drawSlider() {
  const slider = byId("scrub");
  if (!isDragging) slider.max = sliderLength();
  slider.value = at;
  slider.setAttribute("aria-valuetext", byId("link").textContent);
  const marks = frames.flatMap((frame, index) => {
    const events = index <= reached ? [frame.scored && "round", frame.forfeit && "forfeit"] : [];
    return [...events, isMistake(frame) && "costly"].filter(Boolean).map((kind) => {
      const mark = element("span", `mark ${kind}`);
      mark.style.left = `${(100 * index) / slider.max}%`;
      return mark;
    });
  });
  byId("marks").replaceChildren(...marks);
}

function setDragging(isHeld) {
  isDragging = isHeld;
  drawSlider();
}

// Unlike scrollIntoView, this leaves the page where it is.
function scrollToItem(item, list) {
  const inner = item.getBoundingClientRect();
  const outer = list.getBoundingClientRect();
  if (inner.top < outer.top) list.scrollTop -= outer.top - inner.top + 1;
  else if (inner.bottom > outer.bottom) list.scrollTop += inner.bottom - outer.bottom + 1;
}

function addressOf(index, seat) {
  const frame = frames[index];
  const place = frame.by === null ? `round=${frame.round}` : `move=${frame.move}`;
  if (seat === null && match.viewer === null) return `#${place}`;
  return `#${place}&seat=${seat ?? "all"}`;
}

function readAddress(address) {
  const wanted = new URLSearchParams(address.slice(1));
  const problems = [];
  let seat = wanted.get("seat") ?? match.viewer ?? "all";
  if (seat !== "all" && !(/^\d$/.test(seat) && seat in match.names)) {
    problems.push(`There is no seat ${seat}: the seats are 0 to ${match.names.length - 1}.`);
    seat = match.viewer ?? "all";
  }
  const key = wanted.has("round") ? "round" : "move";
  const index = frames.findIndex((frame) => String(frame[key]) === (wanted.get(key) ?? "0"));
  if (index < 0) problems.push(`There is no ${key} ${wanted.get(key)} in this match, so this is its start.`);
  return { index: Math.max(0, index), seat: seat === "all" ? null : Number(seat), problems };
}

// All that is shown follows from an address, and from what has been reached.
function show(address) {
  const { index, seat, problems } = readAddress(address);
  const isListFocused = byId("moves").contains(document.activeElement);
  if (seat !== viewer) byId("moves").replaceChildren();
  at = index;
  reached = Math.max(reached, at);
  viewer = seat;
  const frame = frames[at];
  byId("problem").textContent = problems.join(" ");
  byId("problem").hidden = !problems.length;
  [...byId("seats").children].forEach((row, number) => drawSeat(row, frame, number));
  byId("seats").classList.toggle("round-over", Boolean(frame.scored));
  drawCentre(frame);
  drawSentence(frame);
  drawResult();
  drawMoves();
  byId("viewer").value = viewer ?? "all";
  byId("link").textContent = `Move ${frame.move}${reached === last ? ` of ${frames[last].move}` : ""}`;
  byId("link").href = addressOf(at, viewer);
  drawSlider();
  for (const link of document.querySelectorAll("a[data-move]")) link.href = addressOfMove(link);
  roundButtons.forEach((button, n) => button.setAttribute("aria-current", n + 1 === frame.round));
  markCurrentMove(isListFocused);
  if (at === last) setPlaying(false);
}

function addressOfMove(link) {
  return addressOf(frames.findIndex((frame) => frame.move === Number(link.dataset.move)), viewer);
}

// Safari allows a page 100 changes of address in 10 seconds, so a held key cannot have one a step.
const recentWrites = [];
let laterWrite = null;
function writeAddress(address) {
  clearTimeout(laterWrite);
  const now = performance.now();
  while (recentWrites[0] < now - 10_000) recentWrites.shift();
  const write = () => {
    recentWrites.push(performance.now());
    history.replaceState(null, "", address);
  };
  if (recentWrites.length < 60 || now - recentWrites.at(-1) > 300) write();
  else laterWrite = setTimeout(write, 300);
}

function go(index, seat = viewer) {
  const address = addressOf(Math.max(0, Math.min(last, index)), seat);
  writeAddress(address);
  show(address);
}

function followAddress() {
  clearTimeout(laterWrite);
  setPlaying(false);
  show(location.hash);
}

function setPlaying(isPlaying) {
  clearTimeout(timer);
  const stay = frames[at].scored ? MILLISECONDS_PER_ROUND_END : MILLISECONDS_PER_MOVE;
  timer = isPlaying ? setTimeout(playNextMove, stay / byId("speed").value) : null;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

function playNextMove() {
  go(at + 1);
  setPlaying(at < last);
}

function stopAt(index) {
  setPlaying(false);
  go(index);
}

function togglePlaying() {
  if (timer === null && at === last) go(0);
  setPlaying(timer === null);
}

function toggleResult() {
  if (reached < last) {
    reached = last;
    go(at);
    return;
  }
  reached = 0;
  byId("moves").replaceChildren();
  go(at === last ? 0 : at);
}

function goToRound(round) {
  const deal = frames.findIndex((frame) => frame.round === round);
  stopAt(deal < 0 ? last : deal);
}

function viewNextSeat() {
  const next = viewer === null ? 0 : viewer + 1;
  go(at, next < match.names.length ? next : null);
}

const KEYS = {
  ArrowLeft: () => stopAt(at - 1),
  ArrowRight: () => stopAt(at + 1),
  Home: () => stopAt(0),
  End: () => stopAt(last),
  " ": togglePlaying,
  v: viewNextSeat,
};
roundButtons.forEach((button, n) => {
  button.onclick = KEYS[n + 1] = () => goToRound(n + 1);
});

const KEYS_OF_THE_LIST = { ArrowUp: KEYS.ArrowLeft, ArrowDown: KEYS.ArrowRight };

// A control that was clicked, or whose choice is made, has the focus only as a leftover.
let usedControl = null;
for (const use of ["pointerdown", "change"]) document.addEventListener(use, ({ target }) => (usedControl = target));

// Controls work with Enter, ↑ and ↓. Of the page's keys they need only Space, to be pressed or opened.
function isNeededBy(control, key) {
  if (control.closest("dialog")) return true;
  return key === " " && control.matches("button, select, summary") && !control.contains(usedControl);
}

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  if (key === "Tab") usedControl = null;
  if (event.altKey || event.ctrlKey || event.metaKey || isNeededBy(target, key)) return;
  const keys = target.closest("#moves") ? { ...KEYS, ...KEYS_OF_THE_LIST } : KEYS;
  const action = keys[key] ?? keys[key.toLowerCase()];
  if (!action) return;
  event.preventDefault();
  action();
});
byId("back").onclick = KEYS.ArrowLeft;
byId("forward").onclick = KEYS.ArrowRight;
byId("end").onclick = KEYS.End;
byId("play").onclick = togglePlaying;
byId("reveal").onclick = toggleResult;
byId("next-round").onclick = () => goToRound(frames[at].round + 1);
// The slider keeps its length while it is held, or the thumb would slip from under the pointer.
byId("scrub").onpointerdown = () => setDragging(true);
for (const release of ["pointerup", "pointercancel"]) window.addEventListener(release, () => setDragging(false));
byId("scrub").oninput = (event) => stopAt(Number(event.target.value));
byId("speed").onchange = () => setPlaying(timer !== null);
byId("viewer").onchange = ({ target }) => go(at, target.value === "all" ? null : Number(target.value));
// On a phone the list is under the table, which a chosen move should bring back into view.
document.querySelector(".side").addEventListener("click", ({ target }) => {
  if (target.closest("a[href^='#'], #rounds button")) scrollTo(0, 0);
});
for (const change of ["hashchange", "pageshow"]) window.addEventListener(change, followAddress);
window.addEventListener("resize", fitSentence);
byId("show-rules").onclick = () => {
  setPlaying(false);
  byId("rules").showModal();
};
followAddress();
