// Draws the frames that the referee's engine produced. It knows none of the rules.
"use strict";

const MILLISECONDS_PER_MOVE = 900;
const byId = (id) => document.getElementById(id);
const match = JSON.parse(byId("match").textContent);
const frames = [];
for (const changes of match.frames) frames.push({ ...frames.at(-1), ...changes });
const last = frames.length - 1;
const roundButtons = [...byId("rounds").querySelectorAll("button")];

let at = 0;
let viewer = null;
let timer = null;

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
  return [frame.drawn ? "drew" : "beat", ...cards];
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
  byId("table-owner").textContent = frame.table ? `· ${match.names[frame.tableSeat]}` : "";
  fill("pile", [back(frame.pile)]);
  fill("discards", [..."1234567"].map((value) => {
    const count = [...frame.discards].filter((card) => card === value).length;
    const tally = element("span", count ? "tally" : "tally none");
    tally.append(face(value), `×${count}`);
    return tally;
  }));
}

const sentenceOf = (frame) => (canSee(frame.by) && frame.privately) || frame.says;

function drawSentence(frame) {
  const forfeit = frame.forfeit ? [element("b", "bad", frame.forfeit[Number(canSee(frame.by))])] : [];
  byId("sentence").replaceChildren(...forfeit, element("b", "", sentenceOf(frame)), frame.then ?? "");
}

function drawMoves() {
  const lines = frames.flatMap((frame, index) => {
    if (frame.by === null) return [element("h2", "", `Round ${frame.round}`)];
    const line = element("a", frame.forfeit ? "bad" : "", sentenceOf(frame));
    line.prepend(element("span", "quiet", frame.move));
    Object.assign(line, { href: addressOf(index, viewer), id: `frame-${index}` });
    return frame.trick === frames[index - 1].trick ? [line] : [element("h3", "", `Trick ${frame.trick}`), line];
  });
  byId("moves").replaceChildren(...lines);
}

function drawMarks() {
  frames.forEach((frame, index) => {
    const endsRound = index === last || frames[index + 1].by === null;
    if (!frame.forfeit && !endsRound) return;
    const mark = element("span", frame.forfeit ? "mark forfeit" : "mark round");
    mark.style.left = `${(100 * index) / last}%`;
    byId("marks").append(mark);
  });
}

// Unlike scrollIntoView, this leaves the page where it is.
function reveal(item, list) {
  const [inner, outer] = [item.getBoundingClientRect(), list.getBoundingClientRect()];
  if (inner.top < outer.top) list.scrollTop -= outer.top - inner.top + 1;
  else if (inner.bottom > outer.bottom) list.scrollTop += inner.bottom - outer.bottom + 1;
}

function addressOf(index, seat) {
  const frame = frames[index];
  const place = frame.by === null ? `round=${frame.round}` : `move=${frame.move}`;
  return `#${place}${seat === null && match.viewer === null ? "" : `&seat=${seat ?? "all"}`}`;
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
  if (index < 0) problems.push(`There is no ${key} ${wanted.get(key)}: the last is ${frames[last][key]}.`);
  return { index: Math.max(0, index), seat: seat === "all" ? null : Number(seat), problems };
}

// All that is shown follows from an address.
function show(address) {
  const { index, seat, problems } = readAddress(address);
  const isNewView = seat !== viewer || !byId("moves").firstChild;
  [at, viewer] = [index, seat];
  const frame = frames[at];
  const rows = [...byId("seats").children];
  Object.assign(byId("problem"), { textContent: problems.join(" "), hidden: !problems.length });
  rows.forEach((row, number) => drawSeat(row, frame, number));
  drawCentre(frame);
  drawSentence(frame);
  if (isNewView) drawMoves();
  byId("scrub").value = at;
  byId("viewer").value = viewer ?? "all";
  byId("link").textContent = `Move ${frame.move} of ${frames[last].move}`;
  byId("link").href = addressOf(at, viewer);
  for (const link of document.querySelectorAll("#forfeits a")) link.href = addressOfMove(link);
  roundButtons.forEach((button, n) => button.setAttribute("aria-current", n + 1 === frame.round));
  byId("moves").querySelector("[aria-current]")?.removeAttribute("aria-current");
  byId(`frame-${at}`)?.setAttribute("aria-current", "true");
  reveal(byId(`frame-${at}`) ?? byId(`frame-${at + 1}`), byId("moves"));
  reveal(rows[frame.by ?? frame.turn], byId("seats"));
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
  clearInterval(timer);
  timer = isPlaying ? setInterval(() => go(at + 1), MILLISECONDS_PER_MOVE / byId("speed").value) : null;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

function stopAt(index) {
  setPlaying(false);
  go(index);
}

function togglePlaying() {
  if (timer === null && at === last) go(0);
  setPlaying(timer === null);
}

const KEYS = {
  ArrowLeft: () => stopAt(at - 1),
  ArrowRight: () => stopAt(at + 1),
  Home: () => stopAt(0),
  End: () => stopAt(last),
  " ": togglePlaying,
  v: () => go(at, (viewer ?? -1) + 1 in match.names ? (viewer ?? -1) + 1 : null),
};
roundButtons.forEach((button, n) => {
  button.onclick = KEYS[n + 1] = () => stopAt(frames.findIndex((frame) => frame.round === n + 1));
});

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  if (!action || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
// Firefox clicks a focused button as Space comes up.
document.addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
byId("back").onclick = KEYS.ArrowLeft;
byId("forward").onclick = KEYS.ArrowRight;
byId("end").onclick = KEYS.End;
byId("play").onclick = togglePlaying;
byId("scrub").max = last;
byId("scrub").oninput = (event) => stopAt(Number(event.target.value));
byId("speed").onchange = () => setPlaying(timer !== null);
byId("viewer").onchange = ({ target }) => go(at, target.value === "all" ? null : Number(target.value));
byId("map").addEventListener("click", ({ target }) => target.closest("a, button") && scrollTo(0, 0));
for (const change of ["hashchange", "pageshow"]) window.addEventListener(change, followAddress);
window.addEventListener("resize", () => reveal(byId("seats").children[frames[at].by ?? frames[at].turn], byId("seats")));
drawMarks();
followAddress();
