// A Nana Toridori bot. It picks the move that leaves the hand easiest to get rid of.
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

public class Bot extends Nanaref {
    // Each run takes a turn to play. Low singles are the hardest to lose, so they cost extra.
    static double cost(List<Integer> hand) {
        double total = 0;
        int start = 0;
        while (start < hand.size()) {
            int value = hand.get(start), end = start;
            while (end < hand.size() && hand.get(end) == value) end++;
            int length = end - start;
            total += 1 + (8 - value) * 0.08 / (length * length);
            start = end;
        }
        return total;
    }

    Answer play(View view) {
        Play best = null;
        double bestCost = Double.MAX_VALUE;
        for (Play option : view.legalPlays()) {
            List<Integer> rest = new ArrayList<>(view.hand());
            rest.subList(option.start(), option.start() + option.count()).clear();
            if (rest.isEmpty()) return option;
            double after = cost(rest);
            if (view.table() != null && rest.contains(view.table().value())) after -= 0.3;
            if (after < bestCost) {
                bestCost = after;
                best = option;
            }
        }
        // Draw a card rather than break up a good set.
        if (best == null || (view.canPass() && bestCost > cost(view.hand()))) return PASS;
        return best;
    }

    // Try every position, and keep the cards only if that makes the hand better.
    Answer place(View view, Cards cards) {
        Answer best = DISCARD;
        double bestCost = cost(view.hand());
        for (int position = 0; position <= view.hand().size(); position++) {
            List<Integer> grown = new ArrayList<>(view.hand());
            grown.addAll(position, Collections.nCopies(cards.count(), cards.value()));
            double after = cost(grown);
            if (after < bestCost) {
                bestCost = after;
                best = keep(position);
            }
        }
        return best;
    }

    public static void main(String[] arguments) throws Exception {
        new Bot().serve(false);
    }
}
