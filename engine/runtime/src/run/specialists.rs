//! The kinds of sub-agent that `/handoff` and the `delegate` tool know.

use praisonai_state::Assignment;

const REPORT: &str = "You work for another agent, who sees only your last reply. End with a summary of what you found or did.";

struct Specialist {
    name: &'static str,
    instructions: &'static str,
    read_only: bool,
}

const SPECIALISTS: &[Specialist] = &[
    Specialist {
        name: "code",
        instructions: "You write and change code, and check that it works.",
        read_only: false,
    },
    Specialist {
        name: "research",
        instructions: "You find things out, in the project and on the web, and say where you found them.",
        read_only: true,
    },
    Specialist {
        name: "review",
        instructions: "You review code for faults, the worst first, each with its file and line.",
        read_only: true,
    },
    Specialist {
        name: "docs",
        instructions: "You write documentation that is true to the code.",
        read_only: false,
    },
];

#[derive(Debug, thiserror::Error)]
#[error("Unknown agent type: {0}. Use {names}.", names = alternatives())]
pub(crate) struct UnknownSpecialist(String);

pub(crate) fn specialist_names() -> Vec<&'static str> {
    SPECIALISTS.iter().map(|specialist| specialist.name).collect()
}

/// The names as `a, b or c`.
fn alternatives() -> String {
    let mut names = specialist_names();
    let last = names.pop().unwrap_or_default();
    format!("{} or {last}", names.join(", "))
}

/// A task for the specialist of this name.
pub(crate) fn specialist(name: &str, task: &str) -> Result<Assignment, UnknownSpecialist> {
    let found = SPECIALISTS.iter().find(|specialist| specialist.name.eq_ignore_ascii_case(name));
    let specialist = found.ok_or_else(|| UnknownSpecialist(name.to_owned()))?;
    Ok(Assignment {
        agent: specialist.name.to_owned(),
        instructions: format!("{} {REPORT}", specialist.instructions),
        task: task.to_owned(),
        read_only: specialist.read_only,
        model: None,
    })
}
