//! How scripts are run, for `tui simulate` and `tui mutate` alike.

use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::ensure;
use praisonai::Environment;
use praisonai_simulate::Options;
use praisonai_workspace::sandbox;

use crate::cli::console;
use crate::cli::flags::Flags;

/// A failed assertion exits with 1, and anything that keeps a script from running with this.
pub const BROKEN: u8 = 2;

#[derive(clap::Args)]
pub struct Running {
    /// Start from this project, in place of any that a script names
    #[arg(long, value_name = "PATH")]
    project: Option<PathBuf>,
    /// Really run, in the sandbox, the shell commands that the script has no result for
    #[arg(long)]
    run_commands: bool,
    /// The limit for one script
    #[arg(long, default_value_t = 60.0, value_name = "SECONDS")]
    timeout: f64,
}

/// Reports what has kept the scripts from running.
pub fn broken(error: &anyhow::Error) -> ExitCode {
    console::note(&format!("Error: {}", console::describe(error)));
    ExitCode::from(BROKEN)
}

impl Running {
    pub fn options(
        &self,
        flags: &Flags,
        environment: &Environment,
        real_llm: bool,
    ) -> anyhow::Result<Options> {
        let timeout = Duration::try_from_secs_f64(self.timeout).unwrap_or_default();
        ensure!(!timeout.is_zero(), "--timeout must be a number of seconds above zero");
        let mut overrides = flags.overrides();
        ensure!(
            overrides.iter().all(|entry| entry.source != "--skills"),
            "--skills does nothing here. Name the folder in the script, as `config: {{skills: [PATH]}}`"
        );
        // These say how we print, and a script's events must not depend on that.
        overrides.retain(|entry| !["--debug", "--no-color"].contains(&entry.source.as_str()));
        let mut options =
            Options { timeout, project: self.project.clone(), overrides, ..Options::default() };
        // The user's config is read only to lend a script the real model or the real shell.
        if !real_llm && !self.run_commands {
            ensure!(
                flags.workspace.is_none(),
                "--workspace does nothing here. To run on a folder, pass --project"
            );
            return Ok(options);
        }
        let config = flags.load(environment)?;
        options.secrets = config.secrets();
        if real_llm {
            options.provider = Some(Arc::new(config.provider().clone()));
            options.model = config.model();
        }
        if self.run_commands {
            ensure!(
                sandbox::level().is_some(),
                "--run-commands needs a sandbox, and this system has none"
            );
            options.shell = Some(config.system_shell());
        }
        Ok(options)
    }
}
