// A Nana Toridori bot: look one move ahead, and aim for a hand that takes few turns to empty.
#include <algorithm>
#include <vector>

#include "nanaref.hpp"

using Hand = std::vector<int>;

// Lower is better. Each run takes a turn to play, and small low runs are the hardest to shed.
double cost(const Hand& hand) {
    double total = 0;
    for (size_t start = 0, end = 0; start < hand.size(); start = end) {
        while (end < hand.size() && hand[end] == hand[start]) ++end;
        size_t length = end - start;
        total += 1.0 + (0.9 - 0.08 * hand[start]) / (length * length);
    }
    return total;
}

struct Placement { Answer answer; double cost; };

// Try the cards in every gap, and keep them only if that is better than discarding.
Placement best_placement(const Hand& hand, Cards cards) {
    Placement best{DISCARD, cost(hand)};
    for (size_t at = 0; at <= hand.size(); ++at) {
        Hand grown = hand;
        grown.insert(grown.begin() + at, cards.count, cards.value);
        double score = cost(grown);
        if (score < best.cost) best = {keep(at), score};
    }
    return best;
}

// What we expect a pass to leave us with, taking all seven draws as equally likely.
double pass_cost(const View& view) {
    if (view.pile_size == 0) return cost(view.hand);
    double total = 0;
    for (int value = 1; value <= 7; ++value) total += best_placement(view.hand, {1, value}).cost;
    return total / 7;
}

Answer play(const View& view) {
    Answer best = PASS;
    double lowest = view.can_pass ? pass_cost(view) : 1e9;
    for (const Play& option : view.legal_plays) {
        Hand rest = view.hand;
        rest.erase(rest.begin() + option.start, rest.begin() + option.start + option.count);
        if (rest.empty()) return option;
        double score = view.table ? best_placement(rest, *view.table).cost : cost(rest);
        if (score < lowest) {
            lowest = score;
            best = option;
        }
    }
    return best;
}

Answer place(const View& view, Cards cards) { return best_placement(view.hand, cards).answer; }

int main() { serve(play, place); }
