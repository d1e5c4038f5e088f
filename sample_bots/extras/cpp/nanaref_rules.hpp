// The rules of Nana Toridori, and a guess at the hidden cards, for a bot that searches.
// There is no need to edit this. A Game is plain data, so copying one is quick.
#pragma once
#include <algorithm>
#include <array>
#include <cstdint>

#include "nanaref.hpp"

namespace rules {

constexpr int VALUES = 7, COPIES = 9, DECK_SIZE = VALUES * COPIES, HAND_SIZE = 8, MOST_SEATS = 6;
constexpr int FIRST_OUT_POINTS = 4, LATER_OUT_POINTS = 2, WINNING_POINTS = 10, PENGUINS = 2;

// A guess needs the match's events. Set wants_events to false in main() to do without them.
inline const bool asked_for_events = (wants_events = true);

// Random numbers (SplitMix64) that are the same with every compiler. Seed it with view.seed.
struct Random {
    std::uint64_t state;

    // From 0 to limit - 1.
    int below(int limit) {
        std::uint64_t mixed = state += 0x9E3779B97F4A7C15;
        mixed = (mixed ^ (mixed >> 30)) * 0xBF58476D1CE4E5B9;
        mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
        return (int)((mixed ^ (mixed >> 31)) % limit);
    }
    template <class Iterator>
    void shuffle(Iterator first, Iterator last) {
        for (int left = (int)(last - first); left > 1; --left) std::swap(first[left - 1], first[below(left)]);
    }
};

// Card values in order: a hand, the pile, the discards or a deck. It also lists seats.
class Row {
public:
    int size() const { return length; }
    bool empty() const { return !length; }
    int operator[](int position) const { return values[position]; }
    const std::uint8_t* begin() const { return values.data(); }
    const std::uint8_t* end() const { return begin() + length; }
    bool has(int value) const { return std::find(begin(), end(), value) != end(); }

    void add(int value) { insert(length, {1, value}); }
    void add(Cards cards) { insert(length, cards); }
    void insert(int position, Cards cards) {
        std::memmove(values.data() + position + cards.count, begin() + position, length - position);
        std::memset(values.data() + position, cards.value, cards.count);
        length += cards.count;
    }
    void erase(int start, int count) {
        std::memmove(values.data() + start, begin() + start + count, length - start - count);
        length -= count;
    }
    void shuffle(Random& random) { random.shuffle(values.begin(), values.begin() + length); }

private:
    std::array<std::uint8_t, DECK_SIZE> values{};
    std::uint8_t length = 0;
};

inline Row shuffled_deck(Random& random) {
    Row deck;
    for (int value = 1; value <= VALUES; ++value) deck.add({COPIES, value});
    deck.shuffle(random);
    return deck;
}

// More cards beat fewer, and at equal count the higher value wins.
inline bool beats(Cards a, Cards b) { return a.count != b.count ? a.count > b.count : a.value > b.value; }

// A match, hidden cards included. The seat `turn` moves next: it keeps or discards if cards are
// `offered`, and otherwise plays or passes. With no legal play it must still pass().
// A move against the rules throws std::invalid_argument, and changes nothing.
struct Game {
    int seats;
    bool basic_mode, highest_wins;
    int round = 0, turn = 0, passes = 0;
    std::array<Row, MOST_SEATS> hands;
    Row pile;  // its top card first
    Row discards;
    Row out;   // the seats that are out of this round, first out first
    std::optional<Cards> table, offered;
    std::optional<int> table_seat;
    bool drawn = false;
    std::array<int, MOST_SEATS> points{}, penguins{};

    // A match before its first deal.
    explicit Game(int seats, bool basic_mode = false, bool highest_wins = false)
        : seats(seats), basic_mode(basic_mode), highest_wins(highest_wins) {
        std::fill_n(penguins.begin(), seats, PENGUINS);
    }

    // Starts a round: 8 cards to seat 0, 8 to seat 1 and so on, and the rest to the pile.
    void deal(const Row& deck) {
        require(deck.size() == DECK_SIZE && !is_over(), "a deal needs 63 cards, and a match that is not over");
        if (is_round_over()) ++round;
        hands.fill({});
        pile = discards = out = {};
        for (int at = 0; at < DECK_SIZE; ++at) (at < seats * HAND_SIZE ? hands[at / HAND_SIZE] : pile).add(deck[at]);
        clear_table();
    }

    // If so, it has been scored, and `turn` is its loser, who leads after the next deal().
    bool is_round_over() const { return out.size() == seats - 1; }

    bool is_over() const {
        if (basic_mode) return std::count(penguins.begin(), penguins.begin() + seats, 0) > 0;
        return best_points() >= WINNING_POINTS;
    }

    bool has_won(int seat) const {
        if (!is_over()) return false;
        if (basic_mode) return penguins[seat] > 0;
        return points[seat] >= (highest_wins ? best_points() : WINNING_POINTS);
    }

