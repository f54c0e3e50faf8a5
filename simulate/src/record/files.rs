//! Finds what each file held when a recorded call used it. The log has only hashes: the content
//! comes from the checkpoint store, or from the workspace if the file is still the same.

use std::collections::{BTreeSet, HashMap};
use std::fs;

use praisonai_state::diff::ChangeKind;
use praisonai_state::event::{Checkpoint, Outcome, ToolCompleted, Version};
use praisonai_state::{Call, Event, EventKind};
use praisonai_tools::Workspace;
use regex::Regex;
use serde_json::{Map, Value};

use super::project::Project;
use super::script::LEFT_OUT;
use crate::effects::{is_path, path_argument};
use crate::files::check_inside_workspace;

const MAX_BYTES: usize = 1 << 20;

/// A file's content, or `None` where there is no file.
pub(super) type Content = Option<String>;

/// What must happen in the replay before a call, for it to find its file as it did.
pub(super) enum Preparation {
    /// The file is right already.
    Nothing,
    /// The file must be given this content.
    Change(Content),
}

/// The version that a call found its file in.
struct Sighting<'a> {
    /// The event with the call's result.
    seq: u64,
    /// This is `None` if there was no file.
    hash: Option<&'a str>,
}

/// What is known of a file in the replay's workspace.
enum Replayed {
    Holds(Content),
    /// The replay has used it, and what it holds now is not known.
    Unknown,
}

pub(super) struct Files<'a> {
    workspace: &'a Workspace,
    project: Option<&'a Project>,
    secret: Regex,
    /// The sightings of each path, oldest first.
    sightings: HashMap<&'a str, Vec<Sighting<'a>>>,
    /// The files that the replay has used so far.
    replayed: HashMap<String, Replayed>,
    /// The files that hooks have changed. A replay may run those hooks or not, so it cannot be held
    /// to these files, and each gets no more than one real call from then on.
    pub(super) hooked: BTreeSet<String>,
    /// Those of them that have had that call.
    given_up: BTreeSet<String>,
    /// The script's `files`.
    pub(super) initial: Map<String, Value>,
    /// The files of which the script holds any content.
    pub(super) quoted: BTreeSet<String>,
}

impl<'a> Files<'a> {
    /// Content in which `secret` matches is never taken.
    pub(super) fn new(
        events: &'a [Event],
        workspace: &'a Workspace,
        project: Option<&'a Project>,
        secret: Regex,
    ) -> Self {
        Self {
            workspace,
            project,
            secret,
            sightings: find_sightings(events),
            replayed: HashMap::new(),
            hooked: BTreeSet::new(),
            given_up: BTreeSet::new(),
            initial: Map::new(),
            quoted: BTreeSet::new(),
        }
    }

    /// Says whether the script may hold content of a file, and if so lists the file as quoted.
    pub(super) fn quote(&mut self, name: &str) -> bool {
        // The name of an attachment may end in a range of lines, as in `a.rs:10-20`.
        let path = name.split(':').next().unwrap_or(name);
        if self.is_secret(path) {
            return false;
        }
        self.quoted.insert(name.to_owned());
        true
    }

    /// Blanks the other arguments of a call on a secret file, because those of an edit quote it.
    pub(super) fn censor(&self, call: &mut Call) {
        if !path_argument(&call.arguments).is_some_and(|path| self.is_secret(path)) {
            return;
        }
        for (name, value) in &mut call.arguments {
            if !is_path(name) && value.is_string() {
                *value = LEFT_OUT.into();
            }
        }
    }

    /// Arranges for the replay's file to be as this call found it. Gives `None` if that content
    /// cannot be had, so that the call must be played back.
    pub(super) fn prepare(&mut self, seq: u64, done: &ToolCompleted) -> Option<Preparation> {
        let path = &done.target;
        if check_inside_workspace(path).is_err() || self.is_setup_file(path) || !self.quote(path) {
            return None;
        }
        if self.hooked.contains(path) && !self.given_up.insert(path.clone()) {
            return None;
        }
        let Some(found) = self.content_found_by(seq, done) else {
            tracing::debug!(path, seq, "a call is played back: its file's content is not known");
            return None;
        };
        match self.replayed.insert(path.clone(), Replayed::Holds(found.clone())) {
            Some(Replayed::Holds(held)) if held == found => Some(Preparation::Nothing),
            Some(_) => Some(Preparation::Change(found)),
            // The project may have the file by now, if only because the session made it.
            None if found.is_none() && self.project.is_some() => Some(Preparation::Change(None)),
            None => {
                if let Some(content) = found {
                    self.initial.insert(path.clone(), content.into());
                }
                Some(Preparation::Nothing)
            }
        }
    }

    /// Notes the version that a call left. Gives its content, if the replay can be held to that.
    pub(super) fn track(&mut self, path: &str, hash: Option<&str>) -> Option<Content> {
        let content = self.content_of(path, hash);
        let replayed = content.clone().map_or(Replayed::Unknown, Replayed::Holds);
        self.replayed.insert(path.to_owned(), replayed);
        content
    }

