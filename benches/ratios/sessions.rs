//! Long sessions, and many of them.

use praisonai_log::Store;
use praisonai_state::{Event, SessionId, State};
use serde_json::json;

use crate::support::terminal::Terminal;
use crate::support::{Done, Sandbox};
use crate::{median, milliseconds, peak_memory, report, timed};

/// A sandbox whose one session has this many turns, and has been compacted.
pub fn with_turns(sandbox: Sandbox, turns: usize) -> Sandbox {
    let turn = |turn| {
        [
            json!({"role": "user", "content": format!("question {turn}")}),
            json!({"role": "assistant", "content": "word ".repeat(60)}),
        ]
    };
    sandbox.write("m.json", json!((0..turns).flat_map(turn).collect::<Vec<_>>()).to_string());
    sandbox.run(&["session", "import", "m.json"]).ok();
    sandbox.say("/compact\n");
    sandbox
}

pub fn resume() {
    let [long, short] = [10_000, 10].map(|turns| {
        let (sandbox, _server) = Sandbox::obeying();
        let sandbox = with_turns(sandbox, turns);
        let open = |_| {
            let mut terminal = None;
            let time = milliseconds(|| {
                terminal
                    .insert(Terminal::open(&sandbox, &["-c"], 40, 100))
                    .await_bytes("\x1b[?2004h");
            });
            (time, peak_memory(terminal.unwrap().pid()))
        };
        let runs: Vec<_> = (0..9).map(open).collect();
        (median(runs.iter().map(|run| run.0)), median(runs.iter().map(|run| run.1)))
    });
    report(
        "To the prompt of a compacted 10,000-turn session, against 10 turns",
        long.0,
        short.0,
        "ms",
        3.0,
    );
    report("The same, in memory", long.1, short.1, "MiB", 3.0);
}

pub fn growth() {
    let size = |turns: usize| {
        let (sandbox, _server) = Sandbox::obeying();
        sandbox.configure("model: m\nmodels: {m: {window: 8000}}");
        sandbox.say(
            &(0..turns).map(|turn| format!("{turn} {}\n", "word ".repeat(100))).collect::<String>(),
        );
        sandbox
            .home
            .join(format!("sessions/{}.redb", sandbox.session_ids()[0]))
            .metadata()
            .unwrap()
            .len() as f64
            / 1024.0
    };
    report(
        "The log of 2,000 turns with compactions, against 200",
        size(2000),
        size(200),
        "KiB",
        12.0,
    );
}

pub fn events(sandbox: &Sandbox) -> (Store, Vec<Event>) {
    sandbox.say("hello\n");
    let store = Store::on_disk(sandbox.home.join("sessions"));
    let events =
        store.read(&store.ids().unwrap()[0]).unwrap().events(0).map(Result::unwrap).collect();
    (store, events)
}

pub fn insert(store: &Store, id: &str, events: impl Iterator<Item = Event>) {
    let session_id = SessionId::new(id);
    let events: Vec<_> = events
        .zip(1..)
        .map(|(event, seq)| Event { seq, session_id: session_id.clone(), ..event })
        .collect();
    store.insert(&events, &State::fold(&events)).unwrap();
}

pub fn listing() {
    let commands: [(&[&str], f64); 4] = [
        (&["-c"], 5.0),
        (&["session", "list"], 5.0),
        (&["hi"], 1.5),
        (&["session", "search", "nowhere"], 12.0),
    ];
    let [many, few] = [10_000, 1000].map(|count| {
        let (sandbox, _server) = Sandbox::obeying();
        let (store, events) = events(&sandbox);
        for copy in 1..count {
            insert(&store, &format!("copy{copy}"), events.iter().cloned());
        }
        commands.map(|(arguments, _)| timed(7, || sandbox.run(arguments)))
    });
    for (index, (arguments, target)) in commands.into_iter().enumerate() {
        let measure = format!("`{}` among 10,000 sessions, against 1,000", arguments.join(" "));
        report(&measure, many[index], few[index], "ms", target);
    }
}

pub fn trace() {
    let (sandbox, _server) = Sandbox::obeying();
    let (store, events) = events(&sandbox);
    let cleared =
        Event { kind: praisonai_state::EventKind::ConversationCleared {}, ..events[0].clone() };
    let turn = events[1..].iter().filter(|event| event.kind.name() != "prompt_frozen");
    let round: Vec<_> = std::iter::repeat_n(turn, 100).flatten().chain([&cleared]).collect();
    let [long, short] = [1_000_000, 100].map(|count| {
        let id = format!("events{count}");
        insert(
            &store,
            &id,
            events[..1].iter().chain(round.iter().copied().cycle()).take(count).cloned(),
        );
        let time = |arguments: &[&str]| timed(15, || Done::ok(sandbox.run(arguments)));
        let events = time(&["tui", "trace", &id, "--events", "--limit", "20"]);
        (events, time(&["tui", "snapshot", "-s", &id]), time(&["tui", "trace", &id]))
    });
    report(
        "The tree of the last turns among a million events, against 100",
        long.2,
        short.2,
        "ms",
        3.0,
    );
    report(
        "`tui trace --events --limit 20` on a million events, against 100",
        long.0,
        short.0,
        "ms",
        3.0,
    );
    report("`tui snapshot` on a million events, against 100", long.1, short.1, "ms", 3.0);
}
