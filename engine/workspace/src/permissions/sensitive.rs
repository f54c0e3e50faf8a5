//! Which files hold secrets, and which could give their writer more rights.

use std::io::Read;
use std::path::Path;

use crate::{ResolvedPath, WorkDir, files};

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
const SECRET_ENDINGS: &[&str] =
    &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate"];
const SECRET_FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
/// `.env.example` and its like are made to be shared.
const TEMPLATES: &[&str] = &[".example", ".sample", ".template", ".dist"];
const OWN_CONFIG: &[&str] =
    &[".praisonai", "praisonai.yaml", "praisonai.yml", "praison.yaml", "praison.yml", ".mcp.json"];

impl WorkDir {
    pub fn is_secret(&self, place: &ResolvedPath) -> bool {
        let by_name = |names: Vec<String>| {
            let Some((name, folders)) = names.split_last() else { return false };
            let is_env = name
                .strip_prefix(".env")
                .is_some_and(|rest| !rest.starts_with(char::is_alphanumeric))
                && !TEMPLATES.iter().any(|ending| name.ends_with(ending));
            let listed = SECRET_NAMES.contains(&name.as_str())
                || SECRET_ENDINGS.iter().any(|ending| name.ends_with(ending));
            // A remote's address may have a token in it.
            let is_git_config = name == "config" && folders.iter().any(|folder| folder == ".git");
            ((is_env || listed || is_git_config) && !place.real.is_dir())
                || folders.iter().any(|folder| SECRET_FOLDERS.contains(&folder.as_str()))
        };
        self.names(place).any(by_name) || self.is_in_home(place) || holds_private_key(place)
    }

    /// Why writing here needs a person's yes, if it does.
    pub(super) fn protection(&self, place: &ResolvedPath) -> Option<&'static str> {
        let through = |wanted: &[&str]| {
            self.names(place).flatten().any(|name| wanted.contains(&name.as_str()))
        };
        if !place.inside {
            Some("it is outside the workspace")
        } else if through(&[".git"]) {
            Some("it is inside .git")
        } else if through(OWN_CONFIG) || self.is_in_home(place) {
            Some("it is the agent's own configuration")
        } else {
            None
        }
    }

    /// The parts of each of the file's paths, below the workspace if it is inside. They are in
    /// lower case, since some file systems ignore case.
    fn names(&self, place: &ResolvedPath) -> impl Iterator<Item = Vec<String>> {
        let parts = |path: &Path| {
            let path = path.strip_prefix(&self.root).unwrap_or(path);
            path.iter().map(|part| part.to_string_lossy().to_lowercase()).collect()
        };
        [parts(&place.real), parts(&place.named)].into_iter()
    }

    fn is_in_home(&self, place: &ResolvedPath) -> bool {
        self.home
            .as_ref()
            .is_some_and(|home| place.real.starts_with(home) && !self.root.starts_with(home))
    }
}

fn holds_private_key(place: &ResolvedPath) -> bool {
    let mut head = Vec::new();
    let read =
        files::open(place).is_ok_and(|(file, _)| file.take(1024).read_to_end(&mut head).is_ok());
    let is_key = |line: &str| {
        let line = line.trim_start();
        (line.starts_with("-----BEGIN") || line.starts_with("\"private_key\""))
            && line.contains("PRIVATE KEY")
    };
    read && String::from_utf8_lossy(&head).lines().any(is_key)
}
