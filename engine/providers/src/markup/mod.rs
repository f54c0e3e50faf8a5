//! Reads what a server has left in a reply's text: reasoning in `<think>` tags, and calls.
//!
//! A hosted provider takes these out by itself. A local server does so only if it knows the model's
//! template, and otherwise passes them on as words.

mod calls;
mod think;

use std::sync::Arc;

use praisonai_state::{Finish, Opaque, Part, Reply, ToolSpec};

use self::think::ThinkFilter;
use crate::Delta;

/// In a call's opaque data: that the model wrote it as text.
pub(crate) const FROM_TEXT: &str = "from_text";

/// Stands between a decoder and the caller, for one reply.
pub(crate) struct Markup {
    /// The tools that the request offered.
    tools: Arc<[ToolSpec]>,
    begins_in_thought: bool,
    filter: ThinkFilter,
    /// The answer so far, for as long as it may turn out to be a call.
    held: Option<String>,
}

impl Markup {
    pub(crate) fn new(tools: Arc<[ToolSpec]>, begins_in_thought: bool) -> Self {
        let held = if tools.is_empty() { None } else { Some(String::new()) };
        Self { tools, begins_in_thought, filter: ThinkFilter::new(begins_in_thought), held }
    }

    /// Whether the reply has closed a thought that it never opened.
    pub(crate) fn began_in_thought(&self) -> bool {
        self.filter.has_closed_unopened
    }

    /// What the caller gets for one delta.
    pub(crate) fn read(&mut self, delta: Delta) -> Vec<Delta> {
        match delta {
            Delta::Text(text) => {
                let pieces = self.filter.push(&text);
                let shown = self.hold_calls(pieces);
                if shown.is_empty() { vec![Delta::Progress] } else { shown }
            }
            Delta::Done(reply) => self.finish(reply),
            other => vec![other],
        }
    }

    fn hold_calls(&mut self, pieces: Vec<Delta>) -> Vec<Delta> {
        let mut shown = Vec::new();
        for piece in pieces {
            match (piece, &mut self.held) {
                (Delta::Text(text), Some(held)) => {
                    *held += &text;
                    if !calls::may_begin(held) {
                        shown.extend(self.held.take().map(Delta::Text));
                    }
                }
                (piece, _) => shown.push(piece),
            }
        }
        shown
    }

    fn finish(&mut self, mut reply: Reply) -> Vec<Delta> {
        let mut pieces = self.filter.finish();
        if self.begins_in_thought && !self.filter.has_closed && reply.finish == Finish::Complete {
            // This time it did not think, so what was shown as reasoning is the answer.
            pieces = vec![Delta::Text(reply.text())];
        } else if self.filter.has_thought {
            reply.parts = self.with_thoughts_apart(reply.parts);
        } else if think::closes_in_mid_line(&reply.text()) {
            (self.begins_in_thought, self.filter.has_closed_unopened) = (true, true);
            reply.parts = self.with_thoughts_apart(reply.parts);
        }
        let mut shown = self.hold_calls(pieces);
        let held = self.held.take().unwrap_or_default();
        let may_call = reply.finish == Finish::Complete && reply.calls().next().is_none();
        if let Some(calls) = calls::read(&held, &self.tools).filter(|_| may_call) {
            reply.parts.retain(|part| part.as_text().is_none());
            reply.parts.extend(calls.into_iter().map(Part::Call));
        } else if !held.is_empty() {
            shown.push(Delta::Text(held));
        }
        shown.push(Delta::Done(reply));
        shown
    }

