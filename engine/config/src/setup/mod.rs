//! What a project's setup is made of, and what is wrong with it. Nothing of it is started.

mod lint;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use praisonai_log::{Memory, Store};
use praisonai_runtime::{CustomAgent, CustomCommand, UserFiles};
use praisonai_state::event::HookEvent;
use praisonai_state::words::excerpt;
use praisonai_tools::mcp;
use praisonai_workspace::permissions::Rule;
use serde_json::Value;

use crate::files::FilesOnDisk;
use crate::layers::{DEFAULT_PROJECT_FILE, project_files};
use crate::{
    Builder, CheckpointStorage, Config, ConfigError, Confinement, Entry, LoadedConfig, Services,
};

/// The config, rule files, commands, skills and servers of one agent.
#[derive(Clone)]
pub struct Setup {
    pub(crate) config: LoadedConfig,
    pub(crate) files: Arc<FilesOnDisk>,
    /// What the builder had to say about the names of tools.
    pub(crate) name_warnings: Vec<String>,
}

/// Something in a setup that does not hold as it is written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Problem {
    /// The file, the line and what is wrong there.
    pub text: String,
    /// Whether a launch warns of it or stops. Otherwise a launch passes over it.
    pub is_broken: bool,
}

/// One part of a setup, which can be taken out by itself. A file is named from the project's top.
#[derive(Clone, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are plain from their names")]
pub enum Part {
    /// A rule file, or a file that one imports.
    RuleFile { file: String },
    /// A slash command.
    Command { name: String, file: String },
    /// A skill.
    Skill { name: String, file: String, description: String },
    /// A permission rule, with its file and line.
    Permission { rule: Rule, origin: String },
    /// A hook, with its file and line.
    Hook { event: HookEvent, command: String, origin: String },
    /// An agent of the user's own.
    Agent { name: String, file: String },
    /// An MCP server that is turned on.
    Server { name: String, file: String, settings: Value },
}

impl Part {
    /// The Markdown file that is the part, if one is.
    pub fn own_file(&self) -> Option<&str> {
        match self {
            Self::RuleFile { file }
            | Self::Command { file, .. }
            | Self::Skill { file, .. }
            | Self::Agent { file, .. } => Some(file),
            Self::Permission { .. } | Self::Hook { .. } | Self::Server { .. } => None,
        }
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::RuleFile { file } => write!(f, "the rule file {file}"),
            Self::Command { name, file } => write!(f, "the command /{name} ({file})"),
            Self::Skill { name, file, .. } => write!(f, "the skill {name} ({file})"),
            Self::Permission { rule, origin } => {
                write!(f, "the rule `{}: {}` ({origin})", rule.pattern, rule.action)
            }
            Self::Hook { event, command, origin } => {
                write!(f, "the {event} hook `{}` ({origin})", excerpt(command, 60))
            }
            Self::Agent { name, file } => write!(f, "the agent {name} ({file})"),
            Self::Server { name, file, .. } => write!(f, "the server {name} ({file})"),
        }
    }
}

impl Problem {
    pub(crate) fn broken(text: impl ToString) -> Self {
        Self { text: text.to_string(), is_broken: true }
    }

    pub(crate) fn unnoticed(text: String) -> Self {
        Self { text, is_broken: false }
    }
}

impl Setup {
    /// The setup of a launch in `folder` below `top`, as if it were trusted. No variable, home or
    /// folder above `top` is read.
    pub fn of_project(top: &Path, folder: &Path) -> Result<Self, ConfigError> {
        Self::confined(top, folder, false)
    }

    fn confined(top: &Path, folder: &Path, ignores_config: bool) -> Result<Self, ConfigError> {
        let folder = folder.to_owned();
        let confinement =
            Confinement { trusted: true, folder, ignores_config, ..Confinement::default() };
        Self::of(LoadedConfig::load_confined(top, confinement, &[])?)
    }

    /// The setup of a launch with this config.
    pub fn of(config: LoadedConfig) -> Result<Self, ConfigError> {
        let builder = Builder::new(config)
            .store(Store::in_memory(Memory::default()))
            .checkpoints(CheckpointStorage::Off)
            .services(Services::NONE);
        Ok(builder.effects_and_setup()?.1)
    }

    /// What is wrong with the config, the servers, the commands, the skills, and the rule files that
    /// have applied so far.
    pub fn problems(&self) -> Vec<Problem> {
        let warnings = self.config.layers.warnings.iter().chain(&self.name_warnings);
        let mut problems: Vec<_> = warnings.map(Problem::broken).collect();
        for (name, settings) in &self.values().mcp.servers {
            if let Some(reason) = mcp::why_unusable(settings) {
                let origin = self.server_origin(name);
                problems
                    .push(Problem::broken(format!("{origin}: the MCP server {name}: {reason}")));
            }
        }
        problems.extend(self.files.problems());
        problems.extend_from_slice(&self.config.layers.adopted.problems);
        problems
    }

    /// The value of every setting.
    pub fn values(&self) -> &Config {
        self.config.values()
    }

