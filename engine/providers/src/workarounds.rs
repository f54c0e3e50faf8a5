//! The changes to a request that a refusal suggests. Providers agree on no codes, so each rule looks for
//! words, in lower case, anywhere in the error.

use praisonai_state::event::Effort;
use praisonai_state::{Finish, Reply};

use crate::quirks::Quirks;
use crate::schema::Simplicity;
use crate::wire::Outgoing;
use crate::{ErrorKind, ProviderError};

/// A smaller number in a refusal is a status or an index, and no limit on output tokens.
const SMALLEST_CAP: u64 = 1000;
/// A reply that was cut off sooner has met a limit that somebody chose.
const SMALLEST_DEFAULT_CAP: u64 = 512;
const FIRST_RAISED_CAP: u64 = 8192;
const LARGEST_RAISED_CAP: u64 = 128_000;
/// Once so many tools' schemas were refused, all are simplified, to spare a request for each.
const MOST_ODD_TOOLS: usize = 3;

const ANY_WORDS: &[&str] = &[""];
const CAP_NAMES: &[&str] = &[
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "maxoutputtokens",
    "maximum tokens",
];
const ABOUT_EFFORT: &[&str] = &["effort", "think", "reasoning", "budget"];
const ABOUT_IMAGES: &[&str] = &["image", "vision", "multimodal", "content must be a string"];
const NOT_SUPPORTED: &[&str] = &[
    "not support",
    "unsupported model",
    "doesn't support",
    "no endpoints found",
    "only supported by",
    "not a multimodal",
    "unknown variant",
    "must be a string",
    "not enabled",
    "missing data required",
    "only text",
];
/// How a server says that it does not know the field `tools` at all.
const UNKNOWN_TOOLS: &[&str] =
    &["requires --", "unsupported param", "argument supplied: tools", "\"body\",\"tools\"]"];
const ABOUT_CONTENT: &[&str] = &[
    "content_filter",
    "content management",
    "moderation",
    "inappropriate",
    "sensitive",
    "flagged",
];

/// A request that was refused, and what the provider said.
struct Refusal<'a> {
    sent: Outgoing<'a>,
    text: &'a str,
}

struct Rule {
    /// The rule applies if the refusal holds any of these.
    phrases: &'static [&'static str],
    apply: fn(&mut Quirks, &Refusal<'_>),
}

const fn rule(phrases: &'static [&'static str], apply: fn(&mut Quirks, &Refusal<'_>)) -> Rule {
    Rule { phrases, apply }
}

