//! A conversation: `praisonai`, `chat`, `run` and `tui launch`.

mod arguments;
mod attachments;
pub mod editor;
mod engine_thread;
mod frontend;
mod launch;
mod trace_file;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, ensure};
use praisonai::config::Entry;
use praisonai::config::team::Team;
use praisonai::state::event::{Switch, WorkspaceRef};
use praisonai::state::{BytePath, Summary};
use praisonai::{
    Agent, Builder, CheckpointStorage, Command, Effects, Environment, LoadedConfig, Memory, Resume,
    Store, sdk,
};
use praisonai_frontends::view;
use praisonai_runtime::custom_commands;
use praisonai_workspace::{TemporaryFolder, path_id};

pub use self::arguments::{Arguments, ResumeArguments};
use self::engine_thread::EngineThread;
pub use self::frontend::Form;
use self::frontend::Frontend;
use self::launch::Launch;
use self::trace_file::TraceFiles;
use super::{block_on, console, diagnostics, login, trust};

/// The exit code of a one-shot run in which a change to a file was refused, as nobody could be asked.
const REFUSED: u8 = 3;

pub fn run(
    arguments: &Arguments,
    form: Form,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let mut owes_result =
        matches!(arguments.flags.output_format.as_deref(), Some("json" | "stream-json"));
    let ended = converse(arguments, form, environment, &mut owes_result);
    if let (Err(error), true) = (&ended, owes_result) {
        // The error itself goes to stderr in any case.
        console::say(&view::json(&sdk::failed_launch(&console::describe(error)))).ok();
    }
    ended
}

/// `owes_result` is kept true for as long as a script waits for a result that no frontend will give.
fn converse(
    arguments: &Arguments,
    form: Form,
    environment: &Environment,
    owes_result: &mut bool,
) -> anyhow::Result<ExitCode> {
    let held_diagnostics = diagnostics::Held::new();
    let resume = arguments.resume()?;
    let mut prompt = arguments.prompt()?;
    let mut team = match &prompt {
        Some(path) if arguments.command.is_none() && Team::is_named_by(path) => {
            Some(Team::load(path)?)
        }
        _ => None,
    };
    let mut overrides = arguments.flags.overrides();
    if let Some(team) = &team {
        overrides.extend_from_slice(&team.settings);
    }
    let config = LoadedConfig::load(environment, arguments.flags.workspace.as_deref(), &overrides)?;
    let results = Frontend::for_results(arguments, form, &config);
    *owes_result = results.is_some_and(|format| format != sdk::Format::Value);
    let needs_prompt =
        form == Form::OneShot || arguments.print || results.is_some() || arguments.has_schema();
    if prompt.is_none() && needs_prompt && !arguments.streams_input() {
        let missing = "One answer needs a prompt, as in: praisonai run \"explain src/main.rs\"";
        prompt = Some(arguments.piped_prompt()?.context(missing)?);
    }
    ensure!(
        team.is_none() || !arguments.has_schema(),
        "A team's answer cannot be held to a schema."
    );
    let frontend = Frontend::choose(arguments, form, prompt.is_some(), &config)?;
    let diagnostics_file = if frontend.draws() {
        held_diagnostics.release_to_file(environment)?
    } else {
        drop(held_diagnostics);
        None
    };
    let config = reload_if_needed(config, &overrides, arguments, &resume, frontend)?;
    diagnostics::hide(config.secrets());
    let (mut agent, _temporary_folder) = build_agent(&config, arguments, frontend)?;

    if let Some(team) = &mut team {
        team.check_tools(&agent.effects.tools)?;
        let own_model = session_model(&agent, &resume);
        agent.warnings.extend(team.keep_to_provider(&config, &own_model));
    }

    fetch_key(&config, &agent.settings.model)?;
    let thread = EngineThread::start()?;
    // A resumed session has a model of its own, and a command may need none.
    if resume == Resume::New
        && prompt.as_ref().is_some_and(|text| !praisonai_runtime::is_command(text))
    {
        agent.effects.provider.connect(&agent.settings.model);
    }
    let mut commands = arguments.opening_commands(prompt)?;
    if let Some(team) = team
        && let Some(message) = commands.last_mut()
    {
        *message = Command::Assign { input: team.input.into() };
    }
    // A server's prompts are known only once it has started.
    if let Some(name) = &arguments.command
        && config.values().mcp.servers.is_empty()
    {
        check_command(name.trim_start_matches('/'), &agent)?;
    }

    let launch = Launch {
        agent,
        thread,
        resume,
        fork: arguments.fork,
        interactive: frontend.is_interactive(),
        diagnostics_file,
        trace_files: TraceFiles::open(&config)?,
    };
    let launched = launch.start()?;
    *owes_result = false;
    let went_well = frontend.run(&launched.link, commands, arguments, &config)?;
    if let Some(signal) = launched.signal() {
        console::note(&format!("Stopped by {signal}."));
        return Ok(ExitCode::from(128 + signal as u8));
    }
    if let Some(mode) =
        launched.refused_change().filter(|_| went_well && frontend.is_one_shot(arguments))
    {
        console::note(&format!(
            "A change to a file was refused, since nobody could be asked. `--approval {mode}` allows it."
        ));
        return Ok(ExitCode::from(REFUSED));
    }
    Ok(console::exit_code(went_well))
}

