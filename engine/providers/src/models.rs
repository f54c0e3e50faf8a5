//! Windows and prices. The table is small and dated; the config can add to it and override it.

use std::num::NonZeroU64;

use praisonai_state::{Rates, Usage};
use serde::{Deserialize, Serialize};

/// When the table was last checked.
pub const PRICES_AS_OF: &str = "2026-12-31";

/// What is known of a model. Prices are in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFacts {
    /// How many tokens a prompt may have.
    pub window: Option<NonZeroU64>,
    /// The price of the prompt.
    pub input: Option<Price>,
    /// The price of the reply, with its reasoning.
    pub output: Option<Price>,
    /// The price of input that is read from the cache. By default, that of input.
    pub cache_read: Option<Price>,
    /// The price of input that is written to the cache. By default, that of input.
    pub cache_write: Option<Price>,
    #[serde(skip)]
    surcharge: Option<Surcharge>,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Price(f64);

/// The error for a price below zero.
#[derive(Debug, thiserror::Error)]
#[error("a price cannot be negative")]
pub struct NegativePrice;

impl TryFrom<f64> for Price {
    type Error = NegativePrice;

    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        if dollars >= 0.0 { Ok(Self(dollars)) } else { Err(NegativePrice) }
    }
}

/// How many times more a whole request costs once its prompt is longer than `above_tokens`.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Surcharge {
    above_tokens: u64,
    input_factor: f64,
    output_factor: f64,
}

const fn surcharge(above_tokens: u64, input_factor: f64, output_factor: f64) -> Option<Surcharge> {
    Some(Surcharge { above_tokens, input_factor, output_factor })
}

const OPENAI_LONG: Option<Surcharge> = surcharge(272_000, 2.0, 1.5);

struct Row {
    name: &'static str,
    facts: ModelFacts,
}

const fn row(
    name: &'static str,
    window_in_thousands: u64,
    [input, output, cache_read, cache_write]: [f64; 4],
    surcharge: Option<Surcharge>,
) -> Row {
    let facts = ModelFacts {
        window: NonZeroU64::new(window_in_thousands * 1000),
        input: Some(Price(input)),
        output: Some(Price(output)),
        cache_read: Some(Price(cache_read)),
        cache_write: Some(Price(cache_write)),
        surcharge,
    };
    Row { name, facts }
}

#[rustfmt::skip]
const TABLE: &[Row] = &[
    row("gpt-6.3-astra",          922, [8.0, 40.0, 0.4, 10.0],     OPENAI_LONG),
    row("gpt-6.2-sol",            922, [2.0, 10.0, 0.1, 2.5],      OPENAI_LONG),
    row("gpt-6.1-sol",            922, [2.0, 10.0, 0.1, 2.5],      OPENAI_LONG),
    row("gpt-6.1-terra",          922, [1.0, 5.0, 0.05, 1.25],     OPENAI_LONG),
    row("gpt-6-sol",              922, [2.0, 10.0, 0.2, 2.5],      OPENAI_LONG),
    row("gpt-6-luna",             922, [0.1, 0.5, 0.01, 0.125],    OPENAI_LONG),
    row("gpt-5.5",                922, [5.0, 30.0, 0.5, 5.0],      OPENAI_LONG),
    row("gpt-5.4",                922, [2.5, 15.0, 0.25, 2.5],     OPENAI_LONG),
    row("gpt-5.4-mini",           272, [0.75, 4.5, 0.075, 0.75],   None),
    row("gpt-4.1",               1047, [2.0, 8.0, 0.5, 2.0],       None),
    row("gpt-4o",                 128, [2.5, 10.0, 1.25, 2.5],     None),
    row("gpt-4o-mini",            128, [0.15, 0.6, 0.075, 0.15],   None),
    row("claude-fable-5-2",      1000, [8.0, 40.0, 0.2, 10.0],     None),
    row("claude-opus-5-5",       1000, [4.0, 20.0, 0.2, 5.0],      None),
    row("claude-opus-5",         1000, [5.0, 25.0, 0.5, 6.25],     None),
    row("claude-sonnet-5-5",     1000, [2.0, 10.0, 0.1, 2.5],      None),
    row("claude-sonnet-5",       1000, [2.0, 10.0, 0.2, 2.5],      None),
    row("claude-sonnet-4-6",     1000, [3.0, 15.0, 0.3, 3.75],     None),
    row("claude-haiku-5-5",      1000, [0.1, 0.5, 0.01, 0.125],    surcharge(100_000, 5.0, 5.0)),
    row("claude-haiku-4-5",       200, [1.0, 5.0, 0.1, 1.25],      None),
    row("gemini-3.8-flash",      1048, [0.75, 3.75, 0.075, 0.75],  None),
    row("gemini-3.5-flash-lite", 1048, [0.3, 2.5, 0.03, 0.3],      None),
    row("gemini-3.1-pro-preview", 1048, [2.0, 12.0, 0.2, 2.0],     surcharge(200_000, 2.0, 1.5)),
    row("deepseek-v4-pro",       1000, [1.32, 3.96, 0.044, 1.32],  None),
    row("grok-4.7",               500, [2.0, 6.0, 0.5, 2.0],       surcharge(200_000, 2.0, 2.0)),
    row("mistral-large-latest",  1048, [0.7, 2.1, 0.07, 0.7],      None),
];

