//! The names of files that agents, editors and git's hooks run or obey, outside any sandbox.

/// A file or folder of one of these names is protected, with all that is in it.
pub(crate) const NAMES: &[&str] = &[
    ".praisonai",
    "praisonai.yaml",
    "praisonai.yml",
    "praison.yaml",
    "praison.yml",
    ".mcp.json",
    ".agents",
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".opencode",
    "opencode.json",
    ".envrc",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
];

pub(crate) const EDITOR_FOLDER: &str = ".vscode";
/// The files in the editor's folder that can name a program to run.
pub(crate) const EDITOR_FILES: &[&str] = &["settings.json", "tasks.json", "mcp.json"];

/// Whether a path with these lower-case components is such a file, or in such a folder.
pub(crate) fn is_settings(names: &[String]) -> bool {
    let is_editor_file =
        |pair: &[String]| pair[0] == EDITOR_FOLDER && EDITOR_FILES.contains(&pair[1].as_str());
    names.iter().any(|name| NAMES.contains(&name.as_str())) || names.windows(2).any(is_editor_file)
}
