//! The kinds of sub-agent that `/handoff` and the `delegate` tool know.

use praisonai_providers::known_models;
use praisonai_state::report::ListedAgent;
use praisonai_state::{AgentLimits, Assignment};

use crate::effects::Effects;
use crate::extensions::{CustomAgent, Extensions, Origin};
use crate::hooks::tools_known_as;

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

/// Claude Code's built-in agents, which users' commands name, each with ours that does its work.
const FOREIGN_NAMES: [(&str, &str); 3] =
    [("Explore", "research"), ("Plan", "research"), ("general-purpose", "code")];

/// Claude Code's names for families of models.
const FAMILIES: [&str; 3] = ["haiku", "sonnet", "opus"];

#[derive(Debug, thiserror::Error)]
#[error("Unknown agent type: {name}. Use {alternatives}.")]
pub(crate) struct UnknownSpecialist {
    name: String,
    alternatives: String,
}

/// The user's agents, and then the built-in ones whose names they leave. It may read the disk.
pub(crate) fn listed_agents(extensions: &Extensions) -> Vec<ListedAgent> {
    let mut agents = Vec::new();
    for CustomAgent { name, description, file, .. } in extensions.files.agents().iter().cloned() {
        agents.push(ListedAgent { name, description, file: Some(file) });
    }
    for Specialist { name, instructions, .. } in SPECIALISTS {
        if agents.iter().all(|own| !own.name.eq_ignore_ascii_case(name)) {
            agents.push(ListedAgent {
                name: (*name).to_owned(),
                description: (*instructions).to_owned(),
                file: None,
            });
        }
    }
    agents
}

/// A task for the agent of this name, and its limits, in a session with this model. It may read the disk.
pub(crate) fn specialist(
    name: &str,
    task: &str,
    effects: &Effects,
    model: &str,
) -> Result<(Assignment, Option<AgentLimits>), UnknownSpecialist> {
    let task = task.to_owned();
    if let Some(own) =
        effects.extensions.files.agents().iter().find(|own| own.name.eq_ignore_ascii_case(name))
    {
        let assignment = Assignment {
            agent: own.name.clone(),
            instructions: format!("{}\n\n{REPORT}", own.instructions),
            task,
            model: model_of(own, effects, model),
            read_only: own.read_only,
        };
        let limits = AgentLimits {
            tools: own.tools.as_deref().map(our_names),
            without_tools: our_names(&own.without_tools),
            max_steps: own.max_steps,
        };
        return Ok((assignment, Some(limits)));
    }
    let name = FOREIGN_NAMES
        .iter()
        .find(|(foreign, _)| foreign.eq_ignore_ascii_case(name))
        .map_or(name, |(_, own)| own);
    let Some(specialist) =
        SPECIALISTS.iter().find(|specialist| specialist.name.eq_ignore_ascii_case(name))
    else {
        let mut names: Vec<_> =
            listed_agents(&effects.extensions).into_iter().map(|agent| agent.name).collect();
        let last = names.pop().unwrap_or_default();
        return Err(UnknownSpecialist {
            name: name.to_owned(),
            alternatives: format!("{} or {last}", names.join(", ")),
        });
    };
    let assignment = Assignment {
        agent: specialist.name.to_owned(),
        instructions: format!("{} {REPORT}", specialist.instructions),
        task,
        read_only: specialist.read_only,
        model: None,
    };
    Ok((assignment, None))
}

fn our_names(written: &[String]) -> Vec<String> {
    let mut names = Vec::new();
    for name in written.iter().map(|name| name.split('(').next().unwrap_or(name)) {
        names.push(name.to_owned());
        names.extend(tools_known_as(name).iter().map(|own| (*own).to_owned()));
    }
    names
}

/// A family counts only where the session has one of its maker's models. Someone else's file cannot
/// send the work to another provider, unless the user has trusted the project.
fn model_of(agent: &CustomAgent, effects: &Effects, session_model: &str) -> Option<String> {
    let mut model = agent.model.clone().filter(|model| model != "inherit")?;
    if FAMILIES.contains(&model.as_str()) {
        let start = format!("claude-{model}-");
        if !session_model.starts_with("claude-") || session_model.starts_with(&start) {
            return None;
        }
        // A longer name has a date in it, and stands for the same model.
        let family = known_models().map(|known| known.short_name().to_owned());
        model = family
            .filter(|name| name.starts_with(&start) && name.len() <= start.len() + 4)
            .max()?;
    }
    let is_users_choice = agent.source == Origin::User
        || (agent.source == Origin::Project && effects.extensions.files.project_is_trusted());
    if is_users_choice || effects.provider.serves_alike(session_model, &model) {
        return Some(model);
    }
    effects.extensions.warn_once(format!(
        "Using {session_model}: {} asks for {model}, which another provider serves. A project's agent may do that after `praisonai trust`.",
        agent.file
    ));
    None
}
