//! Slash commands. Each is declared once, here, and works alike on every frontend.

mod agents;
mod custom;
mod display;
mod general;
mod git;
mod queue;
mod sessions;
mod undo;
mod usage;
mod workspace;

use futures_util::FutureExt;
use praisonai_state::event::Level;
use praisonai_state::words::nearest;
use praisonai_state::{Input, SessionId};

pub(crate) use self::usage::timings;
use crate::Resume;
use crate::extensions::Custom;
use crate::run::Agent;
use crate::supervisor::{Ended, Supervisor, Work};

/// What a command leaves for the supervisor to do.
enum Then {
    Done,
    Print(String),
    /// Prints the result of work that may block.
    Compute(Box<dyn FnOnce() -> Result<String, String> + Send>),
    /// Work that takes long enough to be worth cancelling.
    Job(Work),
    Submit(Input),
    Steer(String),
    /// Does what a frontend could have asked for directly.
    Command(praisonai_state::Command),
    Switch(Resume),
    /// Makes a session and goes over to it, with a report.
    Enter(Box<dyn FnOnce() -> Result<(String, SessionId), String> + Send>),
    Exit,
}

impl Then {
    fn job<F: Future<Output = Ended> + Send + 'static>(
        work: impl FnOnce(Agent) -> F + Send + 'static,
    ) -> Self {
        Self::Job(Box::new(|agent| work(agent).boxed()))
    }
}

/// When a command can run.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Timing {
    Now,
    /// Once the jobs of earlier commands are done.
    InOrder,
    /// The same, but never during a turn, whose ground it would pull away.
    Idle,
}

type Handler = fn(&mut Supervisor, &str) -> Result<Then, String>;

#[derive(Clone, Copy)]
struct Builtin {
    name: &'static str,
    aliases: &'static [&'static str],
    /// How its arguments are written. Empty if it takes none.
    arguments: &'static str,
    summary: &'static str,
    timing: Timing,
    handler: Handler,
}

impl Builtin {
    const fn new(
        name: &'static str,
        arguments: &'static str,
        summary: &'static str,
        handler: Handler,
    ) -> Self {
        Self { name, aliases: &[], arguments, summary, timing: Timing::Now, handler }
    }

    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn when_idle(self) -> Self {
        Self { timing: Timing::Idle, ..self }
    }

