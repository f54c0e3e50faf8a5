//! How the tools of MCP servers are named, and what a name that starts with `mcp__` stands for.
//!
//! A tool is offered as `mcp__SERVER__TOOL`. Providers take at most 64 plain characters, so that
//! name may be changed or cut. A user may write it as it is offered, or as it was before.

use std::collections::BTreeSet;

use praisonai_state::words::head;

pub(crate) const PREFIX: &str = "mcp__";
const SEPARATOR: &str = "__";
const MAX_CHARS: usize = 64;
/// The length of the hash, with its underscore, that tells two tools of one name apart.
const MARK_CHARS: usize = 9;

/// Where an MCP tool comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct McpOrigin {
    /// The server, as the config names it.
    pub server: String,
    /// The tool, as the server names it.
    pub tool: String,
}

impl McpOrigin {
    fn full_name(&self) -> String {
        format!("{PREFIX}{}{SEPARATOR}{}", self.server, self.tool)
    }

    /// The name to offer it under, which is added to those `taken`.
    pub(crate) fn claim_name(&self, taken: &mut BTreeSet<String>) -> String {
        let plain = plain(&self.full_name());
        let mut name = head(&plain, MAX_CHARS).to_owned();
        if taken.contains(&name) {
            let hash = blake3::hash(format!("{}/{}", self.server, self.tool).as_bytes()).to_hex();
            name = format!("{}_{}", head(&plain, MAX_CHARS - MARK_CHARS), &hash[..MARK_CHARS - 1]);
        }
        taken.insert(name.clone());
        name
    }

    /// Whether `name` stands for this tool, other than by being the name that it is offered under.
    pub(crate) fn answers_to(&self, name: &str) -> bool {
        let full = self.full_name();
        if let Some(start) = name.strip_suffix('*') {
            return plain(&full).starts_with(&plain(start));
        }
        // A shorter plain name is left out, since it may be what another tool is offered under.
        let is_uncut = name.len() > MAX_CHARS && name == plain(&full);
        name == full || is_uncut || names_server(name, &self.server)
    }
}

/// Like [`McpOrigin::answers_to`], for a tool that has only the name of an MCP tool. One that is
/// replayed from a recording is such a tool.
pub(crate) fn covers_by_spelling(name: &str, tool: &str) -> bool {
    match name.strip_suffix('*') {
        Some(start) => tool.starts_with(start),
        None => name == format!("{PREFIX}{}", server_part(tool)) && tool.starts_with(PREFIX),
    }
}

/// Whether `name` is `mcp__SERVER` for this server.
pub(crate) fn names_server(name: &str, server: &str) -> bool {
    name.strip_prefix(PREFIX).is_some_and(|rest| plain(rest) == plain(server))
}

/// Whether `name` could stand for tools of this server, whatever tools it turns out to have.
pub(crate) fn may_belong_to(name: &str, server: &str) -> bool {
    let start = plain(&format!("{PREFIX}{server}{SEPARATOR}"));
    if names_server(name, server) || plain(name).starts_with(&start) {
        return true;
    }
    if let Some(stem) = name.strip_suffix('*') {
        return start.starts_with(&plain(stem));
    }
    // A long server's name is itself cut in the names of its tools.
    name.len() == MAX_CHARS && start.starts_with(head(name, MAX_CHARS - MARK_CHARS))
}

/// The server that a name seems to be about.
pub(crate) fn server_part(name: &str) -> &str {
    let rest = name.strip_prefix(PREFIX).unwrap_or(name).trim_end_matches('*');
    rest.split_once(SEPARATOR).map_or(rest, |(server, _)| server)
}

/// The text with an underscore in place of each character that a provider may refuse.
pub(crate) fn plain(text: &str) -> String {
    text.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(server: &str, tool: &str) -> McpOrigin {
        McpOrigin { server: server.to_owned(), tool: tool.to_owned() }
    }

    #[test]
    fn tools_that_come_to_one_name_are_told_apart() {
        let mut taken = BTreeSet::new();
        assert_eq!(origin("own", "file/get").claim_name(&mut taken), "mcp__own__file_get");
        let second = origin("own", "file.get").claim_name(&mut taken);
        assert!(second.starts_with("mcp__own__file_get_") && second.len() == 27, "{second}");
    }

    #[test]
    fn a_tool_answers_to_its_server_and_to_its_name_before_it_was_changed() {
        let tool = origin("my.db", "table.drop");
        for (name, expected) in [
            ("mcp__my.db", true),
            ("mcp__my_db", true),
            ("mcp__my_db__*", true),
            ("mcp__my.db__table.*", true),
            ("mcp__*", true),
            ("mcp__my.db__table.drop", true),
            ("mcp__my", false),
            ("mcp__my_db__table", false),
        ] {
            assert_eq!(tool.answers_to(name), expected, "{name}");
        }
    }

    #[test]
    fn a_server_does_not_stand_for_another_whose_name_starts_with_its_own() {
        assert!(!origin("db__test", "wipe").answers_to("mcp__db"));
        assert!(origin("db__test", "wipe").answers_to("mcp__db__test"));
    }

    #[test]
    fn a_name_that_was_cut_still_belongs_to_its_server() {
        let server = "s".repeat(70);
        let mut taken = BTreeSet::new();
        for tool in ["one", "two"] {
            let name = origin(&server, tool).claim_name(&mut taken);
            assert_eq!(name.len(), 64);
            assert!(may_belong_to(&name, &server) && !may_belong_to(&name, "s"), "{name}");
        }
        assert!(origin(&server, "one").answers_to(&format!("mcp__{server}__one")));
    }
}
