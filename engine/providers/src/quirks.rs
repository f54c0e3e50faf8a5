//! What a server has turned out not to accept. It is learnt from refusals, never guessed from
//! names.

use serde::{Deserialize, Serialize};

use crate::classify::number_after;

/// The ways in which requests to one model depart from the usual. The fields' names are stored in
/// logs, as part of each request's encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    pub(crate) no_stream: bool,
    pub(crate) no_stream_options: bool,
    /// The limit on output tokens goes by the name `max_completion_tokens`.
    pub(crate) renamed_cap: bool,
    /// The highest limit on output tokens that it takes.
    pub(crate) highest_cap: Option<u64>,
    pub(crate) no_temperature: bool,
    /// Reasoning is asked for by a number of tokens, and not by effort.
    pub(crate) reasoning_by_budget: bool,
    pub(crate) no_reasoning_summary: bool,
    pub(crate) no_encrypted_reasoning: bool,
    pub(crate) no_reasoning: bool,
    /// It refuses its own reasoning in the history.
    pub(crate) no_reasoning_replay: bool,
    /// Only the latest message's images are sent, so that an earlier one does not fail every turn.
    pub(crate) no_old_images: bool,
    pub(crate) no_tools: bool,
}

/// A change to the quirks that may get a refused request accepted.
pub(crate) struct Workaround {
    /// The quirks after the change.
    pub(crate) quirks: Quirks,
    /// What the user is told, if they lose something by it.
    pub(crate) note: Option<&'static str>,
}

struct Rule {
    /// The rule applies if the refusal holds any of these, in lower case.
    phrases: &'static [&'static str],
    /// Is given the refusal too.
    apply: fn(&mut Quirks, &str),
    note: Option<&'static str>,
}

/// A rule that loses less comes before one that matches the same refusal and loses more.
const RULES: &[Rule] = &[
    Rule {
        phrases: &["stream_options"],
        apply: |quirks, _| quirks.no_stream_options = true,
        note: None,
    },
    Rule {
        phrases: &["max_completion_tokens", "'max_tokens'", "\"param\":\"max_tokens\""],
        apply: |quirks, _| quirks.renamed_cap = true,
        note: None,
    },
    Rule {
        phrases: &["max_tokens: "],
        apply: |quirks, refusal| quirks.highest_cap = number_after(refusal, " > "),
        note: None,
    },
    Rule {
        phrases: &["temperature"],
        apply: |quirks, _| quirks.no_temperature = true,
        note: Some("This model takes no temperature, so none is sent."),
    },
    Rule {
        phrases: &["encrypted content"],
        apply: |quirks, _| quirks.no_encrypted_reasoning = true,
        note: None,
    },
    Rule {
        phrases: &["reasoning.summary", "reasoning summaries"],
        apply: |quirks, _| quirks.no_reasoning_summary = true,
        note: None,
    },
    Rule {
        phrases: &["adaptive", "effort", "thinking level", "thinking_level"],
        apply: |quirks, _| quirks.reasoning_by_budget = true,
        note: None,
    },
    Rule {
        phrases: &["property 'reasoning", "reasoning_content' is unsupported", "extra_forbidden"],
        apply: |quirks, _| quirks.no_reasoning_replay = true,
        note: None,
    },
    Rule {
        phrases: &["reasoning", "thinking"],
        apply: |quirks, _| quirks.no_reasoning = true,
        note: Some("This model takes no reasoning effort, so none is sent."),
    },
    Rule {
        phrases: &["image", "vision", "multimodal"],
        apply: |quirks, _| quirks.no_old_images = true,
        note: Some("This model takes no images, so earlier ones are left out."),
    },
    Rule {
        phrases: &["does not support tools", "support tool use"],
        apply: |quirks, _| quirks.no_tools = true,
        note: Some("This model cannot use tools, so it can only talk."),
    },
    Rule {
        phrases: &["streaming", "'stream'", "\"stream\"", " stream ", "`stream`"],
        apply: |quirks, _| quirks.no_stream = true,
        note: None,
    },
];

impl Quirks {
    /// Every single change that the body of a refusal suggests, the likeliest first.
    pub(crate) fn workarounds(self, refusal: &str) -> Vec<Workaround> {
        let refusal = refusal.to_lowercase();
        let mut workarounds = Vec::new();
        for rule in RULES {
            if rule.phrases.iter().any(|phrase| refusal.contains(phrase)) {
                let mut quirks = self;
                (rule.apply)(&mut quirks, &refusal);
                workarounds.push(Workaround { quirks, note: rule.note });
            }
        }
        workarounds
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn suggested(known: Quirks, refusal: &str) -> Vec<Quirks> {
        known.workarounds(refusal).iter().map(|workaround| workaround.quirks).collect()
    }

    #[test]
    fn a_refusal_suggests_the_change_that_answers_it() {
        let none = Quirks::default();
        for (refusal, expected) in [
            ("Unknown field: stream_options", Quirks { no_stream_options: true, ..none }),
            ("Use 'max_completion_tokens' instead.", Quirks { renamed_cap: true, ..none }),
            ("max_tokens: 32000 > 8192, the maximum", Quirks { highest_cap: Some(8192), ..none }),
            ("Temperature is not supported", Quirks { no_temperature: true, ..none }),
            ("gemma does not support tools", Quirks { no_tools: true, ..none }),
            ("Unsupported value: 'stream'", Quirks { no_stream: true, ..none }),
        ] {
            assert_eq!(suggested(none, refusal), [expected], "{refusal}");
        }
        assert_eq!(suggested(none, "Bad request"), []);
    }

    #[test]
    fn reasoning_is_asked_for_in_another_way_before_it_is_given_up() {
        let known = Quirks { no_temperature: true, ..Quirks::default() };
        let refusal = "adaptive thinking is not supported";
        assert_eq!(
            suggested(known, refusal),
            [Quirks { reasoning_by_budget: true, ..known }, Quirks { no_reasoning: true, ..known }]
        );
        let notes: Vec<_> = known.workarounds(refusal).iter().map(|found| found.note).collect();
        assert_eq!(notes, [None, Some("This model takes no reasoning effort, so none is sent.")]);
    }
}
