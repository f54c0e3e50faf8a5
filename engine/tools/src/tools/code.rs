//! The four `lsp_*` tools. Each asks a language server, and without one uses tree-sitter and says so.

use praisonai_state::event::{Preview, ToolResult};
use praisonai_state::words::{counted, head};

use crate::lsp::{Lookup, Spot};
use crate::tool::Builtin;
use crate::{
    Access, Arguments, Effect, Parameter, Plan, Planning, ResolvedPath, Running, ToolError, Type,
    files, syntax,
};

const MAX_LINES: usize = 200;
/// How many of the files that the model has seen are checked when it names none.
const MAX_CHECKED: usize = 20;

const SYMBOL: &[Parameter] = &[
    Parameter::required("symbol", ""),
    Parameter::optional("path", Type::Text, "A file that mentions it"),
    Parameter::optional("line", Type::Count, "Its line there"),
];

pub(super) const LSP_LIST_SYMBOLS: Builtin = Builtin {
    name: "lsp_list_symbols",
    description: "List the functions, classes and methods in a file.",
    twin_of: None,
    effect: Effect::Read,
    parameters: &[Parameter::required("path", "")],
    plan: |arguments, planning| plan(arguments, planning, "symbol", |query| query.symbols()),
};

pub(super) const LSP_FIND_DEFINITION: Builtin = Builtin {
    name: "lsp_find_definition",
    description: "Find where a symbol is defined.",
    parameters: SYMBOL,
    plan: |arguments, planning| {
        plan(arguments, planning, "definition", |query| query.find(Lookup::Definition))
    },
    ..LSP_LIST_SYMBOLS
};

pub(super) const LSP_FIND_REFERENCES: Builtin = Builtin {
    name: "lsp_find_references",
    description: "Find every use of a symbol.",
    parameters: SYMBOL,
    plan: |arguments, planning| {
        plan(arguments, planning, "reference", |query| query.find(Lookup::References))
    },
    ..LSP_LIST_SYMBOLS
};

pub(super) const LSP_GET_DIAGNOSTICS: Builtin = Builtin {
    name: "lsp_get_diagnostics",
    description: "Get the errors and warnings of a file, by default of the files you have read or changed.",
    parameters: &[Parameter::optional("path", Type::Text, "")],
    plan: |arguments, planning| plan(arguments, planning, "problem", |query| query.diagnostics()),
    ..LSP_LIST_SYMBOLS
};

struct Query {
    planning: Planning,
    running: Running,
    place: ResolvedPath,
    symbol: String,
    /// Which mention of the symbol is meant, counted from 1.
    line: Option<u64>,
}

/// The lines of a result, and why no server gave them, if none did.
type Found = (Vec<String>, Option<String>);

fn plan(
    arguments: &Arguments,
    planning: &Planning,
    noun: &'static str,
    answer: fn(&Query) -> Result<Found, ToolError>,
) -> Result<Plan, ToolError> {
    let place = planning.workspace.locate(arguments.text("path"))?;
    // Of `Type.method` or `module::function`, the source has the last part as one word.
    let symbol = arguments
        .text("symbol")
        .trim_end_matches(['(', ')'])
        .rsplit(['.', ':'])
        .next()
        .unwrap_or("")
        .trim();
    let (planning, symbol, line) = (planning.clone(), symbol.to_owned(), arguments.count("line"));
    Ok(Plan::blocking(Access::Read(place.clone()), Preview::None, move |running| {
        place.real.metadata().map_err(|error| files::failure(&place, error))?;
        let query = Query { planning, running, place, symbol, line };
        let (mut lines, fallback) = answer(&query)?;
        if query.running.cancel.is_cancelled() {
            return Ok(ToolResult::interrupted());
        }
        let mut summary = counted(lines.len(), noun);
        if lines.is_empty() {
            lines.push(format!("No {noun}s found."));
        } else if lines.len() > MAX_LINES {
            let more = lines.split_off(MAX_LINES).len();
            lines.push(format!("[{more} more are left out.]"));
        }
        if let Some(why) = fallback {
            lines.push(format!("[From tree-sitter, which knows only names and syntax: {why}.]"));
            summary += &format!(", from tree-sitter: {why}");
        }
        Ok(ToolResult::ok(lines.join("\n"), summary))
    }))
}

impl Query {
    fn client(&self, place: &ResolvedPath) -> Result<std::sync::Arc<crate::lsp::Client>, String> {
        self.planning.workspace.servers.client(
            place,
            self.planning.policy.is_read_only(),
            &self.running.cancel,
        )
    }

    fn symbols(&self) -> Result<Found, ToolError> {
        let text = files::text(&files::read(&self.place)?);
        let served = self
            .client(&self.place)
            .and_then(|client| client.symbols(&self.place.real, &text, &self.running.cancel));
        served.map(|lines| (lines, None)).or_else(|why| {
            let tags = syntax::tags(&self.place.real, text.as_bytes())
                .ok_or_else(|| self.unsupported(&self.place, &why))?;
            let lines = tags
                .definitions
                .iter()
                .map(|tag| format!("{}: {} {}", tag.line, tag.kind, tag.name));
            Ok((lines.collect(), Some(why)))
        })
    }

