//! Windows and prices. The config can add to the built-in table, and override it.

pub(crate) mod table;

use std::num::NonZeroU64;

use praisonai_state::{Rates, Usage};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::table::{KnownModel, known_models, prices_as_of};

/// What is known of a model. Prices are in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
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

/// Whether a model was trained on the `apply_patch` format, as OpenAI's are from GPT-4.1 on.
pub fn knows_patches(model: &str) -> bool {
    let name = model.rsplit('/').next().unwrap_or(model);
    let is_older = ["gpt-3", "gpt-4o", "gpt-4-"].iter().any(|start| name.starts_with(start))
        || name == "gpt-4";
    ["gpt-", "codex", "o3", "o4"].iter().any(|start| name.starts_with(start)) && !is_older
}

impl ModelFacts {
    /// These facts, with the gaps filled from the table.
    #[must_use]
    pub fn or_table(self, row: Option<&KnownModel>) -> Self {
        let Some(row) = row else { return self };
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

    /// Its prices, if those of input and output are known.
    pub fn rates(&self) -> Option<Rates> {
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
    fn cached_input_is_cheaper_and_a_long_prompt_costs_more_throughout() {
        let facts = ModelFacts::default().or_table(table::find("openai", "gpt-5.5").as_ref());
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
        assert_eq!(
            configured.or_table(table::find("openai", "gpt-5.5").as_ref()).cost(usage),
            Some(4.0)
        );
        assert_eq!(configured.or_table(None).cost(usage), None);
    }

    #[test]
    fn a_negative_price_is_refused() {
        let error = ModelFacts::deserialize(json!({"output": -1.0})).unwrap_err();
        assert_eq!(error.to_string(), "a price cannot be negative");
    }
}
