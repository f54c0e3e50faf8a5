//! What a command may not read, going by its path alone.

use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::filters::{FileKind, Filter};
use super::patterns::{self, AND_BELOW, AT_ANY_DEPTH};
use crate::sandbox::Profile;
use crate::sandbox::reading::{PACKAGE_FOLDERS, SYSTEM_FOLDERS, Sight};
use crate::sensitive::secrets;
use crate::temporary;

/// Where macOS, Xcode and Homebrew keep what they install.
const PROGRAM_FOLDERS: &[&str] = &[
    "/Applications",
    "/Library/Developer",
    "/Library/Frameworks",
    "/System/Library",
    "/opt/homebrew/Cellar",
    "/usr/local/Cellar",
];
/// A bundle of certificates has one of these names, in a folder whose name starts with one of those.
const BUNDLE_NAMES: &[&str] = &["cert.pem", "cacert.pem", "ca-bundle.pem"];
const BUNDLE_FOLDERS: &[&str] = &["ssl", "openssl", "ca-certificates"];

/// The files that are named like secrets and hold none, such as an `.npmrc` with no token. Only the
/// top of the project is looked at, and npm's settings in the home, since no other folder is sure to
/// stay in its place while the command runs.
pub(super) fn harmless_files(profile: &Profile) -> Vec<PathBuf> {
    let places = &profile.places;
    let mut files: Vec<_> = places.user_home.iter().map(|home| home.join(".npmrc")).collect();
    for folder in [&places.root, &places.top] {
        let entries = fs::read_dir(folder).into_iter().flatten().flatten();
        files.extend(entries.map(|entry| entry.path()));
    }
    files.sort_unstable();
    files.dedup();
    files.retain(|path| {
        profile.sight_by_name(path) != Sight::Whole
            && path.symlink_metadata().is_ok_and(|metadata| metadata.is_file())
            && File::open(path).is_ok_and(|file| profile.sight(path, &file) == Sight::Whole)
    });
    files
}

/// The files whose content is kept from a command, apart from those approved for it.
pub(super) fn hidden(profile: &Profile, harmless: &[PathBuf]) -> Filter {
    let root = &profile.places.root;
    let named = named_like_secrets(root).except(public(profile)).except(Filter::one_of(harmless));
    let secrets = Filter::any([private(profile), env_files(), named]);
    Filter::any([
        Filter::rules(&profile.rules.hidden, root),
        secrets.except(Filter::rules(&profile.rules.opened, root)),
    ])
}

/// The credential stores, and the launches' copies of the user's files.
pub(super) fn private(profile: &Profile) -> Filter {
    let copies = Filter::Matches(format!("/{}", patterns::text(temporary::PREFIX)));
    let places = &profile.places;
    Filter::any([
        Filter::under_any(&places.stores),
        copies.except(Filter::Under(places.root.clone())),
    ])
}

/// A folder of such a name is a virtual environment.
fn env_files() -> Filter {
    let env = patterns::names(&[secrets::ENV_FILE]);
    let template = patterns::names(secrets::TEMPLATE_EXTENSIONS);
    Filter::Matches(format!("/{env}([^/a-zA-Z0-9][^/]*)?$"))
        .except(Filter::Matches(format!("{template}$")))
        .except(Filter::Kind(FileKind::Folder))
}

fn named_like_secrets(root: &Path) -> Filter {
    let by_name = Filter::any([
        Filter::Matches(format!("/{}$", patterns::names(secrets::NAMES))),
        Filter::Matches(format!("{}$", patterns::names(secrets::EXTENSIONS))),
    ]);
    Filter::any([
        by_name.except(Filter::Kind(FileKind::Folder)),
        in_folders(secrets::FOLDERS, root),
    ])
}

/// What comes with the system or a published package, and so is no secret of the user's.
fn public(profile: &Profile) -> Filter {
    let (folders, names) = (patterns::names(BUNDLE_FOLDERS), patterns::names(BUNDLE_NAMES));
    let bundles = Filter::Matches(format!("/{folders}[^/]*/{names}$"));
    Filter::any([
        in_folders(PACKAGE_FOLDERS, &profile.places.root),
        Filter::under_any(SYSTEM_FOLDERS.iter().chain(PROGRAM_FOLDERS))
            .except(Filter::Under(profile.places.top.clone())),
        Filter::under_any(profile.package_caches()),
        bundles.except(Filter::under_any(profile.places.writable())),
    ])
}

/// Folders of these names, with all that is in them. For a path in the workspace, the folders above
/// `root` do not count.
fn in_folders(names: &[&str], root: &Path) -> Filter {
    let folder = patterns::names(names) + AND_BELOW;
    Filter::any([
        Filter::Matches(format!("{}{AT_ANY_DEPTH}{folder}", patterns::inside(root))),
        Filter::Matches(format!("/{folder}")).except(Filter::Under(root.to_owned())),
    ])
}
