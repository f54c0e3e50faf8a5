//! Works out what Seatbelt has refused, from what a command has printed.
//!
//! A refused call fails with `EPERM`, and most programs then name the file. It is reported only if
//! the profile does restrict that file, so that the system's own refusals are not put down to it.

use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use praisonai_state::event::{Blocked, Restriction};

use crate::path::resolve_links;
use crate::sandbox::Profile;
use crate::sandbox::changing::Change;
use crate::sandbox::reading::Sight;

const MAX_REPORTED: usize = 5;
/// Each line takes a few looks at the disk, and `rm -r` can print thousands.
const MAX_LINES: usize = 100;
/// How programs put `EPERM`, in lower case.
const REFUSED: &[&str] = &["operation not permitted", "eperm"];
/// How they say that a host cannot be looked up, which is how most learn that the network is off.
const NO_LOOKUP: &[&str] = &[
    "could not resolve host",
    "couldn't resolve host",
    "enotfound",
    "nodename nor servname",
    "no such host",
];
const SOCKET_CALLS: &[&str] = &["bind", "connect", "dial ", "listen", "socket"];
const QUOTES: [char; 7] = ['\'', '"', '`', '‘', '’', '“', '”'];

fn mentions(line: &str, phrases: &[&str]) -> bool {
    let line = line.to_lowercase();
    phrases.iter().any(|phrase| line.contains(phrase))
}

/// What a command that ran in `cwd`, and printed `output`, was kept from.
pub(super) fn infer(profile: &Profile, cwd: &Path, output: &str) -> Vec<Blocked> {
    let mut all = Vec::new();
    if !profile.network && mentions(output, NO_LOOKUP) {
        all.push(network());
    }
    let lines: Vec<_> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    let refusals = lines.iter().enumerate().filter(|(_, line)| mentions(line, REFUSED));
    for (index, line) in refusals.take(MAX_LINES) {
        // Cargo and its like name the file above a heading, and give the cause below that.
        let is_cause = index >= 2 && lines[index - 1].trim() == "Caused by:";
        let line = if is_cause { lines[index - 2] } else { line };
        if let Some(blocked) = explain(profile, cwd, line)
            && !all.contains(&blocked)
        {
            all.push(blocked);
        }
    }
    all.truncate(MAX_REPORTED);
    all
}

fn network() -> Blocked {
    Blocked { restriction: Restriction::Network, target: String::new() }
}

fn explain(profile: &Profile, cwd: &Path, line: &str) -> Option<Blocked> {
    if let Some((_, rest)) = line.split_once("kill: ") {
        let process =
            rest.split(|letter: char| !letter.is_ascii_digit()).find(|n| !n.is_empty())?;
        return Some(Blocked { restriction: Restriction::Signal, target: process.to_owned() });
    }
    for named in possible_paths(line) {
        let Some(path) = resolve_links(&cwd.join(named)) else { continue };
        if let Some(restriction) = restriction_on(profile, &path) {
            return Some(Blocked { restriction, target: profile.shown(&path) });
        }
    }
    if !profile.network && mentions(line, SOCKET_CALLS) { Some(network()) } else { None }
}

/// The parts of a message that may name a file, the likeliest first.
fn possible_paths(line: &str) -> Vec<&str> {
    let mut paths: Vec<_> = line.split(QUOTES).skip(1).step_by(2).collect();
    paths.retain(|path| !mentions(path, REFUSED));
    // The program's name comes first, and may be a path too.
    let message = line.split_once(": ").map_or(line, |(_, message)| message);
    for part in message.rsplit(": ").filter(|part| !mentions(part, REFUSED)) {
        let words: Vec<_> = part.split_whitespace().collect();
        if words.len() > 1 {
            paths.extend(
                words.iter().rev().filter(|word| word.contains('/') || word.starts_with('.')),
            );
        } else if !mentions(part, SOCKET_CALLS) || part.contains(['/', '.']) {
            paths.extend(words);
        }
    }
    for path in &mut paths {
        *path = path.trim_matches(QUOTES).trim_start_matches("unix://");
    }
    paths.retain(|path| !path.is_empty() && !path.contains("://"));
    paths
}

fn restriction_on(profile: &Profile, path: &Path) -> Option<Restriction> {
    let is_socket = path.extension().is_some_and(|extension| extension == "sock")
        || path.metadata().is_ok_and(|metadata| metadata.file_type().is_socket());
    if is_socket {
        return Some(Restriction::Socket);
    }
    // Git's config is named like a secret, and here can be read.
    let is_in_git = path.iter().any(|name| name == ".git");
    if !is_in_git && let Sight::Nothing(restriction) = profile.sight_by_name(path) {
        return Some(restriction);
    }
    profile.check_change(path, Change::Write).err()
}
