//! Which local sockets a command may reach.
//!
//! A service such as Docker or tmux does what it is asked, outside the sandbox. Seatbelt cannot tell
//! who has made a socket, so a command reaches only those in places where no such service listens.

use std::path::Path;

use super::filters::{FileKind, Filter};
use super::patterns;
use crate::sandbox::Profile;

/// How the temporary folders begin in which builds and tests talk to their own workers.
const WORKER_FOLDERS: &[&str] = &["pymp-", "pytest-of-", "tsx-"];
/// How those begin in which the user's own services listen.
const SERVICE_FOLDERS: &[&str] = &["com.apple.launchd.", "ssh-", "tmux-", "nvim.", "emacs"];

/// Each filter is a single `Under` or `Matches`, since an address takes no other.
pub(super) fn reachable(profile: &Profile) -> Vec<Filter> {
    if profile.read_only {
        return Vec::new();
    }
    let places = &profile.places;
    let mut reachable: Vec<_> = places.also_writable.iter().cloned().map(Filter::Under).collect();
    // Docker's socket is in the home.
    let mut homes_of_services = places.user_home.iter().chain(&places.temporary);
    if !homes_of_services.any(|folder| folder.starts_with(&places.root)) {
        reachable.push(Filter::Under(places.root.clone()));
    }
    reachable.extend(places.temporary.iter().map(|folder| starting_in(folder, WORKER_FOLDERS)));
    reachable
}

/// The sockets that could be reached if they were moved, and the folders that hold such.
pub(super) fn unmovable(profile: &Profile) -> Filter {
    let temporary = profile.places.temporary.iter();
    let services = Filter::any(temporary.map(|folder| starting_in(folder, SERVICE_FOLDERS)));
    let folders = services.and(Filter::Kind(FileKind::Folder));
    Filter::any([Filter::Kind(FileKind::Socket), folders]).except(Filter::any(reachable(profile)))
}

fn starting_in(folder: &Path, starts: &[&str]) -> Filter {
    Filter::Matches(patterns::inside(folder) + &patterns::names(starts))
}
