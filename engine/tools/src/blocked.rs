//! Tells the model what the sandbox has stopped, and how to ask for it.

use praisonai_state::event::{Blocked, Restriction};

/// The lines that follow a command's output. It is empty if nothing was stopped.
pub fn explain_blocked(blocked: &[Blocked]) -> String {
    if blocked.is_empty() {
        return String::new();
    }
    let mut text = "\n[The sandbox stopped this command from:".to_owned();
    for one in blocked {
        text += &format!("\n- {}", describe(one));
    }
    text + "\nDo not work around it. If it is needed, repeat the call with unsandboxed=true, which asks the user.]"
}

fn describe(blocked: &Blocked) -> String {
    let target = blocked.target.escape_debug();
    match blocked.restriction {
        Restriction::Secret => {
            format!("using {target}, which may hold secrets (an allow rule for read:PATH opens it)")
        }
        Restriction::Rule => format!("using {target}, which one of the user's rules restricts"),
        Restriction::Protected => {
            format!("changing {target}, which runs or decides things outside the sandbox")
        }
        Restriction::Outside => format!(
            "writing to {target}, outside the workspace (the user can add it to sandbox.writable)"
        ),
        Restriction::ReadOnly => {
            format!("changing {target}, since it ran as a command that only reads")
        }
        Restriction::Device => {
            format!("using the device {target} (the user can add it to sandbox.writable)")
        }
        Restriction::Socket => {
            format!("reaching the socket {target} (the user can add it to sandbox.writable)")
        }
        Restriction::Signal => format!("signalling process {target}, which it did not start"),
        Restriction::Network => "using the network".to_owned(),
    }
}

/// A few words for the user, to follow a command's status.
pub(crate) fn summarize_blocked(blocked: &[Blocked]) -> String {
    let Some(first) = blocked.first() else { return String::new() };
    let more =
        if blocked.len() > 1 { format!(", and {} more", blocked.len() - 1) } else { String::new() };
    format!("; the sandbox stopped it from {}{more}", describe(first))
}