    // Weakest first, and leftmost first among equals, as in a View. `plays` is emptied first.
    void legal_plays(std::vector<Play>& plays) const {
        plays.clear();
        if (offered || is_round_over()) return;
        const Row& hand = hands[turn];
        for (int start = 0; start < hand.size(); ++start) {
            int value = hand[start];
            for (int count = 1; start + count <= hand.size() && hand[start + count - 1] == value; ++count) {
                if (table && !beats({count, value}, *table)) continue;
                auto at = plays.end();
                while (at != plays.begin() && beats({at[-1].count, at[-1].value}, {count, value})) --at;
                plays.insert(at, {start, count, value});
            }
        }
    }
    std::vector<Play> legal_plays() const {
        std::vector<Play> plays;
        legal_plays(plays);
        return plays;
    }

    bool can_pass() const { return table && !offered && !is_round_over(); }

    // What the seat on turn knows. It has no events, since a Game keeps none: see Match.
    View view() const {
        View view{};
        view.seat = turn;
        view.hand.assign(hands[turn].begin(), hands[turn].end());
        view.table = table;
        view.table_seat = table_seat;
        view.offered = offered;
        view.drawn = drawn;
        legal_plays(view.legal_plays);
        view.can_pass = can_pass();
        for (int seat = 0; seat < seats; ++seat) view.hand_sizes.push_back(hands[seat].size());
        view.pile_size = pile.size();
        view.discards.assign(discards.begin(), discards.end());
        view.passes = passes;
        view.points.assign(points.begin(), points.begin() + seats);
        view.penguins.assign(penguins.begin(), penguins.begin() + seats);
        view.out.assign(out.begin(), out.end());
        view.round = round;
        view.basic_mode = basic_mode;
        view.highest_wins = highest_wins;
        return view;
    }

    // Makes the move that your play() or place() would return.
    void apply(Answer answer) {
        switch (answer.kind) {
            case Answer::Kind::play: return play(answer.position, answer.count);
            case Answer::Kind::pass: return pass();
            case Answer::Kind::keep: return keep(answer.position);
            case Answer::Kind::discard: return discard();
        }
    }

    void play(int start, int count) {
        Row& hand = hands[turn];
        require(!offered && !is_round_over(), "it is not the time to play");
        require(count >= 1 && start >= 0 && count <= hand.size() - start, "the hand has no such cards");
        Cards cards{count, hand[start]};
        require(std::count(hand.begin() + start, hand.begin() + start + count, cards.value) == count,
                "the cards are not one value");
        require(!table || beats(cards, *table), "the cards do not beat the table");
        std::optional<Cards> beaten = table;
        hand.erase(start, count);
        table = cards;
        table_seat = turn;
        passes = 0;
        if (hand.empty()) go_out(beaten);
        else if (beaten) offered = beaten;
        else end_turn();
    }

    // The top card of the pile, if there is one, is then offered.
    void pass() {
        require(can_pass(), "it is not the time to pass");
        ++passes;
        if (pile.empty()) return end_turn();
        offered = Cards{1, pile[0]};
        drawn = true;
        pile.erase(0, 1);
    }

    // The offered cards go before the card now at `position`.
    void keep(int position) {
        require(offered.has_value(), "no cards are offered");
        require(position >= 0 && position <= hands[turn].size(), "the hand has no such position");
        hands[turn].insert(position, *offered);
        end_turn();
    }

    void discard() {
        require(offered.has_value(), "no cards are offered");
        discards.add(*offered);
        end_turn();
    }

private:
    static void require(bool is_true, const char* otherwise) {
        if (!is_true) throw std::invalid_argument(otherwise);
    }

    int best_points() const { return *std::max_element(points.begin(), points.end()); }

    void clear_table() {
        table.reset();
        table_seat.reset();
        passes = 0;
    }

    void go_out(std::optional<Cards> beaten) {
        if (beaten) discards.add(*beaten);
        out.add(turn);
        end_turn();
        if (!is_round_over()) return;
        if (basic_mode) --penguins[turn];
        else for (int seat : out) points[seat] += seat == out[0] ? FIRST_OUT_POINTS : LATER_OUT_POINTS;
    }

    void end_turn() {
        offered.reset();
        drawn = false;
        do turn = (turn + 1) % seats; while (hands[turn].empty());
        if (!passes) return;
        int still_in = seats - out.size();
        int rivals = out.has(*table_seat) ? still_in : still_in - 1;
        if (passes == rivals) {  // the turn has gone right round, to the new leader
            discards.add(*table);
            clear_table();
        }
    }
};

// A Game, and the events that its seats have seen.
struct Match {
    Game game;
    std::vector<Event> events{};

    void deal(const Row& deck) {
        game.deal(deck);
        add("ROUND_START", game.turn);
    }

