//! Records a reply as it streams in, so that its chunks never add up to a key.

use praisonai_state::event::Chunk;
use praisonai_state::{EventKind, RedactedStream};

use super::Recorder;

/// The chunks of one attempt. Dropping it records what was held back, whether the reply has ended,
/// failed or been cancelled.
pub(crate) struct ChunkRecorder<'a> {
    recorder: &'a Recorder,
    attempt: u32,
    answer: RedactedStream,
    reasoning: RedactedStream,
}

impl<'a> ChunkRecorder<'a> {
    pub(crate) fn new(recorder: &'a Recorder, attempt: u32) -> Self {
        let secrets = &recorder.journal.launch.secrets;
        Self { recorder, attempt, answer: secrets.stream(), reasoning: secrets.stream() }
    }

    /// Records more of the answer. The reasoning before it is let out first, to keep their order.
    pub(crate) fn answer(&mut self, text: &str) {
        self.flush_reasoning();
        let shown = self.answer.push(text);
        self.record(EventKind::OutputChunk, shown);
    }

    /// Records more of the reasoning.
    pub(crate) fn reasoning(&mut self, text: &str) {
        self.flush_answer();
        let shown = self.reasoning.push(text);
        self.record(EventKind::ReasoningChunk, shown);
    }

    fn flush_answer(&mut self) {
        let held = self.answer.flush();
        self.record(EventKind::OutputChunk, held);
    }

    fn flush_reasoning(&mut self) {
        let held = self.reasoning.flush();
        self.record(EventKind::ReasoningChunk, held);
    }

    fn record(&self, kind: fn(Chunk) -> EventKind, content: String) {
        if !content.is_empty() {
            self.recorder.record(kind(Chunk { content, attempt: self.attempt }));
        }
    }
}

impl Drop for ChunkRecorder<'_> {
    fn drop(&mut self) {
        self.flush_reasoning();
        self.flush_answer();
    }
}
