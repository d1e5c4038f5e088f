// A Nana Toridori bot. The aim is to empty your hand first. Edit play() and place().
// nanaref.rs lists all that a View holds. Print logs with eprintln!, never println!.
// nanaref::say("why") shows a note beside your move in `nanaref match`.
mod nanaref;
use nanaref::{Answer, Cards, View};

/// Set it to get `view.events`. It makes each move slower.
const WANTS_EVENTS: bool = false;

/// Return one of `view.legal_plays` (weakest first) or, if `view.can_pass`, `Answer::Pass`.
fn play(view: &View) -> Answer {
    let biggest = view.legal_plays.iter().rev().max_by_key(|play| play.count);
    Answer::Play(*biggest.unwrap())
}

/// You beat these cards, or drew this one. Keep them at a position in `view.hand`, or discard.
fn place(view: &View, cards: Cards) -> Answer {
    match view.hand.iter().position(|&card| card == cards.value) {
        Some(position) => Answer::Keep(position),
        None => Answer::Discard,
    }
}

fn main() {
    nanaref::serve(play, place, WANTS_EVENTS);
}
