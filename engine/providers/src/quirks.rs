//! What a server has turned out not to accept. It is learnt from refusals, never guessed from names.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(default)]
pub(crate) struct Quirks {
    pub(crate) no_stream: bool,
    pub(crate) no_stream_options: bool,
    /// The output cap goes by the name `max_completion_tokens`.
    pub(crate) renamed_cap: bool,
    /// The highest output cap that it takes.
    pub(crate) highest_cap: Option<u64>,
    pub(crate) no_temperature: bool,
    /// Reasoning is asked for by a number of tokens, and not by effort.
    pub(crate) reasoning_by_budget: bool,
    pub(crate) no_reasoning_summary: bool,
    pub(crate) no_encrypted_reasoning: bool,
    pub(crate) no_reasoning: bool,
    /// It refuses its own reasoning in the history.
    pub(crate) no_reasoning_replay: bool,
    pub(crate) no_old_images: bool,
    pub(crate) no_tools: bool,
}

/// Each sign in a refusal, the change that answers it, and what the user is told, if they lose anything.
type Lesson = (&'static [&'static str], fn(&mut Quirks, &str), &'static str);

const LESSONS: &[Lesson] = &[
    (&["stream_options"], |quirks, _| quirks.no_stream_options = true, ""),
    (
        &["max_completion_tokens", "'max_tokens'", "\"param\":\"max_tokens\""],
        |quirks, _| quirks.renamed_cap = true,
        "",
    ),
    (&["max_tokens: "], |quirks, text| quirks.highest_cap = number_after(text, " > "), ""),
    (
        &["temperature"],
        |quirks, _| quirks.no_temperature = true,
        "This model takes no temperature, so none is sent.",
    ),
    (&["encrypted content"], |quirks, _| quirks.no_encrypted_reasoning = true, ""),
    (
        &["reasoning.summary", "reasoning summaries"],
        |quirks, _| quirks.no_reasoning_summary = true,
        "",
    ),
    (
        &["adaptive", "effort", "thinking level", "thinking_level"],
        |quirks, _| quirks.reasoning_by_budget = true,
        "",
    ),
    (
        &["property 'reasoning", "reasoning_content' is unsupported", "extra_forbidden"],
        |quirks, _| quirks.no_reasoning_replay = true,
        "",
    ),
    (
        &["reasoning", "thinking"],
        |quirks, _| quirks.no_reasoning = true,
        "This model takes no reasoning effort, so none is sent.",
    ),
    (
        &["image", "vision", "multimodal"],
        |quirks, _| quirks.no_old_images = true,
        "This model takes no images, so earlier ones are left out.",
    ),
    (
        &["does not support tools", "support tool use"],
        |quirks, _| quirks.no_tools = true,
        "This model cannot use tools, so it can only talk.",
    ),
    (
        &["streaming", "'stream'", "\"stream\"", " stream ", "`stream`"],
        |quirks, _| quirks.no_stream = true,
        "",
    ),
];

fn number_after(text: &str, lead: &str) -> Option<u64> {
    text.split_once(lead)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

impl Quirks {
    /// Every change that a refusal suggests, the likeliest first, each with its note for the user.
    pub(crate) fn lessons(
        self,
        refusal: &str,
    ) -> impl Iterator<Item = (Self, &'static str)> + use<> {
        let refusal = refusal.to_lowercase();
        LESSONS.iter().filter_map(move |(signs, learn, note)| {
            let mut learnt = self;
            signs
                .iter()
                .any(|sign| refusal.contains(sign))
                .then(|| learn(&mut learnt, &refusal))?;
            Some((learnt, *note))
        })
    }
}
