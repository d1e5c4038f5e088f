// A Nana Toridori bot. The aim is to empty your hand first. Edit play() and place().
// Nanaref.java lists all that a View holds. Whatever you print goes to the log.
// say("why") shows a note beside your move in `nanaref match`.
import java.util.Collections;
import java.util.Comparator;

public class Bot extends Nanaref {
    // Return one of view.legalPlays() (weakest first) or, if view.canPass(), PASS to draw a card.
    Answer play(View view) {
        return Collections.max(view.legalPlays(), Comparator.comparing(Play::count));
    }

    // You beat these cards, or drew this one. Return keep(position in view.hand()), or DISCARD.
    Answer place(View view, Cards cards) {
        int position = view.hand().indexOf(cards.value());
        return position >= 0 ? keep(position) : DISCARD;
    }

    public static void main(String[] arguments) throws Exception {
        new Bot().serve(false); // true gets you view.events(), and makes each move slower
    }
}
