//! What a client can choose for a session: its mode, model and effort, and a slash command.

use agent_client_protocol_schema::v1::{
    self as acp, Error, SessionConfigOption, SessionConfigOptionCategory, SessionConfigSelectOption,
};
use praisonai_state::event::Effort;
use praisonai_state::{ApprovalMode, Catalog, Command, UIStateModel};

use super::rpc::invalid;
use crate::view::mode_meaning;

/// Stands for the effort of the launch's settings.
const USUAL_EFFORT: &str = "default";
/// These work on a terminal, or lead to another session than the one that the client has open.
const UNLISTED_COMMANDS: [&str; 12] = [
    "exit",
    "new",
    "resume",
    "continue",
    "branch",
    "import",
    "copy",
    "expand",
    "history",
    "compact-display",
    "multiline",
    "settings",
];

/// The command that gives an option this value.
pub(super) fn command(option: &str, value: &str) -> Result<Command, Error> {
    match option {
        "mode" => Ok(Command::SetMode { mode: value.parse().map_err(invalid)? }),
        "model" => Ok(Command::SetModel { model: value.to_owned() }),
        "effort" if value == USUAL_EFFORT => Ok(Command::SetEffort { effort: None }),
        "effort" => Ok(Command::SetEffort {
            effort: Some(value.parse().map_err(|_| invalid(format!("`{value}` is no effort.")))?),
        }),
        _ => Err(invalid(format!("`{option}` is no option. Use mode, model or effort."))),
    }
}

pub(super) fn modes(ui: &UIStateModel) -> acp::SessionModeState {
    let all = ApprovalMode::all().map(|mode| {
        acp::SessionMode::new(mode.to_string(), mode.to_string()).description(mode_meaning(mode))
    });
    acp::SessionModeState::new(ui.effective_mode().to_string(), all.collect())
}

/// The models that are ready for use.
pub(super) fn ready_models(ui: &UIStateModel, catalog: &dyn Catalog) -> Vec<String> {
    catalog
        .models(&ui.model)
        .into_iter()
        .filter(|model| model.is_ready)
        .map(|model| model.name)
        .collect()
}

pub(super) fn all(ui: &UIStateModel, models: &[String]) -> Vec<SessionConfigOption> {
    let plain = |name: &str| SessionConfigSelectOption::new(name.to_owned(), name);
    let modes: Vec<_> = ApprovalMode::all()
        .map(|mode| plain(&mode.to_string()).description(mode_meaning(mode)))
        .collect();
    let unlisted = Some(&ui.model).filter(|model| !models.contains(model));
    let models: Vec<_> = unlisted.into_iter().chain(models).map(|name| plain(name)).collect();
    let efforts: Vec<_> =
        [USUAL_EFFORT].iter().chain(Effort::NAMES).map(|name| plain(name)).collect();
    let effort = ui.effort.map_or(USUAL_EFFORT.to_owned(), |effort| effort.to_string());
    vec![
        SessionConfigOption::select("mode", "Mode", ui.effective_mode().to_string(), modes)
            .category(SessionConfigOptionCategory::Mode),
        SessionConfigOption::select("model", "Model", ui.model.clone(), models)
            .category(SessionConfigOptionCategory::Model),
        SessionConfigOption::select("effort", "Effort", effort, efforts)
            .category(SessionConfigOptionCategory::ThoughtLevel),
    ]
}

pub(super) fn slash_commands(catalog: &dyn Catalog) -> Vec<acp::AvailableCommand> {
    let mut commands = Vec::new();
    for command in catalog.suggest("/") {
        let name = command.text.trim_start_matches('/');
        if !UNLISTED_COMMANDS.contains(&name) {
            // Some clients refuse arguments to a command that has no hint.
            let hint = acp::AvailableCommandInput::Unstructured(
                acp::UnstructuredCommandInput::new("arguments, if any"),
            );
            commands.push(acp::AvailableCommand::new(name, command.description).input(hint));
        }
    }
    commands
}
