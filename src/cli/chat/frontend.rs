//! Picks the frontend that suits the command line and the terminal, and runs it.

use std::io::{self, IsTerminal};

use anyhow::{anyhow, bail};
use praisonai::config::schema::Format;
use praisonai::{
    Command, Environment, Link, LoadedConfig, Preferences, Theme, fullscreen, headless, protocol,
    repl, sdk,
};

use super::Arguments;

/// What the subcommand has asked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// Whatever suits the prompt and the terminal.
    Any,
    OneShot,
    FullScreen,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Frontend {
    Repl,
    FullScreen,
    Protocol,
    Sdk(sdk::Format),
    Headless {
        format: headless::Format,
        /// Whether it ends with the prompt's answer.
        one_shot: bool,
        /// Whether a person is there to be asked.
        attended: bool,
    },
}

impl Frontend {
    pub(super) fn choose(
        arguments: &Arguments,
        form: Form,
        has_prompt: bool,
        config: &LoadedConfig,
    ) -> anyhow::Result<Self> {
        if let Some(format) = Self::for_results(arguments, form, config) {
            return Ok(Self::Sdk(format));
        }
        if arguments.streams_input() {
            bail!("--input-format stream-json needs --output-format stream-json or json.");
        }
        let jsonl = output_format(arguments, config) == Format::Jsonl;
        let at_terminal = io::stdin().is_terminal() && !jsonl;
        let can_draw =
            at_terminal && io::stdout().is_terminal() && !is_dumb_terminal(config.environment());
        if form == Form::FullScreen {
            if !can_draw {
                bail!("The full screen needs a terminal. `praisonai chat` works in a pipe.");
            }
            return Ok(Self::FullScreen);
        }
        let one_shot = has_prompt && !(at_terminal && arguments.interactive);
        if can_draw && !one_shot {
            return Ok(Self::Repl);
        }
        if jsonl && !has_prompt {
            return Ok(Self::Protocol);
        }
        Ok(Self::Headless {
            format: if jsonl { headless::Format::Jsonl } else { headless::Format::Plain },
            one_shot,
            attended: at_terminal && io::stderr().is_terminal(),
        })
    }

    /// The format of the result, if a script has asked for one.
    pub(super) fn for_results(
        arguments: &Arguments,
        form: Form,
        config: &LoadedConfig,
    ) -> Option<sdk::Format> {
        match output_format(arguments, config) {
            _ if form == Form::FullScreen && !arguments.has_schema() => None,
            Format::Json => Some(sdk::Format::Result),
            Format::StreamJson => Some(sdk::Format::Stream),
            Format::Text if arguments.has_schema() => Some(sdk::Format::Value),
            Format::Text | Format::Jsonl => None,
        }
    }

    /// Whether it ends with the answer to one prompt.
    pub(super) fn is_one_shot(self, arguments: &Arguments) -> bool {
        matches!(self, Self::Sdk(_) | Self::Headless { one_shot: true, .. })
            && !arguments.streams_input()
    }

    /// Whether it draws on the terminal, so that it can take text back and nothing else may print.
    pub(super) fn draws(self) -> bool {
        matches!(self, Self::Repl | Self::FullScreen)
    }

    /// The colours that it draws in, if it draws.
    pub(super) fn theme(self, config: &LoadedConfig) -> Option<Theme> {
        if self.draws() { Some(preferences(config).color_scheme) } else { None }
    }

    /// Whether a person is there, and stays for more than one answer.
    pub(super) fn is_interactive(self) -> bool {
        self.draws() || matches!(self, Self::Headless { one_shot: false, attended: true, .. })
    }

    /// Whether a person or a program can answer a question.
    pub(super) fn can_ask(self) -> bool {
        !matches!(self, Self::Sdk(_) | Self::Headless { attended: false, .. })
    }

    /// Sends the opening `commands`, runs until the conversation ends, and says whether it went well.
    pub(super) fn run(
        self,
        link: &Link,
        commands: Vec<Command>,
        arguments: &Arguments,
        config: &LoadedConfig,
    ) -> anyhow::Result<bool> {
        match self {
            Self::Protocol => protocol::run(link, commands).map_err(cut_short),
            Self::Sdk(format) => {
                let options = sdk::Options {
                    format,
                    commands,
                    reads_input: arguments.streams_input(),
                    needs_value: arguments.has_schema(),
                    quiet: config.values().output.quiet,
                };
                sdk::run(link, options).map_err(cut_short)
            }
            Self::Headless { format, one_shot, attended } => {
                let theme = preferences(config).color_scheme;
                let options = headless::Options {
                    format,
                    commands,
                    read_lines: !one_shot,
                    attended,
                    quiet: config.values().output.quiet,
                    theme: if io::stderr().is_terminal() { theme } else { Theme::None },
                };
                let went_well = headless::run(link, options).map_err(cut_short)?;
                Ok(went_well || self.is_interactive())
            }
            Self::Repl | Self::FullScreen => {
                for command in commands {
                    link.send(command);
                }
                let options = terminal_options(arguments, config)?;
                if self == Self::Repl {
                    repl::run(link, options)?;
                } else {
                    fullscreen::run(link, &options)?;
                }
                Ok(true)
            }
        }
    }
}

/// A flag wins over `json_output`, which may come from a variable.
fn output_format(arguments: &Arguments, config: &LoadedConfig) -> Format {
    let values = config.values();
    let is_chosen = arguments.flags.output_format.is_some() && values.output.format != Format::Text;
    if arguments.json || (values.json_output && !is_chosen) {
        Format::Jsonl
    } else {
        values.output.format
    }
}

fn terminal_options(arguments: &Arguments, config: &LoadedConfig) -> anyhow::Result<repl::Options> {
    let environment = config.environment();
    let preferences = preferences(config);
    let history = preferences.history_file.as_deref().unwrap_or("history.jsonl");
    let editor = environment.get("VISUAL").or(environment.get("EDITOR")).unwrap_or("vi");
    Ok(repl::Options {
        history_file: environment.home()?.join(environment.expand_tilde(history)),
        saves: !arguments.no_session,
        secrets: config.secrets(),
        editor: editor.to_owned(),
        preferences,
    })
}

/// The user's preferences, without colour if anything forbids it.
fn preferences(config: &LoadedConfig) -> Preferences {
    let environment = config.environment();
    let mut preferences = config.values().interactive.clone();
    let terminal_has_colour =
        environment.get("NO_COLOR").is_none() && !is_dumb_terminal(environment);
    if !terminal_has_colour || !config.values().output.color.0 {
        preferences.color_scheme = Theme::None;
    }
    preferences
}

fn is_dumb_terminal(environment: &Environment) -> bool {
    matches!(environment.get("TERM"), Some("dumb" | "cons25" | "emacs"))
}

/// Unlike a listing that is cut short, a turn that is cut short is a failure. So the error is made
/// into text, and is no longer taken for a harmless broken pipe.
fn cut_short(error: io::Error) -> anyhow::Error {
    anyhow!(
        "Stopped, because reading stdin or writing stdout failed ({error}). The session is saved."
    )
}
