//! Which programs may serve a language, given what is installed and what the user trusts.

use std::path::PathBuf;
use std::time::Duration;

use super::Language;
use praisonai_workspace::shell::SystemShell;

pub struct Launcher {
    pub system: SystemShell,
    pub root: PathBuf,
    /// Whether the user trusts the folder.
    pub trusted: bool,
    pub timeout: Duration,
}

#[derive(thiserror::Error, Debug)]
pub(super) enum Unavailable {
    #[error("{0}")]
    Missing(String),
    /// It is installed, and may not be started.
    #[error("{0}")]
    Withheld(String),
}

impl Launcher {
    /// Every installed program that may serve a language. A stub that exits at once, such as rustup's
    /// `rust-analyzer`, often stands first on the path, so all of them are tried.
    pub(super) fn candidates(
        &self,
        language: &Language,
        read_only: bool,
    ) -> Result<Vec<(PathBuf, Vec<String>)>, Unavailable> {
        let (mut found, mut names, mut withheld) = (Vec::new(), Vec::new(), None);
        for (command, runs_project_code) in &language.commands {
            let words = shlex::split(command).unwrap_or_default();
            let (name, arguments) = words
                .split_first()
                .ok_or_else(|| Unavailable::Missing(format!("`{command}` is not a command")))?;
            names.push(name.clone());
            let programs: Vec<_> = if name.contains('/') {
                Some(self.root.join(name)).into_iter().filter(|program| program.is_file()).collect()
            } else {
                self.system.find(name).collect()
            };
            for program in programs {
                let risky = *runs_project_code || program.starts_with(&self.root);
                if risky && !self.trusted {
                    withheld = Some(format!(
                        "{name} can run the project's code, so it needs `praisonai trust`"
                    ));
                } else if risky && read_only {
                    withheld = Some(format!(
                        "{name} can run the project's code, so a read-only turn does not start it"
                    ));
                } else {
                    found.push((program, arguments.to_vec()));
                }
            }
        }
        if found.is_empty() {
            Err(withheld.map_or_else(
                || Unavailable::Missing(format!("{} is not installed", names.join(" or "))),
                Unavailable::Withheld,
            ))
        } else {
            Ok(found)
        }
    }
}
