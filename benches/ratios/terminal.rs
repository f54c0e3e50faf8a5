//! The REPL on a pty.

use std::time::Duration;

use serde_json::json;

use crate::sessions::{events, insert, with_turns};
use crate::support::terminal::Terminal;
use crate::support::{Response, Sandbox, Server};
use crate::{cpu_time, median, milliseconds, report};

const PROSE: &str = "Some **bold** words and `code`, in a line of an ordinary length.\n";
const CODE: &str = "    let total = values.iter().map(|value| value * 2).sum::<u64>(); // why\n";

/// Gives a way to measure the CPU time of one answer, in a copy of a session with this many turns.
fn answering(start: &str, line: &str, lines: usize, turns: usize) -> impl Fn() -> f64 + use<> {
    let answer = (0..lines).fold(Response::stream().say(start), |answer, _| answer.say(line));
    let answer = answer.say("\nTHE END\n").end("stop");
    let server = Server::answering(move |_, request| {
        if request.raw.contains("working notes") {
            Response::text("Notes.")
        } else {
            answer.clone()
        }
    });
    let sandbox = with_turns(Sandbox::new().with("OPENAI_BASE_URL", &server.url), turns);
    let id = sandbox.session_ids().remove(0);
    move || {
        let mut terminal = Terminal::repl(&sandbox, &["-s", &id, "--fork"]);
        // The replay is no part of the answer.
        std::thread::sleep(Duration::from_millis(300));
        let before = cpu_time(terminal.pid());
        terminal.enter("go");
        terminal.see_finished("THE END");
        cpu_time(terminal.pid()) - before
    }
}

pub fn painting() {
    let compare = |measure, ours: &dyn Fn() -> f64, against: &dyn Fn() -> f64, target| {
        let (ours, against): (Vec<_>, Vec<_>) = (0..9).map(|_| (ours(), against())).unzip();
        report(measure, median(ours), median(against), "ms", target);
    };
    let prose = |lines, turns| answering("", PROSE, lines, turns);
    let code = |lines| answering("```rust\n", CODE, lines, 10);
    let short = prose(2000, 10);
    compare("CPU for 20,000 lines of prose, against 2,000", &prose(20_000, 10), &short, 12.0);
    compare(
        "CPU for 20,000 lines in one code block, against 2,000",
        &code(20_000),
        &code(2000),
        12.0,
    );
    compare("CPU for an answer on turn 10,000, against turn 10", &prose(2000, 10_000), &short, 1.5);
}

pub fn long_line() {
    for (frontend, arguments) in [("REPL", &[][..]), ("full screen", &["tui", "launch"])] {
        let time = |pieces: usize| {
            let piece = "word ".repeat(100);
            let answer = (0..pieces).fold(Response::stream(), |answer, _| answer.say(&piece));
            let (sandbox, _server) = Sandbox::serving([answer.say("FINIS").end("stop")]);
            let mut terminal = Terminal::open(&sandbox, arguments, 40, 100);
            terminal.see("❯");
            let before = cpu_time(terminal.pid());
            terminal.enter("go");
            terminal.see("Done in");
            cpu_time(terminal.pid()) - before
        };
        let measure = format!("CPU for a line of 5 MB in the {frontend}, against 0.5 MB");
        report(&measure, time(10_000), time(1000), "ms", 12.0);
    }
}

pub fn echo() {
    let answer = (0..2000).fold(Response::stream(), |answer, batch| {
        (0..4)
            .fold(answer, |answer, _| answer.say(if batch % 5 == 0 { "word\n" } else { "word " }))
            .sleep(2)
    });
    let (sandbox, _server) = Sandbox::serving([answer.say("THE END").end("stop")]);
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("go");
    terminal.see("word");
    let mut press = |key: char| {
        std::thread::sleep(Duration::from_millis(47));
        milliseconds(|| {
            terminal.keys(&key.to_string());
            terminal.await_bytes(&key.to_string());
        })
    };
    let times: Vec<f64> = ('а'..='я').chain('α'..='ω').map(&mut press).collect();
    report(
        "A key's echo at 2,000 tokens a second, against a frame: median",
        median(times.clone()),
        16.7,
        "ms",
        1.0,
    );
    report("The same: slowest of 57", times.into_iter().fold(0.0, f64::max), 16.7, "ms", 1.0);
    terminal.see_finished("THE END");
    std::thread::sleep(Duration::from_millis(500));
    let before = cpu_time(terminal.pid());
    std::thread::sleep(Duration::from_secs(5));
    report(
        "CPU while idle, against the time",
        cpu_time(terminal.pid()) - before,
        5000.0,
        "ms",
        0.001,
    );
}

