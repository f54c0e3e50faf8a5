//! A conversation: picks the frontend, and joins it to an engine.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{anyhow, bail};
use praisonai_frontends::{Theme, fullscreen, headless, protocol, repl};
use praisonai_log::{Memory, Store};
use praisonai_runtime::sessions::Extent;
use praisonai_runtime::{Resume, Settings};
use praisonai_state::Command;

use crate::config::Format;
use crate::environment::Environment;
use crate::flags::Flags;
use crate::launch::Launched;
use crate::setup::Setup;
use crate::tracing::Tracer;
use crate::{attachments, console, permissions, team};

#[derive(Clone, clap::Args)]
pub struct Arguments {
    /// Answer this and exit. Piped input is attached to it
    pub prompt: Vec<String>,
    #[command(flatten)]
    pub flags: Flags,
    /// Continue this project's most recent session
    #[arg(short, long = "continue")]
    continue_last: bool,
    /// Resume the session with this id
    #[arg(short, long, value_name = "ID", alias = "resume")]
    session: Option<String>,
    /// Go on in a copy of the resumed session, and leave it as it is
    #[arg(long)]
    fork: bool,
    /// Save nothing of this conversation
    #[arg(long, conflicts_with_all = ["continue_last", "session"])]
    no_session: bool,
    /// Attach a file to the first message; `-` is stdin
    #[arg(short, long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Send this command, with the prompt as its arguments
    #[arg(long, value_name = "NAME")]
    command: Option<String>,
    /// Begin in the read-only plan mode
    #[arg(long)]
    plan: bool,
    /// Stay in the conversation, even after a prompt
    #[arg(short, long)]
    interactive: bool,
    /// Accepted for scripts: a prompt is always answered as a chat
    #[arg(long, hide = true)]
    chat: bool,
    /// Accepted for scripts: every session is saved
    #[arg(long, hide = true)]
    auto_save: bool,
}

impl Arguments {
    pub fn resuming(&self, id: String, prompt: Option<String>) -> Self {
        Self { session: Some(id), prompt: prompt.into_iter().collect(), ..self.clone() }
    }

    fn resume(&self) -> anyhow::Result<Resume> {
        Ok(match (&self.session, self.continue_last) {
            (Some(_), true) => bail!("Cannot use both --continue and --session together"),
            (Some(id), false) => Resume::Id(id.clone()),
            (None, true) => Resume::Latest,
            (None, false) if self.fork => bail!(
                "--fork requires --continue or --session to specify which session to fork from"
            ),
            (None, false) => Resume::New,
        })
    }

    /// Several words are refused, so that a mistyped subcommand is not sent to a model.
    fn prompt(&self) -> anyhow::Result<Option<String>> {
        match self.prompt.as_slice() {
            words if let Some(name) = &self.command => {
                // One word is the whole line. Of several, each stays one argument.
                let quoted = |word: &String| {
                    if words.len() > 1 && word.contains(char::is_whitespace) {
                        format!("\"{word}\"")
                    } else {
                        word.clone()
                    }
                };
                Ok(Some(format!(
                    "/{} {}",
                    name.trim_start_matches('/'),
                    words.iter().map(quoted).collect::<Vec<_>>().join(" ")
                )))
            }
            [] => Ok(None),
            [prompt] if prompt.trim().is_empty() => bail!("The prompt is empty."),
            [prompt] => Ok(Some(prompt.clone())),
            words => bail!(
                "`{}` is not a command. If this is a prompt, put it in quotes: \"{}\"",
                words[0],
                words.join(" ")
            ),
        }
    }

    /// What to send before anything is typed.
    fn opening_commands(&self, prompt: Option<String>) -> anyhow::Result<Vec<Command>> {
        let takes_stdin = self.files.iter().any(|path| path == Path::new("-"));
        if takes_stdin && prompt.is_none() {
            bail!("`-f -` needs a prompt to attach the input to.");
        }
        let mut attached =
            self.files.iter().map(|path| attachments::file(path)).collect::<Result<Vec<_>, _>>()?;
        if prompt.is_some() && !io::stdin().is_terminal() && !takes_stdin {
            attached.extend(attachments::pipe()?);
        }
        let attach = attached.into_iter().map(|attachment| Command::Attach { attachment });
        Ok(attach.chain(prompt.map(|text| Command::Input { text })).collect())
    }
}

/// What the command line has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Whatever suits the prompt and the terminal.
    Any,
    OneShot,
    FullScreen,
}

