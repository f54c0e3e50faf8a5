//! The vendors. One that speaks a known wire format is a row here, and nothing more.

use crate::Api;

#[derive(Debug)]
pub struct Vendor {
    /// What a model's name starts with, before a slash.
    pub name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// How its models' names start when they have no such prefix.
    pub(crate) family: Option<&'static str>,
    pub keys: &'static [&'static str],
    /// The variables that move its endpoint.
    pub base_variables: &'static [&'static str],
    pub(crate) base: &'static str,
    pub(crate) api: Api,
    /// Empty if it has none to recommend.
    pub(crate) default_model: &'static str,
}

const fn compatible(
    name: &'static str,
    keys: &'static [&'static str],
    base: &'static str,
    default_model: &'static str,
) -> Vendor {
    Vendor {
        name,
        aliases: &[],
        family: None,
        keys,
        base_variables: &[],
        base,
        api: Api::Chat,
        default_model,
    }
}

/// In the order in which a default is looked for.
pub static VENDORS: [Vendor; 13] = [
    Vendor {
        base_variables: &["OPENAI_BASE_URL", "OPENAI_API_BASE"],
        api: Api::Responses,
        ..compatible("openai", &["OPENAI_API_KEY"], "https://api.openai.com/v1", "gpt-6.2-sol")
    },
    Vendor {
        family: Some("claude"),
        base_variables: &["ANTHROPIC_BASE_URL"],
        api: Api::Anthropic,
        ..compatible(
            "anthropic",
            &["ANTHROPIC_API_KEY"],
            "https://api.anthropic.com",
            "claude-sonnet-5-5",
        )
    },
    Vendor {
        aliases: &["google"],
        family: Some("gemini"),
        base_variables: &["GEMINI_BASE_URL"],
        api: Api::Gemini,
        ..compatible(
            "gemini",
            &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
            "https://generativelanguage.googleapis.com",
            "gemini-3.8-flash",
        )
    },
    compatible("groq", &["GROQ_API_KEY"], "https://api.groq.com/openai/v1", "openai/gpt-oss-120b"),
    compatible(
        "cohere",
        &["COHERE_API_KEY"],
        "https://api.cohere.ai/compatibility/v1",
        "command-a-plus-05-2026",
    ),
    compatible(
        "openrouter",
        &["OPENROUTER_API_KEY"],
        "https://openrouter.ai/api/v1",
        "openrouter/auto",
    ),
    Vendor {
        aliases: &["ollama_chat"],
        base_variables: &["OLLAMA_HOST", "OLLAMA_API_BASE"],
        api: Api::Ollama,
        ..compatible("ollama", &[], "http://localhost:11434", "llama3.2")
    },
    compatible(
        "mistral",
        &["MISTRAL_API_KEY"],
        "https://api.mistral.ai/v1",
        "mistral-large-latest",
    ),
    compatible("deepseek", &["DEEPSEEK_API_KEY"], "https://api.deepseek.com/v1", "deepseek-v4-pro"),
    compatible("xai", &["XAI_API_KEY"], "https://api.x.ai/v1", "grok-4.7"),
    compatible(
        "together_ai",
        &["TOGETHER_API_KEY", "TOGETHERAI_API_KEY"],
        "https://api.together.xyz/v1",
        "",
    ),
    compatible(
        "perplexity",
        &["PERPLEXITYAI_API_KEY", "PERPLEXITY_API_KEY"],
        "https://api.perplexity.ai",
        "sonar",
    ),
    compatible(
        "fireworks_ai",
        &["FIREWORKS_API_KEY", "FIREWORKS_AI_API_KEY"],
        "https://api.fireworks.ai/inference/v1",
        "",
    ),
];

impl Vendor {
    pub(crate) fn named(name: &str) -> Option<&'static Self> {
        VENDORS.iter().find(|vendor| vendor.name == name || vendor.aliases.contains(&name))
    }

    /// The vendor that a model's name points to, and the name that the vendor knows it by.
    pub(crate) fn of(model: &str) -> Option<(&'static Self, &str)> {
        let prefixed =
            model.split_once('/').and_then(|(prefix, rest)| Some((Self::named(prefix)?, rest)));
        let of_family =
            |vendor: &&Self| vendor.family.is_some_and(|family| model.starts_with(family));
        prefixed.or_else(|| Some((VENDORS.iter().find(of_family)?, model)))
    }
}
