//! Expected values that are kept in files beside the script, in the format of the insta crate.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{fs, io};

use praisonai_state::Secrets;
use praisonai_state::diff::ChangeKind;
use praisonai_state::words::{REDACTED, TOKEN_PATTERN};
use regex::Regex;
use serde_json::{Map, Value};

use crate::expect::difference;
use crate::files::{ReadError, read_text};

const FENCE: &str = "---\n";
const EXTENSION: &str = "snap";
/// `cargo insta review` offers a file with this extension in place of the one without `.new`.
const PROPOSAL_EXTENSION: &str = "snap.new";

/// What is done about a snapshot that is missing, or differs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SnapshotMode {
    /// The script fails.
    #[default]
    Check,
    /// The script fails, and the new value is written beside the old, for `cargo insta review`.
    Propose,
    /// The new value takes its place, unless the script fails for another reason.
    Update,
    /// Nothing: no snapshot is looked at.
    Ignore,
}

/// A snapshot that was written or removed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SnapshotUpdate {
    /// Its file.
    pub path: PathBuf,
    /// What became of it.
    pub change: ChangeKind,
    /// For a mapping, the keys whose values changed.
    pub keys: Vec<String>,
}

/// The snapshots of one run of a script.
pub(crate) struct Snapshots<'a> {
    script: &'a Path,
    mode: SnapshotMode,
    secrets: &'a Secrets,
    /// Those that were compared.
    used: Vec<PathBuf>,
    /// Those that differ, each with the whole text that its file should have.
    stale: Vec<(SnapshotUpdate, String)>,
}

/// One key of a mapping whose value is not as in the snapshot.
pub(crate) struct ChangedKey {
    pub(crate) key: String,
    /// `None` where there is no such key.
    pub(crate) before: Option<String>,
    pub(crate) after: Option<String>,
}

impl ChangedKey {
    pub(crate) fn describe(&self) -> String {
        let verb = match (&self.before, &self.after) {
            (None, _) => "is new",
            (_, None) => "is no longer in it",
            _ => "has changed",
        };
        let [before, after] =
            [&self.before, &self.after].map(|it| it.as_deref().unwrap_or_default());
        format!("{} {verb}:\n{}", self.key, difference(before, after))
    }
}

impl<'a> Snapshots<'a> {
    pub(crate) fn new(script: &'a Path, mode: SnapshotMode, secrets: &'a Secrets) -> Self {
        Self { script, mode, secrets, used: Vec::new(), stale: Vec::new() }
    }

    /// Says how the value at `place` differs from its snapshot, if that is a failure.
    pub(crate) fn compare(&mut self, name: &str, place: &str, value: &Value) -> Option<String> {
        if self.mode == SnapshotMode::Ignore {
            return None;
        }
        let path = self.path_of(name);
        self.used.push(path.clone());
        let text = self.text_of(value);
        let file = path.display();
        let mut keys = Vec::new();
        let (change, failure) = match read_content(&path) {
            Ok(stored) if stored == text => return None,
            Ok(stored) => {
                let changed = changed_keys(&stored, &text);
                let mut details: String = changed.iter().map(ChangedKey::describe).collect();
                if changed.is_empty() || !value.is_object() {
                    details = difference(&stored, &text);
                } else {
                    keys.extend(changed.into_iter().map(|changed| changed.key));
                }
                (
                    ChangeKind::Modified,
                    format!(
                        "{place} differs from {file}\n{details}If nothing else fails, `--update` accepts this."
                    ),
                )
            }
            Err(ReadError::NotFound { .. }) => (
                ChangeKind::Created,
                format!("{place} has no snapshot {file}\n`--update` writes it."),
            ),
            Err(error) => (ChangeKind::Modified, error.to_string()),
        };
        let header =
            format!("{FENCE}{}\nexpression: {}\n{FENCE}", self.source_line(), Value::from(place));
        self.stale.push((SnapshotUpdate { path, change, keys }, header + &text));
        if self.mode == SnapshotMode::Update { None } else { Some(failure) }
    }

