//! Which files hold secrets, and which could give their writer more rights.

use std::io::Read;
use std::path::Path;

use crate::files;
use crate::path::ResolvedPath;
use crate::work_dir::WorkDir;

const SECRET_NAMES: &[&str] = &[
    ".envrc",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".htpasswd",
    ".git-credentials",
    "credentials",
    "credentials.json",
    "secrets.json",
    "secrets.yaml",
    "secrets.yml",
    "secrets.toml",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    ".ssh",
    ".aws",
    ".gnupg",
    ".kube",
];
const SECRET_EXTENSIONS: &[&str] =
    &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
/// `.env.example` and its like are made to be shared.
const TEMPLATE_EXTENSIONS: &[&str] = &[".example", ".sample", ".template", ".dist"];
const OWN_CONFIG: &[&str] =
    &[".praisonai", "praisonai.yaml", "praisonai.yml", "praison.yaml", "praison.yml", ".mcp.json"];
/// How much of a file is searched for the header of a private key.
const KEY_HEADER_BYTES: u64 = 1024;

/// Why writing to a path needs the user's approval, whatever the rules allow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protection {
    OutsideWorkspace,
    InsideGit,
    OwnConfig,
}

impl WorkDir {
    /// Whether a file may hold secrets, going by either of its names, its folder or its first
    /// lines.
    pub fn is_secret(&self, path: &ResolvedPath) -> bool {
        for components in self.spellings(path) {
            let Some((name, folders)) = components.split_last() else { continue };
            if has_secret_name(name, folders) && !path.real.is_dir() {
                return true;
            }
            if folders.iter().any(|folder| SECRET_FOLDERS.contains(&folder.as_str())) {
                return true;
            }
        }
        self.is_in_agent_home(path) || holds_private_key(path)
    }

    /// Why the path is protected from writes, if it is.
    pub(super) fn protection(&self, path: &ResolvedPath) -> Option<Protection> {
        if !path.inside {
            return Some(Protection::OutsideWorkspace);
        }
        let components = self.spellings(path).concat();
        if components.iter().any(|name| name == ".git") {
            return Some(Protection::InsideGit);
        }
        let is_config = components.iter().any(|name| OWN_CONFIG.contains(&name.as_str()));
        if is_config || self.is_in_agent_home(path) {
            return Some(Protection::OwnConfig);
        }
        None
    }

    /// The components of the real path and of the path as it was named, from the workspace's root
    /// if it is inside. They are in lower case, since some file systems ignore case.
    fn spellings(&self, path: &ResolvedPath) -> [Vec<String>; 2] {
        let components = |path: &Path| {
            let path = path.strip_prefix(self.root()).unwrap_or(path);
            path.iter().map(|name| name.to_string_lossy().to_lowercase()).collect()
        };
        [components(&path.real), components(&path.named)]
    }

    /// A workspace that itself lies in the agent's home is exempt, or nothing in it could be used.
    fn is_in_agent_home(&self, path: &ResolvedPath) -> bool {
        let Some(home) = &self.home else { return false };
        path.real.starts_with(home) && !self.root().starts_with(home)
    }
}

fn has_secret_name(name: &str, folders: &[String]) -> bool {
    // A remote's address may have a token in it.
    let is_git_config = name == "config" && folders.iter().any(|folder| folder == ".git");
    is_git_config
        || is_env_file(name)
        || SECRET_NAMES.contains(&name)
        || SECRET_EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

/// Matches `.env` and `.env.local`, but not `.environment` or `.env.example`.
fn is_env_file(name: &str) -> bool {
    let Some(rest) = name.strip_prefix(".env") else { return false };
    let is_template = TEMPLATE_EXTENSIONS.iter().any(|extension| name.ends_with(extension));
    !rest.starts_with(char::is_alphanumeric) && !is_template
}

fn holds_private_key(path: &ResolvedPath) -> bool {
    // What cannot be read here cannot be read by a tool either.
    let Ok((file, _)) = files::open(path) else { return false };
    let mut head = Vec::new();
    if file.take(KEY_HEADER_BYTES).read_to_end(&mut head).is_err() {
        return false;
    }
    String::from_utf8_lossy(&head).lines().any(starts_private_key)
}

/// Matches the header of a PEM key, or the field that holds one in a service account's JSON.
fn starts_private_key(line: &str) -> bool {
    let line = line.trim_start();
    let is_header = line.starts_with("-----BEGIN") || line.starts_with("\"private_key\"");
    is_header && line.contains("PRIVATE KEY")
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
            (".praisonai/config.yaml", Some(Protection::OwnConfig)),
            ("state/permissions.json", Some(Protection::OwnConfig)),
        ] {
            assert_eq!(work_dir.protection(&work_dir.locate(path).unwrap()), expected, "{path}");
        }
    }
}
