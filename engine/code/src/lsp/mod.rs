//! Language servers: which one serves a file, and starting it on first use.

mod client;
mod connection;
mod launcher;
mod watch;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;

pub use self::client::{Client, Diagnostic, Lookup, Severity, Spot};
pub use self::launcher::Launcher;
use self::launcher::Unavailable;
use praisonai_workspace::ResolvedPath;

/// How often a server that dies is started.
const MAX_STARTS: u32 = 3;
const OFF: &str = "language servers are off";

/// Each language with its file endings and its servers in order of preference. The flag marks a
/// server that runs the project's own code, such as build scripts, or quotes any file that it includes.
type Known = (&'static str, &'static [&'static str], &'static [(&'static str, bool)]);
const KNOWN: &[Known] = &[
    ("python", &["py", "pyi"], &[("pyright-langserver --stdio", false), ("pylsp", true)]),
    ("rust", &["rs"], &[("rust-analyzer", true)]),
    (
        "typescript",
        &["ts", "tsx", "mts", "cts", "js", "jsx", "mjs", "cjs"],
        &[("typescript-language-server --stdio", true)],
    ),
    ("go", &["go"], &[("gopls", true)]),
    (
        "c",
        &["c", "h", "cc", "cpp", "cxx", "hh", "hpp"],
        &[("clangd --background-index=false", true)],
    ),
];

/// A server that the user chose for a language.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerConfig {
    /// The program and its arguments, quoted as in a shell.
    pub command: String,
    /// Needed for a language that is not built in.
    #[serde(default)]
    pub extensions: Vec<String>,
}

/// By default there are none, and the tools use tree-sitter.
#[derive(Default)]
pub struct Servers {
    languages: Vec<Language>,
    launcher: Option<Launcher>,
}

struct Language {
    name: String,
    endings: Vec<String>,
    commands: Vec<(String, bool)>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    client: Option<Arc<Client>>,
    starts: u32,
    failure: Option<String>,
}

impl Servers {
    pub fn new(launcher: Launcher, chosen: &BTreeMap<String, ServerConfig>) -> Self {
        let language = |name: &str, endings: Vec<String>, commands| Language {
            name: name.to_owned(),
            endings,
            commands,
            state: Mutex::default(),
        };
        let usual_endings = |name: &str| {
            KNOWN
                .iter()
                .filter(|known| known.0 == name)
                .flat_map(|known| known.1)
                .map(|&e| e.to_owned())
                .collect()
        };
        let configured = chosen.iter().map(|(name, server)| {
            let endings: Vec<_> = server
                .extensions
                .iter()
                .map(|ending| ending.trim_start_matches('.').to_owned())
                .collect();
            // A program that is known to be harmless stays so, whatever its path and arguments.
            let program = |command: &str| {
                command
                    .split(' ')
                    .next()
                    .and_then(|path| path.rsplit('/').next())
                    .map(str::to_owned)
            };
            let harmless = KNOWN
                .iter()
                .flat_map(|known| known.2)
                .any(|(usual, runs)| !runs && program(usual) == program(&server.command));
            language(
                name,
                if endings.is_empty() { usual_endings(name) } else { endings },
                vec![(server.command.clone(), !harmless)],
            )
        });
        let usual = KNOWN.iter().filter(|known| !chosen.contains_key(known.0)).map(
            |(name, _, commands)| {
                language(
                    name,
                    usual_endings(name),
                    commands.iter().map(|(command, runs)| ((*command).to_owned(), *runs)).collect(),
                )
            },
        );
        Self { languages: configured.chain(usual).collect(), launcher: Some(launcher) }
    }

    pub fn is_enabled(&self) -> bool {
        self.launcher.is_some()
    }

    fn language(&self, file: &Path) -> Option<&Language> {
        let ending = file.extension()?.to_str()?;
        self.languages.iter().find(|language| language.endings.iter().any(|own| own == ending))
    }

    pub fn knows(&self, file: &Path) -> bool {
        self.language(file).is_some()
    }

    /// The server for a file, or why there is none.
    pub fn client(
        &self,
        place: &ResolvedPath,
        read_only: bool,
        cancel: &CancellationToken,
    ) -> Result<Arc<Client>, String> {
        let none = if self.is_enabled() {
            "no language server is configured for this kind of file"
        } else {
            OFF
        };
        self.serve(self.language(&place.real).ok_or(none)?, read_only, cancel)
    }

    fn serve(
        &self,
        language: &Language,
        read_only: bool,
        cancel: &CancellationToken,
    ) -> Result<Arc<Client>, String> {
        let launcher = self.launcher.as_ref().ok_or(OFF)?;
        let mut state = language.state.lock();
        if let Some(client) = state.client.take() {
            match client.failure() {
                None => return Ok(state.client.insert(client).clone()),
                Some(failure) => {
                    // One that hangs would hang again, and cost the full wait each time.
                    state.starts = if client.hung() { MAX_STARTS } else { state.starts };
                    state.failure = Some(failure);
                }
            }
        }
        if let Some(failure) = state.failure.as_ref().filter(|_| state.starts >= MAX_STARTS) {
            return Err(failure.clone());
        }
        let mut failure = String::new();
        for (program, arguments) in
            launcher.candidates(language, read_only).map_err(|why| why.to_string())?
        {
            match Client::start(launcher, &program, &arguments, cancel) {
                Ok(client) => {
                    state.starts += 1;
                    return Ok(state.client.insert(Arc::new(client)).clone());
                }
                Err(error) => failure = error,
            }
        }
        if !cancel.is_cancelled() {
            (state.starts, state.failure) = (MAX_STARTS, Some(failure.clone()));
        }
        Err(failure)
    }

    /// Starts each language's server, to see that it works.
    pub fn check(&self) -> Vec<(String, Result<String, String>)> {
        let check = |language: &Language| {
            let client = self.serve(language, false, &CancellationToken::new());
            let launcher = self.launcher.as_ref();
            let is_withheld = launcher.is_some_and(|launcher| {
                matches!(launcher.candidates(language, false), Err(Unavailable::Withheld(_)))
            });
            let advice =
                if is_withheld { "" } else { ". Install one, or name it under lsp.servers" };
            client.map(|client| format!("{} starts", client.name())).map_err(|why| why + advice)
        };
        self.languages.iter().map(|language| (language.name.clone(), check(language))).collect()
    }

    /// Each language, with the state of its server.
    pub fn status(&self) -> Vec<(String, String)> {
        let Some(launcher) = &self.launcher else { return Vec::new() };
        let describe = |language: &Language| match language.state.try_lock() {
            None => "starting".to_owned(),
            Some(state) => match (
                &state.client,
                state.client.as_ref().and_then(|client| client.failure()).or(state.failure.clone()),
            ) {
                (Some(client), _) if client.failure().is_none() => {
                    format!("ready ({})", client.name())
                }
                (_, Some(failure)) => format!("failed: {failure}"),
                _ => match launcher.candidates(language, false) {
                    Ok(found) => format!("not_started ({})", found[0].0.display()),
                    Err(why) => format!("unavailable: {why}"),
                },
            },
        };
        self.languages.iter().map(|language| (language.name.clone(), describe(language))).collect()
    }
}
