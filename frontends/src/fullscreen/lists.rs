//! The screens that are lists (help, queue, settings and sessions): their rows, and acting on one.

use praisonai_state::event::Switch;
use praisonai_state::ui::{Run, Screen, Widget};
use praisonai_state::words::{ago, excerpt, head};
use praisonai_state::{Command, RunId, SessionId, Summary, Timestamp, UIStateModel};

use super::App;
use crate::keymap::ListAction;
use crate::view::inspect;

pub(super) const HELP: &str = "\
Enter        send, or queue during a turn
Shift-Enter  new line (or Alt-Enter, Ctrl-J)
Esc          interrupt, or go back; twice: rewind
Shift-Tab    next approval mode
Tab          complete, or move the focus
/ or \\       commands
@            attach a file
↑ ↓          history, or take back a message
Ctrl-R       search the history
Ctrl-G       edit the draft in $EDITOR
PgUp PgDn    scroll (or the wheel; a drag copies)
Ctrl-F       search the transcript
Ctrl-O       open or close all folds (or a click)
Ctrl-L       clear the screen
F1 or ?      help (:h)
F2           queue (:qu)
F3           settings (:settings)
F4           sessions (:sessions)
Ctrl-Q       leave (:q, or q when not typing)
:cl :t       /clear and /tools";

#[derive(Clone, Copy)]
enum Setting {
    Model,
    ApprovalMode,
    Rules,
    PlanMode,
    Switch(Switch),
}

/// The rows of the settings screen, with their labels.
const SETTINGS: [(&str, Setting); 8] = [
    ("Model", Setting::Model),
    ("Plan mode", Setting::PlanMode),
    ("Dense display", Setting::Switch(Switch::Dense)),
    ("Verbose", Setting::Switch(Switch::Verbose)),
    ("Timings", Setting::Switch(Switch::Profile)),
    ("Debug log", Setting::Switch(Switch::Debug)),
    ("Approval mode", Setting::ApprovalMode),
    ("Permission rules", Setting::Rules),
];

const TO_MAIN_SCREEN: Command = Command::Navigate { screen: Screen::Main };

impl App {
    /// Returns the commands to send to the engine.
    pub(super) fn act_on_list(&mut self, action: ListAction) -> Vec<Command> {
        let last_row = self.list_length().saturating_sub(1);
        let row = self.selected_row.min(last_row);
        match action {
            ListAction::Previous => self.selected_row = row.saturating_sub(1),
            ListAction::Next => self.selected_row = (row + 1).min(last_row),
            ListAction::CancelRun => {
                if let Some(run_id) = self.run_at(row) {
                    return vec![Command::Cancel { run_id: Some(run_id) }];
                }
            }
            ListAction::RetryRun => {
                if let Some(run_id) = self.run_at(row) {
                    return vec![Command::Retry { run_id: Some(run_id) }];
                }
            }
            ListAction::ResumeSession => {
                if let Some(session_id) = self.session_at(row) {
                    let resume = Command::Input { text: format!("/continue {session_id}") };
                    // Both the session that is left and the one that is resumed go to the chat.
                    return vec![TO_MAIN_SCREEN, resume, TO_MAIN_SCREEN];
                }
            }
            ListAction::AskToDeleteSession => self.is_confirming_delete = !self.sessions.is_empty(),
            ListAction::DeleteSession => {
                if let Some(session_id) = self.session_at(row) {
                    return vec![Command::DeleteSession { session_id }];
                }
            }
            ListAction::ChangeSetting => {
                if let Some((_, setting)) = SETTINGS.get(row) {
                    return self.change_setting(*setting);
                }
            }
        }
        Vec::new()
    }

    fn list_length(&self) -> usize {
        match self.screen() {
            Screen::Main | Screen::Queue => self.listed_runs().len(),
            Screen::Session => self.sessions.len(),
            Screen::Settings => SETTINGS.len(),
            Screen::Help => HELP.lines().count(),
        }
    }

    fn run_at(&self, row: usize) -> Option<RunId> {
        self.listed_runs().get(row).map(|run| run.id.clone())
    }

    fn session_at(&self, row: usize) -> Option<SessionId> {
        self.sessions.get(row).map(|session| session.session_id.clone())
    }

    fn change_setting(&mut self, setting: Setting) -> Vec<Command> {
        match setting {
            Setting::Model => self.begin_command("/model "),
            Setting::ApprovalMode => self.begin_command("/mode "),
            Setting::Rules => vec![TO_MAIN_SCREEN, Command::Input { text: "/permissions".into() }],
            Setting::PlanMode => vec![Command::SetPlan { on: !self.ui().plan }],
            Setting::Switch(switch) => {
                vec![Command::Switch { switch, on: !self.ui().switches.contains(&switch) }]
            }
        }
    }

    /// Goes to the composer with the start of a command, whose menu then offers the values.
    fn begin_command(&mut self, start: &str) -> Vec<Command> {
        let replace = self.controls.start_over(self.composer.draft(), start);
        self.carry_out(vec![replace]);
        vec![TO_MAIN_SCREEN, Command::Focus { widget: Widget::Composer }]
    }
}

pub(super) fn settings_table(ui: &UIStateModel) -> String {
    let on_or_off = |is_on: bool| if is_on { "on" } else { "off" };
    let mode = ui.mode.to_string();
    let rows = SETTINGS.map(|(label, setting)| {
        let value = match setting {
            Setting::Model => ui.model.as_str(),
            Setting::ApprovalMode => mode.as_str(),
            Setting::Rules => "show",
            Setting::PlanMode => on_or_off(ui.plan),
            Setting::Switch(switch) => on_or_off(ui.switches.contains(&switch)),
        };
        vec![label.to_owned(), value.to_owned()]
    });
    inspect::table(&["Setting", "Value"], rows)
}

pub(super) fn sessions_table(sessions: &[Summary], now: Timestamp) -> String {
    let rows = sessions.iter().map(|session| {
        vec![
            session.session_id.to_string(),
            excerpt(&session.name, 30),
            ago(now.since(session.updated_at)),
            ago(now.since(session.created_at)),
            session.message_count.to_string(),
        ]
    });
    inspect::table(&["ID", "Title", "Updated", "Created", "Messages"], rows)
}

pub(super) fn queue_table(runs: &[&Run], now: Timestamp) -> String {
    let rows = runs.iter().map(|run| queue_row(run, now));
    inspect::table(&["ID", "State", "Input", "Agent", "Wait", "Duration"], rows)
}

fn queue_row(run: &Run, now: Timestamp) -> Vec<String> {
    let seconds_between =
        |start: Timestamp, end: Timestamp| format!("{}s", end.since(start).as_secs());
    let end = run.ended_at.unwrap_or(now);
    let wait = seconds_between(run.created_at, run.started_at.unwrap_or(end));
    let duration = run.started_at.map(|start| seconds_between(start, end)).unwrap_or_default();
    vec![
        head(run.id.as_str(), 8).to_owned(),
        inspect::json_name(run.state),
        excerpt(run.input.shown(), 30),
        run.agent.clone(),
        wait,
        duration,
    ]
}
