//! `tui trace`: prints a log's events, and follows it as it grows.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail};
use praisonai_frontends::view;
use praisonai_frontends::view::timeline::Timeline;
use praisonai_log::Log;
use praisonai_providers::Request;
use praisonai_state::{Event, EventKind};

use super::lookup::{Found, find, find_run, state_at};
use crate::cli::console;
use praisonai::Environment;

/// With the writer's batches of 40 ms, an event is seen well within 100 ms.
const POLL: Duration = Duration::from_millis(15);

#[derive(clap::Args)]
pub struct Arguments {
    /// A session or a run, by id or prefix
    id: String,
    /// Keep printing events as they happen
    #[arg(short, long)]
    follow: bool,
    /// How many of the latest events to show; 0 shows all [default: 50, or all with --since]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Only events of these types
    #[arg(short, long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Only the events of this run
    #[arg(short, long, value_name = "ID")]
    run: Option<String>,
    /// Only the events after this one
    #[arg(long, value_name = "SEQ")]
    since: Option<u64>,
    /// Print the body of the request that this event sent
    #[arg(long, value_name = "SEQ", conflicts_with_all = ["follow", "limit", "types", "run", "since"])]
    request: Option<u64>,
    /// Print one JSON object a line
    #[arg(long)]
    jsonl: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    arguments
        .types
        .iter()
        .try_for_each(|name| EventKind::check_name(name))
        .map_err(anyhow::Error::msg)?;
    let Found { log, mut run } = find(&arguments.id, environment)?;
    if let Some(seq) = arguments.request {
        console::say_json(&request(&log, seq)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    if let Some(prefix) = &arguments.run {
        run = Some(
            find_run(&log, prefix)?
                .with_context(|| format!("No session or run found for: {prefix}"))?,
        );
    }
    let wanted = |event: &Event| {
        (run.is_none() || event.run_id == run)
            && (arguments.types.is_empty()
                || arguments.types.iter().any(|name| name == event.kind.name()))
    };
    let mut seen = arguments.since.unwrap_or(0);
    let limit = arguments.limit.unwrap_or(if arguments.since.is_some() { 0 } else { 50 });
    let earlier =
        (limit > 0).then(|| last_left_out(&log, seen, limit, wanted)).transpose()?.flatten();
    seen = earlier.unwrap_or(seen);
    if !arguments.jsonl {
        let note = if earlier.is_some() {
            "\n(Earlier events are left out. --limit 0 shows all.)"
        } else {
            ""
        };
        console::say(&format!(
            "Event Timeline for {}{note}",
            run.as_ref().map_or(log.id().as_str(), |run| run.as_str())
        ))?;
    }
    let (mut timeline, mut announce) = (Timeline::default(), arguments.follow);
    loop {
        for event in log.events(seen) {
            let event = event?;
            seen = event.seq;
            if !wanted(&event) {
                continue;
            }
            if arguments.jsonl {
                console::say(&view::event_json(&event)?)?;
            } else {
                timeline.add(&event).iter().try_for_each(|line| console::say(line))?;
            }
        }
        timeline.flush().iter().try_for_each(|line| console::say(line))?;
        if !arguments.follow {
            return Ok(ExitCode::SUCCESS);
        }
        if std::mem::take(&mut announce) {
            console::note("Following... (Ctrl+C to stop)");
        }
        std::thread::sleep(POLL);
    }
}

/// The latest wanted event that is not among the last `limit`. The log is read from its end.
fn last_left_out(
    log: &Log,
    since: u64,
    limit: usize,
    wanted: impl Fn(&Event) -> bool,
) -> anyhow::Result<Option<u64>> {
    let (mut end, mut left, mut page) = (log.last_seq()?, limit, limit.min(2048) as u64 + 1);
    while end > since {
        let start = end.saturating_sub(page).max(since);
        for event in
            log.read(start, (end - start) as usize)?.iter().rev().filter(|event| wanted(event))
        {
            let Some(fewer) = left.checked_sub(1) else { return Ok(Some(event.seq)) };
            left = fewer;
        }
        (end, page) = (start, 2048);
    }
    Ok(None)
}

/// The request is made again from the log, by the code that made it.
fn request(log: &Log, seq: u64) -> anyhow::Result<serde_json::Value> {
    let state = state_at(log, seq)?;
    let Some(Event { kind: EventKind::RequestSent(sent), run_id: Some(run), .. }) =
        log.read(seq - 1, 1)?.pop()
    else {
        bail!("Event {seq} is not a request. `--type request_sent` lists those that are");
    };
    let next = log.events(seq).flatten().find(|event| event.run_id.as_ref() == Some(&run));
    let encoding = next.and_then(|event| {
        if let EventKind::RequestEncoded { encoding } = event.kind { Some(encoding) } else { None }
    });
    if encoding.is_none() {
        console::note(
            "No server answered this request, so it is shown in the form of Chat Completions.",
        );
    }
    Ok(Request::of(state.conversation(&run), log.id().clone(), sent.model, sent.parameters)
        .body(encoding.as_ref()))
}
