//! What was said in sessions: `show`, `export` and `search`.

use std::io::{self, IsTerminal};
use std::path::PathBuf;

use anyhow::anyhow;
use praisonai_frontends::view::inspect;
use praisonai_runtime::sessions::{self, Export, Format};
use praisonai_state::words::{TOKEN_PATTERN, counted, excerpt};
use praisonai_state::{SessionId, Summary};
use regex::Regex;
use serde_json::{Value, json};

use super::{Selection, Sessions};
use crate::cli::console;

/// As many turns as the REPL replays.
const REPLAYED: usize = 20;

impl Sessions<'_> {
    pub(super) fn show(&self, id: &SessionId, recap: bool) -> anyhow::Result<()> {
        let log = self.effects.store.read(id)?;
        let export = Export::of(&log)?;
        let mut text = inspect::sessions(&[log.summary()?]);
        let forks = self.effects.store.forks(id)?;
        text.extend((!forks.is_empty()).then(|| format!("\nForks: {}", forks.join(", "))));
        let shown: Vec<_> = export
            .messages
            .iter()
            .filter(|message| {
                message["role"] == "user" || (!recap && message["role"] == "assistant")
            })
            .collect();
        let turns = shown.iter().enumerate().filter(|(_, message)| message["role"] == "user");
        let earlier = turns.rev().nth(REPLAYED - 1).map_or(0, |(index, _)| index);
        text += &if earlier > 0 {
            format!("\n\n… {}", counted(earlier, "earlier message"))
        } else {
            "\n".to_owned()
        };
        for message in &shown[earlier..] {
            let content =
                message.get("typed").unwrap_or(&message["content"]).as_str().unwrap_or("");
            let calls = message["tool_calls"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|call| call["function"]["name"].as_str());
            let calls: String = calls.map(|name| format!(" [tool call] {name}")).collect();
            text += &format!(
                "\n[{}] {}{calls}",
                message["role"].as_str().unwrap_or(""),
                if recap { excerpt(content, 100) } else { content.to_owned() }
            );
        }
        self.say(&serde_json::from_str(&export.render(Format::Json))?, &text)
    }

    pub(super) fn export(
        &self,
        id: &SessionId,
        format: Format,
        output: Option<PathBuf>,
        force: bool,
        sanitise: bool,
    ) -> anyhow::Result<()> {
        let mut export = Export::of(&self.effects.store.read(id)?)?;
        for message in
            export.messages.iter_mut().filter(|_| sanitise).filter_map(Value::as_object_mut)
        {
            message.retain(|field, _| field != "attachments" && field != "parts");
            if message["role"] == "tool" {
                message["content"] = "[left out]".into();
            }
        }
        let mut text = export.render(format);
        if sanitise {
            let home = self
                .config
                .environment()
                .user_home()
                .map(|home| home.display().to_string())
                .unwrap_or_default();
            let paths = [(export.ui.workspace, "."), (home, "~")];
            text = paths
                .iter()
                .filter(|(path, _)| path.len() > 1)
                .fold(text, |text, (path, short)| text.replace(path, short));
            text = Regex::new(TOKEN_PATTERN)?.replace_all(&text, "[token]").into_owned();
        }
        match output {
            Some(path) => {
                Export::write(&text, &path, force).map_err(|error| anyhow!(error))?;
                self.say(&json!({"path": path}), &format!("Exported to: {}", path.display()))
            }
            None if io::stdout().is_terminal() => Ok(console::say(text.trim_end())?),
            None => Ok(io::Write::write_all(&mut io::stdout(), text.as_bytes())?),
        }
    }

    pub(super) fn search(&self, text: &str, selection: &Selection) -> anyhow::Result<()> {
        let found = self.select(selection, usize::MAX)?.into_iter().filter_map(|session| {
            let found = self
                .effects
                .store
                .read(&session.session_id)
                .and_then(|log| sessions::search(&log, text));
            Some((
                session,
                found.inspect_err(|error| console::note(&format!("Warning: {error}"))).ok()??,
            ))
        });
        let found: Vec<_> = found.take(selection.most()).collect();
        let rows = found.iter().map(|(session, words)| {
            vec![session.session_id.to_string(), excerpt(&session.name, 30), words.clone()]
        });
        let entry = |(session, words): &(Summary, String)| {
            let Summary { session_id, name, .. } = session;
            json!({"session_id": session_id, "name": name, "match": words})
        };
        let listed: Value = found.iter().map(entry).collect();
        self.say(
            &json!({"sessions": listed}),
            &if found.is_empty() {
                "No session mentions that.".to_owned()
            } else {
                inspect::table(&["ID", "Name", "Match"], rows)
            },
        )
    }
}
