//! Tells a client what is new in one session.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::Arc;

use agent_client_protocol_schema::v1::{self as acp, ContentBlock, ContentChunk, SessionUpdate};
use praisonai_state::event::{Level, Notice};
use praisonai_state::report::Report;
use praisonai_state::ui::{Block, Body};
use praisonai_state::{Attachment, CallId, Event, EventKind, TraceId, UIStateModel};
use serde_json::Value;

use super::calls::{self, fenced};
use super::options;
use super::rpc::Client;
use crate::view::feed::{Feed, TranscriptChange};
use crate::view::line::render;
use crate::view::{blocks, notice_text};
use crate::{Link, Theme};

/// What the client has been told of a session.
pub(super) struct Updates {
    pub(super) id: acp::SessionId,
    pub(super) client: Client,
    pub(super) ui: Arc<UIStateModel>,
    /// The models that are offered.
    pub(super) models: Vec<String>,
    trace_id: TraceId,
    takes_notices: bool,
    feed: Feed,
    /// The arguments of the calls that have not ended.
    pub(super) arguments: HashMap<CallId, Value>,
    /// Those of them that the client knows of.
    announced: HashSet<CallId>,
    commands: Vec<acp::AvailableCommand>,
    /// Whether the last thing sent was a part of the agent's message, which a notice must be set apart from.
    is_in_message: bool,
}

impl Updates {
    /// Nothing that is in `ui` already counts as new.
    pub(super) fn new(
        id: acp::SessionId,
        client: Client,
        link: &Link,
        ui: Arc<UIStateModel>,
        takes_notices: bool,
    ) -> Self {
        let mut feed = Feed::default();
        feed.advance(&ui);
        Self {
            id,
            client,
            ui,
            models: Vec::new(),
            trace_id: link.trace_id.clone(),
            takes_notices,
            feed,
            arguments: HashMap::new(),
            announced: HashSet::new(),
            commands: Vec::new(),
            is_in_message: false,
        }
    }

    fn send(&mut self, update: SessionUpdate) {
        match update {
            SessionUpdate::AgentMessageChunk(_) => self.is_in_message = true,
            SessionUpdate::ToolCall(_)
            | SessionUpdate::UserMessageChunk(_)
            | SessionUpdate::AgentThoughtChunk(_) => self.is_in_message = false,
            _ => {}
        }
        self.client
            .notify("session/update", &acp::SessionNotification::new(self.id.clone(), update));
    }

    /// The client shows its user's prompt by itself.
    pub(super) fn begin_turn(&mut self) {
        self.is_in_message = false;
    }

    /// Sends a whole conversation, as it was.
    pub(super) fn replay(&mut self, blocks: &[Arc<Block>]) {
        for block in blocks {
            match &block.body {
                Body::Answer(text) | Body::Reasoning(text) => self.text(block, text.to_string()),
                Body::User(_) | Body::Command(_) => self.prompt(block),
                Body::Tool(_) => self.call(block),
                Body::Notice(notice) if block.command_seq.is_some() => self.notice(notice, true),
                Body::Notice(_) | Body::TurnEnd(_) => {}
            }
        }
        if !self.ui.checklist.is_empty() {
            self.plan();
        }
        self.usage();
    }