    void apply(Answer answer) {
        const Game before = game;
        const int seat = before.turn;
        game.apply(answer);
        switch (answer.kind) {
            case Answer::Kind::play: add("PLAY", seat, game.table); break;
            case Answer::Kind::pass: add("PASS", seat); break;
            case Answer::Kind::keep: add("KEEP", seat, before.drawn ? std::nullopt : before.offered); break;
            case Answer::Kind::discard: add("DISCARD", seat, before.offered); break;
        }
        if (game.hands[seat].empty()) add("OUT", seat, before.table);
        if (game.is_round_over()) add("ROUND_END", game.turn);
        else if (!game.table) add("TRICK_END", game.turn, before.table);
    }

    View view() const {
        View view = game.view();
        view.events = events;
        return view;
    }

private:
    void add(const char* kind, int seat, std::optional<Cards> cards = std::nullopt) {
        events.push_back({std::string("EVENT_KIND_") + kind, seat, cards});
    }
};

struct Player { protocol::PlayFunction play; protocol::PlaceFunction place; };

// Plays a whole match in this process, with a player for each seat of a new `game`, and returns its
// end. time_left() counts down `move_time_millis` in each decision, and nothing forfeits.
inline Game play_match(const Game& game, const std::vector<Player>& players, Random& random, int move_time_millis = 1000) {
    Match match{game};
    const std::string token = std::to_string(random.state) + "-";
    for (match.deal(shuffled_deck(random)); !match.game.is_over();) {
        if (match.game.is_round_over()) match.deal(shuffled_deck(random));
        View view = match.view();
        view.match_token = token + std::to_string(view.seat);
        view.seed = random.below(1 << 30);
        view.move_time_millis = move_time_millis;
        protocol::deadline = protocol::Clock::now() + std::chrono::milliseconds(move_time_millis);
        const Player& player = players.at(view.seat);
        if (view.offered) match.apply(player.place(view, *view.offered));
        else match.apply(view.legal_plays.empty() ? PASS : player.play(view));
    }
    return match.game;
}

using Counts = std::array<int, VALUES + 1>;  // by value, so the first is unused

// For each seat, the cards that all saw it keep in this round, and that it must still hold.
inline std::array<Counts, MOST_SEATS> known_cards(const View& view) {
    auto event = view.events.end();
    while (event != view.events.begin() && event[-1].kind != "EVENT_KIND_ROUND_START") --event;
    std::array<Counts, MOST_SEATS> known{};
    for (; event != view.events.end(); ++event) {
        if (!event->cards) continue;
        int& held = known[event->seat][event->cards->value];
        if (event->kind == "EVENT_KIND_KEEP") held += event->cards->count;
        if (event->kind == "EVENT_KIND_PLAY") held = std::max(0, held - event->cards->count);
    }
    return known;
}

// The cards in the rivals' hands and in the pile.
inline Counts unseen(const View& view) {
    Counts counts{};
    std::fill(counts.begin() + 1, counts.end(), COPIES);
    for (int value : view.hand) --counts[value];
    for (int value : view.discards) --counts[value];
    if (view.table) counts[view.table->value] -= view.table->count;
    if (view.offered) counts[view.offered->value] -= view.offered->count;
    return counts;
}

// A random game in which the seat on turn would see `view`. Cards that a rival is known to hold are
// in its hand, equal ones side by side. The other unseen cards are spread at random.
inline Game guess(const View& view, Random& random) {
    Game game((int)view.hand_sizes.size(), view.basic_mode, view.highest_wins);
    game.round = view.round;
    game.turn = view.seat;
    game.passes = view.passes;
    game.table = view.table;
    game.table_seat = view.table_seat;
    game.offered = view.offered;
    game.drawn = view.drawn;
    std::copy(view.points.begin(), view.points.end(), game.points.begin());
    std::copy(view.penguins.begin(), view.penguins.end(), game.penguins.begin());
    for (int value : view.hand) game.hands[view.seat].add(value);
    for (int value : view.discards) game.discards.add(value);
    for (int seat : view.out) game.out.add(seat);

    auto known = known_cards(view);
    known[view.seat] = {};
    Counts loose = unseen(view);
    for (int value = 1; value <= VALUES; ++value) {
        for (const Counts& held : known) loose[value] -= held[value];
        game.pile.add({loose[value], value});
    }
    game.pile.shuffle(random);
    for (int seat = 0; seat < game.seats; ++seat) {
        if (seat == view.seat) continue;
        std::array<Cards, DECK_SIZE> blocks;
        int block_count = 0, missing = view.hand_sizes[seat];
        for (int value = 1; value <= VALUES; ++value) {
            if (known[seat][value]) blocks[block_count++] = {known[seat][value], value};
            missing -= known[seat][value];
        }
        for (int at = 0; at < missing; ++at) blocks[block_count++] = {1, game.pile[at]};
        game.pile.erase(0, missing);
        random.shuffle(blocks.begin(), blocks.begin() + block_count);
        for (int at = 0; at < block_count; ++at) game.hands[seat].add(blocks[at]);
    }
    return game;
}

}  // namespace rules
