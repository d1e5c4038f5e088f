// Flat Monte Carlo with successive halving: play every choice out on the same guessed deals,
// drop the worse half, and spend the remaining guesses on the close calls.
#include "nanaref_rules.hpp"

using rules::Game;
using rules::Row;

struct Candidate { Answer move; int score = 0; };

// How much we would like to make this play. Fewer runs left means fewer turns to get out.
int appeal(const Row& hand, Play p) {
    int end = p.start + p.count;
    int left = p.start > 0 ? hand[p.start - 1] : 0;
    int right = end < hand.size() ? hand[end] : 0;
    if (left == p.value || right == p.value) return -20 - p.value;  // breaks a run
    bool joins = left != 0 && left == right;
    return 12 * joins - 3 * p.count - p.value + 20;
}

// The quick policy that every seat follows in a playout.
Answer quick_move(const Game& game, rules::Random& random) {
    const Row& hand = game.hands[game.turn];
    if (game.offered) {
        int spot = -1, longest = 0, run = 0;
        for (int i = 0; i < hand.size(); ++i) {
            run = hand[i] == game.offered->value ? run + 1 : 0;
            if (run > longest) longest = run, spot = i;
        }
        return spot < 0 ? DISCARD : keep(spot);
    }
    static std::vector<Play> plays;
    game.legal_plays(plays);
    Answer best = PASS;
    int top = game.can_pass() ? -15 : -1000;
    for (Play p : plays) {
        if (p.count == hand.size()) return p;
        int worth = appeal(hand, p) + random.below(4);
        if (worth > top) top = worth, best = p;
    }
    return best;
}

int playout(Game game, Answer first, rules::Random random) {
    const int me = game.turn;
    game.apply(first);
    while (!game.is_round_over() && !game.out.has(me)) game.apply(quick_move(game, random));
    if (!game.out.has(me)) return 0;
    return !game.basic_mode && game.out[0] == me ? 4 : 2;
}

Answer search(const View& view, std::vector<Candidate> field) {
    static const int guesses = parameter("guesses");
    const double reserve = time_left() * 0.4;
    rules::Random random{view.seed};
    while (field.size() > 1 && time_left() > reserve) {
        for (int i = 0; i < guesses && time_left() > reserve; ++i) {
            const Game world = rules::guess(view, random);
            for (Candidate& c : field) c.score += playout(world, c.move, random);
        }
        std::stable_sort(field.begin(), field.end(),
                         [](const Candidate& a, const Candidate& b) { return a.score > b.score; });
        field.erase(field.begin() + (field.size() + 1) / 2, field.end());
    }
    return field.front().move;
}

Answer play(const View& view) {
    std::vector<Candidate> field;
    for (Play p : view.legal_plays) field.push_back({p});
    if (view.can_pass) field.push_back({PASS});
    return search(view, field);
}

Answer place(const View& view, Cards cards) {
    std::vector<Candidate> field{{DISCARD}};
    for (int i = 0; i <= (int)view.hand.size(); ++i) {
        // Just after an equal card gives the same hand as just before it.
        if (i == 0 || view.hand[i - 1] != cards.value) field.push_back({keep(i)});
    }
    return search(view, field);
}

int main() { serve(play, place); }
