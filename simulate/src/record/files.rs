//! Finds what each file held when a recorded call used it. The log has only hashes: the content comes
//! from the checkpoint store, or from the workspace if the file is still the same.

use std::collections::{BTreeSet, HashMap};

use praisonai_state::event::{Checkpoint, CheckpointTaken, Outcome, ToolCompleted, Version};
use praisonai_state::{Call, Event, EventKind};
use praisonai_tools::Workspace;
use regex::Regex;
use serde_json::{Map, Value};

use crate::files::check_inside_workspace;

const MAX_BYTES: usize = 1 << 20;

/// A file's content, or `None` where there is no file.
type Content = Option<String>;
/// A path, and what it is to hold.
pub(super) type Change = (String, Content);

pub(super) struct Files<'a> {
    workspace: &'a Workspace,
    secret: Regex,
    /// For each path, the hash that it had before each call that saw it, by the call's last event.
    sightings: HashMap<&'a str, Vec<(u64, Option<&'a str>)>>,
    /// What the replay's workspace holds. A path that it has touched but lost track of has no content.
    replayed: HashMap<String, Option<Content>>,
    pub(super) initial: Map<String, Value>,
    pub(super) held: BTreeSet<String>,
}

impl<'a> Files<'a> {
    pub(super) fn new(events: &'a [Event], workspace: &'a Workspace, secret: Regex) -> Self {
        let (mut sightings, mut before) = (HashMap::<_, Vec<_>>::new(), None);
        for event in events {
            match &event.kind {
                EventKind::CheckpointTaken(CheckpointTaken {
                    checkpoint: Checkpoint::Paths(paths),
                    ..
                }) => {
                    before = paths.first().map(|(_, version)| {
                        if let Version::File { hash, .. } = version { Some(&**hash) } else { None }
                    });
                }
                EventKind::ToolCallCompleted(done) => {
                    let read = done
                        .result
                        .seen
                        .as_ref()
                        .filter(|_| done.tool == "read_file")
                        .map(|seen| seen.hash.as_deref());
                    let missing = (done.result.outcome == Outcome::Error
                        && done.result.content.contains("does not exist"))
                    .then_some(None);
                    sightings
                        .entry(done.target.as_str())
                        .or_default()
                        .extend(before.take().or(read).or(missing).map(|hash| (event.seq, hash)));
                }
                _ => {}
            }
        }
        Self {
            workspace,
            secret,
            sightings,
            replayed: HashMap::new(),
            initial: Map::new(),
            held: BTreeSet::new(),
        }
    }

    fn is_secret(&self, path: &str) -> bool {
        self.workspace.locate(path).is_ok_and(|place| self.workspace.is_secret(&place))
    }

    /// Whether the script may hold a file's content. If so, it is listed.
    pub(super) fn hold(&mut self, path: &str) -> bool {
        let bare = path.split(':').next().unwrap_or(path);
        let may = !self.is_secret(bare);
        if may {
            self.held.insert(path.to_owned());
        }
        may
    }

    /// The arguments of an edit to a secret file quote it.
    pub(super) fn censor(&self, call: &mut Call) {
        let is_path = |name: &str| name.contains("path") || name == "file";
        let is_secret = |path: &Value| path.as_str().is_some_and(|path| self.is_secret(path));
        if call.arguments.iter().any(|(name, path)| is_path(name) && is_secret(path)) {
            for (_, value) in call
                .arguments
                .iter_mut()
                .filter(|(name, value)| !is_path(name) && value.is_string())
            {
                *value = super::LEFT_OUT.into();
            }
        }
    }

    fn text(&self, bytes: Vec<u8>) -> Option<String> {
        String::from_utf8(bytes).ok().filter(|text| {
            text.len() <= MAX_BYTES
                && !text.contains('\0')
                && !text.contains(&self.workspace.name())
                && !self.secret.is_match(text)
        })
    }

    fn content(&self, path: &str, hash: &str) -> Option<String> {
        let stored = self.workspace.checkpoints.as_ref().and_then(|store| store.content(hash));
        let on_disk = || {
            std::fs::read(self.workspace.root().join(path))
                .ok()
                .filter(|bytes| blake3::hash(bytes).to_hex().as_str() == hash)
        };
        self.text(stored.or_else(on_disk)?)
    }

    /// Makes the replay's file what it was before this call. It gives the change that this takes, if any, or
    /// `None` if the content cannot be had.
    pub(super) fn supply(&mut self, seq: u64, done: &ToolCompleted) -> Option<Option<Change>> {
        let path = &done.target;
        check_inside_workspace(path).ok().filter(|_| self.hold(path))?;
        let next = self
            .sightings
            .get(path.as_str())
            .and_then(|seen| seen.iter().find(|(at, _)| *at >= seq));
        let (now, on_disk) = (self.replayed.get(path).cloned(), self.workspace.root().join(path));
        let wanted = match (next, &now) {
            // A call that failed or was refused saw no hash, and found the file as it was last left.
            (next, Some(Some(_))) if next.is_none_or(|(at, _)| *at > seq) => return Some(None),
            (Some((_, Some(hash))), _) => Some(self.content(path, hash)?),
            (Some((_, None)), _) => None,
            (None, _) if done.result.outcome == Outcome::Ok => return None,
            (None, _) if on_disk.exists() => Some(self.text(std::fs::read(on_disk).ok()?)?),
            (None, _) => None,
        };
        self.replayed.insert(path.clone(), Some(wanted.clone()));
        Some(match now {
            None => {
                self.initial.extend(wanted.map(|content| (path.clone(), content.into())));
                None
            }
            Some(now) => (now.as_ref() != Some(&wanted)).then(|| (path.clone(), wanted)),
        })
    }

    /// The hash and content that a call left, if the replay can be held to them.
    pub(super) fn after<'d>(
        &mut self,
        done: &'d ToolCompleted,
    ) -> Option<(Option<&'d str>, Content)> {
        let hash = done.result.seen.as_ref()?.hash.as_deref();
        let content = hash.map_or(Some(None), |hash| self.content(&done.target, hash).map(Some));
        self.replayed.insert(done.target.clone(), content.clone());
        Some((hash, content?))
    }

    pub(super) fn forget(&mut self) {
        for content in self.replayed.values_mut() {
            *content = None;
        }
    }

    pub(super) fn make_folder(&mut self, folder: &str) {
        if let Ok(place) = self.workspace.locate(folder)
            && place.inside
            && place.shown != "."
        {
            self.initial.insert(format!("{}/.keep", place.shown), "".into());
        }
    }
}
