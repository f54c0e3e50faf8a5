//! How a file that may hold secrets is recognised: by its name, its place or its first lines.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

pub(crate) const NAMES: &[&str] = &[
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
];
pub(crate) const EXTENSIONS: &[&str] =
    &[".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".tfstate"];
/// Everything in a folder of this name is a secret.
pub(crate) const FOLDERS: &[&str] = &[".ssh", ".aws", ".gnupg", ".kube"];
/// The start of the name of a file of variables.
pub(crate) const ENV_FILE: &str = ".env";
/// `.env.example` and its like are made to be shared.
pub(crate) const TEMPLATE_EXTENSIONS: &[&str] = &[".example", ".sample", ".template", ".dist"];

/// Where other programs keep credentials, or what was typed, under the user's home.
const HOME_STORES: &[&str] = &[
    ".azure",
    ".bash_history",
    ".boto",
    ".cache/huggingface/stored_tokens",
    ".cache/huggingface/token",
    ".cargo/credentials.toml",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".config/chromium",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/google-chrome",
    ".config/hub",
    ".config/op",
    ".config/rclone",
    ".config/sops",
    ".docker/config.json",
    ".gemini/oauth_creds.json",
    ".local/share/keyrings",
    ".local/share/opencode/auth.json",
    ".m2/settings-security.xml",
    ".mozilla",
    ".my.cnf",
    ".oci",
    ".password-store",
    ".s3cfg",
    ".terraform.d/credentials.tfrc.json",
    ".vault-token",
    ".zsh_history",
    "Library/Application Support/Google/Chrome",
    "Library/Cookies",
    "Library/Keychains",
];
const SYSTEM_STORES: &[&str] = &["/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/run/secrets"];

/// How much of a file is searched for the header of a private key.
const KEY_HEADER_BYTES: usize = 1024;

/// The files and folders in which the system and the user's programs keep credentials.
pub(crate) fn stores(user_home: Option<&Path>) -> Vec<PathBuf> {
    let mut stores: Vec<PathBuf> = SYSTEM_STORES.iter().map(PathBuf::from).collect();
    if let Some(home) = user_home {
        stores.extend(HOME_STORES.iter().chain(FOLDERS).map(|store| home.join(store)));
    }
    stores
}

/// Whether a file with these lower-case components is named like a secret.
pub(crate) fn has_secret_name(names: &[String]) -> bool {
    let Some(name) = names.last() else { return false };
    // A remote's address may have a token in it.
    is_git_config(names)
        || is_env_file(name)
        || NAMES.contains(&name.as_str())
        || FOLDERS.contains(&name.as_str())
        || EXTENSIONS.iter().any(|extension| name.ends_with(extension))
}

pub(crate) fn is_in_secret_folder(names: &[String]) -> bool {
    let Some((_, folders)) = names.split_last() else { return false };
    folders.iter().any(|folder| FOLDERS.contains(&folder.as_str()))
}

pub(crate) fn is_git_config(names: &[String]) -> bool {
    names.last().is_some_and(|name| name == "config") && names.iter().any(|name| name == ".git")
}

/// Matches `.env` and `.env.local`, but not `.environment` or `.env.example`.
pub(crate) fn is_env_file(name: &str) -> bool {
    let Some(rest) = name.strip_prefix(ENV_FILE) else { return false };
    let is_template = TEMPLATE_EXTENSIONS.iter().any(|extension| name.ends_with(extension));
    !rest.starts_with(char::is_alphanumeric) && !is_template
}

/// Whether a regular file begins with a private key. Its position is not moved.
pub(crate) fn holds_private_key(file: &File) -> bool {
    let mut head = [0; KEY_HEADER_BYTES];
    // What cannot be read here cannot be read by a tool either.
    let Ok(length) = file.read_at(&mut head, 0) else { return false };
    let head = &head[..length];
    memchr::memmem::find(head, b"PRIVATE KEY").is_some()
        && String::from_utf8_lossy(head).lines().any(starts_private_key)
}

/// Matches the header of a PEM key, or the field that holds one in a service account's JSON.
fn starts_private_key(line: &str) -> bool {
    let line = line.trim_start();
    let is_header = line.starts_with("-----BEGIN") || line.starts_with("\"private_key\"");
    is_header && line.contains("PRIVATE KEY")
}
