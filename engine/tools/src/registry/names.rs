//! What a name stands for, wherever a user may write one.

use std::collections::BTreeSet;
use std::sync::Arc;

use praisonai_state::UnknownName;

use super::Toolbox;
use crate::{Tool, mcp_name};

/// A name that stands for no tool.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    /// It is neither a tool nor a group.
    #[error(transparent)]
    UnknownTool(UnknownName),
    /// It starts with `mcp__`, and no such server is configured.
    #[error("`{name}` names no configured MCP server.{} (configured: {})", suggestion(.near_miss), listed(.configured))]
    UnknownServer {
        /// The name as it was written.
        name: String,
        /// The configured server that it differs from by no more than a slip.
        near_miss: Option<String>,
        /// All the configured servers.
        configured: Vec<String>,
    },
    /// Its server has listed its tools, and this is none of them.
    #[error("the MCP server {server} has no such tool: {unknown}")]
    UnknownServerTool {
        /// The server, as the config names it.
        server: String,
        /// The name, with the tools that the server has.
        unknown: Box<UnknownName>,
    },
}

impl NameError {
    /// Whether the name may well be right in another project, which has the server that it names.
    ///
    /// That is no fault in a restriction: a config serves many projects, or many people. A slip
    /// in the name of a server that is here does not count, since the restriction would lapse.
    pub fn is_absent_server(&self) -> bool {
        matches!(self, Self::UnknownServer { near_miss: None, .. })
    }
}

fn suggestion(near_miss: &Option<String>) -> String {
    match near_miss {
        Some(server) => format!(" Did you mean `{}{server}`?", mcp_name::PREFIX),
        None => String::new(),
    }
}

fn listed(names: &[String]) -> String {
    if names.is_empty() { "none".to_owned() } else { names.join(", ") }
}

/// Whether `name` stands for this tool. Selection and rules both come down to this.
pub(super) fn stands_for(name: &str, tool: &dyn Tool) -> bool {
    if name == tool.name() || tool.traits().groups.contains(&name) {
        return true;
    }
    if !name.starts_with(mcp_name::PREFIX) {
        return false;
    }
    match tool.mcp_origin() {
        Some(origin) => origin.answers_to(name),
        None => mcp_name::covers_by_spelling(name, tool.name()),
    }
}

impl Toolbox {
    /// The tools that a name stands for: a tool, a group, `mcp__SERVER`, `mcp__SERVER__TOOL`, or
    /// the start of such an MCP name followed by `*`.
    ///
    /// A name for a server that has not listed its tools is right so far, and gives none.
    pub fn resolve(&self, name: &str) -> Result<Vec<&Arc<dyn Tool>>, NameError> {
        let tools: Vec<_> = self.iter().filter(|tool| stands_for(name, tool.as_ref())).collect();
        if !tools.is_empty() {
            return Ok(tools);
        }
        if !name.starts_with(mcp_name::PREFIX) {
            return Err(NameError::UnknownTool(UnknownName::new("tool", name, self.names())));
        }
        self.check_unmatched_mcp_name(name)?;
        Ok(Vec::new())
    }

    /// The names of the groups, in alphabetical order.
    pub fn groups(&self) -> BTreeSet<&'static str> {
        self.iter().flat_map(|tool| tool.traits().groups).copied().collect()
    }

    /// The names to suggest: each tool, each group and each server.
    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = self.iter().map(|tool| tool.name().to_owned()).collect();
        names.extend(self.groups().into_iter().map(str::to_owned));
        names.extend(
            self.servers.iter().map(|server| format!("{}{}", mcp_name::PREFIX, server.name)),
        );
        names
    }

    fn check_unmatched_mcp_name(&self, name: &str) -> Result<(), NameError> {
        if name == "mcp__*" {
            return Ok(());
        }
        let mut owner = None;
        for server in &self.servers {
            if !mcp_name::may_belong_to(name, &server.name) {
                continue;
            }
            let is_whole_server =
                mcp_name::names_server(name.trim_end_matches("__*"), &server.name);
            if is_whole_server || !server.has_listed {
                return Ok(());
            }
            owner = Some(&server.name);
        }
        match owner.or_else(|| self.server_of_misspelt_tool(name)) {
            Some(server) => Err(self.unknown_server_tool(name, server)),
            None => Err(self.unknown_server(name)),
        }
    }

    /// `mcp__db_wipe` reads as a server of its own, until `db` turns out to have a tool `wipe`.
    fn server_of_misspelt_tool(&self, name: &str) -> Option<&String> {
        let tool = self.iter().find(|tool| {
            tool.name().replace("__", "_") == mcp_name::plain(name).replace("__", "_")
        })?;
        Some(&tool.mcp_origin()?.server)
    }

    fn unknown_server_tool(&self, name: &str, server: &str) -> NameError {
        let own = self
            .iter()
            .filter(|tool| tool.mcp_origin().is_some_and(|origin| origin.server == server));
        let unknown = UnknownName::new("tool", name, own.map(|tool| tool.name()));
        NameError::UnknownServerTool { server: server.to_owned(), unknown: Box::new(unknown) }
    }

    fn unknown_server(&self, name: &str) -> NameError {
        let configured: Vec<_> = self.servers.iter().map(|server| server.name.clone()).collect();
        let typed = mcp_name::server_part(name);
        let near_miss = configured.iter().find(|server| is_slip_for(typed, server)).cloned();
        NameError::UnknownServer { name: name.to_owned(), near_miss, configured }
    }
}

/// This is stricter than other suggestions, because the name may be right elsewhere: `github` must
/// not be taken for a slip for `gitlab`.
fn is_slip_for(typed: &str, server: &str) -> bool {
    let typed = mcp_name::plain(typed).to_lowercase();
    let server = mcp_name::plain(server).to_lowercase();
    let allowed = if server.len() < 8 { 1 } else { 2 };
    strsim::damerau_levenshtein(&typed, &server) <= allowed
}
