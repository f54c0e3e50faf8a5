//! A conversation: picks the frontend, starts the engine on its own thread, and joins the two.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use anyhow::{anyhow, bail};
use praisonai_frontends::headless::{self, Format};
use praisonai_frontends::{Link, repl};
use praisonai_runtime::{Effects, Engine, RandomIds, Resume, Settings, SystemClock};
use praisonai_state::event::{Level, Notice};
use praisonai_state::{ApprovalMode, Command, Update};
use praisonai_workspace::Toolbox;
use tokio::signal::unix::{SignalKind, signal};

use crate::environment::Environment;
use crate::{attachments, console};

#[derive(clap::Args)]
pub struct Arguments {
    /// Answer this and exit. Piped input is attached to it
    prompt: Option<String>,
    /// The model to use
    #[arg(short, long, visible_alias = "llm", value_name = "NAME")]
    model: Option<String>,
    /// Continue this project's most recent session
    #[arg(short, long = "continue")]
    continue_last: bool,
    /// Resume the session with this id
    #[arg(short, long, value_name = "ID")]
    session: Option<String>,
    /// The folder to work in [default: the current one]
    #[arg(short, long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Attach a file to the first message; `-` is stdin
    #[arg(short, long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Whether writes and commands are asked about: prompt, auto or reject [default: prompt]
    #[arg(long, value_name = "MODE")]
    approval: Option<ApprovalMode>,
    /// The most requests to the model in one turn [default: 250]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_steps: Option<u32>,
    /// Write events to stdout, one JSON object a line
    #[arg(long)]
    jsonl: bool,
    /// Stay in the conversation, even after a prompt
    #[arg(short, long)]
    interactive: bool,
    /// Accepted for scripts: a prompt is always answered as a chat
    #[arg(long, hide = true)]
    chat: bool,
    /// Accepted for scripts: every session is saved
    #[arg(long, hide = true)]
    auto_save: bool,
    #[arg(long, hide = true)]
    no_color: bool,
}

impl Arguments {
    fn resume(&self) -> anyhow::Result<Resume> {
        Ok(match (&self.session, self.continue_last) {
            (Some(_), true) => bail!("Cannot use both --continue and --session together"),
            (Some(id), false) => Resume::Id(id.clone()),
            (None, true) => Resume::Latest,
            (None, false) => Resume::New,
        })
    }

    fn settings(&self, can_ask: bool, environment: &Environment) -> anyhow::Result<Settings> {
        let defaults = Settings::default();
        let from_environment =
            environment.first(&["PRAISONAI_APPROVAL_MODE", "PRAISON_APPROVAL_MODE"]);
        let from_environment = from_environment
            .map(str::parse)
            .transpose()
            .map_err(|error| anyhow!("PRAISONAI_APPROVAL_MODE: {error}"))?;
        Ok(Settings {
            model: self
                .model
                .as_deref()
                .or(environment.model())
                .map_or(defaults.model, str::to_owned),
            model_is_chosen: self.model.is_some(),
            approval: self.approval.or(from_environment).unwrap_or_default(),
            can_ask,
            max_steps: self.max_steps.unwrap_or(defaults.max_steps),
        })
    }

    /// What to send before anything is typed.
    fn opening_commands(&self, one_shot: bool) -> anyhow::Result<Vec<Command>> {
        if self.prompt.as_ref().is_some_and(|prompt| prompt.trim().is_empty()) {
            bail!("The prompt is empty.");
        }
        let mut attached =
            self.files.iter().map(|path| attachments::file(path)).collect::<Result<Vec<_>, _>>()?;
        if one_shot
            && !io::stdin().is_terminal()
            && !self.files.iter().any(|path| path == Path::new("-"))
        {
            attached.extend(attachments::pipe()?);
        }
        let attach = attached.into_iter().map(|attachment| Command::Attach { attachment });
        Ok(attach.chain(self.prompt.clone().map(|text| Command::Input { text })).collect())
    }
}

