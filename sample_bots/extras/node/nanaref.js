// The referee's stdio protocol, for bot.js. There is no need to edit this.
//
// A view has these fields. Cards are { count, value }, and a play is { start, count, value }.
//   matchToken          the same for all of one seat's decisions in one match
//   seed                seed your randomness with this, and a seeded run repeats
//   hand                values from 1 to 7, in an order that you may not change
//   table, tableSeat    the cards to beat and who played them, or undefined when you lead
//   legalPlays, canPass
//   offered, drawn      the cards to place, and whether they came from the pile
//   seat, handSizes, pileSize, discards, passes, out, round, points, penguins
//   mode                "MODE_ADVANCED" or "MODE_BASIC"
//   highestWins, moveTimeMillis
//   events              the match so far, each as { kind, seat, cards }, if you ask for it
"use strict";

const readline = require("node:readline");

const PASS = { pass: {} };
const DISCARD = { discard: {} };
const keep = (position) => ({ keep: { position } });

// Standard output is for replies, so whatever else is written there goes to the log.
const writeToReferee = process.stdout.write.bind(process.stdout);
process.stdout.write = process.stderr.write.bind(process.stderr);

const LONGEST_NOTE = 200;
let note = "";
let deadline = 0;
let bank = 0;

// Attaches a short note to this decision. Your own commands show it beside the move.
function say(text) {
  note = String(text);
}

// The seconds that are left for this decision.
const timeLeft = () => (deadline - performance.now()) / 1000;

// The seconds in this match's time bank, which drains once timeLeft() has passed 0.
const bankLeft = () => Math.max(0, bank + Math.min(0, timeLeft()));

// Half of a pair of surrogates is no text to the referee.
const wholeLetters = (text) => Buffer.from(text).toString();

// A number from [parameters] in bot.toml, or the value that a variant gives it.
function parameter(name) {
  const text = process.env[`NANAREF_PARAM_${name.toUpperCase()}`];
  if (text === undefined) throw new Error(`Add ${name} to [parameters] in bot.toml.`);
  return text === "true" || text === "false" ? Number(text === "true") : Number(text);
}

function asAnswer(choice) {
  if (choice === PASS || choice === DISCARD) return choice;
  if (Number.isInteger(choice?.keep?.position)) return choice;
  if (Number.isInteger(choice?.start) && Number.isInteger(choice?.count)) {
    return { play: { start: choice.start, count: choice.count } };
  }
  return { invalid: `returned ${JSON.stringify(choice)}, which is no move` };
}

function answer(view, play, place) {
  try {
    return asAnswer(view.offered ? place(view, view.offered) : play(view));
  } catch (error) {
    return { error: wholeLetters(String(error?.stack ?? error)) }; // this forfeits one match
  }
}

function decide({ decisions, timeSliceMicros, wantsNotes }, started, play, place) {
  const answers = [];
  let now = started;
  for (const view of decisions) {
    note = "";
    deadline = now + view.moveTimeMillis;
    bank = (view.bankLeftMillis ?? 0) / 1000;
    const move = answer(view, play, place);
    const isNoted = wantsNotes && note;
    answers.push(isNoted ? { ...move, note: wholeLetters(note.slice(0, LONGEST_NOTE)) } : move);
    now = performance.now();
    if (now - started >= timeSliceMicros / 1000) break; // the referee asks for the rest again
  }
  return { answers };
}

function serve(play, place, { wantsEvents = false } = {}) {
  readline.createInterface({ input: process.stdin }).on("line", (line) => {
    const started = performance.now();
    const [[name, call]] = Object.entries(JSON.parse(line));
    let reply = {};
    if (name === "hello") reply = { protocolVersion: 1, wantsEvents };
    if (name === "decide") reply = decide(call, started, play, place);
    writeToReferee(`${JSON.stringify({ [name]: reply })}\n`);
  });
}

module.exports = { serve, keep, PASS, DISCARD, parameter, say, timeLeft, bankLeft };