    fn unsupported(&self, place: &ResolvedPath, why: &str) -> String {
        format!("{why}, and there is no tree-sitter grammar for {}. Use grep", place.shown)
    }

    fn find(&self, lookup: Lookup) -> Result<Found, ToolError> {
        if self.symbol.is_empty() {
            return Err("the symbol is empty".into());
        }
        let (workspace, cancel) = (&self.planning.workspace, &self.running.cancel);
        let visible =
            |place: &ResolvedPath| *place == self.place || !self.planning.policy.hides(place);
        let root = workspace.locate("")?;
        let mentions = |within: &ResolvedPath| {
            syntax::mentions(workspace.files_under(within).filter(visible), &self.symbol, cancel)
        };
        let (mut near, mut everywhere) = (mentions(&self.place), None);
        if let Some(line) = self.line.filter(|_| self.place.real.is_file()) {
            near.retain(|mention| mention.spot.line as u64 + 1 == line);
            if near.is_empty() {
                return Err(format!(
                    "line {line} of {} has no `{}`",
                    self.place.shown, self.symbol
                )
                .into());
            }
        } else if near.is_empty() && self.place != root {
            near = everywhere.insert(mentions(&root)).clone();
        }
        // In a folder, each definition of the name may be another symbol.
        let defined: Vec<_> = near.iter().filter(|mention| mention.defines).take(5).collect();
        let starts = if defined.is_empty() { near.iter().take(1).collect() } else { defined };
        let served = starts.iter().map(|start| {
            let place = workspace.place_of(start.spot.file.clone());
            let text = files::text(&files::read(&place)?);
            self.client(&place)?.lookup(lookup, &start.spot, &text, cancel)
        });
        let (mut spots, fallback) =
            match served.collect::<Result<Vec<_>, String>>().map(|found| found.concat()) {
                Ok(spots) if !spots.is_empty() => (spots, None),
                unserved => {
                    let all = everywhere.unwrap_or_else(|| {
                        if self.place == root { near.clone() } else { mentions(&root) }
                    });
                    let wanted = all
                        .into_iter()
                        .filter(|mention| mention.defines || lookup == Lookup::References);
                    let why = unserved
                        .err()
                        .unwrap_or_else(|| "no language server knew of any".to_owned());
                    (wanted.map(|mention| mention.spot).collect(), Some(why))
                }
            };
        spots.sort();
        spots.dedup_by(|a, b| (&a.file, a.line) == (&b.file, b.line));
        Ok((
            spots.chunk_by(|a, b| a.file == b.file).flat_map(|spots| self.quote(spots)).collect(),
            fallback,
        ))
    }

    /// Spots in one file, with their text if the file may be read unasked.
    fn quote(&self, spots: &[Spot]) -> Vec<String> {
        let Ok(place) = self.planning.workspace.locate(&spots[0].file.to_string_lossy()) else {
            return Vec::new();
        };
        let readable = place.inside && !self.planning.policy.hides(&place);
        let text = readable
            .then(|| files::read(&place).ok())
            .flatten()
            .map(|bytes| files::text(&bytes))
            .unwrap_or_default();
        let lines: Vec<_> = text.lines().collect();
        let quote = |spot: &Spot| {
            format!(
                "{}:{}: {}",
                place.shown,
                spot.line + 1,
                head(lines.get(spot.line).unwrap_or(&"").trim(), 200)
            )
        };
        spots.iter().map(quote).collect()
    }

    fn diagnostics(&self) -> Result<Found, ToolError> {
        let workspace = &self.planning.workspace;
        let mut places = vec![self.place.clone()];
        if self.place.real.is_dir() {
            let seen = self.planning.seen.keys().filter_map(|path| workspace.locate(path).ok());
            let is_code = |place: &ResolvedPath| {
                syntax::knows(&place.real) || workspace.servers.knows(&place.real)
            };
            places = seen
                .filter(|place| {
                    place.real.starts_with(&self.place.real)
                        && place.real.is_file()
                        && is_code(place)
                })
                .collect();
        }
        if places.is_empty() {
            return Err("name a file: you have read no source file here yet".into());
        }
        let (mut lines, mut fallback) = (Vec::new(), None);
        for place in places.iter().take(MAX_CHECKED) {
            let text = files::text(&files::read(place)?);
            let served = self.client(place).and_then(|client| {
                client.diagnostics(&place.real, &text, None, &self.running.cancel)
            });
            let found = served.or_else(|why| {
                let errors =
                    syntax::errors(&place.real, &text).ok_or_else(|| self.unsupported(place, &why));
                fallback = Some(why);
                errors
            })?;
            lines.extend(found.iter().map(|diagnostic| diagnostic.describe(&place.shown)));
        }
        lines.extend(
            places
                .get(MAX_CHECKED)
                .map(|_| format!("[Only {MAX_CHECKED} files were checked. Name the others.]")),
        );
        Ok((lines, fallback))
    }
}