/// The config is read again only if the session belongs to an outer folder, or the user has just
/// trusted the project or chosen a provider.
fn reload_if_needed(
    mut config: LoadedConfig,
    overrides: &[Entry],
    arguments: &Arguments,
    resume: &Resume,
    frontend: Frontend,
) -> anyhow::Result<LoadedConfig> {
    if arguments.flags.workspace.is_none()
        && let Some(outer) = outer_workspace(&config, resume)
    {
        config = LoadedConfig::load(config.environment(), Some(&outer), overrides)?;
    }
    if frontend.is_interactive()
        && config.trust().withholds()
        && trust::ask(config.trust(), frontend.theme(&config))?
    {
        config = LoadedConfig::load(config.environment(), Some(config.workspace()), overrides)?;
    }
    if frontend.is_interactive() && login::offer(&config)? {
        config = LoadedConfig::load(config.environment(), Some(config.workspace()), overrides)?;
    }
    Ok(config)
}

/// A key that a command or a cloud gives is fetched before the first message is logged, so that it is
/// hidden there too, and while the terminal is still free for a password. The first request reports a failure.
fn fetch_key(config: &LoadedConfig, model: &str) -> std::io::Result<()> {
    if let Ok(route) = config.provider().routes().resolve(model)
        && route.fetches_key()
    {
        block_on(config.provider().fetch_key(&route))?.ok();
    }
    Ok(())
}

/// The workspace of the session to resume, if this one lies inside it. The session goes on there,
/// because its paths are relative to it.
fn outer_workspace(config: &LoadedConfig, resume: &Resume) -> Option<PathBuf> {
    if *resume == Resume::New {
        return None;
    }
    let effects = Builder::new(config.clone()).effects().ok()?;
    let summary = summary_of(&effects, resume)?;
    let location = summary.location.unwrap_or_else(|| {
        // Format 1 knew a workspace only by its path.
        let path = Path::new(&summary.workspace);
        WorkspaceRef { checkout: path_id(path), folder: BytePath::default(), path: path.into() }
    });
    let outer = effects.workspace.find(&location)?;
    let is_above = config.workspace().starts_with(&outer) && config.workspace() != outer;
    let holds_user_home =
        config.environment().user_home().is_some_and(|home| home.starts_with(&outer));
    if is_above && !holds_user_home { Some(outer) } else { None }
}

/// The model that the session will have. A resumed one keeps its own, unless the flag names another.
fn session_model(agent: &Agent, resume: &Resume) -> String {
    if !agent.settings.model_is_chosen
        && let Some(summary) = summary_of(&agent.effects, resume)
    {
        return summary.model;
    }
    agent.settings.model.clone()
}

/// What is known of the session to resume. Failures are left for the resume to report.
fn summary_of(effects: &Effects, resume: &Resume) -> Option<Summary> {
    let id = effects.find(resume).ok()??;
    effects.store.read(&id).ok()?.summary().ok()
}

/// Holds the checkpoints of a launch that stores nothing. It is not in the home, so that not even a
/// power cut leaves a file's content there.
fn temporary_folder(environment: &Environment) -> anyhow::Result<TemporaryFolder> {
    let parent = environment.temporary_folder();
    let folder = TemporaryFolder::new(&parent).with_context(|| {
        format!("Changes to files cannot be undone, as TMPDIR ({}) is unusable", parent.display())
    })?;
    std::thread::spawn(move || TemporaryFolder::sweep(&parent));
    Ok(folder)
}

/// The user's agent, told what this frontend can do. Under `--no-session` it comes with the folder
/// that holds its checkpoints.
fn build_agent(
    config: &LoadedConfig,
    arguments: &Arguments,
    frontend: Frontend,
) -> anyhow::Result<(Agent, Option<TemporaryFolder>)> {
    let mut builder = Builder::new(config.clone());
    if let Ok(program) = std::env::current_exe() {
        builder = builder.helper(program);
    }
    if let Some(tool) = arguments.structured_output()? {
        builder = builder.tool(Arc::new(tool));
    }
    let mut temporary = None;
    let mut warnings = Vec::new();
    if arguments.no_session {
        let mut storage = CheckpointStorage::Off;
        if config.values().checkpoints.auto.0 {
            match temporary_folder(config.environment()) {
                Ok(folder) => {
                    storage = CheckpointStorage::BesideSessions(folder.path().to_owned());
                    temporary = Some(folder);
                }
                Err(error) => warnings.push(format!("{error:#}")),
            }
        }
        builder = builder.store(Store::in_memory(Memory::default())).checkpoints(storage);
    }
    let mut agent = builder.build()?;
    agent.warnings.extend(warnings);
    agent.settings.can_ask = frontend.can_ask();
    agent.settings.waits_for_servers = !matches!(frontend, Frontend::Repl | Frontend::FullScreen);
    agent.settings.can_retract = frontend.draws();
    agent.settings.early_baseline = true;
    agent.settings.prunes_at_start = frontend.is_interactive();
    agent.settings.plan = arguments.plan;
    if arguments.flags.profile {
        agent.settings.switches.push(Switch::Profile);
    }
    // A person should learn of a missing key before typing. A script learns from its first request.
    if frontend.is_interactive()
        && let Err(error) = agent.effects.provider.check(&agent.settings.model)
    {
        agent.warnings.push(error.to_string());
    }
    Ok((agent, temporary))
}

fn check_command(name: &str, agent: &Agent) -> anyhow::Result<()> {
    let custom = custom_commands(&agent.effects.extensions);
    let is_known = custom.iter().any(|command| command.name.eq_ignore_ascii_case(name))
        || praisonai_runtime::builtin_name(name).is_some();
    ensure!(is_known, "Command '{name}' not found");
    Ok(())
}