    const fn in_order(self) -> Self {
        Self { timing: Timing::InOrder, ..self }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    fn usage(&self) -> String {
        match self.name {
            SHELL => format!("{SHELL}{}", self.arguments),
            name => format!("/{name} {}", self.arguments).trim_end().to_owned(),
        }
    }
}

/// The one command that is written without a slash.
const SHELL: &str = "!";

const BUILTINS: &[Builtin] = &[
    Builtin::new("help", "[command]", "Show the commands, or one in detail", general::help)
        .alias(&["h", "?"]),
    Builtin::new("exit", "", "Leave; the session is saved", |_, _| Ok(Then::Exit))
        .alias(&["quit", "q"]),
    Builtin::new("clear", "", "Clear the screen and the model's memory", sessions::clear)
        .alias(&["reset"])
        .when_idle(),
    Builtin::new("new", "", "Start a new session", |_, _| Ok(Then::Switch(Resume::New)))
        .when_idle(),
    Builtin::new("sessions", "", "List this project's recent sessions", sessions::list),
    Builtin::new(
        "continue",
        "[id]",
        "Continue the most recent session, or the one named",
        sessions::resume,
    )
    .when_idle(),
    Builtin::new("session", "", "Show this session, its parent and its forks", sessions::show),
    Builtin::new(
        "branch",
        "[--at N] [title]",
        "Fork this session, here or N turns back",
        sessions::branch,
    )
    .when_idle(),
    Builtin::new(
        "export",
        "[file] [--force]",
        "Write the conversation as Markdown, or JSON for a .json file",
        sessions::export,
    ),
    Builtin::new("import", "file", "Go on with a conversation from a JSON file", sessions::import)
        .when_idle(),
    Builtin::new(
        "undo",
        "[--files|--chat]",
        "Take back the last turn's files and conversation",
        undo::undo,
    )
    .when_idle(),
    Builtin::new("revert", "[n|last] [--files|--chat]", "Take back the last n turns", undo::revert)
        .when_idle(),
    Builtin::new("redo", "", "Take back the last undo", undo::redo).when_idle(),
    Builtin::new(
        "diff",
        "[--turn] [file]",
        "Show what has changed in this session, or in the last turn",
        undo::diff,
    )
    .in_order(),
    Builtin::new("model", "[name]", "Show or change the model", general::model).alias(&["m"]),
    Builtin::new("tools", "", "List the model's tools", general::tools),
    Builtin::new(
        "queue",
        "[clear|remove N|resume]",
        "Show or change the queued messages",
        queue::queue,
    ),
    Builtin::new(
        "plan",
        "[off|task]",
        "Toggle the read-only plan mode, or plan a task in it",
        workspace::plan,
    ),
    Builtin::new(
        "steer",
        "text",
        "Tell the running turn something, at its next step",
        queue::steer,
    ),
    Builtin::new("cancel", "", "Interrupt the running turn", |_, _| {
        Ok(Then::Command(praisonai_state::Command::Cancel { run_id: None }))
    }),
    Builtin::new(
        "expand",
        "[n]",
        "Show all of the last tool call's output, or of the nth last",
        display::expand,
    ),
    Builtin::new("history", "", "Show the last ten messages", display::history),
    Builtin::new("compact-display", "", "Toggle a denser display", display::dense)
        .alias(&["dense"]),
    Builtin::new("multiline", "", "Toggle whether Enter adds a line", display::multiline),
    Builtin::new("settings", "", "Show the settings of this session", display::settings),
    Builtin::new(
        "handoff",
        "agent task",
        "Hand a task to a code, research, review or docs agent",
        agents::handoff,
    ),
    Builtin::new("auto", "", "Toggle whether the model may delegate by itself", agents::auto),
    Builtin::new(
        "btw",
        "[--keep] question",
        "Ask something on the side, even during a turn",
        agents::aside,
    ),
    Builtin::new("tasks", "[id|cancel id]", "Show or stop background tasks", agents::tasks),
    Builtin::new("init", "", "Draft an AGENTS.md for this project", custom::init),
    Builtin::new("memory", "", "Show what is remembered for this project", custom::memory),
    Builtin::new("mcp", "", "Show the MCP servers", custom::mcp).in_order(),
    Builtin::new("retry", "", "Run the failed turn again", |_, _| {
        Ok(Then::Command(praisonai_state::Command::Retry { run_id: None }))
    }),
    Builtin::new("stats", "", "Show the tokens and the cost so far", usage::stats)
        .alias(&["cost", "usage", "tokens"]),
    Builtin::new("context", "", "Show what fills the model's window", usage::context).in_order(),
    Builtin::new(
        "compact",
        "",
        "Summarise the older conversation to free the window",
        usage::compact,
    )
    .when_idle(),
    Builtin::new("profile", "", "Toggle timings after each turn", usage::profile),
    Builtin::new(
        "debug",
        "",
        "Toggle copying events to async_tui_debug.log in the home",
        general::debug,
    ),
    Builtin::new(
        "status",
        "",
        "Show the mode, the sandbox and the language servers",
        workspace::status,
    ),
    Builtin::new("files", "[folder]", "List workspace files", workspace::files),
    Builtin::new("map", "[path]", "Show the most used definitions", workspace::map)
        .alias(&["repo"])
        .in_order(),
    Builtin::new("git-status", "", "Show the working tree's status", git::status).in_order(),
    Builtin::new("git-diff", "[--staged]", "Show the uncommitted diff", git::diff).in_order(),
    Builtin::new("git-log", "[n]", "Show the last commits", git::log).in_order(),
    Builtin::new(
        "git-commit",
        "[message]",
        "Stage and commit; the model writes a missing message",
        git::commit,
    )
    .alias(&["commit"])
    .when_idle(),
    Builtin::new("git-undo", "", "Undo the last commit, and keep its changes staged", git::undo)
        .when_idle(),
    Builtin::new(
        "code-review",
        "[file] [--staged]",
        "Review the uncommitted diff for bugs",
        git::code_review,
    )
    .in_order(),
    Builtin::new(
        "security-review",
        "[file] [--staged]",
        "Review the uncommitted diff for security flaws",
        git::security_review,
    )
    .in_order(),
    Builtin::new(
        SHELL,
        "command",
        "Run a shell command; !! also attaches its output",
        workspace::escape,
    )
    .in_order(),
];

fn builtin(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|command| command.names().any(|own| own.eq_ignore_ascii_case(name)))
}

/// The built-in command that a name or an alias stands for.
pub(crate) fn builtin_name(name: &str) -> Option<&'static str> {
    builtin(name).map(|command| command.name)
}

/// Each built-in command's name and what it does.
pub fn builtin_commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILTINS
        .iter()
        .filter(|command| command.name != SHELL)
        .map(|command| (command.name, command.summary))
}

