// Drives nanaref_rules.hpp with one command a line, and prints the game as JSON after each.
#include "nanaref_rules.hpp"

template <class Numbers>
void show(const Numbers& numbers, int count) {
    std::cout << '[';
    for (int at = 0; at < count; ++at) std::cout << (at ? "," : "") << numbers[at];
    std::cout << "],";
}
void show(const rules::Row& row) { show(row, row.size()); }
void show(std::optional<Cards> cards) { show(std::array{cards ? cards->count : 0, cards ? cards->value : 0}, cards ? 2 : 0); }

void show(const rules::Game& game) {
    std::cout << '[';
    for (int seat = 0; seat < game.seats; ++seat) show(game.hands[seat]);
    for (const auto& row : {game.pile, game.discards, game.out}) show(row);
    show(game.table);
    show(game.offered);
    show(game.points, game.seats);
    show(game.penguins, game.seats);
    rules::Row winners;
    for (int seat = 0; seat < game.seats; ++seat) if (game.has_won(seat)) winners.add(seat);
    show(winners);
    for (Play play : game.legal_plays()) show(std::array{play.start, play.count, play.value}, 3);
    std::cout << game.round << ',' << game.turn << ',' << game.table_seat.value_or(-1) << ',' << game.passes << ','
              << game.drawn << ',' << game.can_pass() << "]\n";
}

// Of a view: every field that a Decision has, and its last events.
void show(const View& view) {
    std::cout << '[';
    for (const auto& list : {view.hand, view.hand_sizes, view.discards, view.points, view.penguins, view.out}) show(list, list.size());
    show(view.table);
    show(view.offered);
    for (Play play : view.legal_plays) show(std::array{play.start, play.count, play.value}, 3);
    for (size_t at = std::max<size_t>(view.events.size(), 5) - 5; at < view.events.size(); ++at) {
        std::cout << '"' << view.events[at].kind << "\"," << view.events[at].seat << ',';
        show(view.events[at].cards);
    }
    std::cout << view.events.size() << ',' << view.seat << ',' << view.pile_size << ',' << view.table_seat.value_or(-1) << ','
              << view.passes << ',' << view.round << ',' << view.drawn << ',' << view.can_pass << ',' << view.basic_mode << ','
              << view.highest_wins << "]\n";
}

Answer strongest(const View& view) { return time_left() > 0 ? view.legal_plays.back() : DISCARD; }
Answer discard(const View&, Cards) { return DISCARD; }

int read() {
    int number;
    std::cin >> number;
    return number;
}

int main() {
    rules::Match match{rules::Game(3)};
    const rules::Game& game = match.game;
    rules::Random random{1};
    for (std::string command; std::cin >> command;) {
        try {
            if (command == "new") {
                match = {rules::Game{read(), read() != 0, read() != 0}};
                continue;
            } else if (command == "view") {
                show(match.view());
                continue;
            } else if (command == "match") {
                show(rules::play_match(game, std::vector<rules::Player>(game.seats, {strongest, discard}), random));
                continue;
            } else if (command == "deal") {
                rules::Row deck;
                while (deck.size() < rules::DECK_SIZE) deck.add(read());
                match.deal(deck);
            } else if (command == "guess") {
                std::string json;
                std::cin >> json;
                View view{};
                protocol::Reader{json.c_str()}.read(view);
                show(rules::guess(view, random));
                continue;
            }
            if (command == "play") match.apply(Play{read(), read(), 0});
            if (command == "pass") match.apply(PASS);
            if (command == "keep") match.apply(keep(read()));
            if (command == "discard") match.apply(DISCARD);
            if (game.is_over() || !game.is_round_over()) show(game);
        } catch (const std::invalid_argument&) {
            std::cout << "\"illegal\"\n";
        }
    }
}
