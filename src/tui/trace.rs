//! `tui trace`: prints a log's events, and follows it as it grows.

use std::collections::VecDeque;
use std::process::ExitCode;
use std::time::Duration;

use praisonai_frontends::view::inspect;
use praisonai_state::Event;

use super::{Found, find};
use crate::console;
use crate::environment::Environment;

/// With the writer's batches of 40 ms, an event is seen well within 100 ms.
const POLL: Duration = Duration::from_millis(15);

#[derive(clap::Args)]
pub struct Arguments {
    /// A session or a run, by id or prefix
    id: String,
    /// Keep printing events as they happen
    #[arg(short, long)]
    follow: bool,
    /// How many of the latest events to show; 0 shows all
    #[arg(short = 'n', long, default_value_t = 50, value_name = "N")]
    limit: u64,
    /// Print one JSON object a line
    #[arg(long)]
    jsonl: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    let Found { log, run } = find(&arguments.id, environment)?;
    let wanted = |event: &Event| run.is_none() || event.run_id == run;
    let print = |event: &Event| match arguments.jsonl {
        true => console::say(&inspect::event_json(event)?),
        false => {
            let time = inspect::local_time(event.timestamp, "%H:%M:%S");
            console::say(&format!("{time} {:>4} {}", event.seq, inspect::event_line(event, 100)))
        }
    };
    if !arguments.jsonl {
        let name = run.as_ref().map_or(log.id().as_str(), |run| run.as_str());
        console::say(&format!("Event Timeline for {name}"))?;
    }

    let mut seen = 0;
    if arguments.limit > 0 {
        seen = if run.is_none() { log.last_seq()?.saturating_sub(arguments.limit) } else { 0 };
        let (mut latest, mut more) = (VecDeque::new(), seen > 0);
        for event in log.events(seen) {
            let event = event?;
            seen = event.seq;
            latest.extend(wanted(&event).then_some(event));
            more |= latest.len() as u64 > arguments.limit && latest.pop_front().is_some();
        }
        if more && !arguments.jsonl {
            console::say("(Earlier events are left out. --limit 0 shows all.)")?;
        }
        latest.iter().try_for_each(print)?;
    }
    let mut announce = arguments.follow;
    loop {
        for event in log.events(seen) {
            let event = event?;
            seen = event.seq;
            wanted(&event).then(|| print(&event)).transpose()?;
        }
        if !arguments.follow {
            return Ok(ExitCode::SUCCESS);
        }
        if std::mem::take(&mut announce) {
            console::note("Following... (Ctrl+C to stop)");
        }
        std::thread::sleep(POLL);
    }
}