/// A rule that loses less comes before one that matches the same refusal and loses more.
const RULES: &[Rule] = &[
    rule(&["v1/responses", "responses api", "/responses endpoint"], |quirks, _| {
        quirks.needs_responses = !quirks.no_responses;
    }),
    rule(&["responses api", "operation is unsupported", "operationnotsupported"], leave_responses),
    rule(&["reasoning_effort to 'none'"], |quirks, _| quirks.must_not_think = true),
    rule(&["too long", "too many", "maximum", "at most", "more than", "exceed"], limit_tools),
    rule(
        &["schema", "parameters", "function_declarations", "functiondeclarations", "grammar"],
        simplify_schemas,
    ),
    rule(&["eager_input_streaming"], |quirks, _| quirks.streams_arguments = false),
    rule(&["cache_control", "prompt_cache_key"], |quirks, _| quirks.no_cache_hints = true),
    rule(&["stream_options"], |quirks, _| quirks.no_stream_options = true),
    rule(&["after role 'tool'", "must alternate", "should alternate"], |quirks, _| {
        quirks.no_user_after_tool = true;
    }),
    rule(
        &["system role", "system message", "developer instruction", "must alternate"],
        |quirks, _| quirks.no_system = true,
    ),
    rule(&["tool call id"], |quirks, _| quirks.short_ids = true),
    rule(CAP_NAMES, |quirks, refusal| {
        let sent = refusal.sent.max_tokens().unwrap_or(0);
        let lower = numbers(refusal.text).filter(|number| (SMALLEST_CAP..sent).contains(number));
        // An exclusive bound, as Gemini states it, is one above a power of two.
        quirks.highest_cap = lower.max().map(|cap| cap & !1).or(quirks.highest_cap);
    }),
    rule(&["max_completion_tokens", "'max_tokens'", "\"param\":\"max_tokens\""], |quirks, _| {
        quirks.renamed_cap = true;
    }),
    rule(&["temperature"], |quirks, _| quirks.no_temperature = true),
    rule(&["encrypted content"], |quirks, _| quirks.no_encrypted_reasoning = true),
    rule(&["reasoning.summary", "reasoning summaries"], |quirks, _| {
        quirks.no_reasoning_summary = true;
    }),
    rule(&["reasoning_content is missing", "missing `reasoning_content`"], |quirks, _| {
        quirks.needs_reasoning_field = true;
    }),
    rule(&["property 'reasoning", "reasoning_content", "extra_forbidden"], |quirks, _| {
        quirks.no_reasoning_replay = true;
    }),
    rule(ABOUT_EFFORT, narrow_efforts),
    rule(&["thinking.type.enabled"], |quirks, _| quirks.reasoning_by_budget = false),
    rule(
        &["adaptive", "effort", "thinking level", "thinking_level", "think value"],
        |quirks, _| {
            quirks.reasoning_by_budget = true;
        },
    ),
    rule(&["reasoning", "thinking"], |quirks, _| quirks.no_reasoning = true),
    rule(ABOUT_IMAGES, |quirks, refusal| quirks.no_images |= refusal.says(NOT_SUPPORTED)),
    // One image may be damaged or too large, or there may be too many. The latest is kept if it can be.
    rule(ABOUT_IMAGES, |quirks, refusal| {
        let earlier = refusal.sent.image_digests().earlier;
        if !earlier.is_empty() {
            quirks.refused_images = earlier;
        }
    }),
    rule(ABOUT_IMAGES, |quirks, refusal| {
        let images = refusal.sent.image_digests();
        // Leaving out the earlier ones has not helped, so they are given another chance.
        if quirks.refused_images == images.earlier {
            quirks.refused_images.clear();
        }
        quirks.refused_images.extend(images.latest);
    }),
    rule(ABOUT_IMAGES, hide_all_images),
    rule(
        &["tools", "tool use", "tool calling", "tool_choice", "tool choice", "function calling"],
        |quirks, refusal| {
            quirks.no_tools |= refusal.says(NOT_SUPPORTED) || refusal.says(UNKNOWN_TOOLS);
        },
    ),
    rule(&["streaming", "'stream'", "\"stream\"", " stream ", "`stream`"], |quirks, _| {
        quirks.no_stream = true;
    }),
    // The words may be unknown, and their cause in the history, where it would spoil every later turn.
    // So what is unusual in a request is given up, one thing after another.
    rule(ABOUT_CONTENT, withhold_latest_results),
    rule(ANY_WORDS, hide_all_images),
    rule(ANY_WORDS, |quirks, refusal| {
        if refusal.sent.tool_specs().iter().any(|tool| tool.name.starts_with("mcp__")) {
            quirks.schemas = quirks.schemas.next().min(Simplicity::InWords);
        }
    }),
    rule(ANY_WORDS, |quirks, refusal| quirks.calls_in_words |= !refusal.says(ABOUT_CONTENT)),
    rule(ANY_WORDS, withhold_latest_results),
];

/// Every single change that a failure suggests, the likeliest first. Some may change nothing.
pub(crate) fn after_failure(error: &ProviderError, sent: Outgoing<'_>) -> Vec<Quirks> {
    const FOR_MISSING_PATH: &[Rule] = &[rule(ANY_WORDS, leave_responses)];
    const FOR_OVERFLOW: &[Rule] = &[
        rule(CAP_NAMES, lower_own_cap),
        rule(&["in the completion", "request too large"], lower_own_cap),
        // A proxy's limit is on bytes, of which an image has many.
        rule(&["entity too large", "payload too large"], hide_all_images),
    ];
    let rules = match error.kind {
        ErrorKind::Rejected => RULES,
        ErrorKind::Overflow(_) => FOR_OVERFLOW,
        ErrorKind::Setup if matches!(error.status, Some(404 | 405)) => FOR_MISSING_PATH,
        _ => &[],
    };
    let refusal = Refusal { sent, text: &error.details };
    let changed = |rule: &Rule| {
        let mut quirks = sent.quirks.clone();
        (rule.apply)(&mut quirks, &refusal);
        quirks
    };
    rules.iter().filter(|rule| refusal.says(rule.phrases)).map(changed).collect()
}

