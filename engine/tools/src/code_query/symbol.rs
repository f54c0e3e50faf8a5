//! Finds a symbol's definitions or references by its name.
//!
//! A language server wants a position, and a model knows only a name. So tree-sitter first finds
//! where the name is mentioned, and the server is asked about those mentions.

use praisonai_code::lsp::{Lookup, Position};
use praisonai_code::syntax::{self, Mention};
use praisonai_state::words::head;
use praisonai_workspace::{ResolvedPath, ToolError, files};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Answer, Query};
use crate::arguments::nonzero;
use crate::{Plan, Planning};

/// In a folder, each definition of a name may be another symbol. This many are looked up.
const MAX_DEFINITIONS: usize = 5;
const QUOTED_CHARS: usize = 200;

#[derive(Deserialize, JsonSchema)]
pub(crate) struct SymbolArguments {
    symbol: String,
    /// A file that mentions it
    #[serde(default)]
    path: String,
    /// Its line there
    line: Option<u64>,
}

impl SymbolArguments {
    pub(crate) fn plan(self, lookup: Lookup, planning: &Planning) -> Result<Plan, ToolError> {
        let noun = match lookup {
            Lookup::Definition => "definition",
            Lookup::References => "reference",
        };
        let name = bare_name(&self.symbol).to_owned();
        let line = nonzero(self.line);
        Query::plan(&self.path, noun, planning, move |query| {
            SymbolSearch { query, lookup, name, line }.answer()
        })
    }
}

/// Of `Type.method()` or `module::function`, the source has only the last part as one word.
fn bare_name(symbol: &str) -> &str {
    let without_call = symbol.trim_end_matches(['(', ')']);
    without_call.rsplit(['.', ':']).next().unwrap_or_default().trim()
}

struct SymbolSearch<'a> {
    query: &'a Query,
    lookup: Lookup,
    name: String,
    /// The line of the mention that is meant, from 1.
    line: Option<u64>,
}

/// The mentions that may be the one meant.
struct Candidates {
    mentions: Vec<Mention>,
    /// Whether they are all that the workspace has, so that it need not be searched again.
    is_complete: bool,
}

impl SymbolSearch<'_> {
    fn answer(&self) -> Result<Answer, ToolError> {
        if self.name.is_empty() {
            return Err("the symbol is empty".into());
        }
        let root = self.query.planning.workspace.locate("")?;
        let candidates = self.candidates(&root)?;
        let reason = match self.ask_servers(&candidates.mentions) {
            Ok(positions) if positions.is_empty() => "no language server knew of any".to_owned(),
            Ok(positions) => {
                return Ok(Answer { lines: self.quote(positions), fallback_reason: None });
            }
            Err(error) => error.to_string(),
        };
        let mut mentions =
            if candidates.is_complete { candidates.mentions } else { self.mentions(&root) };
        if self.lookup == Lookup::Definition {
            mentions.retain(|mention| mention.defines);
        }
        let positions = mentions.into_iter().map(|mention| mention.position).collect();
        Ok(Answer { lines: self.quote(positions), fallback_reason: Some(reason) })
    }

    /// The mentions at the path and line that the call named, or else all of them.
    fn candidates(&self, root: &ResolvedPath) -> Result<Candidates, ToolError> {
        let path = &self.query.path;
        let mut mentions = self.mentions(path);
        if let Some(line) = self.line
            && path.real.is_file()
        {
            mentions.retain(|mention| mention.position.line as u64 + 1 == line);
            if mentions.is_empty() {
                return Err(format!("line {line} of {} has no `{}`", path.shown, self.name).into());
            }
        }
        if mentions.is_empty() && path != root {
            return Ok(Candidates { mentions: self.mentions(root), is_complete: true });
        }
        Ok(Candidates { mentions, is_complete: path == root })
    }

    fn mentions(&self, within: &ResolvedPath) -> Vec<Mention> {
        let Planning { workspace, policy, .. } = &self.query.planning;
        // A file that the call named has been permitted already.
        let may_show = |file: &ResolvedPath| *file == self.query.path || !policy.hides(file);
        syntax::mentions(workspace.files_under(within), may_show, &self.name, self.query.cancel())
    }

    /// Asks about each mention that defines the name, or if none does, about the first.
    fn ask_servers(&self, mentions: &[Mention]) -> Result<Vec<Position>, ToolError> {
        let definitions = mentions.iter().filter(|mention| mention.defines);
        let mut starts: Vec<_> = definitions.take(MAX_DEFINITIONS).collect();
        if starts.is_empty()
            && let Some(first) = mentions.first()
        {
            starts.push(first);
        }
        let mut positions = Vec::new();
        for start in starts {
            let file = self.query.planning.workspace.resolved_path(start.position.file.clone());
            let text = files::text(&files::read(&file)?);
            let client = self.query.client(&file)?;
            positions.extend(client.lookup(
                self.lookup,
                &start.position,
                &text,
                self.query.cancel(),
            )?);
        }
        Ok(positions)
    }

    /// `path:line: text` for each line that holds one of the positions.
    fn quote(&self, mut positions: Vec<Position>) -> Vec<String> {
        positions.sort_unstable();
        positions.dedup_by(|a, b| a.file == b.file && a.line == b.line);
        let mut quotes = Vec::new();
        for in_one_file in positions.chunk_by(|a, b| a.file == b.file) {
            let path = in_one_file[0].file.to_string_lossy();
            let file = match self.query.planning.workspace.locate(&path) {
                Ok(file) => file,
                Err(error) => {
                    tracing::debug!("a symbol's position is left out: {error}");
                    continue;
                }
            };
            let text = self.text_if_permitted(&file).unwrap_or_default();
            let lines: Vec<_> = text.lines().collect();
            for position in in_one_file {
                let line = lines.get(position.line).copied().unwrap_or_default().trim();
                quotes.push(format!(
                    "{}:{}: {}",
                    file.shown,
                    position.line + 1,
                    head(line, QUOTED_CHARS)
                ));
            }
        }
        quotes
    }

    /// A server may point to any file, but only one that could be read without asking is quoted.
    fn text_if_permitted(&self, file: &ResolvedPath) -> Option<String> {
        if !file.inside || self.query.planning.policy.hides(file) {
            return None;
        }
        let bytes =
            files::read(file).inspect_err(|error| tracing::debug!("not quoted: {error}")).ok()?;
        Some(files::text(&bytes))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_qualified_name_or_a_call_is_looked_up_by_its_last_part() {
        for (symbol, expected) in
            [("run", "run"), ("Engine.run()", "run"), ("a::b::run ", "run"), ("()", "")]
        {
            assert_eq!(bare_name(symbol), expected);
        }
    }
}