/// Reports the longest wait, from a key to the screen that `answers` it, given all that has been typed.
fn report_keys(
    measure: &str,
    terminal: &mut Terminal,
    text: &str,
    answers: impl Fn(&str) -> String,
) {
    let times = (1..=text.len()).map(|end| {
        std::thread::sleep(Duration::from_millis(80));
        let answer = answers(&text[..end]);
        milliseconds(|| {
            terminal.keys(&text[end - 1..end]);
            while !terminal.screen().contains(&answer) {
                std::thread::sleep(Duration::from_micros(200));
            }
        })
    });
    report(measure, times.fold(0.0, f64::max), 16.7, "ms", 1.0);
}

pub fn pickers() {
    let (sandbox, _server) = Sandbox::obeying();
    let (store, events) = events(&sandbox);
    for copy in 1..10_000 {
        insert(&store, &format!("copy{copy}"), events.iter().cloned());
    }
    let mut terminal = Terminal::repl(&sandbox, &[]);
    terminal.enter("/resume");
    terminal.see("of 10,000 ");
    let measure = "A key in the picker of 10,000 sessions, against a frame: slowest";
    report_keys(measure, &mut terminal, "hello copy77zz", |typed| format!("{typed}▏"));

    for file in 0..200_000 {
        sandbox.write(format!("part{}/module{}/source_{file}.rs", file % 50, file % 997), "");
    }
    let mut terminal = Terminal::repl(&sandbox, &[]);
    let measure = "A key in the menu of 200,000 files, against a frame: slowest";
    report_keys(measure, &mut terminal, "@modsrc199999", |typed| format!("❯ {typed}"));
    terminal.see("source_199999.rs");
}

/// Each has a command and a hook, and lies where Claude Code would have put it.
fn enable_plugins(sandbox: &Sandbox, count: usize) {
    let claude = sandbox.user_home.join(".claude");
    let mut settings = json!({});
    for index in 0..count {
        let root = claude.join(format!("plugins/cache/market/p{index}"));
        let hooks = json!({"hooks": {"Stop": [{"hooks": [{"command": "true"}]}]}});
        let manifest = json!({"name": format!("p{index}")});
        sandbox.write(root.join(".claude-plugin/plugin.json"), manifest.to_string());
        sandbox.write(root.join("hooks/hooks.json"), hooks.to_string());
        sandbox.write(root.join("commands/go.md"), "Go on");
        settings["enabledPlugins"][format!("p{index}@market")] = true.into();
        sandbox.write(claude.join("settings.json"), settings.to_string());
    }
}

pub fn commands() {
    let [many, none] = [100, 0].map(|count| {
        let (sandbox, _server) = Sandbox::obeying();
        for index in 0..count {
            sandbox.write(
                format!(".claude/commands/c{index}.md"),
                "---\ndescription: A command\n---\nDo $ARGUMENTS",
            );
            sandbox.write(
                format!(".claude/skills/s{index}/SKILL.md"),
                "---\ndescription: A skill\n---\nDo it",
            );
        }
        for index in 0..count / 5 {
            let agent = "---\ndescription: An agent\ntools: Read\n---\nBe brief";
            sandbox.write(format!(".claude/agents/a{index}.md"), agent);
        }
        enable_plugins(&sandbox, count / 10);
        median((0..101).map(|_| {
            let mut terminal = None;
            milliseconds(|| {
                terminal
                    .insert(Terminal::open(&sandbox, &["-m", "m"], 40, 100))
                    .await_bytes("\x1b[?2004h");
            })
        }))
    });
    let measure =
        "To the prompt with 200 commands and skills, 20 agents and 10 plugins, against none";
    report(measure, many, none, "ms", 1.5);
}