/// The models of the table, for completion.
pub fn known_models() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.name)
}

/// Whether a model was trained on the `apply_patch` format, as OpenAI's are from GPT-4.1 on.
pub fn knows_patches(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model);
    let is_older = ["gpt-3", "gpt-4o", "gpt-4-"].iter().any(|start| name.starts_with(start))
        || name == "gpt-4";
    ["gpt-", "codex", "o3", "o4"].iter().any(|start| name.starts_with(start)) && !is_older
}

/// A dated snapshot such as `claude-haiku-4-5-20251001` is priced as its model. Any other suffix
/// makes another model, whose price is unknown.
fn is_same_model(name: &str, model: &str) -> bool {
    match name.strip_prefix(model) {
        None => false,
        Some("") => true,
        Some(suffix) => suffix.strip_prefix('-').is_some_and(is_date),
    }
}

/// Whether it is like `20251001` or `2025-10-01`.
fn is_date(text: &str) -> bool {
    let digits = text.replace('-', "");
    digits.len() == 8 && digits.chars().all(|c| c.is_ascii_digit())
}

impl ModelFacts {
    /// These facts, with the gaps filled from the table.
    pub(crate) fn or_table(self, name: &str) -> Self {
        let Some(row) = TABLE.iter().find(|row| is_same_model(name, row.name)) else {
            return self;
        };
        let mut facts = self;
        facts.window = self.window.or(row.facts.window);
        facts.output = self.output.or(row.facts.output);
        // The table's cache prices and surcharge go with its input price, and not with another.
        if self.input.is_none() {
            facts.input = row.facts.input;
            facts.cache_read = self.cache_read.or(row.facts.cache_read);
            facts.cache_write = self.cache_write.or(row.facts.cache_write);
            facts.surcharge = row.facts.surcharge;
        }
        facts
    }

    pub(crate) fn rates(&self) -> Option<Rates> {
        let input = self.input?;
        Some(Rates {
            input: input.0,
            output: self.output?.0,
            cache_read: self.cache_read.unwrap_or(input).0,
            cache_write: self.cache_write.unwrap_or(input).0,
        })
    }

    /// In dollars. `None` if the price is unknown, or the provider did not say what was used.
    pub(crate) fn cost(&self, usage: Usage) -> Option<f64> {
        if usage.total() == 0 {
            return None;
        }
        let rates = self.rates()?;
        let uncached =
            usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        let mut input = uncached as f64 * rates.input
            + usage.cache_read as f64 * rates.cache_read
            + usage.cache_write as f64 * rates.cache_write;
        let mut output = usage.output as f64 * rates.output;
        if let Some(surcharge) = self.surcharge
            && usage.input > surcharge.above_tokens
        {
            input *= surcharge.input_factor;
            output *= surcharge.output_factor;
        }
        Some((input + output) / 1e6)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn usage(input: u64, cache_read: u64, output: u64) -> Usage {
        Usage { input, cache_read, output, ..Usage::default() }
    }

    #[test]
    fn a_dated_snapshot_is_its_model_and_any_other_suffix_is_not() {
        for (name, window) in [
            ("claude-haiku-4-5", Some(200_000)),
            ("claude-haiku-4-5-20251001", Some(200_000)),
            ("gpt-4o-2024-08-06", Some(128_000)),
            ("gpt-5.4-mini", Some(272_000)),
            ("gpt-4o-audio", None),
            ("gpt-4o-0806", None),
        ] {
            let facts = ModelFacts::default().or_table(name);
            assert_eq!(facts.window.map(u64::from), window, "{name}");
        }
    }

    #[test]
    fn cached_input_is_cheaper_and_a_long_prompt_costs_more_throughout() {
        let facts = ModelFacts::default().or_table("gpt-5.5");
        for (usage, cost) in [
            (usage(100_000, 0, 10_000), Some(0.8)),
            (usage(100_000, 80_000, 0), Some(0.14)),
            (usage(272_000, 0, 0), Some(1.36)),
            (usage(300_000, 0, 10_000), Some(3.45)),
            (usage(0, 0, 0), None),
        ] {
            assert_eq!(facts.cost(usage), cost, "{usage:?}");
        }
    }

    #[test]
    fn a_configured_input_price_replaces_the_tables_cache_prices_and_surcharge() {
        let configured = ModelFacts::deserialize(json!({"input": 1.0})).unwrap();
        let usage = usage(1_000_000, 500_000, 100_000);
        assert_eq!(configured.or_table("gpt-5.5").cost(usage), Some(4.0));
        assert_eq!(configured.or_table("unknown").cost(usage), None);
    }

    #[test]
    fn a_negative_price_is_refused() {
        let error = ModelFacts::deserialize(json!({"output": -1.0})).unwrap_err();
        assert_eq!(error.to_string(), "a price cannot be negative");
    }
}
