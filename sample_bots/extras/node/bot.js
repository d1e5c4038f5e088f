// A Nana Toridori bot. The aim is to empty your hand first. Edit play() and place().
// nanaref.js lists all that a view holds. Whatever you print with console.log goes to the log.
// say("why") shows a note beside your move in `nanaref match`.
"use strict";

const { serve, keep, PASS, DISCARD, parameter, say, timeLeft } = require("./nanaref.js");

// Return one of view.legalPlays (weakest first) or, if view.canPass, PASS to draw a card.
function play(view) {
  return view.legalPlays.reduce((biggest, next) => (next.count > biggest.count ? next : biggest));
}

// You beat these cards, or drew this one. Return keep(position in view.hand), or DISCARD.
function place(view, cards) {
  const position = view.hand.indexOf(cards.value);
  return position >= 0 ? keep(position) : DISCARD;
}

serve(play, place, { wantsEvents: false }); // true gets you view.events, and makes each move slower
