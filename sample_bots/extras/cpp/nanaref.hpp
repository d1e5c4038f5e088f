// The referee's stdio protocol, for bot.cpp. There is no need to edit this.
#pragma once
#include <cctype>
#include <chrono>
#include <cstdlib>
#include <iostream>
#include <optional>
#include <string>
#include <vector>

struct Cards { int count, value; };
struct Play { int start, count, value; };
struct Event { std::string kind; int seat; std::optional<Cards> cards; };

// Set it before serve() to get View::events. It makes each move slower.
inline bool wants_events = false;

struct View {
    std::string match_token;     // the same for all of one seat's decisions in one match
    unsigned seed;               // seed your randomness with this, and a seeded run repeats
    int seat, pile_size, passes, round, move_time_millis;
    std::vector<int> hand;       // values from 1 to 7, in an order that you may not change
    std::optional<Cards> table;  // the cards to beat, unless you lead
    std::optional<int> table_seat;
    std::vector<Play> legal_plays;
    bool can_pass, drawn, basic_mode, highest_wins;
    std::vector<int> hand_sizes, discards, points, penguins, out;
    std::vector<Event> events;
};

struct Answer {
    std::string json;
    explicit Answer(std::string text) : json(text) {}
    Answer(Play play)
        : json("{\"play\":{\"start\":" + std::to_string(play.start) +
               ",\"count\":" + std::to_string(play.count) + "}}") {}
};
inline const Answer PASS{"{\"pass\":{}}"}, DISCARD{"{\"discard\":{}}"};
inline Answer keep(int position) {
    return Answer("{\"keep\":{\"position\":" + std::to_string(position) + "}}");
}

namespace protocol {

// As much of JSON as the referee writes: no spaces, escapes or fractions.
struct Json {
    std::string key, text;
    long long number = 0;
    std::vector<Json> items;

    const Json* find(const char* name) const {
        for (auto& item : items) if (item.key == name) return &item;
        return nullptr;
    }
    const Json& operator[](const char* name) const { return *find(name); }
    int whole(const char* name) const { return (int)find(name)->number; }
    std::vector<int> numbers(const char* name) const {
        std::vector<int> all;
        for (auto& item : find(name)->items) all.push_back((int)item.number);
        return all;
    }
    std::optional<Cards> cards(const char* name) const {
        auto* found = find(name);
        if (!found) return std::nullopt;
        return Cards{found->whole("count"), found->whole("value")};
    }
};

inline Json parse(const char*& at) {
    Json value;
    if (*at == '{' || *at == '[') {
        bool is_object = *at++ == '{';
        while (*at != '}' && *at != ']') {
            std::string key = is_object ? parse(at).text : "";
            value.items.push_back(parse(at += is_object));
            value.items.back().key = key;
            at += *at == ',';
        }
        ++at;
    } else if (*at == '"') {
        const char* start = ++at;
        while (*at != '"') ++at;
        value.text.assign(start, at++);
    } else {
        value.number = *at == 't' ? 1 : std::atoll(at);
        while (std::isalnum(*at) || *at == '-') ++at;
    }
    return value;
}

inline View view_of(const Json& d) {
    View v;
    v.match_token = d["matchToken"].text, v.seed = (unsigned)d["seed"].number;
    v.seat = d.whole("seat"), v.pile_size = d.whole("pileSize"), v.passes = d.whole("passes");
    v.round = d.whole("round"), v.move_time_millis = d.whole("moveTimeMillis");
    v.hand = d.numbers("hand"), v.table = d.cards("table"), v.out = d.numbers("out");
    if (v.table) v.table_seat = d.whole("tableSeat");
    for (auto& p : d["legalPlays"].items)
        v.legal_plays.push_back({p.whole("start"), p.whole("count"), p.whole("value")});
    v.can_pass = d.whole("canPass"), v.drawn = d.whole("drawn");
    v.basic_mode = d["mode"].text == "MODE_BASIC", v.highest_wins = d.whole("highestWins");
    v.hand_sizes = d.numbers("handSizes"), v.discards = d.numbers("discards");
    v.points = d.numbers("points"), v.penguins = d.numbers("penguins");
    for (auto& e : d["events"].items)
        v.events.push_back({e["kind"].text, e.whole("seat"), e.cards("cards")});
    return v;
}

inline Answer failure(const char* what) {
    std::string text = what;
    for (char& c : text) if (c == '"' || c == '\\' || c < ' ') c = ' ';
    return Answer("{\"error\":\"" + text + "\"}");
}

}  // namespace protocol

inline void serve(Answer (*play)(const View&), Answer (*place)(const View&, Cards)) {
    using clock = std::chrono::steady_clock;
    std::ios::sync_with_stdio(false);
    std::ostream referee(std::cout.rdbuf(std::cerr.rdbuf()));  // std::cout becomes the log
    for (std::string line; std::getline(std::cin, line);) {
        auto started = clock::now();
        const char* at = line.c_str();
        auto call = protocol::parse(at).items.at(0);
        std::string reply;
        if (call.key == "hello") {
            reply = std::string("\"protocolVersion\":1,\"wantsEvents\":") + (wants_events ? "true" : "false");
        } else if (call.key == "decide") {
            for (auto& decision : call["decisions"].items) {
                reply += reply.empty() ? "\"answers\":[" : ",";
                try {
                    auto view = protocol::view_of(decision);
                    auto offered = decision.cards("offered");
                    reply += (offered ? place(view, *offered) : play(view)).json;
                } catch (const std::exception& error) {  // this forfeits one match
                    reply += protocol::failure(error.what()).json;
                }
                // The referee asks for the rest again.
                if (clock::now() - started >= std::chrono::microseconds(call.whole("timeSliceMicros"))) break;
            }
            reply += "]";
        }
        referee << "{\"" << call.key << "\":{" << reply << "}}" << std::endl;
    }
}
