//! `praisonai acp`: builds an agent for each session that an editor opens.

use std::path::Path;
use std::process::ExitCode;

use praisonai::acp::{self, Host, Opening};
use praisonai::config::Entry;
use praisonai::state::{FailureKind, Summary};
use praisonai::{
    Builder, Environment, Failure, Link, LoadedConfig, OpenError, ProviderError, Resume,
};

use super::engine_thread::EngineThread;
use super::frontend::Frontend;
use super::launch::{Launch, first_signal};
use super::trace_file::TraceFiles;
use super::{build_agent, fetch_key, session_model};
use crate::cli::flags::Flags;
use crate::cli::{console, diagnostics, login};

/// Where a setting is from, when the client has given it.
const SOURCE: &str = "the editor";

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    flags: Flags,
    /// Do what `praisonai login` does. An editor runs this to sign you in
    #[arg(long)]
    login: bool,
}

pub fn run(arguments: &Arguments, environment: &Environment) -> anyhow::Result<ExitCode> {
    if arguments.login {
        return login::log_in(None, &arguments.flags.load(environment)?);
    }
    acp::run(&Agents { flags: &arguments.flags, environment }, &first_signal())?;
    Ok(ExitCode::SUCCESS)
}

/// The config is read for each session, so a key that was saved meanwhile counts.
struct Agents<'a> {
    flags: &'a Flags,
    environment: &'a Environment,
}

impl Agents<'_> {
    fn start(
        &self,
        Opening { session, workspace, more_folders, servers }: Opening,
    ) -> anyhow::Result<Link> {
        let mut overrides = self.flags.overrides();
        let folders: Vec<_> =
            more_folders.iter().map(|folder| folder.display().to_string()).collect();
        overrides.push(Entry::launch_folders(&folders, SOURCE));
        for (name, value) in servers {
            overrides.push(Entry {
                path: vec!["mcp".into(), "servers".into(), name],
                value,
                source: SOURCE.into(),
            });
        }
        let config = LoadedConfig::load(self.environment, Some(&workspace), &overrides)?;
        diagnostics::hide(config.secrets());
        let arguments = super::Arguments::with_flags(self.flags.clone());
        let (mut agent, _) = build_agent(&config, &arguments, Frontend::Protocol)?;
        agent.settings.keeps_to_session = true;
        let resume = session.map_or(Resume::New, |id| Resume::Id(id.to_string()));
        let model = session_model(&agent, &resume);
        // An old conversation can be read without a key.
        if resume == Resume::New {
            agent.effects.provider.check(&model)?;
        }
        fetch_key(&config, &model)?;
        let trace_files = TraceFiles::open(&config)?;
        Ok(Launch {
            agent,
            thread: EngineThread::start()?,
            resume,
            fork: false,
            interactive: false,
            trace_files,
            diagnostics_file: None,
        }
        .start()?
        .link)
    }

    fn list(&self, workspace: Option<&Path>, limit: usize) -> anyhow::Result<Vec<Summary>> {
        let Some(workspace) = workspace else {
            return Ok(self.environment.sessions()?.list(None, limit)?.sessions);
        };
        let config = LoadedConfig::load(self.environment, Some(workspace), &[])?;
        let effects = Builder::new(config.clone()).effects()?;
        let summaries = effects
            .project_session_ids()?
            .into_iter()
            .filter_map(|id| effects.store.read(&id).and_then(|log| log.summary()).ok());
        let folder = praisonai_workspace::project_of(config.workspace());
        let folder = config.workspace().strip_prefix(folder).unwrap_or(folder);
        // A project's sessions stay its own when it is moved.
        let is_here = |summary: &Summary| {
            summary.location.as_ref().is_none_or(|location| *location.folder == *folder)
        };
        let here = summaries.filter(is_here).take(limit);
        Ok(here
            .map(|summary| Summary { workspace: workspace.display().to_string(), ..summary })
            .collect())
    }

    fn try_key(&self) -> anyhow::Result<()> {
        let config = self.flags.load(self.environment)?;
        config.provider().routes().resolve(&config.model())?;
        Ok(())
    }
}

impl Host for Agents<'_> {
    fn open(&self, opening: Opening) -> Result<Link, Failure> {
        self.start(opening).map_err(|error| failure(&error))
    }

    fn sessions(&self, workspace: Option<&Path>, limit: usize) -> Result<Vec<Summary>, Failure> {
        self.list(workspace, limit).map_err(|error| failure(&error))
    }

    fn check_key(&self) -> Result<(), Failure> {
        self.try_key().map_err(|error| failure(&error))
    }
}

fn failure(error: &anyhow::Error) -> Failure {
    let kind = if error.downcast_ref::<ProviderError>().is_some_and(|error| error.is_about_key) {
        FailureKind::NoKey
    } else {
        error.downcast_ref::<OpenError>().map_or(FailureKind::Failed, OpenError::kind)
    };
    Failure::new(kind, console::describe(error))
}
