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

int read() {
    int number;
    std::cin >> number;
    return number;
}

int main() {
    rules::Game game(3);
    rules::Random random{1};
    for (std::string command; std::cin >> command;) {
        try {
            if (command == "new") {
                game = rules::Game{read(), read() != 0, read() != 0};
                continue;
            } else if (command == "deal") {
                rules::Row deck;
                while (deck.size() < rules::DECK_SIZE) deck.add(read());
                game.deal(deck);
            } else if (command == "guess") {
                std::string json;
                std::cin >> json;
                View view{};
                protocol::Reader{json.c_str()}.read(view);
                show(rules::guess(view, random));
                continue;
            }
            if (command == "play") game.apply(Play{read(), read(), 0});
            if (command == "pass") game.apply(PASS);
            if (command == "keep") game.apply(keep(read()));
            if (command == "discard") game.apply(DISCARD);
            if (game.is_over() || !game.is_round_over()) show(game);
        } catch (const std::invalid_argument&) {
            std::cout << "\"illegal\"\n";
        }
    }
}