    /// A value as its snapshot holds it, without keys or anything that looks like a well-known token.
    fn text_of(&self, value: &Value) -> String {
        static TOKEN: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(TOKEN_PATTERN).expect("the pattern is valid"));
        TOKEN.replace_all(&self.secrets.redact(&render(value)), REDACTED).trim_end().to_owned()
            + "\n"
    }

    /// How a mapping differs from its snapshot. Nothing is noted to be written.
    pub(crate) fn changed_keys(&self, name: &str, value: &Value) -> Vec<ChangedKey> {
        match read_content(&self.path_of(name)) {
            Ok(stored) if self.mode != SnapshotMode::Ignore => {
                changed_keys(&stored, &self.text_of(value))
            }
            _ => Vec::new(),
        }
    }

    /// Writes what the mode asks for, and gives the snapshots that are new, changed or gone.
    pub(crate) fn save(self, has_passed: bool) -> io::Result<Vec<SnapshotUpdate>> {
        if !matches!(self.mode, SnapshotMode::Propose | SnapshotMode::Update) {
            return Ok(Vec::new());
        }
        for path in &self.used {
            // Mostly there is no earlier proposal.
            fs::remove_file(path.with_extension(PROPOSAL_EXTENSION)).ok();
        }
        let mut updates = Vec::new();
        if self.mode == SnapshotMode::Propose {
            for (update, text) in &self.stale {
                // The failure says all that the proposal would, as in a folder that is read-only.
                if let Err(error) = fs::write(update.path.with_extension(PROPOSAL_EXTENSION), text)
                {
                    tracing::debug!(path = ?update.path, %error, "no new snapshot is proposed");
                }
            }
        } else if has_passed {
            for (update, text) in &self.stale {
                fs::write(&update.path, text)?;
                updates.push(update.clone());
            }
            for path in self.unused()? {
                fs::remove_file(&path)?;
                fs::remove_file(path.with_extension(PROPOSAL_EXTENSION)).ok();
                updates.push(SnapshotUpdate {
                    path,
                    change: ChangeKind::Deleted,
                    keys: Vec::new(),
                });
            }
        }
        Ok(updates)
    }

    /// The script's snapshots that it no longer names.
    fn unused(&self) -> io::Result<Vec<PathBuf>> {
        let start = format!("{FENCE}{}\n", self.source_line());
        let mut unused = Vec::new();
        for entry in fs::read_dir(self.script.with_file_name("."))? {
            let path = self.script.with_file_name(entry?.file_name());
            let is_named_so = path.extension() == Some(OsStr::new(EXTENSION))
                && path
                    .file_name()
                    .is_some_and(|name| name.to_string_lossy().starts_with(&self.prefix()));
            if is_named_so
                && !self.used.contains(&path)
                && read_text("", &path).is_ok_and(|text| text.starts_with(&start))
            {
                unused.push(path);
            }
        }
        Ok(unused)
    }

    fn prefix(&self) -> String {
        format!("{}__", self.script.file_stem().unwrap_or_default().display())
    }

    fn path_of(&self, name: &str) -> PathBuf {
        self.script.with_file_name(format!("{}{name}.{EXTENSION}", self.prefix()))
    }

    fn source_line(&self) -> String {
        format!(
            "source: {}",
            Value::from(self.script.file_name().unwrap_or_default().to_string_lossy())
        )
    }
}

/// A text stands for itself, and anything else is YAML.
fn render(value: &Value) -> String {
    let text = match value {
        Value::String(text) => text.clone(),
        _ => serde_saphyr::to_string(value).unwrap_or_else(|_| format!("{value:#}")),
    };
    // Neither insta nor a checkout on Windows keeps a carriage return as it is.
    text.replace('\r', "␍")
}

/// What a snapshot holds after its header. As for insta, white space at its end does not count.
fn read_content(path: &Path) -> Result<String, ReadError> {
    let text = read_text("Snapshot", path)?;
    let after_header = text.strip_prefix(FENCE).and_then(|rest| rest.split_once("\n---\n"));
    let content = after_header.map_or(&*text, |(_, content)| content);
    Ok(content.trim_end().to_owned() + "\n")
}

/// There are none unless both texts are mappings.
fn changed_keys(before: &str, after: &str) -> Vec<ChangedKey> {
    let [Ok(before), Ok(after)] = [before, after].map(serde_saphyr::from_str::<Map<String, Value>>)
    else {
        return Vec::new();
    };
    let new_keys = after.keys().filter(|key| !before.contains_key(*key));
    let mut changed = Vec::new();
    for key in before.keys().chain(new_keys) {
        let [before, after] =
            [&before, &after].map(|it| Some(render(it.get(key)?).trim_end().to_owned() + "\n"));
        if before != after {
            changed.push(ChangedKey { key: key.clone(), before, after });
        }
    }
    changed
}
