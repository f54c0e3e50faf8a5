//! Folds one step of a run: the request, the streamed reply, and its tool calls.

use std::sync::Arc;

use super::State;
use crate::event::{
    Compacted, Level, Question, RequestSent, Retry, RunKind, ToolCompleted, ToolOutput, ToolStarted,
};
use crate::report::Report;
use crate::ui::{Approval, Block, Body, Phase, ToolBlock};
use crate::{CallId, CallProgress, Droppable, Event, EventKind, Finish, Reply, Step, Text};

impl State {
    pub(super) fn begin_attempt(&mut self, event: &Event, request: &RequestSent) {
        self.retract_draft(event);
        self.with_run(event, |run, _| {
            run.model = request.model.clone();
            run.retry = None;
        });
        self.ui.spend.sent += 1;
    }

    pub(super) fn await_retry(&mut self, event: &Event, retry: &Retry) {
        let retracted = self.retract_draft(event);
        self.with_run(event, |run, _| run.retry = Some(retry.clone()));
        let seconds = retry.at.since(event.timestamp).as_secs_f64().ceil() as u64;
        let report = Report::Retry { retry: retry.clone(), seconds, retracted };
        self.show_report(event, Level::Warning, report);
    }

    /// Takes back what a failed attempt has shown, and says whether there was any.
    fn retract_draft(&mut self, event: &Event) -> bool {
        let mut shows_only_cut_reply = false;
        self.with_run(event, |run, _| {
            shows_only_cut_reply = !run.cut_off.is_empty() && run.draft.is_empty();
            run.draft = Text::default();
        });
        !shows_only_cut_reply && self.ui.transcript.retract(event)
    }

    /// What the event's run had said when it was cut off, if it was.
    fn cut_off(&self, event: &Event) -> Text {
        let run = event.run_id.as_ref().and_then(|run| self.ui.run(run));
        run.map(|run| run.cut_off.clone()).unwrap_or_default()
    }

    /// Outside a run, it is the main conversation that is compacted.
    pub(super) fn compact(&mut self, event: &Event, compaction: &Compacted) {
        let is_side = event.run_id.as_ref().is_some_and(|run| self.side.contains_key(run));
        if !is_side {
            self.invalidate_redo();
            if compaction.focus.is_some() {
                self.mark_command(event);
            }
            self.keep_uncompacted();
        }
        match event.run_id {
            Some(_) => self.with_run(event, |_, conversation| {
                *conversation = conversation.compacted(compaction);
            }),
            None => self.main = self.main.compacted(compaction),
        }
        self.ui.context_tokens = self.main.tokens();
    }

    pub(super) fn drop_items(&mut self, event: &Event, items: &[Droppable]) {
        self.invalidate_redo();
        self.mark_command(event);
        self.keep_uncompacted();
        self.main.drop_items(items);
        self.ui.context_tokens = self.main.tokens();
    }

    pub(super) fn keep_time(&mut self, event: &Event) {
        use EventKind as E;
        let phase = match event.kind {
            E::RequestSent(_) | E::OutputChunk(_) | E::ReasoningChunk(_) => Phase::Model,
            E::ToolCallStarted(_) | E::ToolCallCompleted(_) => Phase::Tools,
            E::ToolApprovalRequired(_) | E::RetryScheduled(_) => Phase::Waiting,
            E::ReplyReceived(_) | E::RunCompleted { .. } | E::RunCancelled {} | E::RunFailed(_) => {
                Phase::Other
            }
            _ => return,
        };
        let is_word = matches!(event.kind, E::OutputChunk(_) | E::ReasoningChunk(_));
        self.with_run(event, |run, _| {
            run.timing.enter(phase, event.timestamp);
            if is_word && run.timing.first_token.is_none() {
                run.timing.first_token =
                    run.started_at.map(|start| event.timestamp.since(start).as_millis() as u64);
            }
        });
    }

    pub(super) fn stream_answer(&mut self, event: &Event, content: &str) {
        self.with_run(event, |run, _| run.draft.push(content));
        self.stream(event, Body::Answer(self.cut_off(event)), content);
    }

    pub(super) fn stream_reasoning(&mut self, event: &Event, content: &str) {
        // Reasoning would split an answer that is being continued.
        if self.cut_off(event).is_empty() {
            self.stream(event, Body::Reasoning(Text::default()), content);
        }
    }

    /// Extends the run's open block if it is of the same kind as `start`, or else opens that.
    fn stream(&mut self, event: &Event, start: Body, content: &str) {
        let run = event.run_id.as_ref().and_then(|run| self.ui.run(run));
        if run.is_none_or(|run| run.quiet) {
            return;
        }
        let transcript = &mut self.ui.transcript;
        let kind = std::mem::discriminant(&start);
        if transcript.open_block(event, |body| std::mem::discriminant(body) == kind).is_none() {
            transcript.close(event);
            transcript.push_open(event, start);
        }
        if let Some(Block { body: Body::Answer(text) | Body::Reasoning(text), .. }) =
            transcript.open_block(event, |_| true)
        {
            text.push(content);
        }
    }

