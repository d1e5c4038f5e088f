// The referee's stdio protocol, for Bot.java. There is no need to edit this. It needs Java 17.
import java.io.*;
import java.util.*;

abstract class Nanaref {
    interface Answer { String json(); }

    record Cards(int count, int value) {}

    record Play(int start, int count, int value) implements Answer {
        public String json() { return "{\"play\":{\"start\":" + start + ",\"count\":" + count + "}}"; }
    }

    record Event(String kind, int seat, Cards cards) {}

    /**
     * matchToken is the same for all of one seat's decisions in one match. Seed your randomness with
     * seed, and a seeded run repeats. table and tableSeat are null when you lead.
     */
    record View(
        String matchToken, long seed, int seat, List<Integer> hand, Cards table, Integer tableSeat,
        List<Play> legalPlays, boolean canPass, boolean drawn, List<Integer> handSizes, int pileSize,
        List<Integer> discards, int passes, List<Integer> points, List<Integer> penguins,
        List<Integer> out, int round, boolean basicMode, boolean highestWins, int moveTimeMillis,
        List<Event> events) {}

    static final Answer PASS = () -> "{\"pass\":{}}", DISCARD = () -> "{\"discard\":{}}";

    static Answer keep(int position) { return () -> "{\"keep\":{\"position\":" + position + "}}"; }

    abstract Answer play(View view);

    abstract Answer place(View view, Cards cards);

    private static final int LONGEST_NOTE = 200, LONGEST_ERROR = 2000;
    private static String note = "";
    private static long deadline;
    private static double bank;

    /** Attaches a short note to this decision. Your own commands show it beside the move. */
    static void say(Object text) { note = String.valueOf(text); }

    /** The seconds that are left for this decision. */
    static double timeLeft() { return (deadline - System.nanoTime()) / 1e9; }

    /** The seconds in this match's time bank, which drains once timeLeft() has passed 0. */
    static double bankLeft() { return Math.max(0, bank + Math.min(0, timeLeft())); }

    /** A number from [parameters] in bot.toml, or the value that a variant gives it. */
    static double parameter(String name) {
        String text = System.getenv("NANAREF_PARAM_" + name.toUpperCase(Locale.ROOT));
        if (text == null) throw new IllegalArgumentException("Add " + name + " to [parameters] in bot.toml.");
        return text.equals("true") ? 1 : text.equals("false") ? 0 : Double.parseDouble(text);
    }

    void serve(boolean wantsEvents) throws IOException {
        PrintStream referee = System.out;
        System.setOut(System.err);
        var input = new BufferedReader(new InputStreamReader(System.in), 1 << 16);
        while ((line = input.readLine()) != null) {
            long started = System.nanoTime();
            at = 0;
            Json call = parse("").items.get(0);
            String reply = "";
            if (call.key.equals("hello")) {
                reply = "\"protocolVersion\":1,\"wantsEvents\":" + wantsEvents;
            } else if (call.key.equals("decide")) {
                var answers = new StringJoiner(",", "\"answers\":[", "]");
                boolean wantsNotes = call.get("wantsNotes") != null && call.is("wantsNotes", "true");
                long now = started;
                for (Json decision : call.get("decisions").items) {
                    note = "";
                    deadline = now + 1_000_000L * decision.whole("moveTimeMillis");
                    bank = decision.get("bankLeftMillis") == null ? 0 : decision.whole("bankLeftMillis") / 1000.0;
                    String answer = answer(decision);
                    if (wantsNotes && !note.isEmpty()) {
                        answer = "{\"note\":" + quoted(note, LONGEST_NOTE) + "," + answer.substring(1);
                    }
                    answers.add(answer);
                    now = System.nanoTime();
                    // The referee asks for the rest again.
                    if (now - started >= 1000L * call.whole("timeSliceMicros")) break;
                }
                reply = answers.toString();
            }
            referee.println("{\"" + call.key + "\":{" + reply + "}}");
            referee.flush();
        }
    }

    private String answer(Json d) {
        try {
            View view = new View(
                d.get("matchToken").text, Long.parseLong(d.get("seed").text), d.whole("seat"),
                d.numbers("hand"), d.cards("table"), d.get("table") == null ? null : d.whole("tableSeat"),
                d.get("legalPlays").items.stream()
                    .map(p -> new Play(p.whole("start"), p.whole("count"), p.whole("value"))).toList(),
                d.is("canPass", "true"), d.is("drawn", "true"), d.numbers("handSizes"),
                d.whole("pileSize"), d.numbers("discards"), d.whole("passes"), d.numbers("points"),
                d.numbers("penguins"), d.numbers("out"), d.whole("round"), d.is("mode", "MODE_BASIC"),
                d.is("highestWins", "true"), d.whole("moveTimeMillis"),
                d.get("events").items.stream()
                    .map(e -> new Event(e.get("kind").text, e.whole("seat"), e.cards("cards"))).toList());
            return (d.get("offered") == null ? play(view) : place(view, d.cards("offered"))).json();
        } catch (RuntimeException | StackOverflowError error) { // this forfeits one match
            var trace = new StringWriter();
            error.printStackTrace(new PrintWriter(trace));
            return "{\"error\":" + quoted(trace.toString(), LONGEST_ERROR) + "}";
        }
    }

    /** The start of a text, as a JSON string in ASCII. */
    private static String quoted(String text, int most) {
        var json = new StringBuilder("\"");
        var letters = text.codePoints().limit(most).filter(c -> Character.getType(c) != Character.SURROGATE);
        for (int letter : letters.toArray()) {
            for (char c : Character.toChars(letter)) {
                boolean isPlain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
                json.append(isPlain ? String.valueOf(c) : String.format("\\u%04x", (int) c));
            }
        }
        return json.append('"').toString();
    }

    /** As much of JSON as the referee writes: no spaces, escapes or fractions. */
    private record Json(String key, String text, List<Json> items) {
        Json get(String name) {
            for (Json item : items) if (item.key.equals(name)) return item;
            return null;
        }
        boolean is(String name, String value) { return get(name).text.equals(value); }
        int whole(String name) { return Integer.parseInt(get(name).text); }
        List<Integer> numbers(String name) {
            return get(name).items.stream().map(item -> Integer.valueOf(item.text)).toList();
        }
        Cards cards(String name) {
            Json found = get(name);
            return found == null ? null : new Cards(found.whole("count"), found.whole("value"));
        }
    }

    private String line;
    private int at;

    private Json parse(String key) {
        int start = at;
        char first = line.charAt(at++);
        if (first == '"') {
            at = line.indexOf('"', at) + 1;
            return new Json(key, line.substring(start + 1, at - 1), null);
        }
        if (first != '{' && first != '[') {
            while (Character.isLetterOrDigit(line.charAt(at))) at++;
            return new Json(key, line.substring(start, at), null);
        }
        var items = new ArrayList<Json>();
        while ("}]".indexOf(line.charAt(at)) < 0) {
            String name = first == '{' ? parse("").text : "";
            if (first == '{') at++;
            items.add(parse(name));
            if (line.charAt(at) == ',') at++;
        }
        at++;
        return new Json(key, "", items);
    }
}
