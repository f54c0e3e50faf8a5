//! Collects the mock's replies: one for each request that the replay will make.

use praisonai_state::Reply;
use praisonai_state::event::RunFailed;
use serde_json::Value;

use super::script::{failed_reply, mock_reply, unfinished_reply};

/// In seconds. Each step takes a millisecond.
const TIME_TO_STEER: f64 = 0.02;

#[derive(Default)]
pub(super) struct Replies {
    finished: Vec<Value>,
    /// The text so far of the request that has no reply yet, if there is one.
    pending: Option<String>,
    /// Whether the next request is another attempt at the latest.
    is_retrying: bool,
    /// How many replies there were when the latest request was first sent.
    before_request: usize,
    /// Whether steps must come between the latest request and its reply.
    pub(super) is_steered: bool,
}

impl Replies {
    pub(super) fn is_empty(&self) -> bool {
        self.finished.is_empty()
    }

    /// How many requests the replay makes, up to here.
    pub(super) fn requests(&self) -> usize {
        self.finished.len() + usize::from(self.pending.is_some())
    }

    pub(super) fn request_sent(&mut self) {
        if std::mem::take(&mut self.is_retrying) {
            // An attempt that was made again changed nothing, so the replay does without it.
            self.finished.truncate(self.before_request);
        } else {
            self.overflowed();
            self.before_request = self.finished.len();
        }
        self.pending = Some(String::new());
    }

    pub(super) fn will_retry(&mut self) {
        self.is_retrying = true;
    }

    pub(super) fn add_chunk(&mut self, text: &str) {
        if let Some(pending) = &mut self.pending {
            pending.push_str(text);
        }
    }

    pub(super) fn received(&mut self, reply: &Reply) {
        self.pending = None;
        let mut written = mock_reply(reply);
        if std::mem::take(&mut self.is_steered) {
            written["delay_per_chunk"] = TIME_TO_STEER.into();
        }
        self.finished.push(written);
    }

    pub(super) fn failed(&mut self, failed: &RunFailed) {
        if let Some(content) = self.pending.take() {
            self.finished.push(failed_reply(&content, failed));
        }
    }

    /// A request that is followed by a compaction or by another request, with no reply and no retry
    /// between them, was refused as too long.
    pub(super) fn overflowed(&mut self) {
        self.end_pending("overflow");
    }

    /// Ends the turn. A request that it leaves unanswered waits in the replay until it is
    /// cancelled.
    pub(super) fn end_turn(&mut self) {
        self.end_pending("stall");
        self.is_retrying = false;
    }

    pub(super) fn into_list(self) -> Vec<Value> {
        self.finished
    }

    fn end_pending(&mut self, fault: &str) {
        if let Some(content) = self.pending.take() {
            self.finished.push(unfinished_reply(&content, fault));
        }
    }
}

#[cfg(test)]
mod tests {
    use praisonai_state::Part;
    use serde_json::json;

    use super::*;

    #[test]
    fn retries_are_left_out_and_unanswered_requests_get_the_fault_that_explains_them() {
        let cases = [
            ("send reply", json!([{"content": "whole"}])),
            ("send chunk retry send reply", json!([{"content": "whole"}])),
            ("send reply retry send reply", json!([{"content": "whole"}])),
            ("send chunk", json!([{"content": "part", "fault": "stall"}])),
            ("send send reply", json!([{"fault": "overflow"}, {"content": "whole"}])),
            ("send retry end send reply", json!([{"fault": "stall"}, {"content": "whole"}])),
        ];
        for (happenings, expected) in cases {
            let mut replies = Replies::default();
            for happening in happenings.split(' ') {
                match happening {
                    "send" => replies.request_sent(),
                    "chunk" => replies.add_chunk("part"),
                    "retry" => replies.will_retry(),
                    "end" => replies.end_turn(),
                    _ => replies
                        .received(&Reply { parts: vec![Part::text("whole")], ..Reply::default() }),
                }
            }
            replies.end_turn();
            assert_eq!(json!(replies.into_list()), expected, "{happenings}");
        }
    }
}
