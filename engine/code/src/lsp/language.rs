//! The languages that have a server: those that are built in, and those that the user configures.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A server that the user chose for a language.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    /// The program and its arguments, quoted as in a shell.
    pub command: String,
    /// The extensions of the language's files. They are needed for a language that is not built in.
    #[serde(default)]
    pub extensions: Vec<String>,
}

struct BuiltIn {
    name: &'static str,
    extensions: &'static [&'static str],
    /// In order of preference.
    commands: &'static [&'static str],
}

const BUILT_IN: &[BuiltIn] = &[
    BuiltIn {
        name: "python",
        extensions: &["py", "pyi"],
        commands: &["pyright-langserver --stdio", "pylsp"],
    },
    BuiltIn { name: "rust", extensions: &["rs"], commands: &["rust-analyzer"] },
    BuiltIn {
        name: "typescript",
        extensions: &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
        commands: &["typescript-language-server --stdio"],
    },
    BuiltIn { name: "go", extensions: &["go"], commands: &["gopls"] },
    BuiltIn {
        name: "c",
        extensions: &["c", "h", "cc", "cpp", "cxx", "hh", "hpp"],
        commands: &["clangd --background-index=false"],
    },
];

/// The servers that are known not to run a project's own code, such as its build scripts, nor to
/// quote any file that the project includes. Every other one is taken to.
const HARMLESS_PROGRAMS: [&str; 1] = ["pyright-langserver"];

pub(super) struct Language {
    pub(super) name: String,
    extensions: Vec<String>,
    /// The commands that start a server for it, in order of preference.
    pub(super) commands: Vec<String>,
}

impl Language {
    /// The configured languages, and then the built-in ones that those do not replace.
    pub(super) fn all(configured: &BTreeMap<String, ServerConfig>) -> Vec<Self> {
        let mut languages = Vec::new();
        for (name, config) in configured {
            languages.push(Self::configured(name, config));
        }
        for built_in in BUILT_IN {
            if !configured.contains_key(built_in.name) {
                languages.push(Self {
                    name: built_in.name.to_owned(),
                    extensions: to_strings(built_in.extensions),
                    commands: to_strings(built_in.commands),
                });
            }
        }
        languages
    }

    fn configured(name: &str, config: &ServerConfig) -> Self {
        let without_dot = |extension: &String| extension.trim_start_matches('.').to_owned();
        let mut extensions: Vec<_> = config.extensions.iter().map(without_dot).collect();
        if extensions.is_empty()
            && let Some(built_in) = BUILT_IN.iter().find(|built_in| built_in.name == name)
        {
            extensions = to_strings(built_in.extensions);
        }
        Self { name: name.to_owned(), extensions, commands: vec![config.command.clone()] }
    }

    pub(super) fn covers(&self, file: &Path) -> bool {
        let Some(extension) = file.extension() else { return false };
        self.extensions.iter().any(|own| extension == own.as_str())
    }
}

fn to_strings(texts: &[&str]) -> Vec<String> {
    texts.iter().map(|text| (*text).to_owned()).collect()
}

/// Whether a program, given by name or by path, may run the project's code.
pub(super) fn runs_project_code(program: &str) -> bool {
    let name = program.rsplit('/').next().unwrap_or(program);
    !HARMLESS_PROGRAMS.contains(&name)
}

/// The protocol's name for the language of a file. For many languages that is the extension.
pub(super) fn language_id(file: &Path) -> &str {
    match file.extension().and_then(|extension| extension.to_str()).unwrap_or("") {
        "py" | "pyi" => "python",
        "rs" => "rust",
        "ts" | "mts" | "cts" => "typescript",
        "tsx" => "typescriptreact",
        "js" | "mjs" | "cjs" => "javascript",
        "jsx" => "javascriptreact",
        "h" | "cc" | "cxx" | "hh" | "hpp" => "cpp",
        "rb" => "ruby",
        other => other,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_configured_server_comes_before_the_built_in_ones() {
        let configured = json!({
            "python": {"command": "ty server"},
            "deno": {"command": "deno lsp", "extensions": [".ts"]},
        });
        let languages = Language::all(&serde_json::from_value(configured).unwrap());
        for (file, command) in [
            ("a.pyi", Some("ty server")),
            ("a.ts", Some("deno lsp")),
            ("a.js", Some("typescript-language-server --stdio")),
            ("a.txt", None),
            ("rs", None),
        ] {
            let language = languages.iter().find(|language| language.covers(Path::new(file)));
            assert_eq!(language.map(|language| language.commands.join(", ")).as_deref(), command);
        }
    }

    #[test]
    fn only_a_program_that_is_known_to_be_harmless_counts_as_that() {
        for (program, expected) in [
            ("pyright-langserver", false),
            ("/opt/bin/pyright-langserver", false),
            ("/opt/pyright-langserver/run", true),
            ("pylsp", true),
        ] {
            assert_eq!(runs_project_code(program), expected, "{program}");
        }
    }
}
