//! The words for what each tool does.

/// What a tool does, as far as its calls are shown differently.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Kind {
    Read,
    Search,
    Command,
    Checklist,
    Other,
}

/// A tool's verb in three forms, each of which its target can follow.
pub(crate) struct Verb {
    pub(crate) kind: Kind,
    pub(crate) infinitive: String,
    pub(crate) present: String,
    pub(crate) past: String,
}

impl Verb {
    pub(crate) fn of(tool: &str) -> Self {
        let read = ["read", "Reading", "Read"];
        let search = ["search", "Searching", "Searched"];
        let list = ["list", "Listing", "Listed"];
        let look_up = ["look up", "Looking up", "Looked up"];
        let check = ["check", "Checking", "Checked"];
        let load = ["load", "Loading", "Loaded"];
        let (kind, forms, object) = match tool {
            "read_file" => (Kind::Read, read, ""),
            "grep" => (Kind::Search, search, ""),
            "list_files" => (Kind::Search, list, ""),
            "lsp_list_symbols" => (Kind::Search, list, "the symbols of"),
            "lsp_find_definition" => (Kind::Search, look_up, ""),
            "lsp_find_references" => (Kind::Search, look_up, "the uses of"),
            "lsp_get_diagnostics" => (Kind::Search, check, ""),
            "recall" => (Kind::Search, search, "the conversation for"),
            "find_tools" => (Kind::Search, look_up, "tools for"),
            "execute_command" | "acp_execute_command" => {
                (Kind::Command, ["run", "Running", "Ran"], "")
            }
            "run_in_background" => (Kind::Command, ["start", "Starting", "Started"], ""),
            "todo" => (Kind::Checklist, ["update", "Updating", "Updated"], "the checklist"),
            "task_output" => (Kind::Other, check, "on"),
            "write_file" | "acp_create_file" => (Kind::Other, ["write", "Writing", "Wrote"], ""),
            "acp_edit_file" | "apply_patch" => (Kind::Other, ["edit", "Editing", "Edited"], ""),
            "acp_delete_file" => (Kind::Other, ["delete", "Deleting", "Deleted"], ""),
            "internet_search" => (Kind::Other, search, "the web for"),
            "web_fetch" => (Kind::Other, ["fetch", "Fetching", "Fetched"], ""),
            "ask_user" => (Kind::Other, ["ask", "Asking", "Asked"], ""),
            "delegate" => (Kind::Other, ["delegate", "Delegating", "Delegated"], ""),
            "load_skill" => (Kind::Other, load, "the skill"),
            "remember" => (Kind::Other, ["remember", "Remembering", "Remembered"], ""),
            other => (Kind::Other, ["call", "Calling", "Called"], other),
        };
        let object = match object.strip_prefix("mcp__") {
            Some(name) => name.replacen("__", "/", 1),
            None => praisonai_state::words::excerpt(object, 100),
        };
        let [infinitive, present, past] =
            forms.map(|form| format!("{form} {object}").trim_end().to_owned());
        Self { kind, infinitive, present, past }
    }
}
