//! Windows and prices. The table is small and dated; the config can add to it and override it.

use std::collections::BTreeMap;

use praisonai_state::Usage;
use serde::{Deserialize, Serialize};

/// When the table was last checked.
pub const PRICES_AS_OF: &str = "2026-12-31";

/// Prices are in US dollars for a million tokens.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelFacts {
    pub window: Option<std::num::NonZeroU64>,
    pub input: Option<Price>,
    pub output: Option<Price>,
    /// By default, the price of input.
    pub cache_read: Option<Price>,
    pub cache_write: Option<Price>,
    #[serde(skip)]
    surcharge: Option<Surcharge>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(try_from = "f64")]
pub struct Price(f64);

impl TryFrom<f64> for Price {
    type Error = &'static str;

    fn try_from(dollars: f64) -> Result<Self, Self::Error> {
        if dollars >= 0.0 { Ok(Self(dollars)) } else { Err("a price cannot be negative") }
    }
}

/// Above this many input tokens, input and output cost so many times more.
type Surcharge = (u64, f64, f64);
const OPENAI_LONG: Option<Surcharge> = Some((272_000, 2.0, 1.5));

/// Name, window in thousands, then the price of input, output, a cache read and a cache write.
#[rustfmt::skip]
const TABLE: &[(&str, u64, [f64; 4], Option<Surcharge>)] = &[
    ("gpt-6.3-astra",          922, [8.0, 40.0, 0.4, 10.0],     OPENAI_LONG),
    ("gpt-6.2-sol",            922, [2.0, 10.0, 0.1, 2.5],      OPENAI_LONG),
    ("gpt-6.1-sol",            922, [2.0, 10.0, 0.1, 2.5],      OPENAI_LONG),
    ("gpt-6.1-terra",          922, [1.0, 5.0, 0.05, 1.25],     OPENAI_LONG),
    ("gpt-6-sol",              922, [2.0, 10.0, 0.2, 2.5],      OPENAI_LONG),
    ("gpt-6-luna",             922, [0.1, 0.5, 0.01, 0.125],    OPENAI_LONG),
    ("gpt-5.5",                922, [5.0, 30.0, 0.5, 5.0],      OPENAI_LONG),
    ("gpt-5.4",                922, [2.5, 15.0, 0.25, 2.5],     OPENAI_LONG),
    ("gpt-5.4-mini",           272, [0.75, 4.5, 0.075, 0.75],   None),
    ("gpt-4.1",               1047, [2.0, 8.0, 0.5, 2.0],       None),
    ("gpt-4o",                 128, [2.5, 10.0, 1.25, 2.5],     None),
    ("gpt-4o-mini",            128, [0.15, 0.6, 0.075, 0.15],   None),
    ("claude-fable-5-2",      1000, [8.0, 40.0, 0.2, 10.0],     None),
    ("claude-opus-5-5",       1000, [4.0, 20.0, 0.2, 5.0],      None),
    ("claude-opus-5",         1000, [5.0, 25.0, 0.5, 6.25],     None),
    ("claude-sonnet-5-5",     1000, [2.0, 10.0, 0.1, 2.5],      None),
    ("claude-sonnet-5",       1000, [2.0, 10.0, 0.2, 2.5],      None),
    ("claude-sonnet-4-6",     1000, [3.0, 15.0, 0.3, 3.75],     None),
    ("claude-haiku-5-5",      1000, [0.1, 0.5, 0.01, 0.125],    Some((100_000, 5.0, 5.0))),
    ("claude-haiku-4-5",       200, [1.0, 5.0, 0.1, 1.25],      None),
    ("gemini-3.8-flash",      1048, [0.75, 3.75, 0.075, 0.75],  None),
    ("gemini-3.5-flash-lite", 1048, [0.3, 2.5, 0.03, 0.3],      None),
    ("gemini-3.1-pro-preview", 1048, [2.0, 12.0, 0.2, 2.0],     Some((200_000, 2.0, 1.5))),
    ("deepseek-v4-pro",       1000, [1.32, 3.96, 0.044, 1.32],  None),
    ("grok-4.7",               500, [2.0, 6.0, 0.5, 2.0],       Some((200_000, 2.0, 2.0))),
    ("mistral-large-latest",  1048, [0.7, 2.1, 0.07, 0.7],      None),
];

/// The models of the table, for completion.
pub fn known_models() -> impl Iterator<Item = &'static str> {
    TABLE.iter().map(|row| row.0)
}

/// A dated snapshot such as `claude-haiku-4-5-20251001` is priced as its model. Any other ending
/// makes another model, whose price is unknown.
fn is_snapshot_of(name: &str, model: &str) -> bool {
    let is_date = |date: &str| {
        date.replace('-', "").len() == 8 && date.chars().all(|c| c.is_ascii_digit() || c == '-')
    };
    name.strip_prefix(model)
        .is_some_and(|rest| rest.is_empty() || rest.strip_prefix('-').is_some_and(is_date))
}

impl ModelFacts {
    /// What the config says of a model, by the name that the user gave it or the vendor's own.
    pub(crate) fn configured(names: [&str; 2], config: &BTreeMap<String, Self>) -> Self {
        names.iter().find_map(|name| config.get(*name)).copied().unwrap_or_default()
    }

    /// These facts, with the gaps filled from the table. A price that is set replaces the table's
    /// prices as a whole.
    pub(crate) fn or_table(self, name: &str) -> Self {
        let Some((_, thousands, prices, surcharge)) =
            TABLE.iter().find(|row| is_snapshot_of(name, row.0))
        else {
            return self;
        };
        let [input, output, cache_read, cache_write] = prices.map(|price| Some(Price(price)));
        let window = self.window.or(std::num::NonZeroU64::new(thousands * 1000));
        match self.input {
            Some(_) => Self { window, output: self.output.or(output), ..self },
            None => Self {
                window,
                input,
                output: self.output.or(output),
                cache_read: self.cache_read.or(cache_read),
                cache_write: self.cache_write.or(cache_write),
                surcharge: *surcharge,
            },
        }
    }

    /// `None` if the price is unknown, or the provider did not say what was used.
    pub(crate) fn cost(&self, usage: Usage) -> Option<f64> {
        let (Price(input), Price(output)) =
            self.input.zip(self.output).filter(|_| usage.total() > 0)?;
        let (_, more_in, more_out) =
            self.surcharge.filter(|long| usage.input > long.0).unwrap_or((0, 1.0, 1.0));
        let fresh = usage.input.saturating_sub(usage.cache_read).saturating_sub(usage.cache_write);
        let at = |tokens: u64, price: Option<Price>| {
            tokens as f64 * price.map_or(input, |price| price.0)
        };
        let read = at(fresh, None)
            + at(usage.cache_read, self.cache_read)
            + at(usage.cache_write, self.cache_write);
        Some((read * more_in + usage.output as f64 * output * more_out) / 1e6)
    }
}
