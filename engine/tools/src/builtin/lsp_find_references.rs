//! `lsp_find_references`: where a symbol is used.

use praisonai_code::lsp::Lookup;
use praisonai_workspace::Effect;

use crate::code_query::SymbolArguments;
use crate::{DeclaredTool, Planning};

pub(super) fn tool() -> DeclaredTool {
    let description = "Find every use of a symbol.";
    let plan = |arguments: SymbolArguments, planning: &Planning| {
        arguments.plan(Lookup::References, planning)
    };
    DeclaredTool::new("lsp_find_references", description, Effect::Read, plan).in_groups(&["lsp"])
}
