// The referee's stdio protocol, for bot.rs. There is no need to edit this.
#![allow(dead_code)]
use std::io::BufRead;
use std::sync::Mutex;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Cards { pub count: usize, pub value: usize }

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Play { pub start: usize, pub count: usize, pub value: usize }

#[derive(Clone, Debug)]
pub struct Event { pub kind: String, pub seat: usize, pub cards: Option<Cards> }

#[derive(Clone, Debug)]
pub struct View {
    /// The same for all of one seat's decisions in one match.
    pub match_token: String,
    /// Seed your randomness with this, and a seeded run repeats.
    pub seed: u32,
    pub seat: usize,
    /// Values from 1 to 7, in an order that you may not change.
    pub hand: Vec<usize>,
    /// The cards to beat, unless you lead.
    pub table: Option<Cards>,
    pub table_seat: Option<usize>,
    pub legal_plays: Vec<Play>,
    pub can_pass: bool,
    pub drawn: bool,
    pub hand_sizes: Vec<usize>,
    pub pile_size: usize,
    pub discards: Vec<usize>,
    pub passes: usize,
    pub points: Vec<usize>,
    pub penguins: Vec<usize>,
    pub out: Vec<usize>,
    pub round: usize,
    pub basic_mode: bool,
    pub highest_wins: bool,
    pub move_time_millis: usize,
    pub events: Vec<Event>,
}

pub enum Answer { Play(Play), Pass, Keep(usize), Discard }

/// As much of JSON as the referee writes: no spaces, escapes or fractions.
#[derive(Default)]
struct Json<'a> { key: &'a str, text: &'a str, items: Vec<Json<'a>> }

