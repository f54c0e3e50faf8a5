//! Slash commands. Each is declared once, here, and works alike on every frontend.

mod general;
mod queue;
mod sessions;

use praisonai_state::event::Level;
use praisonai_state::words::nearest;

use crate::Resume;
use crate::supervisor::Supervisor;

/// What a command leaves for the supervisor to do.
enum Then {
    Done,
    Print(String),
    /// Prints the result of work that may block.
    Compute(Box<dyn FnOnce() -> Result<String, String> + Send>),
    Switch(Resume),
    Exit,
}

type Handler = fn(&mut Supervisor, &str) -> Result<Then, String>;

#[derive(Clone, Copy)]
struct Builtin {
    name: &'static str,
    aliases: &'static [&'static str],
    /// How its arguments are written. Empty if it takes none.
    arguments: &'static str,
    summary: &'static str,
    /// Whether it would pull the ground from under a running turn.
    needs_idle: bool,
    handler: Handler,
}

impl Builtin {
    const fn new(
        name: &'static str,
        arguments: &'static str,
        summary: &'static str,
        handler: Handler,
    ) -> Self {
        Self { name, aliases: &[], arguments, summary, needs_idle: false, handler }
    }

    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn when_idle(self) -> Self {
        Self { needs_idle: true, ..self }
    }

    fn names(&self) -> impl Iterator<Item = &'static str> + use<> {
        [self.name].into_iter().chain(self.aliases.iter().copied())
    }

    fn usage(&self) -> String {
        format!("/{} {}", self.name, self.arguments).trim_end().to_owned()
    }
}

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
    Builtin::new("model", "[name]", "Show or change the model", general::model).alias(&["m"]),
    Builtin::new("tools", "", "List the model's tools", general::tools),
    Builtin::new(
        "queue",
        "[clear|remove N|resume]",
        "Show or change the queued messages",
        queue::queue,
    ),
];

#[derive(Default)]
pub(crate) struct Registry {}

impl Registry {
    fn find(&self, name: &str) -> Result<&'static Builtin, String> {
        let found = BUILTINS
            .iter()
            .find(|command| command.names().any(|own| own.eq_ignore_ascii_case(name)));
        found.ok_or_else(|| {
            let near = nearest(
                name,
                BUILTINS.iter().flat_map(Builtin::names).filter(|name| name.len() > 1),
            );
            format!(
                "Unknown command: /{name}. Did you mean /{}? /help lists them all.",
                near.unwrap_or("help")
            )
        })
    }

    pub(crate) fn is_exit(&self, line: &str) -> bool {
        split(line)
            .is_some_and(|(name, _)| self.find(name).is_ok_and(|command| command.name == "exit"))
    }
}

/// The name and arguments of a slash command. A line that begins with a path is a message.
pub(crate) fn split(line: &str) -> Option<(&str, &str)> {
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
    name: &str,
    arguments: &str,
) -> Result<(), String> {
    let command = supervisor.registry.find(name)?;
    if command.arguments.is_empty() && !arguments.is_empty() {
        return Err(format!("/{} takes no arguments.", command.name));
    }
    if command.needs_idle && supervisor.is_busy() {
        return Err(format!(
            "/{} cannot run during a turn. Wait, or press Ctrl-C first.",
            command.name
        ));
    }
    match (command.handler)(supervisor, arguments)? {
        Then::Done => {}
        Then::Print(text) => supervisor.journal.notify(Level::Output, text),
        Then::Compute(work) => {
            let text = praisonai_workspace::blocking(work).await?;
            supervisor.journal.notify(Level::Output, text);
        }
        Then::Switch(resume) => supervisor.switch(resume).await?,
        Then::Exit => supervisor.shut_down(),
    }
    Ok(())
}
