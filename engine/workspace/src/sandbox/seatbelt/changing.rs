//! What a command may change, going by its path alone.
//!
//! Seatbelt sees a move as one removal and one creation, and does not look into a folder that moves.
//! So a guarded name cannot be created at all, and the folders above a guarded path stay in place.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::filters::{FileKind, Filter};
use super::patterns::{self, AND_BELOW, AT_ANY_DEPTH};
use super::reading;
use crate::sandbox::Profile;
use crate::sandbox::changing::{GIT_DATA, GIT_NESTS, GIT_POINTERS};
use crate::sandbox::reading::PACKAGE_FOLDERS;
use crate::sensitive::settings;

fn writable_places(profile: &Profile) -> impl Iterator<Item = &PathBuf> {
    profile.places.writable().chain(&profile.repository().git_folders)
}

pub(super) fn writable(profile: &Profile) -> Filter {
    Filter::any([Filter::under_any(writable_places(profile)), by_products(profile)])
}

fn by_products(profile: &Profile) -> Filter {
    let places = &profile.places;
    Filter::any(places.by_products.iter().map(|glob| Filter::glob(glob, &places.root)))
}

/// What stays as it is, and cannot be created.
pub(super) fn fixed(profile: &Profile) -> Filter {
    let places = &profile.places;
    let head = patterns::names(&["head"]);
    let own_git = &profile.repository().git_folders;
    Filter::any([
        reading::private(profile),
        users_settings(profile),
        Filter::under_any(&profile.repository().protected),
        Filter::Matches(format!("{}{head}$", patterns::inside(&places.top))),
        Filter::rules(&profile.rules.locked, &places.root),
        where_names_count(profile, settings_in).except(Filter::under_any(own_git)),
        Filter::any(own_git.iter().map(|folder| {
            git_controls(&format!("^{}", patterns::text(&folder.to_string_lossy())))
        })),
        Filter::Is(places.top.join(".git")),
    ])
}

/// The hooks and settings of any repository, including one inside the project.
pub(super) fn repositories(profile: &Profile) -> Filter {
    where_names_count(profile, |start| {
        git_controls(&format!("{start}{}", patterns::names(&[".git"])))
    })
}

/// Applies `named` to the start of each path at which a protected name matters: anywhere in the
/// project and in the folders that the user has added, and directly in those above the project.
fn where_names_count(profile: &Profile, named: impl Fn(&str) -> Filter) -> Filter {
    let places = &profile.places;
    let anywhere_in = |folder: &Path| named(&(patterns::inside(folder) + AT_ANY_DEPTH));
    let added = places.also_writable.iter().filter(|folder| !profile.is_scratch(folder));
    let added = Filter::any(added.map(|folder| anywhere_in(folder)));
    let mut outside = vec![added.except(Filter::under_any(&places.caches))];
    for above in places.top.ancestors().skip(1) {
        if places.writable().any(|place| above.starts_with(place)) {
            outside.push(named(&patterns::inside(above)));
        }
    }
    let outside = Filter::any(outside).except(Filter::Under(places.top.clone()));
    Filter::any([anywhere_in(&places.top), outside])
}

/// The settings whose name follows `start`, unless an installed package has brought them.
fn settings_in(start: &str) -> Filter {
    let editor = patterns::names(&[settings::EDITOR_FOLDER]);
    let editor_files = patterns::names(settings::EDITOR_FILES);
    let names = patterns::names(settings::NAMES);
    let packages = patterns::names(PACKAGE_FOLDERS);
    let settings = Filter::any([
        Filter::Matches(format!("{start}{names}{AND_BELOW}")),
        Filter::Matches(format!("{start}{editor}(/{editor_files}(/.*)?)?$")),
    ]);
    Filter::any([
        settings.except(Filter::Matches(format!("{start}{packages}/"))),
        Filter::Matches(format!("{start}{names}/{AT_ANY_DEPTH}{packages}/")),
    ])
}

/// The git folder that `folder` matches, and what in it can make git run a program.
fn git_controls(folder: &str) -> Filter {
    let hooks = patterns::names(&["hooks"]);
    let files = patterns::names(&[&["config"], GIT_POINTERS].concat());
    let nests = patterns::names(GIT_NESTS);
    let controls = Filter::any([
        Filter::Matches(format!("{folder}(/{nests}(/[^/]+)?)?$")),
        Filter::Matches(format!("{folder}/{AT_ANY_DEPTH}{hooks}{AND_BELOW}")),
        Filter::Matches(format!("{folder}/{AT_ANY_DEPTH}{files}$")),
    ]);
    controls.except(Filter::Matches(format!("{folder}/{}{AND_BELOW}", patterns::names(GIT_DATA))))
}

/// The dot files in the user's home. They would be writable when the workspace is the home itself.
fn users_settings(profile: &Profile) -> Filter {
    let Some(home) = &profile.places.user_home else { return Filter::any([]) };
    let meant_to_be_written =
        writable_places(profile).filter(|place| *place != home && place.starts_with(home));
    Filter::Matches(format!("{}\\.", patterns::inside(home)))
        .except(Filter::any([Filter::under_any(meant_to_be_written), by_products(profile)]))
}

/// The folders whose move would take a guarded path from under its filter.
pub(super) fn pinned_folders(profile: &Profile) -> Filter {
    let places = &profile.places;
    let repository = profile.repository();
    let guarded = places.stores.iter().chain(&repository.protected).chain(&repository.git_folders);
    let mut folders = BTreeSet::new();
    for path in guarded.chain([&places.root]).chain(&places.user_home) {
        folders.extend(path.ancestors());
    }
    // The others cannot be changed in any case.
    folders.retain(|folder| writable_places(profile).any(|place| folder.starts_with(place)));

    let mut filters = vec![Filter::one_of(folders)];
    let rules = profile.rules.hidden.iter().chain(&profile.rules.locked);
    for glob in rules.flat_map(|rule| rule.globs().next()) {
        for (slash, _) in glob.match_indices('/') {
            // A name that is only stars would pin every folder.
            let above = &glob[..slash];
            if !above.rsplit('/').next().unwrap_or_default().chars().all(|letter| letter == '*') {
                filters.push(Filter::glob(above, &places.root));
            }
        }
    }
    Filter::any(filters)
}

/// A link in place of a writable folder would make its target writable in the next launch, and one
/// above a guarded path would lead around the guard.
pub(super) fn misleading_links(profile: &Profile) -> Filter {
    let places: BTreeSet<_> = profile.places.writable().flat_map(|path| path.ancestors()).collect();
    Filter::Kind(FileKind::Link).and(Filter::any([Filter::one_of(places), pinned_folders(profile)]))
}
