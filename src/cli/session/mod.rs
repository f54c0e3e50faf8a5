//! `praisonai session …`: work with saved sessions.

mod arguments;
mod delete;
mod export;
mod list;
mod repair;
mod show;

use std::io::{self, IsTerminal};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Context;
use praisonai::state::Summary;
use praisonai::state::event::RunKind;
use praisonai::{Builder, Effects, Environment, LoadedConfig};
use praisonai_log::{Listing, Log};
use praisonai_runtime::sessions::Extent;
use serde_json::{Value, json};

pub use self::arguments::Arguments;
use self::arguments::{Action, Projects};
use self::show::Detail;
use super::chat::{self, Form};
use super::{console, tui};

/// `outer` holds the flags that came before the subcommand.
pub fn run(
    arguments: Arguments,
    outer: &chat::Arguments,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let json = arguments.json || outer.json;
    if let Action::Resume { id, prompt, transcript: false } = &arguments.action
        && (prompt.is_some() || (io::stdin().is_terminal() && !json))
    {
        return chat::run(&outer.resuming(id.clone(), prompt.clone()), Form::Any, environment);
    }
    let config = outer.flags.load(environment)?;
    let effects = Builder::new(config.clone()).effects()?;
    Sessions { config: &config, effects, json }.perform(arguments.action)?;
    Ok(ExitCode::SUCCESS)
}

struct Sessions<'a> {
    config: &'a LoadedConfig,
    effects: Effects,
    /// Whether results are printed as JSON.
    json: bool,
}

impl Sessions<'_> {
    fn perform(&self, action: Action) -> anyhow::Result<()> {
        let resolve = |id: &str| self.effects.store.resolve(id);
        match action {
            Action::List(selection) => self.list(&selection),
            Action::Show { id, recap: true } => self.show(&resolve(&id)?, Detail::Recap),
            Action::Show { id, recap: false } | Action::Resume { id, .. } => {
                self.show(&resolve(&id)?, Detail::Transcript)
            }
            Action::Fork { id, at_message, at, title } => {
                let log = self.open(&id)?;
                let parent = log.id();
                let extent =
                    at.map(Extent::ThroughEvent).or(at_message.map(Extent::ThroughMessage));
                let fork = self.effects.fork_log(&log, extent.unwrap_or(Extent::Whole), title)?;
                let mut text = format!("Forked session: {parent} -> {fork}");
                if at.is_some() {
                    text += &format!(
                        "\nNo file was changed. To go on: praisonai -s {fork} \"MESSAGE\""
                    );
                    let ui = self.effects.store.read(&fork)?.state()?.ui;
                    if ui
                        .runs()
                        .find(|run| run.kind == RunKind::Turn)
                        .is_some_and(|turn| turn.error.is_some())
                    {
                        text += &format!(
                            "\nTo ask for the next step again: praisonai -s {fork} [-m MODEL] /retry"
                        );
                    }
                }
                self.say(&json!({"session_id": fork, "parent_id": parent}), &text)
            }
            Action::Repair { id } => self.repair(&resolve(&id)?),
            Action::Rename { id, title } => {
                let id = resolve(&id)?;
                self.effects.rename(&id, &title)?;
                self.say(
                    &json!({"session_id": id, "name": title}),
                    &format!("Renamed session: {id}"),
                )
            }
            Action::Delete { id, yes } => self.delete(&resolve(&id)?, yes),
            Action::Export(options) => self.export(&options),
            Action::Import { file } => {
                let id = self.effects.import(&file, &self.config.model())?;
                self.say(&json!({"session_id": id}), &format!("Imported session: {id}"))
            }
            Action::Search { text, selection } => self.search(&text, &selection),
            Action::Prune(options) => self.prune(&options),
        }
    }

    /// The log of a session, or of a file of events.
    fn open(&self, id: &str) -> anyhow::Result<Log> {
        match tui::file_named(id, self.config.environment()) {
            Some((path, session)) => tui::open_run_file(path, session),
            None => Ok(self.effects.store.read(&self.effects.store.resolve(id)?)?),
        }
    }

    /// Prints one of the two forms of a result.
    fn say(&self, json: &Value, text: &str) -> anyhow::Result<()> {
        if self.json {
            console::say_json(json)?;
        } else {
            console::say(text)?;
        }
        Ok(())
    }

    /// The most recent sessions of these projects. It warns of each that cannot be read.
    fn select(&self, projects: &Projects, limit: usize) -> anyhow::Result<Vec<Summary>> {
        Ok(self.listing(projects, limit)?.sessions)
    }

    /// Like [`select`](Self::select), with the errors that it has warned of.
    fn listing(&self, projects: &Projects, limit: usize) -> anyhow::Result<Listing> {
        let store = &self.effects.store;
        let listing = match &projects.project {
            Some(folder) => store.list(Some(&self.checkouts_in(folder)?), limit)?,
            None if projects.all => store.list(None, limit)?,
            None => self.effects.project_sessions(limit)?,
        };
        for error in &listing.unreadable {
            console::warn(error);
        }
        Ok(listing)
    }

    /// The working trees of the project that holds a folder.
    fn checkouts_in(&self, folder: &Path) -> anyhow::Result<Vec<String>> {
        let real = folder.canonicalize().with_context(|| folder.display().to_string())?;
        Ok(self.config.environment().project(&real).all_checkouts())
    }
}
