//! What a command may read.
//!
//! It is kept from the files that the file tools call secrets. A tool can ask the user, and a build
//! cannot, so the files that builds need are looked at more closely: a bundle of certificates, an
//! `.npmrc` or a git config with no token in it, and the test keys inside installed packages.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};

use praisonai_state::event::Restriction;

use super::places::is_under_any;
use super::profile::Profile;
use super::{git_config, npmrc};
use crate::sensitive::{lowercase_names, secrets};
use crate::temporary;

/// The folders that package managers install into.
pub(super) const PACKAGE_FOLDERS: &[&str] = &["node_modules", "site-packages", "dist-packages"];
/// The folders whose files come with the system.
pub(super) const SYSTEM_FOLDERS: &[&str] =
    &["/usr/lib", "/usr/share", "/usr/include", "/nix/store"];
/// A longer file that is named like a secret is taken for one, unread.
const MAX_INSPECTED_BYTES: u64 = 4 << 20;

/// How much of a file a command gets.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Sight {
    Whole,
    /// This text in its place, which lacks the credentials.
    Redacted(String),
    Nothing(Restriction),
}

impl Profile {
    /// Decides on the regular file `file`, which is open for reading, and has the name `path`.
    pub(super) fn sight(&self, path: &Path, file: &File) -> Sight {
        if let Some(sight) = self.sight_by_place(path) {
            return sight;
        }
        let names = lowercase_names(path, &self.places.root);
        let Some(name) = names.last() else { return Sight::Whole };
        if secrets::is_env_file(name) {
            return Sight::Nothing(Restriction::Secret);
        }
        let is_git_config = secrets::is_git_config(&names)
            || name == ".gitconfig"
            || (name == "config" && self.is_git_config_elsewhere(path));
        if is_git_config {
            return redacted(file, git_config::without_credentials);
        }
        if self.is_installed(path, &names) {
            return Sight::Whole;
        }
        if name == ".npmrc" {
            return match redacted(file, npmrc::without_credentials) {
                // A copy or a commit of the project's own file would silently lack lines.
                Sight::Redacted(_) if path.parent() != self.places.user_home.as_deref() => {
                    Sight::Nothing(Restriction::Secret)
                }
                sight => sight,
            };
        }
        let is_secret = if secrets::is_in_secret_folder(&names) {
            true
        } else if secrets::has_secret_name(&names) {
            !holds_only_certificates(file)
        } else {
            secrets::holds_private_key(file)
        };
        if is_secret { Sight::Nothing(Restriction::Secret) } else { Sight::Whole }
    }

    /// Decides on a file whose content cannot be looked at.
    pub(super) fn sight_by_name(&self, path: &Path) -> Sight {
        let names = lowercase_names(path, &self.places.root);
        let is_secret = secrets::has_secret_name(&names) || secrets::is_in_secret_folder(&names);
        let by_name = if is_secret { Sight::Nothing(Restriction::Secret) } else { Sight::Whole };
        self.sight_by_place(path).unwrap_or(by_name)
    }

    /// The decision, where the path alone settles it.
    pub(super) fn sight_by_place(&self, path: &Path) -> Option<Sight> {
        if is_under_any(path, &self.approved_reads) {
            Some(Sight::Whole)
        } else if self.matches(&self.rules.hidden, path) {
            Some(Sight::Nothing(Restriction::Rule))
        } else if self.matches(&self.rules.opened, path) {
            Some(Sight::Whole)
        } else if self.is_private(path) {
            Some(Sight::Nothing(Restriction::Secret))
        } else {
            None
        }
    }

    /// Whether a path is in a credential store, or among a launch's copies of the user's files.
    pub(super) fn is_private(&self, path: &Path) -> bool {
        let is_in_copies = temporary::is_within(path) && !path.starts_with(&self.places.root);
        is_in_copies || self.places.is_in_store(path)
    }

    fn is_git_config_elsewhere(&self, path: &Path) -> bool {
        let folder = path.with_file_name("");
        folder.ends_with(".config/git") || self.repository().git_folders.contains(&folder)
    }

    /// Whether a file belongs to a published package, and so is no secret of the user's.
    fn is_installed(&self, path: &Path, names: &[String]) -> bool {
        names.iter().any(|name| PACKAGE_FOLDERS.contains(&name.as_str()))
            || (SYSTEM_FOLDERS.iter().any(|folder| path.starts_with(folder))
                && !path.starts_with(&self.places.top))
            || self.package_caches().any(|cache| path.starts_with(cache))
    }

    /// The caches that hold only what has been published.
    pub(super) fn package_caches(&self) -> impl Iterator<Item = &PathBuf> {
        // Programs keep tokens in the general caches too, and a workspace may lie in any folder.
        self.places.caches.iter().filter(|cache| {
            !cache.ends_with(".cache")
                && !cache.ends_with("Library/Caches")
                && !self.places.root.starts_with(cache)
        })
    }
}

fn redacted(file: &File, without_credentials: fn(&str) -> Option<String>) -> Sight {
    match text_of(file) {
        Some(text) => without_credentials(&text).map_or(Sight::Whole, Sight::Redacted),
        None => Sight::Nothing(Restriction::Secret),
    }
}

fn holds_only_certificates(file: &File) -> bool {
    let Some(text) = text_of(file) else { return false };
    let mut headers = text.lines().filter(|line| line.contains("-----BEGIN")).peekable();
    headers.peek().is_some()
        && headers.all(|line| line.contains("CERTIFICATE") || line.contains("PUBLIC KEY"))
}

/// The whole of a file that is not too long, and is left at its start.
pub(super) fn bytes_of(mut file: &File) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_INSPECTED_BYTES).read_to_end(&mut bytes).ok()?;
    file.rewind().ok()?;
    if bytes.len() as u64 == MAX_INSPECTED_BYTES { None } else { Some(bytes) }
}

pub(super) fn text_of(file: &File) -> Option<String> {
    Some(String::from_utf8_lossy(&bytes_of(file)?).into_owned())
}
