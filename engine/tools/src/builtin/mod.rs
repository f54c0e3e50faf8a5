//! The built-in tools, one a file.
//!
//! A tool's description and the doc comments on its arguments go out with every request, so each
//! word must earn its place. rustfmt does not look for modules inside a macro, so format these files
//! with `rustfmt engine/tools/src/builtin/*.rs`.

use std::sync::Arc;

use crate::Tool;

/// Declares a module for each name, and lists what its function `tool` gives.
macro_rules! tools {
    ($($name:ident,)*) => {
        $(mod $name;)*

        pub(crate) fn all() -> Vec<Arc<dyn Tool>> {
            vec![$(Arc::new($name::tool()),)*]
        }
    };
}

// Tools are offered in this order. Changing it costs every stored session its prompt cache.
tools! {
    read_file,
    list_files,
    grep,
    write_file,
    acp_edit_file,
    acp_delete_file,
    apply_patch,
    execute_command,
    task_output,
    lsp_list_symbols,
    lsp_find_definition,
    lsp_find_references,
    lsp_get_diagnostics,
    internet_search,
    web_fetch,
    acp_create_file,
    acp_execute_command,
    todo,
    ask_user,
    run_in_background,
    load_skill,
    remember,
    delegate,
    recall,
    find_tools,
}
