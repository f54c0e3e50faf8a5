//! A conversation's own flags, and the commands that they open it with.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use anyhow::{Context, bail};
use praisonai::{Command, CustomCommand, Resume, StructuredOutput};

use super::attachments;
use crate::cli::flags::Flags;

#[derive(Clone, Default, clap::Args)]
pub struct Arguments {
    /// Answer this and exit. Piped input is attached to it
    pub prompt: Vec<String>,
    #[command(flatten)]
    pub flags: Flags,
    /// Continue this project's most recent session
    #[arg(short, long = "continue")]
    continue_last: bool,
    /// Resume the session with this id
    #[arg(short, long, value_name = "ID", visible_alias = "resume", short_alias = 'r')]
    session: Option<String>,
    /// Go on in a copy of the resumed session, and leave it as it is
    #[arg(long, alias = "fork-session")]
    pub(super) fork: bool,
    /// Save nothing of this conversation
    #[arg(long, conflicts_with_all = ["continue_last", "session"])]
    pub(super) no_session: bool,
    /// Attach a file to the first message; `-` is stdin
    #[arg(short, long = "file", value_name = "FILE")]
    files: Vec<PathBuf>,
    /// Send this command, with the prompt as its arguments
    #[arg(long, value_name = "NAME")]
    pub(super) command: Option<String>,
    /// Begin in the read-only plan mode
    #[arg(long)]
    pub(super) plan: bool,
    /// Stay in the conversation, even after a prompt
    #[arg(short, long)]
    pub(super) interactive: bool,
    /// Answer the prompt and exit, as `run` does
    #[arg(short, long, conflicts_with = "interactive")]
    pub(super) print: bool,
    /// Make the answer a JSON value that fits the schema in this file
    #[arg(long, value_name = "FILE", conflicts_with = "interactive")]
    output_schema: Option<PathBuf>,
    /// The same, with the schema given as text
    #[arg(long, value_name = "TEXT", conflicts_with_all = ["interactive", "output_schema"])]
    json_schema: Option<String>,
    /// With stream-json, read messages from stdin as Claude Code's SDK writes them
    #[arg(long, value_name = "FORMAT", value_parser = ["text", "stream-json"])]
    input_format: Option<String>,
    /// The same as --jsonl
    #[arg(long, hide = true, conflicts_with = "output_format")]
    pub json: bool,
    /// Accepted for scripts: the model delegates only after /auto
    #[arg(long, hide = true)]
    no_autonomy: bool,
    /// Accepted for scripts: a prompt is always answered as a chat
    #[arg(long, hide = true)]
    chat: bool,
    /// Accepted for scripts: every session is saved
    #[arg(long, hide = true)]
    auto_save: bool,
}

#[derive(clap::Args)]
#[command(mut_arg("prompt", |id| id.value_name("ID").help("The session's id, or the start of it")))]
pub struct ResumeArguments {
    /// Go on with the most recent one, as -c does
    #[arg(long, conflicts_with = "prompt")]
    last: bool,
    #[command(flatten)]
    chat: Arguments,
}

impl ResumeArguments {
    /// The conversation that it stands for. With no session named, that opens with `/resume`.
    pub fn into_chat(self) -> anyhow::Result<Arguments> {
        let mut chat = self.chat;
        chat.continue_last |= self.last;
        match std::mem::take(&mut chat.prompt).as_slice() {
            [] if chat.continue_last || chat.session.is_some() => {}
            [] => {
                chat.prompt = vec!["/resume".to_owned()];
                chat.interactive = io::stdout().is_terminal();
            }
            [id] => chat.session = Some(id.clone()),
            words => bail!(
                "`resume` takes one id. If this is a prompt, put it in quotes: \"resume {}\"",
                words.join(" ")
            ),
        }
        Ok(chat)
    }
}

impl Arguments {
    pub(super) fn with_flags(flags: Flags) -> Self {
        Self { flags, ..Self::default() }
    }

    pub(super) fn has_schema(&self) -> bool {
        self.output_schema.is_some() || self.json_schema.is_some()
    }

    pub(super) fn streams_input(&self) -> bool {
        self.input_format.as_deref() == Some("stream-json")
    }

    /// The tool that takes the answer, if that must fit a schema.
    pub(super) fn structured_output(&self) -> anyhow::Result<Option<StructuredOutput>> {
        let (text, origin) = match (&self.json_schema, &self.output_schema) {
            (Some(text), _) => (text.clone(), "--json-schema".to_owned()),
            (None, Some(path)) => {
                (attachments::file(path)?.text().to_owned(), path.display().to_string())
            }
            (None, None) => return Ok(None),
        };
        Ok(Some(
            StructuredOutput::new(&text)
                .with_context(|| format!("{origin} is no usable schema"))?,
        ))
    }

    /// What is piped in, for a run that must have one prompt and was given none.
    pub(super) fn piped_prompt(&self) -> anyhow::Result<Option<String>> {
        if io::stdin().is_terminal() || self.files.iter().any(|path| path == Path::new("-")) {
            return Ok(None);
        }
        Ok(attachments::pipe()?.map(|piped| piped.text().trim_end().to_owned()))
    }

    /// The same flags, for going on with the session `id`.
    pub fn resuming(&self, id: String, prompt: Option<String>) -> Self {
        Self { session: Some(id), prompt: prompt.into_iter().collect(), ..self.clone() }
    }

    pub(super) fn resume(&self) -> anyhow::Result<Resume> {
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
    pub(super) fn prompt(&self) -> anyhow::Result<Option<String>> {
        if let Some(name) = &self.command {
            // One word is the whole line. Of several, each stays one argument.
            let arguments = match self.prompt.as_slice() {
                [line] => line.clone(),
                words => CustomCommand::join_arguments(words),
            };
            return Ok(Some(format!("/{} {arguments}", name.trim_start_matches('/'))));
        }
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
    pub(super) fn opening_commands(&self, prompt: Option<String>) -> anyhow::Result<Vec<Command>> {
        let takes_stdin = self.files.iter().any(|path| path == Path::new("-"));
        if takes_stdin && prompt.is_none() {
            bail!("`-f -` needs a prompt to attach the input to.");
        }
        let mut commands = Vec::new();
        for path in &self.files {
            commands.push(Command::Attach { attachment: attachments::file(path)? });
        }
        let Some(text) = prompt else { return Ok(commands) };
        if !io::stdin().is_terminal()
            && !takes_stdin
            && !self.streams_input()
            && let Some(attachment) = attachments::pipe()?
        {
            commands.push(Command::Attach { attachment });
        }
        commands.push(Command::Input { text });
        Ok(commands)
    }
}