/// The user's own commands. Their files are read off the engine's thread.
async fn customs(supervisor: &Supervisor) -> Vec<Custom> {
    let effects = supervisor.effects.clone();
    let found =
        praisonai_workspace::blocking(move || effects.extensions.commands(&effects.workspace))
            .await;
    supervisor
        .effects
        .extensions
        .take_problems()
        .into_iter()
        .for_each(|problem| supervisor.journal.notify(Level::Warning, problem));
    found
}

/// A name that is not known may be the prompt of a server that is still starting.
async fn find_custom(supervisor: &Supervisor, name: &str) -> Result<Custom, String> {
    let is_it = |custom: &&Custom| custom.name.eq_ignore_ascii_case(name);
    if let Some(custom) = customs(supervisor).await.iter().find(is_it) {
        return Ok(custom.clone());
    }
    supervisor.effects.extensions.mcp.settle().await;
    let customs = customs(supervisor).await;
    customs.iter().find(is_it).cloned().ok_or_else(|| {
        let names = BUILTINS
            .iter()
            .flat_map(|command| command.names())
            .map(|name| name as &str)
            .chain(customs.iter().map(|custom| custom.name.as_str()));
        let near = nearest(name, names.filter(|name| name.len() > 1))
            .map(|near| format!(" Did you mean /{near}?"))
            .unwrap_or_default();
        format!("Unknown command: /{name}.{near} /help lists them all.")
    })
}

pub(crate) fn waits_for_jobs(line: &str) -> bool {
    split(line)
        .is_some_and(|(name, _)| builtin(name).is_none_or(|command| command.timing != Timing::Now))
}

pub(crate) fn is_exit(line: &str) -> bool {
    split(line).is_some_and(|(name, _)| builtin_name(name) == Some("exit"))
}

/// The name and arguments of a slash command. A line that begins with a path is a message.
pub(crate) fn split(line: &str) -> Option<(&str, &str)> {
    if let Some(command) = line.trim().strip_prefix(SHELL).filter(|rest| !rest.starts_with('[')) {
        return Some((SHELL, command));
    }
    let line = line.trim().strip_prefix('/')?;
    let (name, arguments) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
    let is_name = name.chars().all(|c| c.is_alphanumeric() || "-_:?".contains(c));
    match name {
        _ if line.is_empty() => Some(("help", "")),
        "" => None,
        name => is_name.then_some((name, arguments.trim())),
    }
}

pub(crate) async fn run(
    supervisor: &mut Supervisor,
    typed: &str,
    name: &str,
    arguments: &str,
) -> Result<(), String> {
    let Some(command) = builtin(name) else {
        let work = custom::run(find_custom(supervisor, name).await?, typed, arguments);
        return follow(supervisor, work, typed, arguments).await;
    };
    if command.arguments.is_empty() && !arguments.is_empty() {
        return Err(format!("/{} takes no arguments.", command.name));
    }
    if command.timing == Timing::Idle && supervisor.is_busy() {
        return Err(format!(
            "/{} cannot run during a turn. Wait, or press Ctrl-C first.",
            command.name
        ));
    }
    let then = (command.handler)(supervisor, arguments)?;
    follow(supervisor, then, typed, arguments).await
}

async fn follow(
    supervisor: &mut Supervisor,
    then: Then,
    typed: &str,
    arguments: &str,
) -> Result<(), String> {
    match then {
        Then::Done => {}
        Then::Print(text) => supervisor.journal.notify(Level::Output, text),
        Then::Compute(work) => {
            // It may read this session from the log. If that is behind, the user has been told.
            supervisor.journal.commit().await.ok();
            let text = praisonai_workspace::blocking(work).await?;
            supervisor.journal.notify(Level::Output, text);
        }
        Then::Job(work) => supervisor.start_job(typed, work),
        Then::Submit(mut input) => {
            input.attachments.extend(supervisor.mentioned(arguments).await);
            supervisor.submit(input, None).await?;
        }
        Then::Steer(text) => {
            let input = Input {
                attachments: supervisor.mentioned(&text).await,
                typed: Some(typed.to_owned()),
                ..Input::new(text)
            };
            supervisor
                .submit_as(
                    input,
                    None,
                    praisonai_state::event::RunQueued { steers: true, ..Default::default() },
                )
                .await?;
        }
        Then::Command(command) => Box::pin(supervisor.dispatch(command)).await,
        Then::Switch(resume) => supervisor.switch(resume).await?,
        Then::Enter(make) => supervisor.enter(make).await?,
        Then::Exit => supervisor.shut_down(),
    }
    Ok(())
}
