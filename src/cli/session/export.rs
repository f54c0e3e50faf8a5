//! `session export`.

use std::io::{self, IsTerminal, Write};

use anyhow::anyhow;
use praisonai::state::words::TOKEN_PATTERN;
use praisonai_runtime::sessions::{Export, Format};
use regex::Regex;
use serde_json::{Value, json};

use super::{Sessions, arguments};
use crate::cli::console;

impl Sessions<'_> {
    pub(super) fn export(&self, options: &arguments::Export) -> anyhow::Result<()> {
        let id = self.effects.store.resolve(&options.id)?;
        let export = Export::of(&self.effects.store.read(&id)?)?;
        let format = self.format(options);
        let text =
            if options.sanitise { self.sanitised(export, format)? } else { export.render(format) };
        // The log may be from a launch that did not know the key.
        let text = self.effects.secrets.redact(&text);
        if let Some(path) = &options.output {
            Export::write(&text, path, options.force).map_err(|error| anyhow!(error))?;
            return self.say(&json!({"path": path}), &format!("Exported to: {}", path.display()));
        }
        // A terminal is spared control characters, and a pipe gets the text exactly.
        if io::stdout().is_terminal() {
            console::say(text.trim_end())?;
        } else {
            io::stdout().write_all(text.as_bytes())?;
        }
        Ok(())
    }

    /// `--format` decides, or else the output's extension, or else `--json`.
    fn format(&self, options: &arguments::Export) -> Format {
        match (options.format.as_deref(), &options.output) {
            (Some("json"), _) => Format::Json,
            (Some(_), _) => Format::Markdown,
            (None, Some(path)) => Format::of(path),
            (None, None) if self.json => Format::Json,
            (None, None) => Format::Markdown,
        }
    }

    /// The export without tool results, attachments, the user's paths and what looks like a token.
    fn sanitised(&self, mut export: Export, format: Format) -> anyhow::Result<String> {
        for message in export.messages.iter_mut().filter_map(Value::as_object_mut) {
            message.retain(|field, _| field != "attachments" && field != "parts");
            if message["role"] == "tool" {
                message["content"] = "[left out]".into();
            }
        }
        let mut text = shorten_path(export.render(format), &export.ui.workspace, ".");
        if let Some(user_home) = self.config.environment().user_home() {
            text = shorten_path(text, &user_home.display().to_string(), "~");
        }
        Ok(Regex::new(TOKEN_PATTERN)?.replace_all(&text, "[token]").into_owned())
    }
}

/// The path `/` is left alone, since it would match every slash.
fn shorten_path(text: String, path: &str, short: &str) -> String {
    if path.len() > 1 { text.replace(path, short) } else { text }
}
