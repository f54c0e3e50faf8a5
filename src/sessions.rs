//! `praisonai session …`.

use std::collections::BTreeSet;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use praisonai_frontends::view::inspect;
use praisonai_runtime::Effects;
use praisonai_runtime::sessions::{self, Export, Extent, Format};
use praisonai_state::words::{counted, excerpt};
use praisonai_state::{SessionId, Summary};
use regex::Regex;
use serde_json::{Value, json};

use crate::console;
use crate::setup::Setup;

/// As many turns as the REPL replays.
const REPLAYED: usize = 20;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(subcommand)]
    pub action: Action,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

#[derive(clap::Subcommand)]
pub enum Action {
    /// List this project's sessions, the most recent first
    List(Selection),
    /// Show a session's details and its last messages
    Show {
        id: String,
        /// List only what was asked
        #[arg(long)]
        recap: bool,
    },
    /// Go on with a session; without a terminal or a prompt, print its last messages
    Resume {
        id: String,
        prompt: Option<String>,
        /// Print the last messages and exit
        #[arg(long)]
        transcript: bool,
    },
    /// Copy a session into a new one
    Fork {
        id: String,
        /// Keep only the turns up to this message, counted from 0
        #[arg(long, value_name = "I")]
        at_message: Option<u64>,
        #[arg(long)]
        title: Option<String>,
    },
    /// Give a session a title
    Rename { id: String, title: String },
    /// Delete a session and its checkpoints; its forks stay
    Delete {
        id: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Write a session as Markdown or JSON
    Export {
        id: String,
        /// Default: by the output's ending, or else md
        #[arg(short, long, value_parser = ["md", "json"])]
        format: Option<String>,
        /// Default: stdout
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
        /// Replace the file if it exists
        #[arg(long)]
        force: bool,
        /// Leave out tool results, attachments, your paths and what looks like a token
        #[arg(long, alias = "sanitize")]
        sanitise: bool,
    },
    /// Make a new session from a JSON export or a list of messages
    Import { file: PathBuf },
    /// Find the sessions that mention a text
    Search {
        text: String,
        #[command(flatten)]
        selection: Selection,
    },
    /// Delete old sessions, and the checkpoints that no session needs
    Prune {
        /// Delete those not used for this many days
        #[arg(long, value_name = "DAYS")]
        older_than: Option<u32>,
        /// Spare this many of the most recent, and alone, delete the rest
        #[arg(long, value_name = "N")]
        keep: Option<usize>,
        /// Of every project
        #[arg(long)]
        all: bool,
        /// Only say what would be deleted
        #[arg(long)]
        dry_run: bool,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

#[derive(clap::Args)]
pub struct Selection {
    /// How many to show
    #[arg(short = 'n', long, default_value_t = 20)]
    limit: usize,
    /// Of every project
    #[arg(long)]
    all: bool,
    /// Of the project in this folder
    #[arg(long, value_name = "DIR", conflicts_with = "all")]
    project: Option<PathBuf>,
}

struct Sessions<'a> {
    setup: &'a Setup<'a>,
    effects: Effects,
    json: bool,
}

pub fn run(action: Action, json: bool, setup: &Setup<'_>) -> anyhow::Result<ExitCode> {
    let this = Sessions { setup, effects: setup.effects()?, json };
    let (effects, store) = (&this.effects, &this.effects.store);
    match action {
        Action::List(selection) => {
            let sessions = this.select(&selection, selection.limit)?;
            let none = if selection.all {
                "No saved sessions found."
            } else {
                "No saved sessions found. --all lists those of other projects."
            };
            this.say(
                &json!({"sessions": sessions}),
                &if sessions.is_empty() { none.to_owned() } else { inspect::sessions(&sessions) },
            )
        }
        Action::Show { id, recap } => this.show(&store.resolve(&id)?, recap),
        Action::Resume { id, .. } => this.show(&store.resolve(&id)?, false),
        Action::Fork { id, at_message, title } => {
            let parent = store.resolve(&id)?;
            let fork = effects.fork(
                &parent,
                at_message.map_or(Extent::Whole, Extent::ThroughMessage),
                title,
            )?;
            this.say(
                &json!({"session_id": fork, "parent_id": parent}),
                &format!("Forked session: {parent} -> {fork}"),
            )
        }
        Action::Rename { id, title } => {
            let id = store.resolve(&id)?;
            effects.rename(&id, &title)?;
            this.say(&json!({"session_id": id, "name": title}), &format!("Renamed session: {id}"))
        }
        Action::Delete { id, yes } => {
            let id = store.resolve(&id)?;
            // A damaged session has no summary, and can be deleted all the same.
            let project =
                store.read(&id).and_then(|log| log.summary()).map(|summary| summary.project).ok();
            confirm(&format!("Delete session {id}?"), yes)?;
            store.delete(&id)?;
            this.prune_checkpoints(project.into_iter().collect())?;
            this.say(&json!({"deleted": [id]}), &format!("Deleted session: {id}"))
        }
        Action::Export { id, format, output, force, sanitise } => {
            let by_name = format.map(|name| Format::of(&Path::new("a").with_extension(name)));
            let usual = if this.json { Format::Json } else { Format::Markdown };
            this.export(
                &store.resolve(&id)?,
                by_name.or(output.as_deref().map(Format::of)).unwrap_or(usual),
                output,
                force,
                sanitise,
            )
        }
        Action::Import { file } => {
            let id = effects.import(&file, &setup.model()?)?;
            this.say(&json!({"session_id": id}), &format!("Imported session: {id}"))
        }
        Action::Search { text, selection } => this.search(&text, &selection),
        Action::Prune { older_than, keep, all, dry_run, yes } => {
            this.prune(older_than, keep, all, dry_run, yes)
        }
    }?;
    Ok(ExitCode::SUCCESS)
}

fn confirm(question: &str, yes: bool) -> anyhow::Result<()> {
    match yes || (io::stdin().is_terminal() && console::confirm(question)?) {
        true => Ok(()),
        false => bail!("Nothing was deleted. Add --yes to delete without a question."),
    }
}

impl Sessions<'_> {
    fn say(&self, json: &Value, text: &str) -> anyhow::Result<()> {
        Ok(if self.json { console::say_json(json) } else { console::say(text) }?)
    }

    fn select(&self, selection: &Selection, limit: usize) -> anyhow::Result<Vec<Summary>> {
        let project = match &selection.project {
            Some(folder) => praisonai_workspace::project_of(
                &folder.canonicalize().with_context(|| folder.display().to_string())?,
            )
            .display()
            .to_string(),
            None => self.effects.project()?,
        };
        let listing =
            self.effects.store.list(Some(project.as_str()).filter(|_| !selection.all), limit)?;
        listing.unreadable.iter().for_each(|error| console::note(&format!("Warning: {error}")));
        Ok(listing.sessions)
    }

    fn show(&self, id: &SessionId, recap: bool) -> anyhow::Result<()> {
        let log = self.effects.store.read(id)?;
        let export = Export::of(&log)?;
        let mut text = inspect::sessions(&[log.summary()?]);
        let forks = self.effects.store.forks(id)?;
        text.extend((!forks.is_empty()).then(|| format!("\nForks: {}", forks.join(", "))));
        let shown: Vec<_> = export
            .messages
            .iter()
            .filter(|message| {
                message["role"] == "user" || (!recap && message["role"] == "assistant")
            })
            .collect();
        let turns = shown.iter().enumerate().filter(|(_, message)| message["role"] == "user");
        let earlier = turns.rev().nth(REPLAYED - 1).map_or(0, |(index, _)| index);
        text += &if earlier > 0 {
            format!("\n\n… {}", counted(earlier, "earlier message"))
        } else {
            "\n".to_owned()
        };
        for message in &shown[earlier..] {
            let content =
                message.get("typed").unwrap_or(&message["content"]).as_str().unwrap_or("");
            let calls = message["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|call| call["function"]["name"].as_str());
            let calls: String = calls.map(|name| format!(" [tool call] {name}")).collect();
            text += &format!(
                "\n[{}] {}{calls}",
                message["role"].as_str().unwrap_or(""),
                if recap { excerpt(content, 100) } else { content.to_owned() }
            );
        }
        self.say(&serde_json::from_str(&export.render(Format::Json))?, &text)
    }

    fn export(
        &self,
        id: &SessionId,
        format: Format,
        output: Option<PathBuf>,
        force: bool,
        sanitise: bool,
    ) -> anyhow::Result<()> {
        let mut export = Export::of(&self.effects.store.read(id)?)?;
        for message in
            export.messages.iter_mut().filter(|_| sanitise).filter_map(Value::as_object_mut)
        {
            message.retain(|field, _| field != "attachments" && field != "parts");
            if message["role"] == "tool" {
                message["content"] = "[left out]".into();
            }
        }
        let mut text = export.render(format);
        if sanitise {
            let home = self
                .setup
                .environment
                .user_home()
                .map(|home| home.display().to_string())
                .unwrap_or_default();
            let paths = [(export.ui.workspace, "."), (home, "~")];
            text = paths
                .iter()
                .filter(|(path, _)| path.len() > 1)
                .fold(text, |text, (path, short)| text.replace(path, short));
            text = Regex::new(praisonai_state::words::TOKEN_PATTERN)?
                .replace_all(&text, "[token]")
                .into_owned();
        }
        match output {
            Some(path) => {
                Export::write(&text, &path, force).map_err(|error| anyhow!(error))?;
                self.say(&json!({"path": path}), &format!("Exported to: {}", path.display()))
            }
            None if io::stdout().is_terminal() => Ok(console::say(text.trim_end())?),
            None => Ok(io::Write::write_all(&mut io::stdout(), text.as_bytes())?),
        }
    }

    fn search(&self, text: &str, selection: &Selection) -> anyhow::Result<()> {
        let found = self.select(selection, usize::MAX)?.into_iter().filter_map(|session| {
            let found = self
                .effects
                .store
                .read(&session.session_id)
                .and_then(|log| sessions::search(&log, text));
            Some((
                session,
                found.inspect_err(|error| console::note(&format!("Warning: {error}"))).ok()??,
            ))
        });
        let found: Vec<_> = found.take(selection.limit).collect();
        let rows = found.iter().map(|(session, words)| {
            vec![session.session_id.to_string(), excerpt(&session.name, 30), words.clone()]
        });
        let listed: Value = found.iter().map(|(session, words)| json!({"session_id": session.session_id, "name": session.name, "match": words})).collect();
        self.say(
            &json!({"sessions": listed}),
            &if found.is_empty() {
                "No session mentions that.".to_owned()
            } else {
                inspect::table(&["ID", "Name", "Match"], rows)
            },
        )
    }

    fn prune(
        &self,
        days: Option<u32>,
        keep: Option<usize>,
        all: bool,
        dry_run: bool,
        yes: bool,
    ) -> anyhow::Result<()> {
        let sessions = self.select(&Selection { limit: 0, all, project: None }, usize::MAX)?;
        let age = |session: &Summary| self.effects.clock.now().since(session.updated_at);
        let is_old = |session: &&Summary| {
            days.map_or(keep.is_some(), |days| age(session) >= Duration::from_secs(86_400) * days)
        };
        let old = sessions
            .iter()
            .skip(keep.unwrap_or(0))
            .filter(is_old)
            .filter(|session| session.status != "running");
        let old: Vec<_> = old.map(|session| &session.session_id).collect();
        let count = counted(old.len(), "session");
        if !dry_run {
            confirm(&format!("Delete {count}?"), yes || old.is_empty())?;
            old.iter().try_for_each(|id| self.effects.store.delete(id))?;
            self.prune_checkpoints(
                sessions
                    .iter()
                    .map(|session| session.project.clone())
                    .chain([self.effects.workspace.project()])
                    .collect(),
            )?;
        }
        let ids: String = old.iter().map(|id| format!("\n  {id}")).collect();
        self.say(
            &json!({"deleted": old, "dry_run": dry_run}),
            &format!("{} {count}{ids}", if dry_run { "Would delete" } else { "Deleted" }),
        )
    }

    fn prune_checkpoints(&self, projects: BTreeSet<String>) -> anyhow::Result<()> {
        for project in projects {
            let checkpoints = self.setup.checkpoints(Path::new(&project))?;
            sessions::prune_checkpoints(&self.effects.store, &project, &checkpoints)
                .context("The checkpoints cannot be pruned")?;
        }
        Ok(())
    }
}