    /// Forgets what the replay's files hold, after something that may have changed any of them.
    pub(super) fn lose_track(&mut self) {
        for replayed in self.replayed.values_mut() {
            *replayed = Replayed::Unknown;
        }
    }

    /// Makes sure that the replay has the folder in which a command ran.
    pub(super) fn add_folder(&mut self, folder: &str) {
        if let Ok(folder) = self.workspace.locate(folder)
            && folder.inside
            && folder.shown != "."
        {
            self.initial.insert(format!("{}/.keep", folder.shown), "".into());
        }
    }

    fn content_found_by(&self, seq: u64, done: &ToolCompleted) -> Option<Content> {
        let path = done.target.as_str();
        let sightings = self.sightings.get(path).map_or(&[][..], Vec::as_slice);
        let next = sightings.iter().find(|sighting| sighting.seq >= seq);
        if let Some(own) = next
            && own.seq == seq
        {
            return self.content_of(path, own.hash);
        }

        // The call saw no version, so what it found must be inferred from before and after it.
        let before = match self.replayed.get(path) {
            Some(Replayed::Holds(content)) => Some(content.clone()),
            Some(Replayed::Unknown) | None => None,
        };
        let after = || match next {
            Some(sighting) => self.content_of(path, sighting.hash),
            None => self.content_on_disk(path),
        };
        match done.result.outcome {
            // Checkpoints were off, and only the content that the replay has will do.
            Outcome::Ok => before,
            // It may have failed because of a change that came later or went again, so it is run
            // only if nothing suggests one. A file that the replay has not used yet is absent.
            Outcome::Error => {
                let after = after()?;
                if after == before.flatten() { Some(after) } else { None }
            }
            Outcome::Denied | Outcome::NotRun | Outcome::Interrupted => before.or_else(after),
        }
    }

    /// The content of the version with this hash, if it can be had and a script may hold it.
    fn content_of(&self, path: &str, hash: Option<&str>) -> Option<Content> {
        let Some(hash) = hash else { return Some(None) };
        if let Some(stored) =
            self.workspace.checkpoints.as_ref().and_then(|store| store.content(hash))
        {
            return self.harmless_text(stored).map(Some);
        }
        let on_disk = fs::read(self.workspace.root().join(path)).ok()?;
        if blake3::hash(&on_disk).to_hex().as_str() != hash {
            return None;
        }
        self.harmless_text(on_disk).map(Some)
    }

    fn content_on_disk(&self, path: &str) -> Option<Content> {
        let file = self.workspace.root().join(path);
        if !file.exists() {
            return Some(None);
        }
        self.harmless_text(fs::read(file).ok()?).map(Some)
    }

    /// Text with a secret or the workspace's path is refused: the script would have those replaced,
    /// and the file would no longer have its recorded hash.
    fn harmless_text(&self, bytes: Vec<u8>) -> Option<String> {
        let text = String::from_utf8(bytes).ok()?;
        let is_unfit = text.len() > MAX_BYTES
            || text.contains('\0')
            || text.contains(&self.shown_top())
            || self.secret.is_match(&text);
        if is_unfit { None } else { Some(text) }
    }

    /// The path that the script calls `/workspace`.
    pub(super) fn shown_top(&self) -> String {
        self.project.map_or_else(|| self.workspace.name(), |it| it.top.display().to_string())
    }

    /// Whether the replay takes a file from the project, as it then is.
    pub(super) fn is_setup_file(&self, path: &str) -> bool {
        let Some(project) = self.project else { return false };
        self.workspace.locate(path).is_ok_and(|file| project.is_setup_file(&file.real))
    }

    fn is_secret(&self, path: &str) -> bool {
        self.workspace.locate(path).is_ok_and(|path| self.workspace.is_secret(&path))
    }
}

/// A call that changes a file has a checkpoint of it. One that does not tells the version it saw.
fn find_sightings(events: &[Event]) -> HashMap<&str, Vec<Sighting<'_>>> {
    let mut checkpointed = HashMap::new();
    let mut sightings = HashMap::<_, Vec<_>>::new();
    for event in events {
        match &event.kind {
            EventKind::CheckpointTaken(taken) => {
                if let Checkpoint::Paths(paths) = &taken.checkpoint
                    && let Some((_, version)) = paths.first()
                {
                    checkpointed.insert((&event.run_id, &taken.owner.call_id), version);
                }
            }
            EventKind::ToolCallCompleted(done) => {
                let checkpoint = checkpointed.remove(&(&event.run_id, &done.call_id));
                let hash = match (checkpoint, &done.result.seen) {
                    (Some(Version::File { hash, .. }), _) => Some(&**hash),
                    (Some(_), _) => None,
                    (None, Some(seen)) if done.result.change.is_none() => seen.hash.as_deref(),
                    (None, _) if done.result.change == Some(ChangeKind::Created) => None,
                    (None, _) => continue,
                };
                let sighting = Sighting { seq: event.seq, hash };
                sightings.entry(done.target.as_str()).or_default().push(sighting);
            }
            _ => {}
        }
    }
    sightings
}
