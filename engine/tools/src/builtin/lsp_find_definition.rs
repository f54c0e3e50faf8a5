//! `lsp_find_definition`: where a symbol is defined.

use praisonai_code::lsp::Lookup;
use praisonai_workspace::Effect;

use crate::code_query::SymbolArguments;
use crate::{DeclaredTool, Planning};

pub(super) fn tool() -> DeclaredTool {
    let description = "Find where a symbol is defined.";
    let plan = |arguments: SymbolArguments, planning: &Planning| {
        arguments.plan(Lookup::Definition, planning)
    };
    DeclaredTool::new("lsp_find_definition", description, Effect::Read, plan).in_groups(&["lsp"])
}
