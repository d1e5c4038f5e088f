"""Keeps my cards as neat as possible."""

from nanaref_sdk import DISCARD, PASS, Bot


def clumps(row):
    found = []
    for face in row:
        if found and found[-1][0] == face:
            found[-1][1] += 1
        else:
            found.append([face, 1])
    return found


def clump_mess(face, size):
    return 1 + (8 - face) / (10 * size**2)


def mess(row):
    return sum(clump_mess(face, size) for face, size in clumps(row))


def remove(row, move):
    return row[: move.start] + row[move.start + move.count :]


def neatest(candidates):
    # each one is (action, mess)
    return min(candidates, key=lambda c: c[1])


def insertion(row, cards):
    extra = (cards.value,) * cards.count
    inserts = [(i, mess(row[:i] + extra + row[i:])) for i in range(len(row) + 1)]
    return neatest([(DISCARD, mess(row)), *inserts])


class NeatFreak(Bot):
    def play(self, view):
        row = view.hand
        winner = next((m for m in view.legal_plays if m.count == len(row)), None)
        if winner:
            return winner

        candidates = []
        for m in view.legal_plays:
            after = remove(row, m)
            candidates.append((m, insertion(after, view.table)[1] if view.table else mess(after)))

        threat = any(i != view.seat and 0 < n <= 2 for i, n in enumerate(view.hand_sizes))
        if view.can_pass:
            candidates.append((PASS, mess(row) + (0.3 if threat else -0.1)))
        return neatest(candidates)[0]

    def place(self, view, cards):
        return insertion(view.hand, cards)[0]