pub fn run(
    arguments: Arguments,
    needs_prompt: bool,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let resume = arguments.resume()?;
    if needs_prompt && arguments.prompt.is_none() {
        bail!("`run` needs a prompt, as in: praisonai run \"explain src/main.rs\"");
    }
    let one_shot = arguments.prompt.is_some() && !arguments.interactive;
    let at_terminal = io::stdin().is_terminal() && !arguments.jsonl;
    let in_repl =
        at_terminal && !one_shot && io::stdout().is_terminal() && !environment.is_dumb_terminal();
    let attended = in_repl || (at_terminal && io::stderr().is_terminal());
    let interactive = attended && !one_shot;

    let settings = arguments.settings(attended, environment)?;
    let effects = Effects {
        provider: Arc::new(environment.provider()),
        workspace: Arc::new(environment.workspace(arguments.workspace.as_deref())?),
        tools: Toolbox::builtin(),
        store: environment.sessions()?,
        clock: Arc::new(SystemClock),
        ids: Arc::new(RandomIds),
    };
    let commands = arguments.opening_commands(one_shot)?;
    let running = start(settings, effects, &resume, interactive)?;
    let colour = environment.allows_colour() && !arguments.no_color;

    let went_well = if in_repl {
        commands.into_iter().for_each(|command| running.link.send(command));
        let options =
            repl::Options { history_file: environment.home()?.join("history.jsonl"), colour };
        repl::run(&running.link, options)?;
        true
    } else {
        let format = if arguments.jsonl { Format::Jsonl } else { Format::Plain };
        let colour = colour && io::stderr().is_terminal();
        let options =
            headless::Options { format, commands, read_lines: !one_shot, attended, colour };
        match headless::run(&running.link, options) {
            Ok(went_well) => went_well || interactive,
            Err(error) => bail!(
                "Stopped, because reading stdin or writing stdout failed ({error}). The session is saved."
            ),
        }
    };
    Ok(match running.signal.load(Ordering::Relaxed) {
        0 => u8::from(!went_well).into(),
        number => (128 + number).into(),
    })
}

struct Running {
    link: Link,
    /// The signal that ended the engine, or zero.
    signal: Arc<AtomicU8>,
}

/// A person can carry on after a failed resume. A script must not run without its context.
fn start(
    settings: Settings,
    effects: Effects,
    resume: &Resume,
    interactive: bool,
) -> anyhow::Result<Running> {
    let (sender, updates) = crossbeam_channel::unbounded();
    let listener = move |update| drop(sender.send(update));
    let open = |resume| Engine::open(settings.clone(), effects.clone(), resume, listener.clone());
    let (engine, work) = match open(resume) {
        Err(error) if interactive => {
            console::note(&format!("{error}\nStarting a new session."));
            open(&Resume::New)?
        }
        opened => opened?,
    };
    if interactive && let Err(error) = effects.provider.check(&settings.model) {
        listener(Update::Alert(Notice::new(Level::Warning, error.message)));
    }
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let ended_by = Arc::new(AtomicU8::new(0));
    for kind in [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()] {
        let _context = runtime.enter();
        let (mut arrivals, engine, ended_by) = (signal(kind)?, engine.clone(), ended_by.clone());
        runtime.spawn(async move {
            while arrivals.recv().await.is_some() {
                if interactive && kind == SignalKind::interrupt() {
                    engine.send(Command::Cancel { run_id: None });
                } else {
                    ended_by.store(kind.as_raw_value() as u8, Ordering::Relaxed);
                    engine.send(Command::Shutdown);
                }
            }
        });
    }
    std::thread::spawn(move || {
        runtime.block_on(work);
        runtime.shutdown_background();
    });
    let trace_id = engine.trace_id().clone();
    Ok(Running {
        link: Link { send: Arc::new(move |command| engine.send(command)), updates, trace_id },
        signal: ended_by,
    })
}
