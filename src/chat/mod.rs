//! A conversation: picks the frontend, and joins it to an engine.

mod arguments;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{anyhow, bail, ensure};
use praisonai_frontends::{Link, Theme, fullscreen, headless, protocol, repl};
use praisonai_log::{Memory, Store};
use praisonai_runtime::{Effects, Resume, Settings};
use praisonai_state::Command;
use praisonai_state::event::Switch;

pub use self::arguments::Arguments;
use crate::config::Format;
use crate::environment::Environment;
use crate::launch::{Launch, Launched};
use crate::setup::Setup;
use crate::tracing::Tracer;
use crate::{console, permissions, team};

/// What the command line has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Whatever suits the prompt and the terminal.
    Any,
    OneShot,
    FullScreen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Frontend {
    Repl,
    FullScreen,
    Protocol,
    Headless {
        format: headless::Format,
        /// Whether it ends with the prompt's answer.
        one_shot: bool,
        /// Whether a person is there to be asked.
        attended: bool,
    },
}

impl Frontend {
    fn choose(
        arguments: &Arguments,
        form: Form,
        has_prompt: bool,
        setup: &Setup<'_>,
    ) -> anyhow::Result<Self> {
        let config = setup.config();
        let jsonl = arguments.json || config.json_output || config.output.format == Format::Jsonl;
        let at_terminal = io::stdin().is_terminal() && !jsonl;
        let stays = at_terminal && (arguments.interactive || form == Form::FullScreen);
        let one_shot = has_prompt && !stays;
        let can_draw =
            at_terminal && io::stdout().is_terminal() && !setup.environment.is_dumb_terminal();
        Ok(match form {
            Form::FullScreen if can_draw => Self::FullScreen,
            Form::FullScreen => {
                bail!("The full screen needs a terminal. `praisonai chat` works in a pipe.")
            }
            _ if can_draw && !one_shot => Self::Repl,
            _ if jsonl && !has_prompt => Self::Protocol,
            _ => Self::Headless {
                format: if jsonl { headless::Format::Jsonl } else { headless::Format::Plain },
                one_shot,
                attended: at_terminal && io::stderr().is_terminal(),
            },
        })
    }

    /// Whether a person is there, and stays for more than one answer.
    fn is_interactive(self) -> bool {
        matches!(
            self,
            Self::Repl | Self::FullScreen | Self::Headless { one_shot: false, attended: true, .. }
        )
    }

    /// Runs until the conversation ends, and says whether it went well.
    fn show(
        self,
        link: &Link,
        commands: Vec<Command>,
        saves: bool,
        setup: &Setup<'_>,
    ) -> anyhow::Result<bool> {
        let (config, environment) = (setup.config(), setup.environment);
        let mut preferences = config.interactive.clone();
        if !(environment.allows_colour() && config.output.color.0) {
            preferences.color_scheme = Theme::None;
        }
        match self {
            Self::Protocol => protocol::run(link, commands).map_err(broken_pipe),
            Self::Headless { format, one_shot, attended } => {
                let theme =
                    if io::stderr().is_terminal() { preferences.color_scheme } else { Theme::None };
                let (read_lines, quiet) = (!one_shot, config.output.quiet);
                let options =
                    headless::Options { format, commands, read_lines, attended, quiet, theme };
                Ok(headless::run(link, options).map_err(broken_pipe)? || self.is_interactive())
            }
            Self::Repl | Self::FullScreen => {
                for command in commands {
                    link.send(command);
                }
                let history = preferences.history_file.as_deref().unwrap_or("history.jsonl");
                let editor = environment.get("VISUAL").or(environment.get("EDITOR"));
                let options = repl::Options {
                    history_file: environment.home()?.join(environment.untilde(history)),
                    saves,
                    editor: editor.unwrap_or("vi").to_owned(),
                    preferences,
                };
                if self == Self::Repl {
                    repl::run(link, options)
                } else {
                    fullscreen::run(link, &options)
                }?;
                Ok(true)
            }
        }
    }
}

