// Nana Toridori bot: pick the move that leaves the tidiest hand (few runs, few low singles).
"use strict";

const { serve, keep, PASS, DISCARD } = require("./nanaref.js");

// [3, 3, 5] -> [{ value: 3, count: 2 }, { value: 5, count: 1 }]
const runsOf = (hand) =>
  hand.reduce((runs, value) => {
    if (runs.at(-1)?.value === value) runs.at(-1).count++;
    else runs.push({ value, count: 1 });
    return runs;
  }, []);

// Every run takes a turn to play, and small low ones are the hardest to get rid of.
const runCost = ({ value, count }) => 1 + (8 - value) / (10 * count ** 2);
const cost = (hand) => runsOf(hand).map(runCost).reduce((a, b) => a + b, 0);

const without = (hand, { start, count }) => hand.toSpliced(start, count);
const cheapest = (options) => options.reduce((a, b) => (b.cost < a.cost ? b : a));

// Try the cards in every gap, and compare that with throwing them away.
function bestPlacement(hand, { value, count }) {
  const block = Array(count).fill(value);
  const keeps = Array.from({ length: hand.length + 1 }, (_, i) => ({
    move: keep(i),
    cost: cost(hand.toSpliced(i, 0, ...block)),
  }));
  return cheapest([{ move: DISCARD, cost: cost(hand) }, ...keeps]);
}

function play({ hand, table, legalPlays, canPass, handSizes, seat }) {
  const finisher = legalPlays.find(({ count }) => count === hand.length);
  if (finisher) return finisher;

  const options = legalPlays.map((move) => {
    const rest = without(hand, move);
    return { move, cost: table ? bestPlacement(rest, table).cost : cost(rest) };
  });

  // Pass rather than break up a set, unless somebody is about to go out.
  const danger = handSizes.some((size, i) => i !== seat && size > 0 && size <= 2);
  if (canPass) options.push({ move: PASS, cost: cost(hand) + (danger ? 0.3 : -0.1) });
  return cheapest(options).move;
}

const place = ({ hand }, cards) => bestPlacement(hand, cards).move;

serve(play, place);
