//! `praisonai session …`.

mod arguments;
mod contents;
mod deleting;

use std::process::ExitCode;

use anyhow::Context;
use praisonai_frontends::view::inspect;
use praisonai_runtime::Effects;
use praisonai_runtime::sessions::{Extent, Format};
use praisonai_state::Summary;
use serde_json::{Value, json};

use self::arguments::Selection;
pub use self::arguments::{Action, Arguments};
use crate::cli::console;
use praisonai::{Builder, LoadedConfig};

struct Sessions<'a> {
    config: &'a LoadedConfig,
    effects: Effects,
    json: bool,
}

pub fn run(action: Action, json: bool, config: &LoadedConfig) -> anyhow::Result<ExitCode> {
    let this = Sessions { config, effects: Builder::new(config.clone()).effects()?, json };
    let (effects, store) = (&this.effects, &this.effects.store);
    match action {
        Action::List(selection) => {
            let sessions = this.select(&selection, selection.most())?;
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
        Action::Delete { id, yes } => this.delete(&store.resolve(&id)?, yes),
        Action::Export { id, format, output, force, sanitise } => {
            let by_name =
                format.map(|name| if name == "json" { Format::Json } else { Format::Markdown });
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
            let id = effects.import(&file, &config.model())?;
            this.say(&json!({"session_id": id}), &format!("Imported session: {id}"))
        }
        Action::Search { text, selection } => this.search(&text, &selection),
        Action::Prune { older_than, keep, all, dry_run, yes } => {
            this.prune(older_than, keep, all, dry_run, yes)
        }
    }?;
    Ok(ExitCode::SUCCESS)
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
        for error in &listing.unreadable {
            console::note(&format!("Warning: {error}"));
        }
        Ok(listing.sessions)
    }
}
