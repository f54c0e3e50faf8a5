//! Tells the model what the sandbox has stopped, and how to ask for it.

use praisonai_state::event::{Blocked, Restriction};

/// The lines that follow a command's output. It is empty if nothing was stopped.
pub fn explain(blocked: &[Blocked]) -> String {
    if blocked.is_empty() {
        return String::new();
    }
    let mut text = "\n[The sandbox stopped this command from:".to_owned();
    for one in blocked {
        text += &format!("\n- {}", describe(one));
    }
    if blocked.iter().all(|one| one.restriction == Restriction::Rule) {
        return text + "\nDo not work around the user's rules.]";
    }
    text + "\nIf the task needs this, do not work around it: repeat the call with unsandboxed=true, which asks the user (not in plan mode). Otherwise go on.]"
}

/// A few words for the user, to follow a command's status.
pub fn summarize(blocked: &[Blocked]) -> String {
    match blocked {
        [] => String::new(),
        [only] => format!("; the sandbox stopped it from {}", describe(only)),
        [first, rest @ ..] => {
            format!("; the sandbox stopped it from {}, and {} more", describe(first), rest.len())
        }
    }
}

fn describe(blocked: &Blocked) -> String {
    let target = blocked.target.escape_debug();
    let to_open = format!("(the user can open it with /permissions allow read:{target})");
    let to_add = "(the user can add it to sandbox.writable)";
    match blocked.restriction {
        Restriction::Secret if blocked.target.starts_with("/proc/") => {
            format!("using {target}, which may hold secrets")
        }
        Restriction::Secret => format!("using {target}, which may hold secrets {to_open}"),
        Restriction::SecretSeenEmpty => {
            format!("reading {target}, which may hold secrets, so it saw an empty file {to_open}")
        }
        Restriction::Rule => format!("using {target}, which one of the user's rules restricts"),
        Restriction::Protected => {
            format!("changing {target}, which runs or decides things outside the sandbox")
        }
        Restriction::Outside => format!("writing to {target}, outside the workspace {to_add}"),
        Restriction::ReadOnly => {
            format!("changing {target}, since it ran as a command that only reads")
        }
        Restriction::Device => format!("using the device {target} {to_add}"),
        Restriction::Socket => format!("reaching the socket {target} {to_add}"),
        Restriction::Signal => format!("signalling process {target}, which it did not start"),
        Restriction::History => "having git print the hidden files in its history".to_owned(),
        Restriction::Network => "using the network".to_owned(),
    }
}