    /// The settings in the project's own files that count, as they were written.
    pub fn written_settings(&self) -> &[Entry] {
        &self.config.layers.of_project
    }

    /// The project's config file, or the one that it would usually have.
    pub fn config_file(&self) -> String {
        match project_files(&self.config.scope).first() {
            Some(file) => self.name(file),
            None => DEFAULT_PROJECT_FILE.to_owned(),
        }
    }

    /// The commands and skills, the one that wins a name first.
    pub fn commands(&self) -> Vec<CustomCommand> {
        let mut commands = Vec::<CustomCommand>::new();
        for command in self.files.commands().iter().rev() {
            if commands.iter().all(|winner| !winner.name.eq_ignore_ascii_case(&command.name)) {
                commands.push(command.clone());
            }
        }
        commands
    }

    /// Every part. This walks the whole project, for the rule files in its folders.
    pub fn parts(&self) -> Vec<Part> {
        let rule_files = self.files.all_rule_files().into_iter();
        let mut parts: Vec<_> = rule_files.map(|file| Part::RuleFile { file }).collect();
        parts.extend(self.parts_besides_rule_files());
        parts
    }

    /// The commands, skills, agents, hooks, permission rules and servers.
    pub fn parts_besides_rule_files(&self) -> Vec<Part> {
        let mut parts = Vec::new();
        for command in self.commands().into_iter().rev() {
            let Some(template) = command.template() else { continue };
            let Some(file) = template.foreign_file.clone() else { continue };
            let is_skill = template.folder.is_some();
            let CustomCommand { name, description, .. } = command;
            parts.push(if is_skill {
                Part::Skill { name, file, description }
            } else {
                Part::Command { name, file }
            });
        }
        for CustomAgent { name, file, .. } in self.files.agents().iter().cloned() {
            parts.push(Part::Agent { name, file });
        }
        for hook in self.config.hooks() {
            parts.push(Part::Hook {
                event: hook.event,
                command: hook.written(),
                origin: self.relative(&hook.origin),
            });
        }
        for written in self.config.layers.rules.iter().chain(&self.config.layers.adopted.rules) {
            parts.push(Part::Permission {
                rule: written.rule.clone(),
                origin: self.relative(&written.origin),
            });
        }
        for (name, settings) in &self.values().mcp.servers {
            if mcp::is_enabled(settings) {
                let origin = self.relative(self.server_origin(name));
                let file =
                    origin.rsplit_once(':').map_or(&*origin, |(file, _line)| file).to_owned();
                parts.push(Part::Server { name: name.clone(), file, settings: settings.clone() });
            }
        }
        parts
    }

    /// The project's scripts that a hook's command names, each with a digest of its text.
    pub fn scripts_in(&self, command: &str) -> impl Iterator<Item = (&str, &str)> {
        let named = self.config.trust().files.iter().filter(move |file| file.is_named_in(command));
        named.map(|file| (file.name.as_str(), file.digest.as_str()))
    }

    /// Everything that a launch has, whoever it is from: each kind of thing, and a line with its source.
    pub fn inventory(&self) -> Vec<(&'static str, String)> {
        let mut lines = Vec::new();
        for part in self.parts() {
            lines.push(match part {
                Part::RuleFile { file } => ("Rule file", file),
                Part::Command { .. } | Part::Skill { .. } => continue,
                Part::Permission { rule, origin } => {
                    ("Permission", format!("{} {} ({origin})", rule.action, rule.pattern))
                }
                Part::Hook { event, command, origin } => {
                    ("Hook", format!("{event}: {} ({origin})", excerpt(&command, 80)))
                }
                Part::Agent { name, file } => ("Agent", format!("{name} ({file})")),
                Part::Server { name, file, .. } => ("MCP server", format!("{name} ({file})")),
            });
        }
        for command in self.commands().iter().rev() {
            let Some(template) = command.template() else { continue };
            let kind = if template.folder.is_some() { "Skill" } else { "Command" };
            lines.push((kind, format!("/{} ({})", command.name, self.relative(&template.file))));
        }
        let adopted = &self.config.layers.adopted;
        for (name, (_, origin)) in &adopted.variables {
            lines.push(("Variable", format!("{name} ({})", self.relative(origin))));
        }
        lines.extend(
            adopted
                .plugins
                .iter()
                .map(|plugin| ("Plugin", format!("{} ({})", plugin.name, plugin.root.display()))),
        );
        lines
    }

    /// A text without the name of the project's folder in its paths.
    pub fn relative(&self, text: &str) -> String {
        let scope = &self.config.scope;
        match scope.show(&scope.project).iter().collect::<PathBuf>().display().to_string() {
            top if top.is_empty() => text.to_owned(),
            top => text.replace(&format!("{top}/"), ""),
        }
    }

    fn server_origin(&self, name: &str) -> &str {
        self.config.source(&format!("mcp.servers.{name}")).unwrap_or_default()
    }

    fn name(&self, file: &Path) -> String {
        file.strip_prefix(&self.config.scope.project).unwrap_or(file).display().to_string()
    }
}
