//! Which files hold secrets, and which could give their writer more rights.

use std::borrow::Borrow;
use std::fs::File;
use std::path::Path;

use crate::files;
use crate::path::ResolvedPath;
use crate::sandbox::Profile;
use crate::sensitive::{lowercase_names, secrets, settings};
use crate::temporary;
use crate::work_dir::WorkDir;

/// Why writing to a path needs the user's approval, whatever the rules allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    OutsideWorkspace,
    InsideGit,
    Settings,
}

impl WorkDir {
    /// Whether a file may hold secrets, going by either of its names, its folder or its first
    /// lines.
    pub fn is_secret(&self, path: &ResolvedPath) -> bool {
        // What cannot be opened here cannot be read by a tool either.
        self.is_secret_with(path, || files::open(path).ok().map(|(file, _)| file))
    }

    /// The same, where `open` gives the file if its content decides.
    pub(super) fn is_secret_with<F: Borrow<File>>(
        &self,
        path: &ResolvedPath,
        open: impl FnOnce() -> Option<F>,
    ) -> bool {
        self.is_secret_by_path(path)
            || open().is_some_and(|file| secrets::holds_private_key(file.borrow()))
    }

    fn is_secret_by_path(&self, path: &ResolvedPath) -> bool {
        for names in self.spellings(path) {
            if secrets::is_in_secret_folder(&names)
                || (secrets::has_secret_name(&names) && !path.real.is_dir())
            {
                return true;
            }
        }
        self.places().is_in_store(&path.real) || (!path.inside && temporary::is_within(&path.real))
    }

    /// Whether a path is in the workspace, or in a folder that the user has added to it.
    pub(super) fn reaches(&self, path: &ResolvedPath) -> bool {
        path.inside || self.more_folders.iter().any(|folder| path.real.starts_with(folder))
    }

    /// Why the path is protected from writes, if it is.
    pub(super) fn protection(&self, path: &ResolvedPath) -> Option<Protection> {
        let spellings = if path.inside {
            self.spellings(path)
        } else if self.reaches(path) {
            // The folder itself may be one of settings.
            [&path.real, &path.named].map(|path| lowercase_names(path, Path::new("/")))
        } else {
            return Some(Protection::OutsideWorkspace);
        };
        if spellings.iter().flatten().any(|name| name == ".git") {
            return Some(Protection::InsideGit);
        }
        if spellings.iter().any(|names| settings::is_settings(names)) || self.is_guarded(path) {
            return Some(Protection::Settings);
        }
        None
    }

    /// Whether a path is in a temporary folder that sandboxed commands are free to use.
    pub(super) fn is_shared_temporary(&self, path: &ResolvedPath) -> bool {
        self.places().is_temporary(&path.real) && !self.is_secret(path) && !self.is_guarded(path)
    }

    fn is_guarded(&self, path: &ResolvedPath) -> bool {
        Profile::new(self.places().clone()).is_guarded(&path.real)
    }

    /// The components of the real path, and of the path as it was named.
    fn spellings(&self, path: &ResolvedPath) -> [Vec<String>; 2] {
        [lowercase_names(&path.real, self.root()), lowercase_names(&path.named, self.root())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Fixture;

    #[test]
    fn secrets_are_known_by_name_and_folder() {
        let fixture = Fixture::new(&[("credentials/readme", "")]);
        let work_dir = fixture.work_dir();
        let is_secret = |path| work_dir.is_secret(&work_dir.locate(path).unwrap());
        for path in [".env", "app/.ENV.local", "prod.env", "tls.pem", ".git/config", "~/.ssh/any"] {
            assert!(is_secret(path), "{path}");
        }
        for path in [".env.example", ".environment", "config", "id_rsa.pub", "credentials", "."] {
            assert!(!is_secret(path), "{path}");
        }
    }

    #[test]
    fn a_secret_is_known_through_a_link_or_by_its_content() {
        let fixture = Fixture::new(&[
            ("plain", ""),
            ("deploy", "-----BEGIN OPENSSH PRIVATE KEY-----\n"),
            ("public", "-----BEGIN PUBLIC KEY-----\n"),
        ]);
        fixture.link("notes", ".env");
        fixture.link("a.key", "plain");
        let work_dir = fixture.work_dir();
        for (path, expected) in [
            ("notes", true),
            ("a.key", true),
            ("deploy", true),
            ("plain", false),
            ("public", false),
        ] {
            assert_eq!(work_dir.is_secret(&work_dir.locate(path).unwrap()), expected, "{path}");
        }
    }

    #[test]
    fn git_the_agents_config_and_the_outside_are_protected() {
        let fixture = Fixture::new(&[]);
        fixture.link("hooks", ".git/hooks");
        let mut work_dir = fixture.work_dir();
        work_dir.home = Some(fixture.path("project/state"));
        for (path, expected) in [
            ("src/main.rs", None),
            (".gitignore", None),
            ("../a", Some(Protection::OutsideWorkspace)),
            ("sub/.GIT/config", Some(Protection::InsideGit)),
            ("hooks/pre-commit", Some(Protection::InsideGit)),
            (".praisonai/config.yaml", Some(Protection::Settings)),
            ("state/permissions.json", Some(Protection::Settings)),
        ] {
            assert_eq!(work_dir.protection(&work_dir.locate(path).unwrap()), expected, "{path}");
        }
    }
}
