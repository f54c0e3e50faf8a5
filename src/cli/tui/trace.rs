//! `tui trace`: prints a log's events, and follows it as it grows.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use praisonai::Environment;
use praisonai::state::{Event, EventKind, RunId};
use praisonai_frontends::view;
use praisonai_frontends::view::timeline::Timeline;
use praisonai_log::Log;
use praisonai_providers::Request;

use super::lookup::{Found, find, find_run, state_at};
use crate::cli::console;

/// With the writer's batches of 40 ms, an event is seen well within 100 ms.
const POLL: Duration = Duration::from_millis(15);
const DEFAULT_LIMIT: usize = 50;
/// How many events are read at once, when looking back from the end of a log.
const PAGE: u64 = 2048;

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
    for name in &arguments.types {
        EventKind::check_name(name)?;
    }
    let Found { log, run } = find(&arguments.id, environment)?;
    if let Some(seq) = arguments.request {
        console::say_json(&request(&log, seq)?)?;
        return Ok(ExitCode::SUCCESS);
    }
    let run = match &arguments.run {
        Some(prefix) => Some(find_run(&log, prefix)?),
        None => run,
    };
    let filter = Filter { run, types: &arguments.types };
    let since = arguments.since.unwrap_or(0);
    let left_out = match arguments.limit() {
        Some(limit) => last_left_out(&log, since, limit, &filter)?,
        None => None,
    };
    if !arguments.jsonl {
        let id = filter.run.as_ref().map_or(log.id().as_str(), |run| run.as_str());
        console::say(&format!("Event Timeline for {id}"))?;
        if left_out.is_some() {
            console::say("(Earlier events are left out. --limit 0 shows all.)")?;
        }
    }

    let seen = left_out.unwrap_or(since);
    let mut printer =
        Printer { filter, jsonl: arguments.jsonl, timeline: Timeline::default(), seen };
    printer.print_new(&log)?;
    if !arguments.follow {
        return Ok(ExitCode::SUCCESS);
    }
    console::note("Following... (Ctrl+C to stop)");
    loop {
        std::thread::sleep(POLL);
        printer.print_new(&log)?;
    }
}

impl Arguments {
    /// How many of the latest events to show, unless that is all of them.
    fn limit(&self) -> Option<usize> {
        match (self.limit, self.since) {
            (Some(0), _) | (None, Some(_)) => None,
            (Some(limit), _) => Some(limit),
            (None, None) => Some(DEFAULT_LIMIT),
        }
    }
}

/// Which events are wanted.
struct Filter<'a> {
    run: Option<RunId>,
    /// Empty for all.
    types: &'a [String],
}

impl Filter<'_> {
    fn accepts(&self, event: &Event) -> bool {
        let is_of_run = self.run.is_none() || event.run_id == self.run;
        let is_of_type =
            self.types.is_empty() || self.types.iter().any(|name| name == event.kind.name());
        is_of_run && is_of_type
    }
}

struct Printer<'a> {
    filter: Filter<'a>,
    jsonl: bool,
    timeline: Timeline,
    /// The last event that has been read.
    seen: u64,
}

impl Printer<'_> {
    fn print_new(&mut self, log: &Log) -> anyhow::Result<()> {
        for event in log.events(self.seen) {
            let event = event?;
            self.seen = event.seq;
            if !self.filter.accepts(&event) {
                continue;
            }
            if self.jsonl {
                console::say(&view::event_json(&event)?)?;
            } else {
                for line in self.timeline.add(&event) {
                    console::say(&line)?;
                }
            }
        }
        self.timeline.flush().iter().try_for_each(|line| console::say(line))?;
        Ok(())
    }
}

/// The latest wanted event that is not among the last `limit`. The log is read from its end.
fn last_left_out(
    log: &Log,
    since: u64,
    limit: usize,
    filter: &Filter<'_>,
) -> anyhow::Result<Option<u64>> {
    let mut end = log.last_seq()?;
    let mut counted = 0;
    // Without a filter, one more than the limit is all that has to be read.
    let mut page = (limit as u64).min(PAGE) + 1;
    while end > since {
        let start = end.saturating_sub(page).max(since);
        let events = log.read(start, (end - start) as usize)?;
        for event in events.iter().rev().filter(|event| filter.accepts(event)) {
            if counted == limit {
                return Ok(Some(event.seq));
            }
            counted += 1;
        }
        end = start;
        page = PAGE;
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
    let encoding = match next.map(|event| event.kind) {
        Some(EventKind::RequestEncoded { encoding }) => Some(encoding),
        _ => None,
    };
    if encoding.is_none() {
        console::note(
            "No server answered this request, so it is shown in the form of Chat Completions.",
        );
    }
    let request =
        Request::of(state.conversation(&run), log.id().clone(), sent.model, sent.parameters);
    Ok(request.body(encoding.as_ref()))
}
