//! `tui trace`: tells what happened in a run, and follows it as it goes on.

mod printer;
mod whole;
mod window;

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use praisonai::Environment;
use praisonai::state::EventKind;
use praisonai_frontends::view::trace::{self, Tree};

use self::printer::{Form, Printer};
use self::window::Filter;
use super::lookup::{Found, NotFound, find, find_run};
use super::{run_file, snapshot};
use crate::cli::console;
use crate::cli::flags::Flags;

/// With the writer's batches of 40 ms, an event is seen well within 100 ms.
const POLL: Duration = Duration::from_millis(15);
/// A new session, or a file that has grown, is looked for once in this many polls.
const POLLS_TO_A_LOOK: u64 = 16;
const DEFAULT_EVENTS: usize = 50;
const DEFAULT_TURNS: usize = 5;
/// A session of up to this many events is drawn whole.
const SHORT_SESSION: u64 = 1000;
const FILTERS: [&str; 8] = ["follow", "limit", "types", "run", "since", "errors", "grep", "events"];

#[derive(clap::Args)]
pub struct Arguments {
    /// A session or a run, by id or prefix, or a file of events [default: the latest session]
    id: Option<String>,
    /// Keep printing what happens. It waits for a session that has not begun
    #[arg(short, long)]
    follow: bool,
    /// Show every turn, and cut no text
    #[arg(long, conflicts_with_all = ["events", "types"])]
    full: bool,
    /// Only what went wrong, in every turn
    #[arg(long, conflicts_with_all = ["events", "types", "jsonl"])]
    errors: bool,
    /// Only what has this text, in any case and in every turn
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["events", "types", "jsonl"])]
    grep: Option<String>,
    /// A row for each event, in place of the tree
    #[arg(long)]
    events: bool,
    /// Only the last N events; 0 shows all [default: 50 events, or 5 turns of a long tree]
    #[arg(short = 'n', long, value_name = "N")]
    limit: Option<usize>,
    /// Only events of these types, a row each
    #[arg(short, long = "type", value_name = "TYPE", value_delimiter = ',')]
    types: Vec<String>,
    /// Only this run
    #[arg(short, long, value_name = "ID")]
    run: Option<String>,
    /// Only the events after this one
    #[arg(long, value_name = "SEQ")]
    since: Option<u64>,
    /// Print the body of the request that this event sent
    #[arg(long, value_name = "SEQ", conflicts_with_all = FILTERS, group = "whole")]
    request: Option<u64>,
    /// Show where the money went
    #[arg(long, conflicts_with_all = FILTERS, group = "whole")]
    cost: bool,
    /// Write a page that needs no network
    #[arg(long, value_name = "FILE", conflicts_with_all = FILTERS, conflicts_with = "jsonl", group = "whole")]
    html: Option<PathBuf>,
    /// Leave tool results, attachments, your paths and what looks like a token out of the page
    #[arg(long, alias = "sanitize", requires = "html")]
    sanitise: bool,
    /// Print one JSON object a line
    #[arg(long)]
    jsonl: bool,
}

pub fn run(
    arguments: &Arguments,
    flags: &Flags,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    for name in &arguments.types {
        EventKind::check_name(name)?;
    }
    let trace = Trace { arguments, flags, environment };
    if arguments.follow {
        return trace.follow();
    }
    let found = trace
        .find()?
        .context("There is no session yet. For a simulation, give its id or its file.")?;
    let log = &found.log;
    if let Some(seq) = arguments.request {
        console::say_json(&whole::request(log, seq)?)?;
    } else if arguments.cost {
        whole::print_cost(log, arguments.full, arguments.jsonl)?;
    } else if let Some(path) = &arguments.html {
        whole::write_page(log, path, arguments.sanitise, &flags.load(environment)?)?;
    } else if !trace.begin(&found)?.print_all(log)? {
        let is_all_well = arguments.errors && arguments.grep.is_none();
        console::say(if is_all_well { "Nothing went wrong." } else { "Nothing was found." })?;
    }
    Ok(ExitCode::SUCCESS)
}

struct Trace<'a> {
    arguments: &'a Arguments,
    flags: &'a Flags,
    environment: &'a Environment,
}

