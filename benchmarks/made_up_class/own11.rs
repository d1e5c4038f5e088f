// Nana Toridori: pick the move that leaves the hand that is cheapest to get rid of.
mod nanaref;
use nanaref::{Answer, Cards, Play, View};

const WANTS_EVENTS: bool = false;
/// Passing gives up the table, so it has to be clearly better than playing.
const PASS_PENALTY: i32 = 15;

/// Each run takes a turn to play, and small, low runs are the hardest to play.
fn cost(hand: &[usize]) -> i32 {
    hand.chunk_by(|a, b| a == b)
        .map(|run| match (run.len(), run[0] as i32) {
            (1, value) => 130 - 6 * value,
            (2, value) => 90 - 3 * value,
            (3, value) => 65 - value,
            _ => 50,
        })
        .sum()
}

/// The cheapest hand after an offer of cards, and where they go (None to discard).
fn best_spot(hand: &[usize], cards: Cards) -> (i32, Option<usize>) {
    let block = vec![cards.value; cards.count];
    (0..=hand.len())
        .map(|at| (cost(&[&hand[..at], &block[..], &hand[at..]].concat()), Some(at)))
        .fold((cost(hand), None), |best, spot| best.min(spot))
}

/// The cost of what a play leaves, counting the beaten cards if they are worth keeping.
fn cost_after(view: &View, play: &Play) -> i32 {
    let mut rest = view.hand.clone();
    rest.drain(play.start..play.start + play.count);
    match view.table {
        _ if rest.is_empty() => 0,
        Some(beaten) => best_spot(&rest, beaten).0,
        None => cost(&rest),
    }
}

fn play(view: &View) -> Answer {
    let Some(best) = view.legal_plays.iter().min_by_key(|p| cost_after(view, p)) else {
        return Answer::Pass;
    };
    let wasteful = cost_after(view, best) > cost(&view.hand) + PASS_PENALTY;
    if view.can_pass && wasteful {
        Answer::Pass
    } else {
        Answer::Play(*best)
    }
}

fn place(view: &View, cards: Cards) -> Answer {
    best_spot(&view.hand, cards).1.map_or(Answer::Discard, Answer::Keep)
}

fn main() {
    nanaref::serve(play, place, WANTS_EVENTS);
}
