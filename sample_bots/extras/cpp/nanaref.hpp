// The referee's stdio protocol, for bot.cpp. There is no need to edit this.
// To search, also include nanaref_rules.hpp.
#pragma once
#include <algorithm>
#include <cctype>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <iostream>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

struct Cards { int count, value; };
struct Play { int start, count, value; };
struct Event { std::string kind; int seat; std::optional<Cards> cards; };

// Set it before serve() to get View::events. It makes each move slower.
inline bool wants_events = false;

struct View {
    std::string match_token;       // the same for all of one seat's decisions in one match
    unsigned seed;                 // seed your randomness with this, and a seeded run repeats
    int seat, pile_size, passes, round, move_time_millis;
    std::vector<int> hand;         // values from 1 to 7, in an order that you may not change
    std::optional<Cards> table;    // the cards to beat, unless you lead
    std::optional<int> table_seat;
    std::vector<Play> legal_plays;
    bool can_pass, drawn, basic_mode, highest_wins;
    std::vector<int> hand_sizes, discards, points, penguins, out;
    std::vector<Event> events;
    std::optional<Cards> offered;  // the cards to keep or discard
};

struct Answer {
    enum class Kind { play, pass, keep, discard } kind;
    int position = 0, count = 0;
    constexpr explicit Answer(Kind kind, int position = 0) : kind(kind), position(position) {}
    constexpr Answer(Play play) : kind(Kind::play), position(play.start), count(play.count) {}
};
inline constexpr Answer PASS{Answer::Kind::pass}, DISCARD{Answer::Kind::discard};
constexpr Answer keep(int position) { return Answer(Answer::Kind::keep, position); }

// Optimising the protocol fully would take a third of the build, and it is quick enough without.
#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC push_options
#pragma GCC optimize("O1", "no-inline")
#endif

namespace protocol {

using Clock = std::chrono::steady_clock;
inline Clock::time_point deadline;
inline unsigned bank_millis;
inline std::string note;
constexpr size_t LONGEST_NOTE = 200, LONGEST_ERROR = 2000;

// Reads as much of JSON as the referee writes: no spaces, escapes or fractions.
// It fills a View as it goes. A tree of values would be slower, both to compile and to run.
struct Reader {
    const char* at;
    const char* word = "";  // the last key or string
    size_t length = 0;