pub fn run(
    arguments: &Arguments,
    form: Form,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let (resume, prompt) = (arguments.resume()?, arguments.prompt()?);
    ensure!(
        prompt.is_some() || !(form == Form::OneShot || arguments.print),
        "One answer needs a prompt, as in: praisonai run \"explain src/main.rs\""
    );
    let team_file =
        prompt.as_deref().filter(|prompt| arguments.command.is_none() && team::is_team(prompt));
    let team = team_file.map(team::load).transpose()?;
    let mut flags = arguments.flags.clone();
    flags.more.extend(team.iter().flat_map(|team| team.settings.clone()));
    let mut setup = Setup::load(&flags, environment)?;
    let frontend = Frontend::choose(arguments, form, prompt.is_some(), &setup)?;
    let interactive = frontend.is_interactive();
    // From a folder inside it, a session goes on in the workspace that its paths are relative to.
    if flags.workspace.is_none()
        && let Some(outer) = outer_workspace(&setup, &resume)
    {
        flags.workspace = Some(outer);
        setup = Setup::load(&flags, environment)?;
    }
    if interactive
        && setup.loaded.trust.withholds()
        && permissions::ask_for_trust(&setup.loaded.trust)?
    {
        setup = Setup::load(&flags, environment)?;
    }

    let mut settings = Settings {
        can_ask: !matches!(frontend, Frontend::Headless { attended: false, .. }),
        plan: arguments.plan,
        can_retract: matches!(frontend, Frontend::Repl | Frontend::FullScreen),
        early_baseline: interactive,
        ..setup.settings()?
    };
    settings.switches.extend(flags.profile.then_some(Switch::Profile));
    let mut effects = setup.effects()?;
    if arguments.no_session {
        effects.store = Store::in_memory(Memory::default());
    }
    let mut warnings = setup.warnings();
    if interactive && let Err(error) = effects.provider.check(&settings.model) {
        warnings.push(error.message);
    }
    let mut commands = arguments.opening_commands(prompt)?;
    if let (Some(last), Some(team)) = (commands.last_mut(), team) {
        *last = Command::Assign { input: team.input.into() };
    }
    // A server's prompts are known only once it has started.
    if let Some(name) = &arguments.command
        && setup.config().mcp.servers.is_empty()
    {
        check_command(name.trim_start_matches('/'), &effects)?;
    }

    let (fork, tracer) = (arguments.fork, Tracer::new(&setup)?);
    let launched =
        Launched::start(Launch { settings, effects, resume, fork, interactive, warnings, tracer })?;
    let went_well = frontend.show(&launched.link, commands, !arguments.no_session, &setup)?;
    Ok(match launched.signal() {
        Some(signal) => {
            console::note(&format!("Stopped by {signal}."));
            ExitCode::from(128 + signal as u8)
        }
        None => ExitCode::from(u8::from(!went_well)),
    })
}

fn check_command(name: &str, effects: &Effects) -> anyhow::Result<()> {
    let own = effects.extensions.commands(&effects.workspace);
    let is_known = own.iter().any(|custom| custom.name.eq_ignore_ascii_case(name))
        || praisonai_runtime::builtin_name(name).is_some();
    ensure!(is_known, "Command '{name}' not found");
    Ok(())
}

/// Unlike a listing that is cut short, a turn that is cut short is a failure.
fn broken_pipe(error: io::Error) -> anyhow::Error {
    anyhow!(
        "Stopped, because reading stdin or writing stdout failed ({error}). The session is saved."
    )
}

/// The workspace of the session to resume, if this one lies inside it. Failures are left to the resume.
fn outer_workspace(setup: &Setup<'_>, resume: &Resume) -> Option<PathBuf> {
    let effects = (*resume != Resume::New).then(|| setup.effects().ok())??;
    let outer = PathBuf::from(
        effects.store.read(&effects.find(resume).ok()??).ok()?.summary().ok()?.workspace,
    );
    let is_home = setup.environment.user_home().is_some_and(|home| home.starts_with(&outer));
    (setup.root.starts_with(&outer) && setup.root != outer && !is_home).then_some(outer)
}