pub fn run(
    arguments: &Arguments,
    form: Form,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let (mut resume, prompt) = (arguments.resume()?, arguments.prompt()?);
    if form == Form::OneShot && prompt.is_none() {
        bail!("`run` needs a prompt, as in: praisonai run \"explain src/main.rs\"");
    }
    let team = prompt
        .as_deref()
        .filter(|prompt| arguments.command.is_none() && team::is_team(prompt))
        .map(team::load)
        .transpose()?;
    let mut flags = arguments.flags.clone();
    flags.more.extend(team.iter().flat_map(|team| team.settings.clone()));
    let mut setup = Setup::load(&flags, environment)?;
    let jsonl = setup.config().output.format == Format::Jsonl || setup.config().json_output;
    let at_terminal = io::stdin().is_terminal() && !jsonl;
    let one_shot =
        prompt.is_some() && !((arguments.interactive || form == Form::FullScreen) && at_terminal);
    let in_repl =
        at_terminal && !one_shot && io::stdout().is_terminal() && !environment.is_dumb_terminal();
    anyhow::ensure!(
        in_repl || form != Form::FullScreen,
        "The full screen needs a terminal. `praisonai chat` works in a pipe."
    );
    let by_protocol = jsonl && prompt.is_none();
    let attended = in_repl || (at_terminal && io::stderr().is_terminal());
    let interactive = attended && !one_shot;
    // From a folder inside it, a session goes on in the workspace that its paths are relative to.
    if let Some(outer) = outer_workspace(&setup, &resume).filter(|_| flags.workspace.is_none()) {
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
        can_ask: attended || by_protocol,
        plan: arguments.plan,
        can_retract: in_repl,
        early_baseline: interactive,
        ..setup.settings()?
    };
    settings.switches.extend(flags.profile.then_some(praisonai_state::event::Switch::Profile));
    let mut effects = setup.effects()?;
    if arguments.no_session {
        effects.store = Store::in_memory(Memory::default());
    }
    let mut warnings = setup.warnings();
    warnings.extend(
        interactive
            .then(|| effects.provider.check(&settings.model).err())
            .flatten()
            .map(|error| error.message),
    );
    let mut commands = arguments.opening_commands(prompt)?;
    commands
        .last_mut()
        .zip(team)
        .into_iter()
        .for_each(|(last, team)| *last = Command::Assign { input: team.input.into() });
    if let Some(name) = arguments
        .command
        .as_ref()
        .map(|name| name.trim_start_matches('/'))
        .filter(|_| setup.config().mcp.servers.is_empty())
    {
        let own = effects.extensions.commands(&effects.workspace);
        let is_known = own.iter().any(|custom| custom.name == name)
            || praisonai_runtime::builtin_commands().any(|(known, _)| known == name);
        anyhow::ensure!(is_known, "Command '{name}' not found");
    }
    if arguments.fork {
        let forked = effects
            .find(&resume)
            .map_err(anyhow::Error::from)
            .and_then(|id| Ok(effects.fork(&id.unwrap_or_default(), Extent::Whole, None)?));
        resume = match forked {
            Ok(fork) => Resume::Id(fork.to_string()),
            Err(error) if interactive => {
                warnings.push(format!("{error}\nStarting a new session."));
                Resume::New
            }
            Err(error) => return Err(error),
        };
    }
    let launched =
        Launched::start(settings, effects, &resume, interactive, warnings, Tracer::new(&setup)?)?;
    let mut preferences = setup.config().interactive.clone();
    if !(environment.allows_colour() && setup.config().output.color.0) {
        preferences.color_scheme = Theme::None;
    }

    let went_well = if in_repl {
        commands.into_iter().for_each(|command| launched.link.send(command));
        let options = repl::Options {
            history_file: environment.home()?.join(
                environment.untilde(preferences.history_file.as_deref().unwrap_or("history.jsonl")),
            ),
            saves: !arguments.no_session,
            editor: environment
                .get("VISUAL")
                .or(environment.get("EDITOR"))
                .unwrap_or("vi")
                .to_owned(),
            preferences,
        };
        if form == Form::FullScreen {
            fullscreen::run(&launched.link, &options)
        } else {
            repl::run(&launched.link, options)
        }?;
        true
    } else if by_protocol {
        protocol::run(&launched.link, commands).map_err(broken_pipe)?
    } else {
        let format = if jsonl { headless::Format::Jsonl } else { headless::Format::Plain };
        let theme = if io::stderr().is_terminal() { preferences.color_scheme } else { Theme::None };
        let options =
            headless::Options { format, commands, read_lines: !one_shot, attended, theme };
        headless::run(&launched.link, options).map_err(broken_pipe)? || interactive
    };
    Ok(match launched.signal() {
        Some(signal) => {
            console::note(&format!("Stopped by {signal}."));
            ExitCode::from(128 + signal as u8)
        }
        None => ExitCode::from(u8::from(!went_well)),
    })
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
