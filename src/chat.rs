//! A conversation: picks the frontend, and joins it to an engine.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::bail;
use praisonai_frontends::{headless, repl};
use praisonai_runtime::{Resume, Settings};
use praisonai_state::Command;

use crate::config::Format;
use crate::environment::Environment;
use crate::flags::Flags;
use crate::launch::Launched;
use crate::setup::Setup;
use crate::tracing::Tracer;
use crate::{attachments, permissions};

#[derive(clap::Args)]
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
    /// Attach a file to the first message; `-` is stdin
    #[arg(short, long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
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
    fn resume(&self) -> anyhow::Result<Resume> {
        Ok(match (&self.session, self.continue_last) {
            (Some(_), true) => bail!("Cannot use both --continue and --session together"),
            (Some(id), false) => Resume::Id(id.clone()),
            (None, true) => Resume::Latest,
            (None, false) => Resume::New,
        })
    }

    /// Several words are refused, so that a mistyped subcommand is not sent to a model.
    fn prompt(&self) -> anyhow::Result<Option<String>> {
        match self.prompt.as_slice() {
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

pub fn run(
    arguments: &Arguments,
    needs_prompt: bool,
    environment: &Environment,
) -> anyhow::Result<ExitCode> {
    let (resume, prompt) = (arguments.resume()?, arguments.prompt()?);
    if needs_prompt && prompt.is_none() {
        bail!("`run` needs a prompt, as in: praisonai run \"explain src/main.rs\"");
    }
    let mut setup = Setup::load(&arguments.flags, environment)?;
    let jsonl = setup.config().output.format == Format::Jsonl || setup.config().json_output;
    let at_terminal = io::stdin().is_terminal() && !jsonl;
    let one_shot = prompt.is_some() && !(arguments.interactive && at_terminal);
    let in_repl =
        at_terminal && !one_shot && io::stdout().is_terminal() && !environment.is_dumb_terminal();
    let attended = in_repl || (at_terminal && io::stderr().is_terminal());
    let interactive = attended && !one_shot;
    if interactive
        && setup.loaded.trust.withholds()
        && permissions::ask_for_trust(&setup.loaded.trust)?
    {
        setup = Setup::load(&arguments.flags, environment)?;
    }

    let settings = Settings {
        can_ask: attended,
        plan: arguments.plan,
        can_retract: in_repl,
        ..setup.settings()?
    };
    let effects = setup.effects()?;
    let mut warnings = setup.warnings();
    warnings.extend(
        interactive
            .then(|| effects.provider.check(&settings.model).err())
            .flatten()
            .map(|error| error.message),
    );
    let commands = arguments.opening_commands(prompt)?;
    let launched =
        Launched::start(settings, effects, &resume, interactive, warnings, Tracer::new(&setup)?)?;
    let colour = environment.allows_colour() && setup.config().output.color.0;

    let went_well = if in_repl {
        commands.into_iter().for_each(|command| launched.link.send(command));
        let options =
            repl::Options { history_file: environment.home()?.join("history.jsonl"), colour };
        repl::run(&launched.link, options)?;
        true
    } else {
        let format = if jsonl { headless::Format::Jsonl } else { headless::Format::Plain };
        let colour = colour && io::stderr().is_terminal();
        let options =
            headless::Options { format, commands, read_lines: !one_shot, attended, colour };
        match headless::run(&launched.link, options) {
            Ok(went_well) => went_well || interactive,
            Err(error) => bail!(
                "Stopped, because reading stdin or writing stdout failed ({error}). The session is saved."
            ),
        }
    };
    Ok(launched.signal().map_or(u8::from(!went_well), |number| 128 + number).into())
}