    fn with_thoughts_apart(&self, parts: Vec<Part>) -> Vec<Part> {
        let mut filter = ThinkFilter::new(self.begins_in_thought);
        let mut apart = Vec::new();
        for part in parts {
            let Part::Text { text, .. } = part else {
                apart.push(part);
                continue;
            };
            apart.extend([filter.push(&text), filter.finish()].concat().into_iter().filter_map(
                |piece| match piece {
                    Delta::Text(text) => Some(Part::text(text)),
                    Delta::Reasoning(text) => Some(Part::Reasoning { text, opaque: Opaque::new() }),
                    _ => None,
                },
            ));
        }
        apart
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// What is shown as the answer, and the reply's answer and calls, with the text cut every `size` bytes.
    fn outcome(text: &str, size: usize, begins_in_thought: bool) -> (String, String) {
        let parameters =
            json!({"properties": {"path": {"type": "string"}, "limit": {"type": "integer"}}});
        let tools = [ToolSpec { name: "read".into(), description: String::new(), parameters }];
        let mut markup = Markup::new(tools.into(), begins_in_thought);
        let chunks = text
            .as_bytes()
            .chunks(size)
            .map(|chunk| Delta::Text(str::from_utf8(chunk).unwrap().to_owned()));
        let done = Delta::Done(Reply { parts: vec![Part::text(text)], ..Reply::default() });
        let (mut shown, mut kept) = (String::new(), String::new());
        for delta in chunks.chain([done]).flat_map(|delta| markup.read(delta)) {
            match delta {
                Delta::Text(text) => shown += &text,
                Delta::Done(reply) => {
                    kept = reply.text();
                    kept.extend(
                        reply.calls().map(|call| format!("{}{}", call.name, json!(call.arguments))),
                    );
                }
                _ => {}
            }
        }
        (shown, kept)
    }

    #[test]
    fn thoughts_leave_the_answer_however_the_chunks_cut_them() {
        for (text, answer) in [
            ("\n<think>\nhm </b>\n</think>\n\nYes.", "Yes."),
            ("<think></think><think>a</think>b <", "b <"),
            ("One.\n<think>hm</think>\nTwo.\n", "One.\nTwo.\n"),
            ("<think>never ends", ""),
        ] {
            for size in 1..=text.len() {
                assert_eq!(
                    outcome(text, size, false),
                    (answer.to_owned(), answer.to_owned()),
                    "{text:?} by {size}"
                );
            }
        }
    }

    #[test]
    fn a_thought_that_the_template_opened_is_one_too() {
        assert_eq!(
            outcome("hm\n</think>\n\nYes.", 99, false),
            ("Yes.".to_owned(), "Yes.".to_owned())
        );
        assert_eq!(outcome("hm\n</think>\n\nYes.", 1, false).1, "Yes.");
        assert_eq!(outcome("Let me see.</think>Yes.", 3, false).1, "Yes.");
        for text in ["hm</think>Yes.", "<think>hm</think>Yes.", "Yes."] {
            assert_eq!(outcome(text, 1, true), ("Yes.".to_owned(), "Yes.".to_owned()), "{text}");
        }
    }

    #[test]
    fn a_reply_that_is_nothing_but_calls_makes_them() {
        let body = r#"{"name": "read", "arguments": {"path": "a"}}"#;
        for (text, count) in [
            (body.to_owned(), 1),
            (format!("<think>hm</think>\n```json\n{body}\n```\n"), 1),
            (format!("<tool_call>\n{body}\n</tool_call>\n<tool_call>{body}"), 2),
            (format!("<tool_call>[{body}, {body}]</tool_call>"), 2),
            (format!("[TOOL_CALLS] [{body}]"), 1),
            (r#"<|python_tag|>{"type": "function", "name": "read", "parameters": {"path": "a"}}"#.to_owned(), 1),
            (r#"{"function": {"name": "read", "arguments": "{\"path\": \"a\"}"}}"#.to_owned(), 1),
            (r#"[TOOL_CALLS]read[ARGS]{"path": "a"}"#.repeat(2), 2),
            ("<tool_call>read\n<arg_key>path</arg_key>\n<arg_value>a</arg_value>\n</tool_call>".to_owned(), 1),
            (r#"<function=read>{"path": "a"}</function>"#.to_owned(), 1),
            ("<tool_call>\n<function=read>\n<parameter=path>\na\n</parameter>\n</function>\n</tool_call>".to_owned(), 1),
        ] {
            for size in [1, 7, 999] {
                assert_eq!(outcome(&text, size, false), (String::new(), r#"read{"path":"a"}"#.repeat(count)), "{text}");
            }
        }
        let thought =
            "<function=read><parameter=path>a\n<think>\nb\n</think></parameter></function>";
        assert_eq!(outcome(thought, 3, false).1, r#"read{"path":"a\n<think>\nb\n</think>"}"#);
        let typed =
            "<function=read><parameter=path>1</parameter><parameter=limit>2</parameter></function>";
        assert_eq!(outcome(typed, 3, false).1, r#"read{"path":"1","limit":2}"#);
    }

    #[test]
    fn an_example_or_a_mention_stays_text() {
        for text in [
            r#"Call it so: {"name": "read", "arguments": {}}"#,
            "{\"name\": \"read\", \"arguments\": {}}\nThat is how.",
            "<tool_call>{\"name\": \"other\", \"arguments\": {}}</tool_call>",
            r#"{"name": "read", "version": "1.0"}"#,
            r#"{"name": "read", "description": "Reads.", "parameters": {"type": "object"}}"#,
            r#"{"name": "read"}"#,
            "[]",
            "~~~\n<think>a</think>\n~~~",
            "Qwen has tags.\n<think> opens one.\nThat is all.",
            "Models write <think> and </think>.\n```\n<think>\n</think>\n```\n<thin",
        ] {
            for size in [1, 999] {
                assert_eq!(outcome(text, size, false), (text.to_owned(), text.to_owned()));
            }
        }
    }
}
