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
let viewer = match.viewer;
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
  if (frame.move >= match.forfeits[seat]) words.push("forfeited");
  if (at === last && match.winners.includes(seat)) words.push("★ winner");
  else if (frame.out.includes(seat)) words.push(frame.out[0] === seat ? "first out" : "out");
  else if (frame.turn === seat) words.push("to move");
  return words.join(", ");
}

function drawSeat(row, frame, seat) {
  row.classList.toggle("moved", frame.by === seat);
  row.querySelector(".score").textContent = plural(frame.scores[seat], match.scoreName);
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

function drawSentence(frame) {
  const said = (canSee(frame.by) && frame.privately) || frame.says;
  const forfeit = frame.forfeit && canSee(frame.by) ? [element("b", "bad", frame.forfeit)] : [];
  byId("sentence").replaceChildren(...forfeit, element("b", "", said), frame.then ?? "");
}

function address(frame) {
  const place = frame.by === null ? `round=${frame.round}` : `move=${frame.move}`;
  return `#${place}${viewer === null ? "" : `&seat=${viewer}`}`;
}

function show(index) {
  at = Math.max(0, Math.min(last, index));
  const frame = frames[at];
  [...byId("seats").children].forEach((row, seat) => drawSeat(row, frame, seat));
  drawCentre(frame);
  drawSentence(frame);
  byId("scrub").value = at;
  byId("viewer").value = viewer ?? "";
  byId("link").textContent = `Move ${frame.move} of ${frames[last].move}`;
  byId("link").href = address(frame);
  roundButtons.forEach((button, n) => button.setAttribute("aria-current", n + 1 === frame.round));
  if (at === last) setPlaying(false);
}

function setPlaying(isPlaying) {
  clearInterval(timer);
  timer = isPlaying ? setInterval(() => show(at + 1), MILLISECONDS_PER_MOVE) : null;
  byId("play").textContent = isPlaying ? "Pause" : "Play";
}

function goTo(index) {
  setPlaying(false);
  show(index);
}

function goToRound(round) {
  const index = frames.findIndex((frame) => frame.round === round);
  if (index >= 0) goTo(index);
}

function togglePlaying() {
  if (timer === null && at === last) show(0);
  setPlaying(timer === null);
}

function view(seat) {
  viewer = Number.isInteger(seat) && seat in match.names ? seat : null;
  show(at);
}

function followAddress() {
  const wanted = new URLSearchParams(location.hash.slice(1));
  if (location.hash) view(Number.parseInt(wanted.get("seat")));
  if (wanted.has("round")) goToRound(Number(wanted.get("round")));
  else goTo(frames.findIndex((frame) => frame.move === Number(wanted.get("move"))));
}

const KEYS = {
  ArrowLeft: () => goTo(at - 1),
  ArrowRight: () => goTo(at + 1),
  Home: () => goTo(0),
  End: () => goTo(last),
  " ": togglePlaying,
  v: () => view((viewer ?? -1) + 1),
};
roundButtons.forEach((button, n) => {
  button.onclick = KEYS[n + 1] = () => goToRound(n + 1);
});

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key] ?? KEYS[event.key.toLowerCase()];
  const isForControl = event.key === " " && event.target.matches("button, select");
  if (!action || isForControl || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
byId("back").onclick = KEYS.ArrowLeft;
byId("forward").onclick = KEYS.ArrowRight;
byId("end").onclick = KEYS.End;
byId("play").onclick = togglePlaying;
byId("scrub").max = last;
byId("scrub").oninput = (event) => goTo(Number(event.target.value));
byId("viewer").onchange = (event) => view(Number.parseInt(event.target.value));
window.addEventListener("hashchange", followAddress);
followAddress();