/// A higher limit on output tokens, if a reply has met one that the user did not set. Some servers stop
/// early unless a request names one. It is not named from the start, since some plans count the whole
/// of it against their tokens for a minute.
pub(crate) fn raised_cap(reply: &Reply, sent: Outgoing<'_>) -> Option<u64> {
    let output = reply.usage.output;
    if reply.finish != Finish::Length
        || reply.fills_window
        || sent.request.parameters.max_tokens.is_some()
        || (1..SMALLEST_DEFAULT_CAP).contains(&output)
    {
        return None;
    }
    let met = sent.max_tokens().unwrap_or(output);
    let highest = sent.quirks.highest_cap.unwrap_or(LARGEST_RAISED_CAP).min(LARGEST_RAISED_CAP);
    let raised = met.saturating_mul(4).max(FIRST_RAISED_CAP).min(highest);
    if raised > met { Some(raised) } else { None }
}

impl Refusal<'_> {
    fn says(&self, phrases: &[&str]) -> bool {
        phrases.iter().any(|phrase| self.text.contains(phrase))
    }
}

fn numbers(text: &str) -> impl Iterator<Item = u64> {
    text.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse)
}

fn hide_all_images(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    let images = refusal.sent.image_digests();
    quirks.refused_images = [images.earlier, images.latest].concat();
}

/// The last step's results are all that the provider has not accepted before.
fn withhold_latest_results(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    quirks.refused_results.extend(refusal.sent.latest_result_digests());
    quirks.refused_results.sort_unstable();
    quirks.refused_results.dedup();
}

/// Goes back to Chat Completions, if Responses was only our own choice.
fn leave_responses(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    if quirks.needs_responses {
        // Chat Completions has refused tools beside thinking, so it is asked for none.
        (quirks.needs_responses, quirks.no_responses, quirks.must_not_think) = (false, true, true);
    } else if refusal.sent.may_leave_responses {
        quirks.no_responses = true;
    }
}

/// Room for the reply counts against the window, so a limit of our own gives way before the history.
fn lower_own_cap(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    if refusal.sent.request.parameters.max_tokens.is_none()
        && let Some(cap) = refusal.sent.max_tokens().filter(|cap| *cap >= FIRST_RAISED_CAP)
    {
        quirks.highest_cap = Some(cap / 4);
    }
}

fn limit_tools(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    let is_about_one =
        ["tools.", "tools["].iter().any(|start| number_after(refusal.text, start).is_some());
    if !refusal.says(&["tools", "functions", "function declarations"]) || is_about_one {
        return;
    }
    let sent = refusal.sent.request.tools.len() as u64;
    let stated =
        numbers(refusal.text).filter(|number| (2..sent).contains(number) && *number != 400).max();
    let guessed = if refusal.says(&["too many"]) && sent > 1 { Some(sent / 2) } else { None };
    quirks.most_tools = stated.or(guessed).map(|most| most as usize).or(quirks.most_tools);
}

/// Simplifies the schema of the tool that the refusal names or numbers, or else all of them.
fn simplify_schemas(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    let tools = refusal.sent.tool_specs();
    let starts =
        ["function_declarations[", "functiondeclarations[", "tools.", "tools[", "functions["];
    let index = starts.iter().find_map(|start| number_after(refusal.text, start));
    let words: Vec<_> =
        refusal.text.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
    let named = tools.iter().find(|tool| words.contains(&tool.name.to_lowercase().as_str()));
    let Some(tool) = named.or_else(|| tools.get(index? as usize)) else {
        if refusal.says(&["schema", "grammar"]) {
            quirks.schemas = quirks.schemas.next().min(Simplicity::InWords);
        }
        return;
    };
    quirks.odd_tools.insert(tool.name.clone(), refusal.sent.simplicity(&tool.name).next());
    if quirks.odd_tools.len() >= MOST_ODD_TOOLS {
        quirks.schemas = quirks.schemas.max(Simplicity::Plain);
    }
}

