/* Heuristic player. Scores the position after every possible move. */
#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "nanaref.hpp"

using std::vector;
typedef std::array<int, 8> Tally;

const double W_GROUP = 0.25;
const double W_LONE = 0.3;
const double W_TWO = 0.1;
const double W_THREE = 0.3;
const double W_TOP = 1.0;
const double W_CONTROL = 0.7;
const double W_THREAT = 0.5;
const double W_SKIP = 0.1;

vector<Play> splitGroups(const vector<int>& h) {
    vector<Play> out;
    for (int i = 0; i < (int)h.size(); i++) {
        if (i > 0 && h[i] == h[i - 1]) out.back().count++;
        else out.push_back({i, 1, h[i]});
    }
    return out;
}

int minMoves(const vector<int>& v) {
    static std::map<vector<int>, int> memo;
    if (v.empty()) return 0;
    auto hit = memo.find(v);
    if (hit != memo.end()) return hit->second;
    int res = 1 + minMoves(vector<int>(v.begin() + 1, v.end()));
    for (size_t i = 1; i < v.size(); i++) {
        if (v[i] == v[0]) {
            vector<int> inner(v.begin() + 1, v.begin() + i), outer(v.begin() + i, v.end());
            res = std::min(res, minMoves(inner) + minMoves(outer));
        }
    }
    if (memo.size() >= 100000) memo.clear();
    return memo[v] = res;
}

double power(int n, int face) { return (7 * (std::min(n, 5) - 1) + face - 1) / 35.0; }

double evaluate(const vector<int>& h) {
    if (h.empty()) return -100.0;
    vector<Play> groups = splitGroups(h);
    vector<int> faces;
    for (const Play& g : groups) faces.push_back(g.value);
    double sum = minMoves(faces) + W_GROUP * groups.size();
    double top = 0;
    for (const Play& g : groups) {
        if (g.count == 1) sum += W_LONE * (7 - g.value) / 6;
        else sum -= g.count == 2 ? W_TWO : W_THREE;
        top = std::max(top, power(g.count, g.value));
    }
    return sum - W_TOP * top;
}

std::pair<double, Answer> bestInsert(const vector<int>& h, Cards c) {
    std::pair<double, Answer> res(evaluate(h), DISCARD);
    if (!h.empty()) {
        for (int i = 0; i <= (int)h.size(); i++) {
            vector<int> copy = h;
            copy.insert(copy.begin() + i, c.count, c.value);
            double e = evaluate(copy);
            if (e < res.first) res = {e, keep(i)};
        }
    }
    return res;
}

/* nine of each number in the deck */
Tally remaining(const View& view) {
    Tally t;
    t.fill(9);
    t[0] = 0;
    for (int c : view.hand) t[c]--;
    for (int c : view.discards) t[c]--;
    if (view.table) t[view.table->value] -= view.table->count;
    return t;
}

double winProb(const Play& p, const vector<int>& opps, const Tally& t) {
    int all = std::max(1, std::accumulate(t.begin(), t.end(), 0));
    double prob = 1.0;
    for (int face = 1; face <= 7; face++) {
        int req = p.count + (face <= p.value);
        if (t[face] >= req) {
            double q = (double)t[face] / all * std::pow(0.35, req - 1);
            int spots = 0;
            for (int n : opps) spots += std::max(0, n - req + 1);
            prob *= std::pow(1 - q, spots);
        }
    }
    return prob;
}

double skipScore(const View& view, const Tally& t) {
    if (!view.pile_size) return W_SKIP + evaluate(view.hand);
    double sum = 0;
    for (int face = 1; face <= 7; face++) sum += t[face] * bestInsert(view.hand, {1, face}).first;
    return W_SKIP + sum / std::accumulate(t.begin(), t.end(), 0);
}

Answer play(const View& view) {
    Tally t = remaining(view);
    vector<int> opps;
    for (int s = 0; s < (int)view.hand_sizes.size(); s++) {
        if (view.hand_sizes[s] && s != view.seat) opps.push_back(view.hand_sizes[s]);
    }
    double control = W_CONTROL + (*std::min_element(opps.begin(), opps.end()) <= 2 ? W_THREAT : 0);

    auto moveScore = [&](const Play& p) {
        vector<int> h = view.hand;
        h.erase(h.begin() + p.start, h.begin() + p.start + p.count);
        double e = view.table ? bestInsert(h, *view.table).first : evaluate(h);
        double bonus = control + (splitGroups(h).size() == 1);
        return e - bonus * winProb(p, opps, t);
    };

    auto better = [&](const Play& a, const Play& b) { return moveScore(a) < moveScore(b); };
    Play pick = *std::min_element(view.legal_plays.begin(), view.legal_plays.end(), better);
    if (view.can_pass && skipScore(view, t) < moveScore(pick)) return PASS;
    return pick;
}

Answer place(const View& view, Cards cards) { return bestInsert(view.hand, cards).second; }

int main() { serve(play, place); }
