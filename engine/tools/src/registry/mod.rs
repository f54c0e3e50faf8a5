//! The registry: every known tool, what a name stands for, and which tools are on offer.

mod names;
mod offer;
mod rules;
#[cfg(test)]
mod tests;

use std::sync::{Arc, LazyLock};

use praisonai_state::UnknownName;

pub use self::names::NameError;
pub use self::offer::{OfferedTools, Selection, TurnFacts};
pub use self::rules::{RuleCheckError, UnmatchedName};
use crate::mcp::{Mcp, ServerListing};
use crate::{Tool, builtin};

/// Every tool that is known, and the user's [`Selection`] among them.
///
/// A tool that is not on offer stays known, so that a rule which names it keeps its meaning.
#[derive(Clone, Default)]
pub struct Toolbox {
    /// In the order in which they are offered.
    tools: Vec<Arc<dyn Tool>>,
    servers: Vec<ServerListing>,
    selection: Selection,
}

impl Toolbox {
    /// The built-in tools, the engine's own among them.
    pub fn builtin() -> Self {
        // They hold no state, so their schemas are derived once for all sessions.
        static TOOLS: LazyLock<Vec<Arc<dyn Tool>>> = LazyLock::new(builtin::all);
        Self { tools: TOOLS.clone(), ..Self::default() }
    }

    /// Adds a tool at the end, or in the place of one with the same name.
    pub fn add(&mut self, tool: Arc<dyn Tool>) {
        match self.tools.iter_mut().find(|known| known.name() == tool.name()) {
            Some(known) => *known = tool,
            None => self.tools.push(tool),
        }
    }

    /// Narrows what is offered. [`resolve`](Self::resolve) says whether each of its names is right.
    pub fn select(&mut self, selection: Selection) {
        self.selection = selection;
    }

    /// Makes the configured MCP servers known, so that names can be checked before any has started.
    #[must_use]
    pub fn with_server_names(mut self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        let unlisted =
            names.into_iter().map(|name| ServerListing { name: name.into(), has_listed: false });
        self.servers = unlisted.collect();
        self
    }

    /// Makes the MCP servers known, with the tools that they have listed by now.
    #[must_use]
    pub fn with_servers(mut self, mcp: &Mcp) -> Self {
        let listing = mcp.listing();
        self.servers = listing.servers;
        self.tools.retain(|known| listing.tools.iter().all(|tool| tool.name() != known.name()));
        // They go before the main agent's own tools, so that a sub-agent's list starts as its
        // parent's does.
        let position = self.tools.iter().position(|tool| tool.traits().main_agent_only);
        let position = position.unwrap_or(self.tools.len());
        self.tools.splice(position..position, listing.tools);
        self
    }

    /// Every known tool, whether or not it is on offer.
    pub fn iter(&self) -> impl Iterator<Item = &Arc<dyn Tool>> {
        self.tools.iter()
    }

    /// The known tool with exactly this name.
    pub fn get(&self, name: &str) -> Result<&Arc<dyn Tool>, UnknownName> {
        find(&self.tools, name)
    }
}

fn find<'a>(tools: &'a [Arc<dyn Tool>], name: &str) -> Result<&'a Arc<dyn Tool>, UnknownName> {
    let found = tools.iter().find(|tool| tool.name() == name);
    found.ok_or_else(|| UnknownName::new("tool", name, tools.iter().map(|tool| tool.name())))
}
