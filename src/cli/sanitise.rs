//! What `--sanitise` takes out of a session that is to be shared.

use praisonai::Environment;
use praisonai::state::words::TOKEN_PATTERN;
use praisonai::state::{Event, story};
use praisonai_log::Log;
use regex::Regex;

/// Gives each event of a log to `take`, which are first [cleaned](story::Sanitiser) if `sanitise` is set.
pub fn each_event(log: &Log, sanitise: bool, take: &mut dyn FnMut(Event)) -> anyhow::Result<()> {
    let mut sanitiser = story::Sanitiser::default();
    for event in log.events(0).take_while(|_| sanitise) {
        sanitiser.preview(&event?);
    }
    for event in log.events(0) {
        let mut event = event?;
        if sanitise {
            sanitiser.clean(&mut event);
        }
        take(event);
    }
    Ok(())
}

/// Takes the user's paths, and what looks like a token, out of a text.
pub struct Sanitiser {
    /// Each path, with what stands for it.
    paths: Vec<(String, &'static str)>,
    token: Regex,
}

impl Sanitiser {
    pub fn new(workspace: &str, environment: &Environment) -> anyhow::Result<Self> {
        let mut paths = vec![(workspace.to_owned(), ".")];
        paths.extend(environment.user_home().map(|home| (home.display().to_string(), "~")));
        // The path `/` would match every slash.
        paths.retain(|(path, _)| path.len() > 1);
        Ok(Self { paths, token: Regex::new(TOKEN_PATTERN)? })
    }

    pub fn clean(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (path, short) in &self.paths {
            text = text.replace(path, short);
        }
        self.token.replace_all(&text, "[token]").into_owned()
    }
}
