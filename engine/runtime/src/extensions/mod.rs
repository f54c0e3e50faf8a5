//! What users bring: commands, skills, rules, memory and MCP servers. Files are read on first use,
//! so none of it delays the prompt.

mod discover;
mod document;
pub(crate) mod memory;
mod rules;
mod template;

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use praisonai_tools::Workspace;
use praisonai_tools::mcp::Mcp;
use praisonai_workspace::project_of;

pub(crate) use self::template::{Piece, words};

/// By default there are none, and the model has the built-in tools alone.
#[derive(Default)]
pub struct Extensions {
    /// The agent's home, for what holds in every project.
    pub home: Option<PathBuf>,
    /// Whether to look for commands and skills in the usual folders.
    pub discover: bool,
    /// More folders, each a skill or a folder of skills.
    pub skill_folders: Vec<PathBuf>,
    /// How many characters of rule files the model is given.
    pub rule_chars: usize,
    /// Where the facts that the user asks to keep are stored.
    pub memory: Option<PathBuf>,
    /// Whether the project's own commands may run shell commands.
    pub trusted: bool,
    /// Says which of the tools beyond the built-in ones are on offer.
    pub offers: Option<Offers>,
    pub mcp: Mcp,
    pub sources: Vec<Arc<dyn CommandSource>>,
    pub(crate) found: OnceLock<Vec<Custom>>,
    /// Why each file was skipped, and whether that has been said.
    pub(crate) skipped: Mutex<BTreeMap<String, bool>>,
}

pub type Offers = Arc<dyn Fn(&str) -> bool + Send + Sync>;

/// Gives slash commands from a program.
pub trait CommandSource: Send + Sync {
    /// Each one's name and what it does.
    fn commands(&self) -> Vec<(String, String)>;
    /// The message that a command sends to the model.
    fn message(&self, name: &str, arguments: &str) -> Result<String, String>;
}

/// A command that is not built in, or a skill.
#[derive(Clone)]
pub struct Custom {
    pub name: String,
    pub description: String,
    /// How its arguments are written.
    pub hint: String,
    /// Where it came from, such as `project` or `skill`.
    pub source: String,
    pub(crate) body: Body,
}

#[derive(Clone)]
pub(crate) enum Body {
    Template(Arc<Template>),
    Prompt { server: String, parameters: Vec<String> },
    Program(Arc<dyn CommandSource>),
}

pub(crate) struct Template {
    pub(crate) text: String,
    pub(crate) model: Option<String>,
    /// A skill's folder.
    pub(crate) folder: Option<PathBuf>,
    pub(crate) for_user: bool,
    pub(crate) for_model: bool,
    pub(crate) in_project: bool,
    pub(crate) allows_shell: bool,
}

impl Custom {
    /// The text that it sends, before the arguments are filled in.
    pub fn template(&self) -> Option<&str> {
        if let Body::Template(template) = &self.body { Some(&template.text) } else { None }
    }
}

impl Extensions {
    /// With nothing read yet, to be filled in.
    pub fn new() -> Self {
        Self::default()
    }

    fn found(&self, workspace: &Workspace) -> &[Custom] {
        self.found.get_or_init(|| discover::discover(self, workspace))
    }

    fn skip(&self, path: &Path, why: &str) {
        let problem = format!("Skipped {}: {why}.", path.display());
        self.skipped.lock().entry(problem).or_default();
    }

    /// What has been skipped since this was last asked.
    pub fn take_problems(&self) -> Vec<String> {
        let mut skipped = self.skipped.lock();
        let unsaid = skipped.iter_mut().filter_map(|(problem, said)| {
            (!std::mem::replace(said, true)).then(|| problem.clone())
        });
        unsaid.chain(self.mcp.take_problems()).collect()
    }

    /// What the user can call by name. Of two with one name, the later source wins.
    pub fn commands(&self, workspace: &Workspace) -> Vec<Custom> {
        let files = self
            .found(workspace)
            .iter()
            .filter(|custom| matches!(&custom.body, Body::Template(template) if template.for_user))
            .cloned();
        let (packs, own): (Vec<_>, Vec<_>) =
            files.partition(|custom| custom.source.starts_with("pack"));
        let prompts = self.mcp.prompts().into_iter().map(|prompt| Custom {
            hint: prompt.parameters.join(" "),
            source: format!("mcp {}", prompt.server),
            body: Body::Prompt { server: prompt.server, parameters: prompt.parameters },
            name: prompt.name,
            description: prompt.description,
        });
        let programs = self.sources.iter().flat_map(|source| {
            let custom = |(name, description)| Custom {
                name,
                description,
                hint: String::new(),
                source: "program".to_owned(),
                body: Body::Program(source.clone()),
            };
            source.commands().into_iter().map(custom)
        });
        let mut seen = HashSet::new();
        let all: Vec<_> = own.into_iter().chain(prompts).chain(packs).chain(programs).collect();
        let mut kept: Vec<_> = all
            .into_iter()
            .rev()
            .filter(|custom| {
                crate::commands::builtin_name(&custom.name).is_none()
                    && seen.insert(custom.name.to_lowercase())
            })
            .collect();
        kept.reverse();
        kept
    }

    /// The skills that the model may load.
    pub(crate) fn skills(&self, workspace: &Workspace) -> Vec<(&Custom, &Template)> {
        self.found(workspace)
            .iter()
            .filter_map(|custom| match &custom.body {
                Body::Template(template) if template.for_model => Some((custom, template.as_ref())),
                _ => None,
            })
            .collect()
    }

    pub(crate) fn offers(&self, tool: &str) -> bool {
        self.offers.as_ref().is_some_and(|offers| offers(tool))
    }
}

/// The folders from the project's root down to the workspace.
fn levels(workspace: &Workspace) -> Vec<&Path> {
    let project = project_of(workspace.root());
    let mut levels: Vec<_> =
        workspace.root().ancestors().take_while(|folder| folder.starts_with(project)).collect();
    levels.reverse();
    levels
}