    bool is(const char* text) const { return *word == *text && !std::strncmp(word, text, length) && !text[length]; }
    void read_word() {
        word = at + 1;
        at = std::strchr(word, '"') + 1;
        length = at - 1 - word;
    }
    // Moves to the next item of a list, or leaves the list.
    bool next_item() {
        char before = *at++;
        if (before == ']' || before == '}') return false;
        if (*at != ']' && *at != '}') return true;
        ++at;
        return false;
    }
    // Moves to the next value of an object, or leaves the object.
    bool next_key() {
        if (!next_item()) return false;
        read_word();
        ++at;
        return true;
    }
    // A whole number, or 1 for true and 0 for false.
    unsigned number() {
        unsigned value = *at == 't';
        for (; *at >= '0' && *at <= '9'; ++at) value = value * 10 + (*at - '0');
        while (*at != ',' && *at != '}' && *at != ']') ++at;
        return value;
    }
    void skip() {
        if (*at == '{') while (next_key()) skip();
        else if (*at == '[') while (next_item()) skip();
        else if (*at == '"') read_word();
        else number();
    }
    void read(std::string& text) {
        read_word();
        text.assign(word, length);
    }
    void read(std::vector<int>& numbers) {
        numbers.clear();
        while (next_item()) numbers.push_back(number());
    }
    Play play() {
        Play found{};
        while (next_key()) {
            if (is("start")) found.start = number();
            else if (is("count")) found.count = number();
            else if (is("value")) found.value = number();
            else skip();
        }
        return found;
    }
    Cards cards() {
        Play found = play();
        return {found.count, found.value};
    }
    void read(Event& event) {
        event.cards.reset();
        while (next_key()) {
            if (is("kind")) read(event.kind);
            else if (is("seat")) event.seat = number();
            else if (is("cards")) event.cards = cards();
            else skip();
        }
    }
    void read(View& view) {
        view.table.reset();
        view.table_seat.reset();
        view.offered.reset();
        view.legal_plays.clear();
        view.events.clear();
        bank_millis = 0;
        while (next_key()) {
            if (is("matchToken")) read(view.match_token);
            else if (is("seed")) view.seed = number();
            else if (is("seat")) view.seat = number();
            else if (is("hand")) read(view.hand);
            else if (is("table")) view.table = cards();
            else if (is("legalPlays")) while (next_item()) view.legal_plays.push_back(play());
            else if (is("canPass")) view.can_pass = number();
            else if (is("offered")) view.offered = cards();
            else if (is("drawn")) view.drawn = number();
            else if (is("handSizes")) read(view.hand_sizes);
            else if (is("pileSize")) view.pile_size = number();
            else if (is("discards")) read(view.discards);
            else if (is("events")) while (next_item()) read(view.events.emplace_back());
            else if (is("tableSeat")) view.table_seat = number();
            else if (is("passes")) view.passes = number();
            else if (is("points")) read(view.points);
            else if (is("penguins")) read(view.penguins);
            else if (is("out")) read(view.out);
            else if (is("round")) view.round = number();
            else if (is("mode")) view.basic_mode = (read_word(), is("MODE_BASIC"));
            else if (is("highestWins")) view.highest_wins = number();
            else if (is("moveTimeMillis")) view.move_time_millis = number();
            else if (is("bankLeftMillis")) bank_millis = number();
            else skip();
        }
    }
};

// Adds "key":"text" to a reply. Any byte that is not plain ASCII, or valid UTF-8, becomes a space.
inline void add_text(std::string& reply, const char* key, const char* text, size_t most) {
    reply.append("\"").append(key).append("\":\"");
    for (size_t letters = 0; *text && letters < most; ++letters) {
        unsigned char first = *text;
        size_t expected = first >= 0xF5 ? 0 : first >= 0xF0 ? 4 : first >= 0xE0 ? 3 : first >= 0xC2 ? 2 : first < 0x80;
        size_t length = 1;
        while (length < expected && (text[length] & 0xC0) == 0x80) ++length;
        if (first == '"' || first == '\\') reply += '\\';
        if (length == expected && first >= ' ') reply.append(text, length);
        else reply += ' ';
        text += length;
    }
    reply += '"';
}

inline void add_move(std::string& reply, Answer answer) {
    char text[64];
    switch (answer.kind) {
        case Answer::Kind::play:
            std::snprintf(text, sizeof text, R"("play":{"start":%d,"count":%d})", answer.position, answer.count);
            break;
        case Answer::Kind::keep:
            std::snprintf(text, sizeof text, R"("keep":{"position":%d})", answer.position);
            break;
        default:
            std::snprintf(text, sizeof text, R"("%s":{})", answer.kind == Answer::Kind::pass ? "pass" : "discard");
    }
    reply += text;
}

// The value of one of a call's own fields, wherever it is. They are needed before its decisions.
inline unsigned field_of(const std::string& call, const char* key) {
    const char* found = std::strstr(call.c_str(), key);
    return found ? Reader{found + std::strlen(key)}.number() : 0;
}

// With this macro an exception ends the program, so that a sanitizer or gdb shows where it was thrown.
#ifdef NANAREF_NO_CATCH
struct Caught : std::exception {};
#else
using Caught = std::exception;
#endif

using PlayFunction = Answer (*)(const View&);
using PlaceFunction = Answer (*)(const View&, Cards);

inline void decide(Reader& reader, const std::string& call, std::string& reply, PlayFunction play, PlaceFunction place) {
    static View view;  // its lists keep their room from one decision to the next
    auto now = Clock::now();
    auto slice_end = now + std::chrono::microseconds(field_of(call, "\"timeSliceMicros\":"));
    bool wants_notes = field_of(call, "\"wantsNotes\":");
    while (reader.next_key() && !reader.is("decisions")) reader.skip();
    reply += "\"answers\":[";
    while (reader.next_item()) {
        reader.read(view);
        deadline = now + std::chrono::milliseconds(view.move_time_millis);
        note.clear();
        reply += reply.back() == '[' ? "{" : ",{";
        try {
            add_move(reply, view.offered ? place(view, *view.offered) : play(view));
        } catch (const Caught& error) {  // this forfeits one match, and shows you why
            add_text(reply, "error", error.what(), LONGEST_ERROR);
        }
        if (wants_notes && !note.empty()) add_text(reply += ',', "note", note.c_str(), LONGEST_NOTE);
        reply += '}';
        now = Clock::now();
        if (now >= slice_end) break;  // the referee asks for the rest again
    }
    reply += ']';
}

}  // namespace protocol

// Attaches a short note to this decision. Your own commands show it beside the move.
inline void say(const std::string& text) { protocol::note = text; }

// The seconds that are left for this decision.
inline double time_left() { return std::chrono::duration<double>(protocol::deadline - protocol::Clock::now()).count(); }

// The seconds in this match's time bank, which drains once time_left() has passed 0.
inline double bank_left() { return std::max(0.0, protocol::bank_millis / 1000.0 + std::min(0.0, time_left())); }

// A number from [parameters] in bot.toml, or the value that a variant gives it.
inline double parameter(const char* name) {
    std::string variable = "NANAREF_PARAM_";
    for (const char* letter = name; *letter; ++letter) variable += (char)std::toupper(*letter);
    const char* text = std::getenv(variable.c_str());
    if (!text) throw std::runtime_error(std::string("Add ") + name + " to [parameters] in bot.toml.");
    return std::strcmp(text, "true") ? std::atof(text) : 1;
}

inline void serve(protocol::PlayFunction play, protocol::PlaceFunction place) {
    std::ios::sync_with_stdio(false);
    std::ostream referee(std::cout.rdbuf(std::cerr.rdbuf()));  // std::cout becomes the log
    for (std::string call, reply; std::getline(std::cin, call);) {
        protocol::Reader reader{call.c_str()};
        reader.next_key();
        reply.assign("{\"").append(reader.word, reader.length).append("\":{");
        if (reader.is("hello")) {
            reply.append("\"protocolVersion\":1,\"wantsEvents\":").append(wants_events ? "true" : "false");
        } else if (reader.is("decide")) {
            protocol::decide(reader, call, reply, play, place);
        }
        referee << reply << "}}" << std::endl;
    }
}

#if defined(__GNUC__) && !defined(__clang__)
#pragma GCC pop_options
#endif
