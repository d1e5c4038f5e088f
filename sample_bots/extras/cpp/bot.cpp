// A Nana Toridori bot. The aim is to empty your hand first. Edit play() and place().
// nanaref.hpp lists all that a View holds, and nanaref_rules.hpp has the rules, for searching.
// Print logs on std::cerr. say("why") shows a note beside your move in `nanaref match`.
#include <algorithm>

#include "nanaref.hpp"

// Return one of view.legal_plays (weakest first) or, if view.can_pass, PASS to draw a card.
Answer play(const View& view) {
    auto fewer_cards = [](const Play& a, const Play& b) { return a.count < b.count; };
    return *std::max_element(view.legal_plays.begin(), view.legal_plays.end(), fewer_cards);
}

// You beat these cards, or drew this one. Return keep(position in view.hand), or DISCARD.
Answer place(const View& view, Cards cards) {
    auto equal = std::find(view.hand.begin(), view.hand.end(), cards.value);
    return equal == view.hand.end() ? DISCARD : keep(equal - view.hand.begin());
}

int main() { serve(play, place); }