    /// While a request `is_awaited`, an error goes into its response, and is not told twice.
    pub(super) fn show(&mut self, events: &[Event], ui: &Arc<UIStateModel>, is_awaited: bool) {
        let before = std::mem::replace(&mut self.ui, ui.clone());
        for event in events {
            match &event.kind {
                EventKind::ReplyReceived(reply) => {
                    self.arguments.extend(
                        reply.calls().map(|call| (call.id.clone(), call.arguments.clone().into())),
                    );
                }
                EventKind::ToolOutput(output) if self.announced.contains(&output.call_id) => {
                    let fields = acp::ToolCallUpdateFields::new()
                        .content(vec![fenced(&output.content, "").into()]);
                    self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(
                        output.call_id.to_string(),
                        fields,
                    )));
                }
                _ => {}
            }
        }
        for change in self.feed.advance(ui) {
            match change {
                TranscriptChange::Opened(block) if block.open => self.call(block),
                TranscriptChange::Appended(block, text) => self.text(block, text),
                TranscriptChange::Closed(block) => match &block.body {
                    Body::User(_) | Body::Command(_) if block.trace_id != self.trace_id => {
                        self.prompt(block);
                    }
                    Body::Notice(notice) if !(is_awaited && notice.level == Level::Error) => {
                        self.notice(notice, block.command_seq.is_some());
                    }
                    _ => self.call(block),
                },
                TranscriptChange::Opened(_) | TranscriptChange::Replaced => {}
            }
        }
        self.show_changes_since(&before);
    }

    fn show_changes_since(&mut self, before: &UIStateModel) {
        let ui = self.ui.clone();
        if ui.checklist != before.checklist {
            self.plan();
        }
        if ui.spend.requests != before.spend.requests || (ui.context_tokens < before.context_tokens)
        {
            self.usage();
        }
        if ui.title != before.title {
            self.send(SessionUpdate::SessionInfoUpdate(
                acp::SessionInfoUpdate::new().title(ui.title.clone()),
            ));
        }
        let has_new_mode = ui.effective_mode() != before.effective_mode();
        if has_new_mode {
            self.send(SessionUpdate::CurrentModeUpdate(acp::CurrentModeUpdate::new(
                ui.effective_mode().to_string(),
            )));
        }
        if has_new_mode || ui.model != before.model || ui.effort != before.effort {
            self.send(SessionUpdate::ConfigOptionUpdate(acp::ConfigOptionUpdate::new(
                options::all(&ui, &self.models),
            )));
        }
    }

    /// Sends the slash commands, unless they are as they were.
    pub(super) fn list_commands(&mut self, link: &Link) {
        let commands = options::slash_commands(link.catalog.as_ref());
        if commands != self.commands {
            self.commands.clone_from(&commands);
            self.send(SessionUpdate::AvailableCommandsUpdate(acp::AvailableCommandsUpdate::new(
                commands,
            )));
        }
    }

    fn chunk(&self, block: &Block, content: impl Into<ContentBlock>) -> ContentChunk {
        ContentChunk::new(content.into())
            .message_id(acp::MessageId::new(format!("{}-{}", self.ui.session_id, block.id)))
    }

    fn text(&mut self, block: &Block, text: String) {
        let chunk = self.chunk(block, text);
        self.send(match block.body {
            Body::Reasoning(_) => SessionUpdate::AgentThoughtChunk(chunk),
            _ => SessionUpdate::AgentMessageChunk(chunk),
        });
    }

    fn prompt(&mut self, block: &Block) {
        let (text, attachments) = match &block.body {
            // The command that sent it has been shown.
            Body::User(input) if input.typed.is_some() && block.command_seq.is_some() => return,
            Body::User(input) => (input.shown(), input.attachments.as_slice()),
            Body::Command(line) => (line.as_str(), [].as_slice()),
            _ => return,
        };
        self.send(SessionUpdate::UserMessageChunk(self.chunk(block, text)));
        for attachment in attachments {
            if let Attachment::Image { media_type, data, .. } = attachment {
                let image = ContentBlock::Image(acp::ImageContent::new(&**data, media_type));
                self.send(SessionUpdate::UserMessageChunk(self.chunk(block, image)));
            }
        }
    }

    /// Does nothing for a block that is no call.
    fn call(&mut self, block: &Block) {
        let Body::Tool(tool) = &block.body else { return };
        let call =
            calls::of_block(tool, self.arguments.get(&tool.call_id), Path::new(&self.ui.workspace));
        self.announce(&tool.call_id, call);
        if tool.result.is_some() {
            self.arguments.remove(&tool.call_id);
            self.announced.remove(&tool.call_id);
        }
    }

    /// Tells of a call, or of how it has changed.
    pub(super) fn announce(&mut self, id: &CallId, call: acp::ToolCall) {
        if self.announced.insert(id.clone()) {
            return self.send(SessionUpdate::ToolCall(call));
        }
        let mut update = acp::ToolCallUpdate::from(call);
        // What a question has shown stays until there is a result.
        update.fields.content.take_if(|content| content.is_empty());
        update.fields.raw_input = None;
        self.send(SessionUpdate::ToolCallUpdate(update));
    }

    /// Ends a question of a slash command's, which has no call to end it.
    pub(super) fn end_question(&mut self, id: &CallId) {
        if !self.arguments.contains_key(id) && self.announced.remove(id) {
            let fields = acp::ToolCallUpdateFields::new().status(acp::ToolCallStatus::Completed);
            self.send(SessionUpdate::ToolCallUpdate(acp::ToolCallUpdate::new(
                id.to_string(),
                fields,
            )));
        }
    }

    /// What `is_answer` to a slash command belongs in the conversation, whatever its level.
    pub(super) fn notice(&mut self, notice: &Notice, is_answer: bool) {
        if matches!(notice.report.as_deref(), Some(Report::Checklist { .. }))
            && !notice.level.is_output()
        {
            return;
        }
        if self.takes_notices && !is_answer && !notice.level.is_output() {
            let severity = match notice.level {
                Level::Error => acp::NoticeSeverity::Error,
                Level::Warning => acp::NoticeSeverity::Warning,
                _ => acp::NoticeSeverity::Info,
            };
            return self
                .send(SessionUpdate::Notice(acp::Notice::new(severity, notice_text(notice))));
        }
        let text = render(&blocks::notice(notice), Theme::None);
        let is_diff = notice.level == Level::Diff
            || matches!(
                notice.report.as_deref(),
                Some(Report::Diff { .. } | Report::Changes { .. })
            );
        let gap = if self.is_in_message { "\n\n" } else { "" };
        let text = format!("{gap}{}", fenced(&text, if is_diff { "diff" } else { "" }));
        self.send(SessionUpdate::AgentMessageChunk(ContentChunk::new(text.into())));
    }

    fn plan(&mut self) {
        let current = self.ui.checklist.iter().position(|item| !item.done);
        let entries = self.ui.checklist.iter().enumerate().map(|(index, item)| {
            let status = match current {
                _ if item.done => acp::PlanEntryStatus::Completed,
                Some(current) if current == index => acp::PlanEntryStatus::InProgress,
                _ => acp::PlanEntryStatus::Pending,
            };
            acp::PlanEntry::new(&item.text, acp::PlanEntryPriority::Medium, status)
        });
        self.send(SessionUpdate::Plan(acp::Plan::new(entries.collect())));
    }

    fn usage(&mut self) {
        // The protocol has no way to say that the size is unknown.
        let size = self.ui.window.map_or(0, |window| window.tokens);
        let cost = self.ui.spend.known_cost().map(|cost| acp::Cost::new(cost, "USD"));
        self.send(SessionUpdate::UsageUpdate(
            acp::UsageUpdate::new(self.ui.context_tokens, size).cost(cost),
        ));
    }
}
