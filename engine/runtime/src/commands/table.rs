//! Every built-in command, declared once. Help and menus are made from this.

use praisonai_state::Command;

use super::{Then, agents, custom, display, general, git, queue, sessions, undo, usage, workspace};
use crate::Resume;
use crate::supervisor::Supervisor;

/// When a command can run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Timing {
    Now,
    /// Once the jobs of earlier commands are done.
    InOrder,
    /// The same, but never during a turn, whose ground it would pull away.
    Idle,
}

type Handler = fn(&mut Supervisor, &str) -> Result<Then, String>;

#[derive(Clone, Copy)]
pub(super) struct Builtin {
    pub(super) name: &'static str,
    pub(super) aliases: &'static [&'static str],
    /// How its arguments are written. Empty if it takes none.
    pub(super) arguments: &'static str,
    pub(super) summary: &'static str,
    pub(super) timing: Timing,
    /// Whether it shows what MCP servers offer, and so waits for those that are starting.
    pub(super) lists_servers: bool,
    pub(super) handler: Handler,
}

impl Builtin {
    const fn new(
        name: &'static str,
        arguments: &'static str,
        summary: &'static str,
        handler: Handler,
    ) -> Self {
        Self {
            name,
            aliases: &[],
            arguments,
            summary,
            timing: Timing::Now,
            lists_servers: false,
            handler,
        }
    }

    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn when_idle(self) -> Self {
        Self { timing: Timing::Idle, ..self }
    }

    const fn listing_servers(self) -> Self {
        Self { lists_servers: true, ..self }
    }

    const fn in_order(self) -> Self {
        Self { timing: Timing::InOrder, ..self }
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    pub(super) fn usage(&self) -> String {
        match self.name {
            SHELL => format!("{SHELL}{}", self.arguments),
            name => format!("/{name} {}", self.arguments).trim_end().to_owned(),
        }
    }
}

/// The one command that is written without a slash.
pub(super) const SHELL: &str = "!";

pub(super) const BUILTINS: &[Builtin] = &[
    Builtin::new("help", "[command]", "Show the commands, or one in detail", general::help)
        .alias(&["h", "?"])
        .listing_servers(),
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
    Builtin::new("tools", "", "List the model's tools", general::tools).listing_servers(),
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
        Ok(Then::Command(Command::Cancel { run_id: None }))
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
        Ok(Then::Command(Command::Retry { run_id: None }))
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

pub(super) fn builtin(name: &str) -> Option<&'static Builtin> {
    BUILTINS.iter().find(|command| command.names().any(|own| own.eq_ignore_ascii_case(name)))
}

/// The built-in command that a name or an alias stands for.
pub fn builtin_name(name: &str) -> Option<&'static str> {
    builtin(name).map(|command| command.name)
}

/// Each built-in command's name and what it does.
pub fn builtin_commands() -> impl Iterator<Item = (&'static str, &'static str)> {
    BUILTINS
        .iter()
        .filter(|command| command.name != SHELL)
        .map(|command| (command.name, command.summary))
}
