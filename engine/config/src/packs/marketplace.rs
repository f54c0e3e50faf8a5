//! A marketplace: a repository that lists plugins, and says where each is.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{PackError, clone};
use crate::Environment;
use crate::scope::read_text;

const LISTING: &str = ".claude-plugin/marketplace.json";

/// The entries of the marketplace in a folder, if it is one.
pub(super) fn entries(folder: &Path) -> Result<Option<Vec<Value>>, PackError> {
    let file = folder.join(LISTING);
    if !file.exists() {
        return Ok(None);
    }
    let unreadable = |reason: String| PackError::Marketplace { reason };
    let text = read_text(&file, LISTING.into()).map_err(|error| unreadable(error.to_string()))?;
    let mut listing: Value =
        serde_json::from_str(&text).map_err(|error| unreadable(error.to_string()))?;
    let root = listing["metadata"]["pluginRoot"].as_str().unwrap_or(".").to_owned();
    let Some(Value::Array(mut plugins)) = listing.get_mut("plugins").map(Value::take) else {
        return Err(unreadable("it has no list `plugins`".to_owned()));
    };
    for source in plugins.iter_mut().filter_map(|plugin| plugin.get_mut("source")) {
        if let Some(path) = source.as_str().filter(|path| !path.starts_with("./")) {
            *source = format!("{root}/{path}").into();
        }
    }
    Ok(Some(plugins))
}

/// The folder of one of its plugins. One that is in another repository is cloned to `into`.
pub(super) fn fetch(
    entry: &Value,
    marketplace: &Path,
    into: PathBuf,
    environment: &Environment,
) -> Result<PathBuf, PackError> {
    let source = &entry["source"];
    let text = |key: &str| source[key].as_str();
    let unusable = |reason| PackError::Source {
        name: entry["name"].as_str().unwrap_or_default().to_owned(),
        reason,
    };
    let (top, inner) = match (source.as_str(), text("source")) {
        (Some(path), _) => (marketplace.to_owned(), path),
        (_, Some("github" | "url" | "git-subdir")) => {
            let address =
                text("url").or(text("repo")).ok_or_else(|| unusable("names no repository"))?;
            let is_short = !address.contains(':') && !address.starts_with('/');
            let address = if is_short {
                format!("https://github.com/{address}.git")
            } else {
                address.to_owned()
            };
            (
                clone(&address, text("sha").or(text("ref")), into, environment)?,
                text("path").unwrap_or("."),
            )
        }
        _ => return Err(unusable("is neither a folder nor a git repository")),
    };
    // A link or a `..` could lead to any of the user's files.
    match (top.join(inner).canonicalize(), top.canonicalize()) {
        (Ok(folder), Ok(top)) if folder.starts_with(&top) => Ok(folder),
        _ => Err(unusable("is no folder in its repository")),
    }
}
