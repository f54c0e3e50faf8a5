//! The built-in tools. Their descriptions go out with every request, so each word must earn its place.

mod code;
mod command;
mod delete;
mod edit;
mod grep;
mod list;
mod read;
mod search;
mod write;

use crate::tool::Builtin;

pub(crate) const ALL: &[Builtin] = &[
    read::READ_FILE,
    list::LIST_FILES,
    grep::GREP,
    write::WRITE_FILE,
    edit::ACP_EDIT_FILE,
    delete::ACP_DELETE_FILE,
    command::EXECUTE_COMMAND,
    code::LSP_LIST_SYMBOLS,
    code::LSP_FIND_DEFINITION,
    code::LSP_FIND_REFERENCES,
    code::LSP_GET_DIAGNOSTICS,
    search::INTERNET_SEARCH,
    write::ACP_CREATE_FILE,
    command::ACP_EXECUTE_COMMAND,
];