impl Trace<'_> {
    /// It is `None` if no id is given, and there is no session.
    fn find(&self) -> anyhow::Result<Option<Found>> {
        if let Some(id) = &self.arguments.id {
            return Ok(Some(find(id, self.environment)?));
        }
        let latest = snapshot::latest(&self.flags.load(self.environment)?)?;
        Ok(latest.map(|log| Found { log, run: None }))
    }

    /// Prints the heading, and gives the printer for what follows it.
    fn begin(&self, found: &Found) -> anyhow::Result<Printer<'_>> {
        let Arguments { full, errors, grep, events, limit, types, since, jsonl, .. } =
            self.arguments;
        let log = &found.log;
        let run = match &self.arguments.run {
            Some(prefix) => Some(find_run(log, prefix)?),
            None => found.run.clone(),
        };
        let filter = Filter { run: run.clone(), types };
        let is_tree = !(*jsonl || *events) && types.is_empty();
        let shows_all =
            since.is_some() || *full || *errors || grep.is_some() || (is_tree && run.is_some());
        let since = since.unwrap_or(0);
        let left_out = match *limit {
            Some(0) => None,
            Some(limit) => window::last_left_out(log, since, limit, &filter)?,
            None if shows_all => None,
            None if is_tree && log.last_seq()? <= SHORT_SESSION => None,
            None if is_tree => window::before_last_turns(log, DEFAULT_TURNS)?,
            None => window::last_left_out(log, since, DEFAULT_EVENTS, &filter)?,
        };
        let after = left_out.unwrap_or(since);
        if *jsonl {
            return Ok(Printer::new(filter, Form::Json, after));
        }
        let form = if is_tree {
            console::say(&trace::heading(&log.summary()?))?;
            let mut tree = Tree::default();
            tree.full = *full;
            tree.errors = *errors;
            tree.clock = true;
            tree.grep.clone_from(grep);
            tree.run = run;
            Form::Tree(Box::new(tree))
        } else {
            let id = run.as_ref().map_or(log.id().as_str(), |run| run.as_str());
            console::say(&format!("Event Timeline for {id}"))?;
            Form::Events(Box::default())
        };
        if left_out.is_some() {
            let errors = if is_tree { ", and --errors what went wrong in them" } else { "" };
            console::say(&format!("(Earlier events are left out. --limit 0 shows all{errors}.)"))?;
        }
        Ok(Printer::new(filter, form, after))
    }

    /// Without an id, it goes over to each session that becomes the latest.
    fn follow(&self) -> anyhow::Result<ExitCode> {
        let mut found = self.await_session()?;
        let mut printer = self.begin(&found)?;
        printer.print_new(&found.log)?;
        console::note("Following... (Ctrl+C to stop)");
        let file = self.arguments.id.as_deref().and_then(run_file::named);
        let size = || file.and_then(|(path, _)| Some(path.metadata().ok()?.len()));
        let mut size_read = None;
        let mut followed = vec![found.log.id().clone()];
        for poll in 1_u64.. {
            std::thread::sleep(POLL);
            printer.print_new(&found.log)?;
            let newer = match file {
                _ if poll % POLLS_TO_A_LOOK != 0 => None,
                Some((path, session)) if size_read != size() => {
                    size_read = size();
                    run_file::open(path, session, &mut Vec::new())
                        .ok()
                        .map(|log| Found { log, run: None })
                }
                None if self.arguments.id.is_none() => self.find()?,
                _ => None,
            };
            let Some(newer) = newer else { continue };
            if newer.log.id() == found.log.id() {
                found = newer;
            } else if !followed.contains(newer.log.id()) {
                // Two sessions that are both at work would otherwise take turns.
                followed.push(newer.log.id().clone());
                found = newer;
                printer = self.begin(&found)?;
            }
        }
        Ok(ExitCode::SUCCESS)
    }

    fn await_session(&self) -> anyhow::Result<Found> {
        let mut has_told = false;
        loop {
            match self.find() {
                Ok(Some(found)) => return Ok(found),
                Err(error) if !error.is::<NotFound>() => return Err(error),
                Ok(None) | Err(_) => {}
            }
            if !std::mem::replace(&mut has_told, true) {
                let what = self.arguments.id.as_deref().unwrap_or("a session");
                console::note(&format!("Waiting for {what} to begin... (Ctrl+C to stop)"));
            }
            std::thread::sleep(POLL * POLLS_TO_A_LOOK as u32);
        }
    }
}
