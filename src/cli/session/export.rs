//! `session export`.

use std::io::{self, IsTerminal, Write};

use anyhow::anyhow;
use praisonai_log::Log;
use praisonai_runtime::sessions::{Export, Format, trajectory};
use serde_json::{Value, json};

use super::{Sessions, arguments};
use crate::cli::console;
use crate::cli::sanitise::{Sanitiser, each_event};

impl Sessions<'_> {
    pub(super) fn export(&self, options: &arguments::Export) -> anyhow::Result<()> {
        let log = self.open(&options.id)?;
        let mut text = if options.format.as_deref() == Some("atif") {
            atif(&log, options.sanitise)?
        } else {
            let mut export = Export::of(&log)?;
            if options.sanitise {
                leave_out_results(&mut export);
            }
            export.render(self.format(options))
        };
        if options.sanitise {
            text =
                Sanitiser::new(&log.summary()?.workspace, self.config.environment())?.clean(&text);
        }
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
}

fn leave_out_results(export: &mut Export) {
    for message in export.messages.iter_mut().filter_map(Value::as_object_mut) {
        message.retain(|field, _| field != "attachments" && field != "parts");
        // A command's message may hold a diff, or the output of a shell command.
        if let Some(typed) = message.get("typed").cloned() {
            message["content"] = typed;
        }
        if message["role"] == "tool" {
            message["content"] = "[left out]".into();
        }
    }
}

fn atif(log: &Log, sanitise: bool) -> anyhow::Result<String> {
    let mut events = Vec::new();
    each_event(log, sanitise, &mut |event| events.push(event))?;
    Ok(format!("{:#}\n", trajectory(&events)))
}