/// Takes the efforts that the refusal lists, or else the three that every thinking model has.
fn narrow_efforts(quirks: &mut Quirks, refusal: &Refusal<'_>) {
    let leads =
        ["supported values", "supported levels", "one of", "should be", "must be", "expected"];
    let list =
        leads.iter().find_map(|lead| refusal.text.split_once(lead)).map_or("", |(_, rest)| rest);
    let mut listed: Vec<Effort> =
        list.split(|c: char| !c.is_alphabetic()).flat_map(str::parse).collect();
    if listed.is_empty() {
        listed = vec![Effort::Low, Effort::Medium, Effort::High];
    } else {
        listed.retain(|effort| Some(*effort) != refusal.sent.effort());
    }
    quirks.efforts = listed;
}

/// The number that directly follows the first `phrase` in `text`.
pub(crate) fn number_after(text: &str, phrase: &str) -> Option<u64> {
    let (_, rest) = text.split_once(phrase)?;
    rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use praisonai_state::ToolSpec;
    use praisonai_state::event::Parameters;
    use serde_json::{Value, json};

    use super::*;
    use crate::encoding::Encoding;
    use crate::{Api, Request};

    /// The first change that is made, as a difference.
    fn change(refusal: &str) -> Value {
        let tool = |number| {
            let parameters = json!({"properties": {"a": {"type": "string", "format": "uri"}}});
            ToolSpec { name: format!("mcp__s__t{number}"), description: String::new(), parameters }
        };
        let parameters = Parameters {
            temperature: Some(0.5),
            max_tokens: Some(32_000),
            reasoning: Some(Effort::Max),
        };
        let request =
            Request { tools: (0..100).map(tool).collect(), parameters, ..Request::default() };
        let encoding = Encoding::plain(Api::CHAT, "m".to_owned());
        let changes = encoding.changes(&ProviderError::from_response(400, refusal), &request);
        json!(changes.first().map(|quirks| quirks.difference_from(&encoding.quirks)))
    }

    #[test]
    fn a_refusal_suggests_the_change_that_answers_it() {
        for (refusal, expected) in [
            ("Unknown field: stream_options", json!({"no_stream_options": true})),
            ("Use 'max_completion_tokens' instead.", json!({"renamed_cap": true})),
            ("max_tokens: 32000 > 8192, the maximum for m-20250101", json!({"highest_cap": 8192})),
            (
                "max_tokens is too large: 32000. It supports at most 16384",
                json!({"highest_cap": 16384}),
            ),
            (
                "maxOutputTokens must be from 1 (inclusive) to 8193 (exclusive)",
                json!({"highest_cap": 8192}),
            ),
            ("Temperature is not supported", json!({"no_temperature": true})),
            ("gemma does not support tools", json!({"no_tools": true})),
            ("Tool calling is not supported for this model", json!({"no_tools": true})),
            ("\"auto\" tool choice requires --enable-auto-tool-choice", json!({"no_tools": true})),
            ("Unsupported value: 'stream'", json!({"no_stream": true})),
            (
                "Function tools with reasoning_effort are not supported. Use /v1/responses",
                json!({"needs_responses": true}),
            ),
            (
                "'tools': array too long. Expected maximum length 64, but got 100",
                json!({"most_tools": 64}),
            ),
            (
                "tools.15.custom.input_schema: JSON schema is invalid",
                json!({"odd_tools": {"mcp__s__t15": "plain"}}),
            ),
            (
                "Invalid schema for function 'mcp__s__t7': 'uri' is no format",
                json!({"odd_tools": {"mcp__s__t7": "plain"}}),
            ),
            ("JSON schema conversion failed", json!({"schemas": "plain"})),
            (
                "reasoning_effort does not support 'max'. Supported values are: 'low' and 'xhigh'.",
                json!({"efforts": ["low", "xhigh"]}),
            ),
            ("Invalid reasoning_effort", json!({"efforts": ["low", "medium", "high"]})),
            ("Unrecognized request argument supplied: tools", json!({"no_tools": true})),
            ("Too many tools", json!({"most_tools": 50})),
            ("Invalid arguments passed to the model.", json!({"schemas": "plain"})),
        ] {
            assert_eq!(change(refusal), expected, "{refusal}");
        }
    }
}
