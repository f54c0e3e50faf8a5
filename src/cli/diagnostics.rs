//! Shows the library's `tracing` events under `--debug`: why a file, setting or server was skipped.
//!
//! The subscriber is written here because it needs no spans, filters or formats, and
//! `tracing-subscriber` would add those to a binary whose size is most of its start-up time.

use std::collections::HashSet;
use std::fmt::{self, Write as _};
use std::fs::{File, OpenOptions};
use std::io::{self, Write as _};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use anyhow::Context;
use parking_lot::Mutex;
use praisonai::state::words::{REDACTED, TOKEN_PATTERN};
use praisonai::{Environment, Secrets};
use praisonai_frontends::view::printable;
use regex::Regex;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

/// The variables that do what `--debug` does.
const VARIABLES: [&str; 2] = ["PRAISON_DEBUG", "PRAISONAI_TUI_DEBUG"];
/// Where diagnostics go, in the home, while a frontend draws on the terminal.
const FILE_NAME: &str = "diagnostics.log";
/// A variable with one of these in its name is taken to hold a secret.
const SECRET_WORDS: [&str; 4] = ["KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A shorter value is a placeholder or a switch, and would match ordinary words.
const SHORTEST_SECRET: usize = 8;
/// How many lines are remembered, in order to leave out their repeats.
const REMEMBERED_LINES: usize = 10_000;

/// It is set only if diagnostics are on.
static OUTPUT: OnceLock<Mutex<Output>> = OnceLock::new();

/// Starts showing diagnostics on stderr, if the flag or a variable asks for them.
pub fn start(flag: bool, environment: &Environment) -> anyhow::Result<()> {
    if !flag && !VARIABLES.iter().any(|name| environment.is_on(name)) {
        return Ok(());
    }
    OUTPUT.get_or_init(Mutex::default);
    let subscriber = LineSubscriber { cleaner: Cleaner::new(environment)? };
    Ok(tracing::subscriber::set_global_default(subscriber)?)
}

/// Keeps the keys that the config gives out of later diagnostics, and their pieces too.
pub fn hide(keys: Secrets) {
    if let Some(output) = OUTPUT.get() {
        output.lock().keys = keys;
    }
}

/// Keeps diagnostics back until it is known where they may go. Dropping it lets them go to stderr.
pub struct Held(());

impl Held {
    pub fn new() -> Self {
        if let Some(output) = OUTPUT.get() {
            output.lock().destination = Destination::Held(String::new());
        }
        Self(())
    }

    /// Sends diagnostics to a file in the home, and gives its path if they are on.
    pub fn release_to_file(self, environment: &Environment) -> anyhow::Result<Option<PathBuf>> {
        let Some(output) = OUTPUT.get() else { return Ok(None) };
        let path = environment.home()?.join(FILE_NAME);
        let file = open_log(&path)
            .with_context(|| format!("Cannot write diagnostics to {}", path.display()))?;
        output.lock().release(Destination::File(file));
        Ok(Some(path))
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        if let Some(output) = OUTPUT.get() {
            output.lock().release(Destination::Stderr);
        }
    }
}

fn open_log(path: &Path) -> io::Result<File> {
    praisonai_workspace::create_private_dir(&path.with_file_name(""))?;
    let mut file = OpenOptions::new().append(true).create(true).mode(0o600).open(path)?;
    writeln!(file, "--- praisonai, process {}", std::process::id())?;
    Ok(file)
}

#[derive(Default)]
enum Destination {
    #[default]
    Stderr,
    Held(String),
    File(File),
}

#[derive(Default)]
struct Output {
    destination: Destination,
    keys: Secrets,
    /// A menu looks commands up at each key, so the same line can come very many times.
    written: HashSet<String>,
}

impl Output {
    fn write_once(&mut self, line: String) {
        if self.written.contains(&line) {
            return;
        }
        self.write(&format!("{}\n", self.keys.redact(&line)));
        if self.written.len() == REMEMBERED_LINES {
            self.written.clear();
        }
        self.written.insert(line);
    }

    /// A failure is dropped, because this is where it would have been reported.
    fn write(&mut self, text: &str) {
        match &mut self.destination {
            Destination::Stderr => drop(io::stderr().write_all(text.as_bytes())),
            Destination::Held(held) => held.push_str(text),
            Destination::File(file) => drop(file.write_all(text.as_bytes())),
        }
    }

    /// Ends a hold. Once it has ended, the destination stays.
    fn release(&mut self, destination: Destination) {
        if let Destination::Held(held) = &mut self.destination {
            let held = std::mem::take(held);
            self.destination = destination;
            self.write(&held);
        }
    }
}

/// Makes a line safe to show and to attach to a bug report.
struct Cleaner {
    /// The longest first, so that one secret inside another leaves nothing of either.
    secrets: Vec<String>,
    tokens: Regex,
}

impl Cleaner {
    fn new(environment: &Environment) -> Result<Self, regex::Error> {
        let mut secrets = Vec::new();
        for (name, value) in environment.variables() {
            let name = name.to_string_lossy().to_uppercase();
            let value = value.to_string_lossy().trim().to_owned();
            if SECRET_WORDS.iter().any(|word| name.contains(word)) && value.len() >= SHORTEST_SECRET
            {
                secrets.push(value);
            }
        }
        secrets.sort_by_cached_key(|secret| std::cmp::Reverse(secret.len() as u64));
        Ok(Self { secrets, tokens: Regex::new(TOKEN_PATTERN)? })
    }

    fn clean(&self, line: &str) -> String {
        let mut line = super::console::hide_url_password(line);
        for secret in &self.secrets {
            line = line.replace(secret, REDACTED);
        }
        // A line break in a file's name must not pass for another diagnostic.
        printable(&self.tokens.replace_all(&line, REDACTED)).replace('\n', "\\n")
    }
}

struct LineSubscriber {
    cleaner: Cleaner,
}

impl Subscriber for LineSubscriber {
    /// Other crates' events are left out. Those of HTTP and MCP clients can hold whole requests.
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && metadata.target().starts_with("praisonai")
    }

    fn event(&self, event: &Event<'_>) {
        let mut fields = Fields::default();
        event.record(&mut fields);
        let crate_name = event.metadata().target().split("::").next().unwrap_or_default();
        let part = crate_name.trim_start_matches("praisonai_");
        let line =
            self.cleaner.clean(&format!("debug: {part}: {}{}", fields.message, fields.others));
        if let Some(output) = OUTPUT.get() {
            output.lock().write_once(line);
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}

/// An event's message, and its other fields as ` name=value`.
#[derive(Default)]
struct Fields {
    message: String,
    others: String,
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        match field.name() {
            "message" => write!(self.message, "{value:?}").ok(),
            name => write!(self.others, " {name}={value:?}").ok(),
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_shows_no_secret_and_no_control_character() {
        let variables =
            [("MY_TOKEN", "hunter2hunter2"), ("SHORT_KEY", "on"), ("USER", "ada-lovelace")];
        let cleaner = Cleaner::new(&Environment::from_variables(variables)).unwrap();
        for (line, cleaned) in [
            ("sent hunter2hunter2", "sent [redacted API key]"),
            ("sent ghp_0123456789abcdef", "sent [redacted API key]"),
            ("at https://ada:pw@host/mcp", "at https://ada:***@host/mcp"),
            ("on ada-lovelace", "on ada-lovelace"),
            ("a\x1b[2J\nb", "a␛[2J\\nb"),
        ] {
            assert_eq!(cleaner.clean(line), cleaned);
        }
    }
}
