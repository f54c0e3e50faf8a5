//! Keeps a turn on course. A model that repeats itself, is cut off, says nothing or runs out of
//! steps is first told so, and the turn ends only if that does not help.

use praisonai_state::event::Fact;
use praisonai_state::words::counted;
use praisonai_state::{Call, EventKind, Finish, Reply};

use super::guard::{RepeatGuard, Verdict};
use super::{Agent, RunError};

/// How many replies in a row are continued after they were cut off.
const MAX_CONTINUATIONS: u32 = 8;
/// How many replies in a row may say nothing.
const MAX_EMPTY_REPLIES: u32 = 2;
/// The model is told to wrap up when a fifth of its steps are left, but no sooner than this.
const MAX_WRAP_UP_STEPS: u32 = 5;

const CUT_OFF: &str = "Your reply was cut off at the output limit. Go on from exactly where it stopped, even in the middle of a word, with no preamble and no repetition.";
const THOUGHT_TOO_LONG: &str = "You reached the output limit before you said anything. Think less, and work in smaller pieces.";
const EMPTY: &str =
    "Your reply was empty. Go on with the task, or if it is finished, say what you did.";
const LAST_STEP: &str = "This is the last reply that you get for this message. Call no tool. Say what is done, what is not, and what to do next.";

/// How one turn has been going.
#[derive(Default)]
pub(super) struct Course {
    repeats: RepeatGuard,
    cut_replies: u32,
    empty_replies: u32,
    /// The answer so far, if it takes several replies.
    pub(super) answer: String,
}

fn cut_again(reply: &Reply) -> RunError {
    if reply.fills_window { RunError::WindowFull } else { RunError::OutputLimit }
}

impl Agent {
    /// Tells the model something once.
    pub(super) fn tell_model(&self, name: &str, text: impl Into<String>) {
        let fact = Fact { name: name.to_owned(), text: text.into() };
        self.recorder.record(EventKind::FactChanged(fact));
    }

    /// Has the model wrap up, if `step` is among the last.
    pub(super) fn warn_of_step_limit(&self, step: u32) {
        let limit = self.max_steps();
        let left = limit - step + 1;
        if step == 1 {
            return;
        }
        if left == 1 && self.owes_value() {
            self.tell_model(
                "steps",
                "This is the last reply that you get. Call structured_output now.",
            );
        } else if left == 1 {
            self.tell_model("steps", LAST_STEP);
        } else if left == (limit / 5).min(MAX_WRAP_UP_STEPS) {
            let replies = counted(left as usize, "step");
            let text = format!(
                "You have {replies} left for this message. Wrap up: finish what matters most, leave the files in working order, and report."
            );
            self.tell_model("steps", text);
        }
    }

    /// Takes a reply without calls, and says whether the answer is now whole. If it is not, the
    /// model has been told what to do.
    pub(super) fn is_answered(&self, reply: &Reply, course: &mut Course) -> Result<bool, RunError> {
        let text = reply.text();
        let is_blank = text.trim().is_empty();
        course.answer += &text;
        match reply.finish {
            Finish::Filtered => Err(RunError::Filtered(reply.refusal.clone())),
            Finish::Silent => Ok(true),
            Finish::Complete if !course.answer.trim().is_empty() => Ok(true),
            Finish::Length if self.profile.max_tokens.is_some() && !is_blank => Ok(true),
            _ if is_blank => {
                course.empty_replies += 1;
                let is_cut = reply.finish == Finish::Length;
                if course.empty_replies > MAX_EMPTY_REPLIES {
                    return Err(if is_cut { cut_again(reply) } else { RunError::EmptyReply });
                }
                self.tell_model("reply", if is_cut { THOUGHT_TOO_LONG } else { EMPTY });
                Ok(false)
            }
            _ => {
                course.cut_replies += 1;
                if course.cut_replies > MAX_CONTINUATIONS {
                    return Err(cut_again(reply));
                }
                self.tell_model("reply", CUT_OFF);
                Ok(false)
            }
        }
    }

    /// Takes a step whose calls have run, and fails if the model goes on repeating itself.
    pub(super) fn check_calls(&self, calls: &[Call], course: &mut Course) -> Result<(), RunError> {
        *course = Course { repeats: std::mem::take(&mut course.repeats), ..Course::default() };
        if calls.iter().any(|call| self.waits(call)) {
            return Ok(());
        }
        let step = self.conversation(|conversation| conversation.steps().next_back().cloned());
        let (Some(step), Some(call)) = (step, calls.first()) else { return Ok(()) };
        match course.repeats.check(&step) {
            Verdict::GoOn => Ok(()),
            Verdict::Warn(times) => {
                let text = format!(
                    "You have repeated the same calls {times} times. Try another way, or say what stops you. To wait for something, use sleep or task_output. If you go on repeating them, the turn is stopped."
                );
                self.tell_model("repeats", text);
                Ok(())
            }
            Verdict::Stop(times) => Err(RunError::Repeats { tool: call.name.clone(), times }),
        }
    }

    /// Whether a call waits for something else to happen, so that it may well be made again.
    fn waits(&self, call: &Call) -> bool {
        self.tools.get(&call.name).is_ok_and(|tool| tool.waits(&call.arguments, self))
    }
}
