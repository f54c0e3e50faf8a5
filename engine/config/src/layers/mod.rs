//! Lays the sources of the config over each other, and remembers where each value came from.

mod remembered;
mod sources;
mod variables;
mod yaml;

use std::collections::BTreeSet;

use praisonai_state::ApprovalMode;
use praisonai_workspace::Project;
use praisonai_workspace::permissions::Rule;
use serde::Deserialize;
use serde_json::{Value, json};

use self::sources::{ConfigFile, ConfigFiles};
pub(crate) use self::sources::{DEFAULT_PROJECT_FILE, PROJECT_FILES, SERVERS_FILE, project_files};
use self::variables::Expander;
pub(crate) use self::variables::{has_reference, referenced_files};
pub(crate) use self::yaml::entries as yaml_entries;
use crate::entry::{all_paths, lookup};
use crate::foreign::{Adopted, Foreign};
use crate::scope::Scope;
use crate::trust::{harmless, named_files};
use crate::{Config, ConfigError, Entry, Environment, Trust, routing};

const MODEL: &str = "agent.model";

/// Who decides whether the project is trusted.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum TrustedBy {
    /// The user, through the record that `praisonai trust` leaves in the home.
    Record,
    /// The caller, who vouches for the project.
    Caller,
}

/// A permission rule, with the place where it was written.
pub(crate) struct WrittenRule {
    pub(crate) rule: Rule,
    pub(crate) origin: String,
}

/// The config that all the sources make together.
pub(crate) struct Layers {
    pub(crate) config: Config,
    pub(crate) trust: Trust,
    /// The hooks and the plugins, and what counts of other agents' settings.
    pub(crate) adopted: Adopted,
    pub(crate) warnings: Vec<String>,
    /// Every permission rule that a source gives, so that a wrong one can be traced.
    pub(crate) rules: Vec<WrittenRule>,
    /// Every MCP server that a file names, even one that is left out for want of trust or a token.
    /// A rule that names one of these is not wrong.
    pub(crate) server_names: BTreeSet<String>,
    /// The project's settings that count, as they were written.
    pub(crate) of_project: Vec<Entry>,
    /// Whether `.mcp.json` is broken, so that a name may be that of a server in it.
    pub(crate) has_unread_servers: bool,
    /// The entries that count, as they were written, with the winning one last.
    entries: Vec<Entry>,
}

impl Layers {
    /// Later sources win: the user's file, the project's file, the variables, and `overrides`.
    pub(crate) fn load(
        environment: &Environment,
        scope: &Scope,
        identity: &Project,
        overrides: &[Entry],
        trusted_by: TrustedBy,
    ) -> Result<Self, ConfigError> {
        let mut warnings = Vec::new();
        let ConfigFiles { mut user, mut project, has_unread_servers } =
            ConfigFiles::read(environment, scope, &mut warnings)?;

        let mut last = variables::entries(environment);
        last.extend(overrides.iter().filter(|entry| !entry.is_of_launch()).cloned());
        let discovers = |project: &[Entry]| {
            let mut all = user.entries.iter().chain(project).chain(&last);
            let setting = all.rfind(|entry| entry.key() == "commands.discover");
            setting.is_none_or(|entry| entry.typed_value().map_or(true, |value| value != false))
        };
        let is_read = discovers(&project.entries) || discovers(&[]);
        let foreign = if is_read { Foreign::read(environment, scope) } else { Foreign::default() };

        let mut server_names =
            server_names(user.entries.iter().chain(&project.entries).chain(overrides));

        let mut settings = project.entries.clone();
        settings.retain(|entry| harmless::needs_trust(entry, &user.entries));
        if discovers(&project.entries) {
            settings.extend(foreign.grants(scope));
        }
        let files = named_files::find(&settings, &project.folder, environment, scope);
        let mut trust = Trust::look_up(identity, settings, files);
        if trusted_by == TrustedBy::Caller {
            trust.vouch();
        }
        if !trust.granted {
            let (agreed, others) =
                project.entries.into_iter().partition(|entry| trust.covers(&entry.key()));
            project.entries = [harmless::entries(others, &user.entries), agreed].concat();
        }

        let mut adopted = Adopted::default();
        if discovers(&project.entries) {
            adopted = foreign.adopt(&|key| trust.covers(key), environment, scope);
            adopted.add_packs(environment, scope);
        }
        for entry in overrides.iter().filter(|entry| entry.is_of_launch()) {
            warnings.extend(adopted.add_flag(entry, scope)?);
        }
        server_names.extend(self::server_names(adopted.entries.iter()));
        let is_disabled = |entry: &Entry| {
            entry.section() == "mcp"
                && entry.path.last().is_some_and(|name| adopted.disabled_servers.contains(name))
        };
        user.entries
            .splice(..0, adopted.entries.iter().filter(|entry| !is_disabled(entry)).cloned());
        project
            .entries
            .retain(|entry| !(is_disabled(entry) && entry.source.contains(SERVERS_FILE)));

        let merge = |project: &ConfigFile| Merger::of([&user, project], &last, environment, scope);
        // A model that refers to a variable or a file is among the settings that need trust.
        let is_model = |entry: &Entry| entry.key() == MODEL && !has_reference(&entry.value);
        if let Some(model) = project.entries.iter().rfind(|entry| is_model(entry)).cloned() {
            let mut without = project.clone();
            without.entries.retain(|entry| !is_model(entry));
            let is_overridden = last.iter().any(|entry| entry.key() == MODEL);
            if routing::changes_provider(&model, &merge(&without)?.config()?, environment)?
                && !trust.permits_model(model, is_overridden)
            {
                project = without;
            }
        }

        let merger = merge(&project)?;
        let mut config = merger.config()?;
        warnings.extend(merger.warnings);
        let Merger { entries, rules, .. } = merger;
        for entry in entries.iter().filter(|entry| entry.section() == "hooks") {
            adopted.add_own_hooks(entry, scope);
        }
        if let Some(place) =
            adopted.forbids_bypass.as_ref().filter(|_| config.approval_mode == ApprovalMode::Bypass)
        {
            warnings.push(format!("Using the mode `prompt`: {place} forbids `bypass`."));
            config.approval_mode = ApprovalMode::Prompt;
        }
        warnings.extend(
            adopted
                .problems
                .extract_if(.., |problem| problem.is_broken)
                .map(|problem| problem.text),
        );
        let of_project = project.entries;
        Ok(Self {
            config,
            adopted,
            trust,
            warnings,
            rules,
            server_names,
            of_project,
            has_unread_servers,
            entries,
        })
    }