    /// [`Reply::name_calls`], among the calls of every conversation.
    pub fn name_calls(&self, reply: &mut Reply) {
        let conversations = || self.side.values().chain([&self.main]);
        reply.name_calls(self.ui.seq, |id| {
            conversations().any(|conversation| conversation.has_call(id))
        });
    }

    pub(super) fn receive_reply(&mut self, event: &Event, reply: &Reply) {
        let mut context_tokens = self.ui.context_tokens;
        let is_cut_off = reply.finish == Finish::Length && reply.calls().next().is_none();
        self.with_run(event, |run, conversation| {
            run.finish_step(&reply.text(), is_cut_off);
            conversation.measure(reply.usage.input);
            conversation.push_step(Step::new(run.model.clone(), reply.parts.clone()));
            if run.kind == RunKind::Turn {
                context_tokens = conversation.tokens();
            }
        });
        self.ui.context_tokens = context_tokens;
        if self.cut_off(event).is_empty() {
            self.ui.transcript.close(event);
        }
        // A turn that was handed off sent no request of its own.
        let run = event.run_id.as_ref().and_then(|run| self.ui.run(run));
        let was_asked = run.is_none_or(|run| run.input.assignments.is_empty());
        self.charge_run(event, reply);
        let spend = &mut self.ui.spend;
        spend.requests += u64::from(was_asked);
        spend.usage.add(reply.usage);
        match reply.cost {
            Some(cost) => spend.cost += cost,
            None => spend.unpriced += 1,
        }
    }

    /// Adds a reply's cost to its run, and to the runs that wait for that one.
    fn charge_run(&mut self, event: &Event, reply: &Reply) {
        let mut charged = event.run_id.clone();
        // A parent has begun before its children.
        for run in self.ui.running.iter_mut().rev() {
            if Some(&run.id) == charged.as_ref() {
                run.spend.add_reply(reply);
                charged.clone_from(&run.parent);
            }
        }
    }

    pub(super) fn ask(&mut self, event: &Event, question: &Question) {
        if let Some(run_id) = event.run_id.clone() {
            self.ui.approvals.push(Arc::new(Approval { run_id, question: question.clone() }));
        }
    }

    pub(super) fn drop_question(&mut self, event: &Event, call: &CallId) {
        self.ui.approvals.retain(|approval| {
            Some(&approval.run_id) != event.run_id.as_ref() || approval.question.call_id != *call
        });
    }

    pub(super) fn start_call(&mut self, event: &Event, started: &ToolStarted) {
        let ToolStarted { call_id, tool, target, only_looks, .. } = started;
        let progress = CallProgress::Started { target: target.clone() };
        self.with_run(event, |_, conversation| conversation.advance_call(call_id, progress));
        self.open_call_block(event, call_id, tool, target, *only_looks);
    }

    pub(super) fn show_call_output(&mut self, event: &Event, output: &ToolOutput) {
        if let Some(Block { body: Body::Tool(tool), .. }) = self.call_block(event, &output.call_id)
        {
            tool.output = output.content.clone();
        }
    }

    pub(super) fn complete_call(&mut self, event: &Event, completed: &ToolCompleted) {
        let ToolCompleted { call_id, tool, target, result } = completed;
        self.with_run(event, |_, conversation| {
            let done = CallProgress::Done {
                outcome: result.outcome,
                content: result.content.clone(),
                seen: result.versions().cloned().collect(),
                images: result.images.clone(),
            };
            conversation.advance_call(call_id, done);
            conversation.load_tools(&result.loaded_tools);
        });
        let is_side = event.run_id.as_ref().is_some_and(|run| self.side.contains_key(run));
        if !is_side {
            self.awaited_tasks.extend(result.task_id.clone());
            self.awaited_tasks.retain(|id| result.ended_task.as_ref() != Some(id));
        }
        self.drop_question(event, call_id);
        if self.call_block(event, call_id).is_none() {
            self.open_call_block(event, call_id, tool, target, false);
        }
        if let Some(block) = self.call_block(event, call_id) {
            if let Body::Tool(tool) = &mut block.body {
                tool.output.clear();
                tool.result = Some(Arc::new(result.clone()));
            }
            block.close(event);
        }
        self.ui.transcript.trim_results();
        if let Some(items) = &result.checklist {
            if !is_side {
                self.ui.checklist.clone_from(items);
            }
            self.show_report(event, Level::Info, Report::Checklist { items: items.clone() });
        }
    }

    fn open_call_block(
        &mut self,
        event: &Event,
        call: &CallId,
        tool: &str,
        target: &str,
        only_looks: bool,
    ) {
        let block = ToolBlock {
            call_id: call.clone(),
            tool: tool.to_owned(),
            target: target.to_owned(),
            only_looks,
            output: String::new(),
            result: None,
        };
        self.ui.transcript.push_open(event, Body::Tool(block));
    }

    fn call_block(&mut self, event: &Event, call: &CallId) -> Option<&mut Block> {
        let is_call = |body: &Body| matches!(body, Body::Tool(tool) if tool.call_id == *call);
        self.ui.transcript.open_block(event, is_call)
    }
}
