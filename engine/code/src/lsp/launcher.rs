//! Which programs may serve a language, given what is installed and what the user trusts.

use std::path::PathBuf;
use std::time::Duration;

use praisonai_workspace::shell::SystemShell;
use tracing::debug;

use super::LspError;
use super::language::{Language, runs_project_code};

/// How, and under what limits, language servers are started.
pub struct Launcher {
    /// Finds the programs and gives them their environment.
    pub system: SystemShell,
    /// The folder that they serve and run in.
    pub root: PathBuf,
    /// Whether the user trusts the folder.
    pub trusted: bool,
    /// The longest that any one wait for a server may take.
    pub timeout: Duration,
}

/// An installed program that may be started.
pub(super) struct Candidate {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<String>,
}

impl Launcher {
    /// Every program that may serve a language, of which there is at least one. A stub that exits
    /// at once, such as rustup's `rust-analyzer`, often comes first on the path, so all are listed.
    pub(super) fn candidates(
        &self,
        language: &Language,
        read_only: bool,
    ) -> Result<Vec<Candidate>, LspError> {
        let mut candidates = Vec::new();
        let mut names = Vec::new();
        let mut withheld = None;
        for command in &language.commands {
            let words = shlex::split(command).unwrap_or_default();
            let Some((name, arguments)) = words.split_first() else {
                return Err(LspError::BadCommand(command.clone()));
            };
            for program in self.find(name) {
                // A program inside the project is the project's code, whatever its name.
                let is_risky = runs_project_code(name) || program.starts_with(&self.root);
                if is_risky && let Err(reason) = self.permit_project_code(name, read_only) {
                    debug!("{} is skipped: {reason}", program.display());
                    withheld = Some(reason);
                    continue;
                }
                candidates.push(Candidate { program, arguments: arguments.to_vec() });
            }
            names.push(name.clone());
        }
        if candidates.is_empty() {
            return Err(withheld.unwrap_or(LspError::NotInstalled(names)));
        }
        Ok(candidates)
    }

    /// A name with a slash is a path from the root. Any other is looked for on `PATH`.
    fn find(&self, name: &str) -> Vec<PathBuf> {
        if !name.contains('/') {
            return self.system.find(name).collect();
        }
        let program = self.root.join(name);
        if program.is_file() { vec![program] } else { Vec::new() }
    }

    fn permit_project_code(&self, name: &str, read_only: bool) -> Result<(), LspError> {
        if !self.trusted {
            return Err(LspError::Untrusted(name.to_owned()));
        }
        if read_only {
            return Err(LspError::ReadOnlyTurn(name.to_owned()));
        }
        Ok(())
    }
}
