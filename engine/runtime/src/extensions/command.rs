//! A slash command that is not built in: a template, an MCP server's prompt, or a program's.

use std::fmt;
use std::sync::Arc;

use praisonai_tools::mcp::Prompt;

use super::template::Template;

/// Gives slash commands from a program.
pub trait CommandSource: Send + Sync {
    /// Each one's name and what it does.
    fn commands(&self) -> Vec<(String, String)>;
    /// The message that a command sends to the model, or else what to tell the user.
    fn message(&self, name: &str, arguments: &str) -> Result<String, String>;
}

/// A command that is not built in, or a skill.
#[derive(Clone)]
pub struct CustomCommand {
    /// Its name, without the slash.
    pub name: String,
    /// What it does, on one line.
    pub description: String,
    /// How its arguments are written.
    pub hint: String,
    /// Where it came from.
    pub source: Origin,
    pub(crate) body: Body,
}

/// Where a command came from. It is displayed as `command list` shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Origin {
    /// A folder for every user of the machine.
    System,
    /// The user's home.
    User,
    /// The project.
    Project,
    /// A skill that is in no pack.
    Skill,
    /// The pack of this name.
    Pack(String),
    /// The MCP server of this name.
    Mcp(String),
    /// A [`CommandSource`].
    Program,
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::System => f.write_str("system"),
            Self::User => f.write_str("user"),
            Self::Project => f.write_str("project"),
            Self::Skill => f.write_str("skill"),
            Self::Pack(name) => write!(f, "pack {name}"),
            Self::Mcp(server) => write!(f, "mcp {server}"),
            Self::Program => f.write_str("program"),
        }
    }
}

/// How a command makes its message.
#[derive(Clone)]
pub(crate) enum Body {
    Template(Arc<Template>),
    Prompt { server: String, parameters: Vec<String> },
    Program(Arc<dyn CommandSource>),
}

impl CustomCommand {
    /// A command or a skill that was read from a file.
    pub fn from_template(
        name: String,
        description: String,
        hint: String,
        source: Origin,
        template: Template,
    ) -> Self {
        Self { name, description, hint, source, body: Body::Template(Arc::new(template)) }
    }

    pub(super) fn from_prompt(prompt: Prompt) -> Self {
        let Prompt { server, name, description, parameters } = prompt;
        Self {
            name,
            description,
            hint: parameters.join(" "),
            source: Origin::Mcp(server.clone()),
            body: Body::Prompt { server, parameters },
        }
    }

    pub(super) fn from_source(source: &Arc<dyn CommandSource>) -> impl Iterator<Item = Self> {
        source.commands().into_iter().map(|(name, description)| Self {
            name,
            description,
            hint: String::new(),
            source: Origin::Program,
            body: Body::Program(source.clone()),
        })
    }

    /// The line of arguments that a command reads back as exactly these words.
    pub fn join_arguments(words: &[String]) -> String {
        super::arguments::join(words)
    }

    /// Its template, if it came from a file.
    pub fn template(&self) -> Option<&Template> {
        match &self.body {
            Body::Template(template) => Some(template),
            Body::Prompt { .. } | Body::Program(_) => None,
        }
    }

    /// Whether it is a skill that the model may load.
    pub fn is_for_model(&self) -> bool {
        self.template().is_some_and(|template| template.for_model)
    }

    pub(super) fn is_for_user(&self) -> bool {
        self.template().is_none_or(|template| template.for_user)
    }
}