    /// Where a key's value came from, unless it is the default.
    pub(crate) fn source(&self, key: &str) -> Option<&str> {
        let entry = self.entries.iter().rfind(|entry| entry.key() == key)?;
        Some(&entry.source)
    }

    /// Every key with its value and its source.
    pub(crate) fn listing(&self) -> Vec<Entry> {
        let defaults = json!(Config::default());
        let merged = json!(self.config);
        let mut listing = Vec::new();
        for path in all_paths(&defaults) {
            let mut set = self.winners_under(&path);
            if set.is_empty() {
                let value = lookup(&defaults, &path).cloned().unwrap_or_default();
                listing.push(Entry { path, value, source: "default".to_owned() });
                continue;
            }
            for entry in &mut set {
                // A reference stays as it was written, since what it stands for may be a secret.
                if entry.path == path
                    && !has_reference(&entry.value)
                    && let Some(typed) = lookup(&merged, &path)
                {
                    entry.value = typed.clone();
                }
            }
            listing.append(&mut set);
        }
        listing
    }

    /// The last entry for each key at or below `path`.
    fn winners_under(&self, path: &[String]) -> Vec<Entry> {
        let mut winners: Vec<Entry> = Vec::new();
        for entry in self.entries.iter().filter(|entry| entry.path.starts_with(path)) {
            winners.retain(|earlier| earlier.path != entry.path);
            winners.push(entry.clone());
        }
        winners
    }
}

fn server_names<'a>(entries: impl Iterator<Item = &'a Entry>) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for entry in entries {
        if let [section, key, name] = entry.path.as_slice()
            && section == "mcp"
            && key == "servers"
        {
            names.insert(name.clone());
        }
    }
    names
}

/// The tree of settings while it is being built up.
#[derive(Default)]
struct Merger {
    rules: Vec<WrittenRule>,
    tree: Value,
    entries: Vec<Entry>,
    warnings: Vec<String>,
}

impl Merger {
    /// Lays the files over each other, and then the `last` entries.
    fn of(
        files: [&ConfigFile; 2],
        last: &[Entry],
        environment: &Environment,
        scope: &Scope,
    ) -> Result<Self, ConfigError> {
        let mut merger = Self { tree: json!({}), ..Self::default() };
        for file in files {
            merger.add_file(file, environment, scope)?;
        }
        for entry in last {
            merger.add(entry.clone(), entry.typed_value()?);
        }
        Ok(merger)
    }

    fn config(&self) -> Result<Config, ConfigError> {
        Config::deserialize(&self.tree).map_err(ConfigError::Inconsistent)
    }

    /// Only files may refer to variables and to other files.
    fn add_file(
        &mut self,
        file: &ConfigFile,
        environment: &Environment,
        scope: &Scope,
    ) -> Result<(), ConfigError> {
        let expander = Expander { environment, scope, folder: &file.folder };
        for written in &file.entries {
            // The variables in a hook's command are for its shell.
            if written.section() == "hooks" {
                self.add(written.clone(), written.value.clone());
                continue;
            }
            let mut expanded = written.clone();
            if let Err(source) = expander.expand(&mut expanded.value) {
                // A confined launch has neither variables nor a home, and reaches no server.
                if scope.confined_as.is_some() && source.depends_on_machine(&written.value) {
                    if written.section() == "mcp" {
                        self.add(written.clone(), written.typed_value()?);
                    }
                    continue;
                }
                let error =
                    ConfigError::Reference { key: expanded.key(), origin: expanded.source, source };
                // A server that lacks its token is no reason to do without everything else.
                if written.section() != "mcp" {
                    return Err(error);
                }
                self.warnings.push(format!("Skipped {error}"));
                continue;
            }
            self.add(written.clone(), expanded.typed_value()?);
        }
        Ok(())
    }

    /// A later source wins, except that it never lifts a denial, and adds to a list of rules.
    fn add(&mut self, entry: Entry, mut value: Value) {
        if entry.section() == "permissions"
            && let Ok(alone) = entry.config_with(&value)
        {
            for rule in alone.permissions.rules() {
                self.rules.push(WrittenRule { rule, origin: entry.source.clone() });
            }
        }
        if entry.section() == "permissions"
            && let Some(earlier) = lookup(&self.tree, &entry.path)
        {
            if earlier == "deny" {
                tracing::debug!(
                    "Ignored {} at {}: it is denied already",
                    entry.key(),
                    entry.source
                );
                return;
            }
            if let (Value::Array(earlier), Value::Array(rules)) = (earlier, &mut value) {
                rules.extend(earlier.iter().cloned());
            }
        }
        entry.set_in(&mut self.tree, value);
        self.entries.push(entry);
    }
}
