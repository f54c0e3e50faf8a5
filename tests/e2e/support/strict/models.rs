//! What only some models refuse. A test gets such a model by a word in its name.

use super::{Format, Request, is_name, list, text};

/// The status and the provider's words.
pub fn refusal(request: &Request) -> Option<(u16, String)> {
    let line = request.head.lines().next()?;
    let (format, body) = (Format::of(line)?, &request.body);
    let is = |word: &str| text(&body["model"]).contains(word) || line.contains(word);
    let (tools, messages) = (list(&body["tools"]), list(&body["messages"]));
    let has_image = ["\"image_url\"", "\"type\":\"image\"", "\"inlineData\"", "\"images\":[\""]
        .iter()
        .any(|mark| request.raw.contains(mark));
    let has_results = messages.iter().any(|message| message["role"] == "tool");
    let follows_result =
        messages.windows(2).any(|pair| pair[0]["role"] == "tool" && pair[1]["role"] == "user");
    let mut ids = messages.iter().filter_map(|message| message.get("tool_call_id"));
    let has_long_id = ids.any(|id| text(id).len() != 9 || !is_name(id, "", 9));
    let with_reference = tools.iter().position(|tool| tool.to_string().contains("$ref"));
    let too_many = format!("'tools' : maximum number of items is 20, and got {}", tools.len());
    let unresolved = format!(
        "tools.{}.function.parameters: references are not allowed",
        with_reference.unwrap_or_default()
    );

    let rules = [
        // BerriAI/litellm#34569
        (
            is("gpt-5.6")
                && format == Format::Chat
                && !tools.is_empty()
                && body["reasoning_effort"] != "none",
            400,
            "Function tools with reasoning_effort are not supported in /v1/chat/completions. To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
        ),
        // LiteLLM's price list: `supports_sampling_params`, `thinking_always_on`, `supports_adaptive_thinking` and `max_output_tokens`.
        (
            is("claude-sonnet-5-5") && !body["temperature"].is_null(),
            400,
            "`temperature` is deprecated for this model.",
        ),
        (
            is("claude-sonnet-5-5") && body["thinking"]["type"] == "disabled",
            400,
            "\"thinking.type.disabled\" is not supported for this model.",
        ),
        (
            is("haiku") && body["thinking"]["type"] == "adaptive",
            400,
            "adaptive thinking is not supported on this model",
        ),
        (
            is("small-cap") && body["max_tokens"].as_u64() > Some(8192),
            400,
            "max_tokens: 32000 > 8192, which is the maximum allowed",
        ),
        // mistral-common's validator before 1.13, as hermes-agent#20154 quotes it.
        (is("mistral") && follows_result, 400, "Unexpected role 'user' after role 'tool'"),
        (
            is("mistral") && has_long_id,
            400,
            "Tool call id was wrong but must be a-z, A-Z, 0-9, with a length of 9.",
        ),
        // pipecat-ai/pipecat#4862
        (
            is("sonar") && (!tools.is_empty() || has_results),
            400,
            "Tool calling is not supported for this model",
        ),
        // OpenRouter, as fast-agent#122 quotes it.
        (is("words-only") && has_image, 404, "No endpoints found that support image input"),
        // Gemma's chat template.
        (
            is("gemma") && messages.first().is_some_and(|first| first["role"] == "system"),
            500,
            "System role not supported",
        ),
        // These two stand for a server with limits that nobody has written down.
        (is("narrow") && tools.len() > 20, 400, &too_many),
        (is("narrow") && with_reference.is_some(), 400, &unresolved),
    ];
    rules
        .into_iter()
        .find(|(is_broken, ..)| *is_broken)
        .map(|(_, status, words)| (status, words.to_owned()))
}