impl<'a> Json<'a> {
    fn parse(rest: &mut &'a str) -> Json<'a> {
        let mut value = Json::default();
        let first = rest.as_bytes()[0];
        if first == b'{' || first == b'[' {
            *rest = &rest[1..];
            while !rest.starts_with(['}', ']']) {
                let key = if first == b'{' { Json::parse(rest).text } else { "" };
                *rest = rest.trim_start_matches(':');
                value.items.push(Json { key, ..Json::parse(rest) });
                *rest = rest.trim_start_matches(',');
            }
            *rest = &rest[1..];
        } else if first == b'"' {
            (value.text, *rest) = rest[1..].split_once('"').unwrap();
        } else {
            (value.text, *rest) = rest.split_at(rest.find([',', '}', ']']).unwrap());
        }
        value
    }
    fn find(&self, key: &str) -> Option<&Json<'a>> { self.items.iter().find(|item| item.key == key) }
    fn text(&self, key: &str) -> &str { self.find(key).unwrap().text }
    fn whole(&self, key: &str) -> usize { self.text(key).parse().unwrap() }
    fn each<T>(&self, key: &str, read: impl Fn(&Json<'a>) -> T) -> Vec<T> {
        self.find(key).unwrap().items.iter().map(read).collect()
    }
    fn numbers(&self, key: &str) -> Vec<usize> { self.each(key, |item| item.text.parse().unwrap()) }
    fn cards(&self, key: &str) -> Option<Cards> {
        self.find(key).map(|c| Cards { count: c.whole("count"), value: c.whole("value") })
    }
}

fn view_of(d: &Json) -> View {
    View {
        match_token: d.text("matchToken").into(),
        seed: d.whole("seed") as u32,
        seat: d.whole("seat"),
        hand: d.numbers("hand"),
        table: d.cards("table"),
        table_seat: d.find("tableSeat").map(|_| d.whole("tableSeat")),
        legal_plays: d.each("legalPlays", |p| Play { start: p.whole("start"), count: p.whole("count"), value: p.whole("value") }),
        can_pass: d.text("canPass") == "true",
        drawn: d.text("drawn") == "true",
        hand_sizes: d.numbers("handSizes"),
        pile_size: d.whole("pileSize"),
        discards: d.numbers("discards"),
        passes: d.whole("passes"),
        points: d.numbers("points"),
        penguins: d.numbers("penguins"),
        out: d.numbers("out"),
        round: d.whole("round"),
        basic_mode: d.text("mode") == "MODE_BASIC",
        highest_wins: d.text("highestWins") == "true",
        move_time_millis: d.whole("moveTimeMillis"),
        events: d.each("events", |e| Event { kind: e.text("kind").into(), seat: e.whole("seat"), cards: e.cards("cards") }),
    }
}

const LONGEST_NOTE: usize = 200;
const LONGEST_ERROR: usize = 2000;
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());
static NOTE: Mutex<String> = Mutex::new(String::new());
static DEADLINE: Mutex<Option<Instant>> = Mutex::new(None);
static BANK: Mutex<Duration> = Mutex::new(Duration::ZERO);

/// Attaches a short note to this decision. Your own commands show it beside the move.
pub fn say(text: impl ToString) {
    *NOTE.lock().unwrap() = text.to_string();
}

/// The seconds that are left for this decision.
pub fn time_left() -> f64 {
    let deadline = *DEADLINE.lock().unwrap();
    deadline.map_or(0.0, |end| end.saturating_duration_since(Instant::now()).as_secs_f64())
}

/// The seconds in this match's time bank, which drains once time_left() is 0.
pub fn bank_left() -> f64 {
    let drawn = DEADLINE.lock().unwrap().map_or(Duration::ZERO, |end| end.elapsed());
    BANK.lock().unwrap().saturating_sub(drawn).as_secs_f64()
}

/// A number from [parameters] in bot.toml, or the value that a variant gives it.
pub fn parameter(name: &str) -> f64 {
    match std::env::var(format!("NANAREF_PARAM_{}", name.to_uppercase())).as_deref() {
        Ok("true") => 1.0,
        Ok("false") => 0.0,
        Ok(text) => text.parse().expect("a parameter must be a number"),
        Err(_) => panic!("Add {name} to [parameters] in bot.toml."),
    }
}

/// The start of a text, as a JSON string.
fn quoted(text: &str, most: usize) -> String {
    let mut json = String::from('"');
    for letter in text.chars().take(most) {
        if letter == '"' || letter == '\\' { json.push('\\'); }
        json.push(letter.max(' '));
    }
    json + "\""
}

type PlayFunction = fn(&View) -> Answer;
type PlaceFunction = fn(&View, Cards) -> Answer;

/// The answer's one field.
fn answer(decision: &Json, play: PlayFunction, place: PlaceFunction) -> String {
    let (view, offered) = (view_of(decision), decision.cards("offered"));
    match std::panic::catch_unwind(|| offered.map_or_else(|| play(&view), |cards| place(&view, cards))) {
        Ok(Answer::Play(p)) => format!(r#""play":{{"start":{},"count":{}}}"#, p.start, p.count),
        Ok(Answer::Pass) => r#""pass":{}"#.into(),
        Ok(Answer::Keep(position)) => format!(r#""keep":{{"position":{position}}}"#),
        Ok(Answer::Discard) => r#""discard":{}"#.into(),
        // This forfeits one match, and shows you why.
        Err(_) => format!(r#""error":{}"#, quoted(&LAST_PANIC.lock().unwrap(), LONGEST_ERROR)),
    }
}

fn decide(call: &Json, started: Instant, play: PlayFunction, place: PlaceFunction) -> String {
    let slice = Duration::from_micros(call.whole("timeSliceMicros") as u64);
    let wants_notes = call.find("wantsNotes").map_or(false, |field| field.text == "true");
    let (mut answers, mut now) = (Vec::new(), started);
    for decision in &call.find("decisions").unwrap().items {
        *DEADLINE.lock().unwrap() = Some(now + Duration::from_millis(decision.whole("moveTimeMillis") as u64));
        let bank = decision.find("bankLeftMillis").map_or(0, |_| decision.whole("bankLeftMillis"));
        *BANK.lock().unwrap() = Duration::from_millis(bank as u64);
        let mut fields = answer(decision, play, place);
        let note = std::mem::take(&mut *NOTE.lock().unwrap());
        if wants_notes && !note.is_empty() {
            fields += &format!(r#","note":{}"#, quoted(&note, LONGEST_NOTE));
        }
        answers.push(format!("{{{fields}}}"));
        now = Instant::now();
        if now - started >= slice { break; } // the referee asks for the rest again
    }
    format!(r#""answers":[{}]"#, answers.join(","))
}

pub fn serve(play: PlayFunction, place: PlaceFunction, wants_events: bool) {
    std::panic::set_hook(Box::new(|panic| {
        eprintln!("{panic}");
        *LAST_PANIC.lock().unwrap() = panic.to_string();
    }));
    for line in std::io::stdin().lock().lines() {
        let (line, started) = (line.unwrap(), Instant::now());
        let call = Json::parse(&mut line.as_str()).items.remove(0);
        let reply = match call.key {
            "hello" => format!(r#""protocolVersion":1,"wantsEvents":{wants_events}"#),
            "decide" => decide(&call, started, play, place),
            _ => String::new(),
        };
        println!(r#"{{"{}":{{{reply}}}}}"#, call.key);
    }
}
