//! The built-in table of models, which `scripts/update_models.py` writes.
//!
//! It stays text in the binary, sorted by name. A look-up reads a dozen of its lines, so its size
//! costs a start nothing.

use std::cmp::Ordering;

use praisonai_state::event::Effort;

use super::{ModelFacts, Price, Surcharge};

const TABLE: &str = include_str!("table.tsv");
/// The vendors under which a model's bare name is looked for, as a gateway passes it on.
const MAKERS: [&str; 7] = ["openai", "anthropic", "gemini", "xai", "deepseek", "mistral", "cohere"];

/// One row of the table.
#[derive(Clone, Debug)]
pub struct KnownModel {
    /// With its vendor, as in `openai/gpt-6-sol`.
    pub name: &'static str,
    /// Its window and prices.
    pub facts: ModelFacts,
    /// The longest reply that it can write, in tokens.
    pub cap: Option<u64>,
    /// The efforts that it takes. It is empty if they are not known.
    pub efforts: Vec<Effort>,
    /// The day on which its vendor withdraws it, as `2027-01-31`.
    pub retires: Option<&'static str>,
    traits: &'static str,
}

impl KnownModel {
    fn read(line: &'static str) -> Self {
        let mut fields = line.split('\t');
        let [
            name,
            window,
            cap,
            input,
            output,
            cache_read,
            cache_write,
            surcharge,
            efforts,
            traits,
            retires,
        ] = std::array::from_fn(|_| fields.next().unwrap_or(""));
        let [input, output, cache_read, cache_write] =
            [input, output, cache_read, cache_write].map(|price| price.parse().ok().map(Price));
        let window = window.parse().ok();
        Self {
            name,
            facts: ModelFacts {
                window,
                input,
                output,
                cache_read,
                cache_write,
                surcharge: read_surcharge(surcharge),
            },
            cap: cap.parse().ok(),
            efforts: efforts.split(',').flat_map(str::parse).collect(),
            retires: if retires.is_empty() { None } else { Some(retires) },
            traits,
        }
    }

    /// Whether the table gives it a trait, such as `no_images`.
    pub fn has(&self, name: &str) -> bool {
        self.traits.split(',').any(|own| own == name)
    }

    /// Its name without the vendor, where the model's family is enough for `--model`.
    pub fn short_name(&self) -> &'static str {
        let is_enough = ["openai/", "anthropic/claude", "gemini/gemini"]
            .iter()
            .any(|start| self.name.starts_with(start));
        match self.name.split_once('/') {
            Some((_, name)) if is_enough => name,
            _ => self.name,
        }
    }
}

fn read_surcharge(text: &str) -> Option<Surcharge> {
    let mut numbers = text.split(',');
    Some(Surcharge {
        above_tokens: numbers.next()?.parse().ok()?,
        input_factor: numbers.next()?.parse().ok()?,
        output_factor: numbers.next()?.parse().ok()?,
    })
}

/// The day on which the table was written, as `2027-01-31`.
pub fn prices_as_of() -> &'static str {
    TABLE.lines().next().unwrap_or_default().trim_start_matches("# ")
}

/// The models that had not been withdrawn by that day, less their dated snapshots.
pub fn known_models() -> impl Iterator<Item = KnownModel> {
    let models = TABLE.lines().filter(|line| !line.starts_with('#')).map(KnownModel::read);
    models.filter(|model| {
        model.retires.is_none_or(|day| day > prices_as_of())
            && without_date(model.name).and_then(row).is_none()
    })
}

/// The row of a model that a vendor knows by this name. A dated snapshot such as `gpt-4o-2024-08-06`
/// counts as its model. Any other suffix makes another model.
pub(crate) fn find(vendor: &str, model: &str) -> Option<KnownModel> {
    let named = |model: &str| {
        let under = |vendor: &str| row(&format!("{vendor}/{model}"));
        under(vendor).or_else(|| row(model)).or_else(|| MAKERS.into_iter().find_map(under))
    };
    named(model).or_else(|| named(without_date(model)?))
}

/// The name without an end like `-20251001` or `-2025-10-01`, if it has one.
fn without_date(model: &str) -> Option<&str> {
    let (name, rest) = model.rsplit_once("-20")?;
    let digits = rest.replace('-', "");
    if digits.len() == 6 && digits.chars().all(|c| c.is_ascii_digit()) { Some(name) } else { None }
}

/// A binary search. The lines of the heading sort first, since they begin with `#`.
fn row(name: &str) -> Option<KnownModel> {
    let mut rest = TABLE.trim_end();
    while !rest.is_empty() {
        let middle = rest.floor_char_boundary(rest.len() / 2);
        let start = rest[..middle].rfind('\n').map_or(0, |newline| newline + 1);
        let (line, after) = rest[start..].split_once('\n').unwrap_or((&rest[start..], ""));
        rest = match line.split('\t').next()?.cmp(name) {
            Ordering::Equal => return Some(KnownModel::read(line)),
            Ordering::Less => after,
            Ordering::Greater => &rest[..start.saturating_sub(1)],
        };
    }
    None
}

#[cfg(test)]
mod tests {
    use chrono::{Days, NaiveDate};

    use super::*;
    use crate::VENDORS;

    #[test]
    fn every_row_is_found_by_its_name_and_has_a_window() {
        for model in known_models() {
            assert_eq!(row(model.name).map(|found| found.name), Some(model.name));
            assert!(model.facts.window.is_some(), "{}", model.name);
        }
    }

    #[test]
    fn a_model_is_found_under_its_vendor_through_a_gateway_and_as_a_dated_snapshot() {
        for (vendor, model, found) in [
            ("groq", "openai/gpt-oss-120b", Some("groq/openai/gpt-oss-120b")),
            ("openai", "anthropic/claude-opus-5", Some("anthropic/claude-opus-5")),
            ("corp", "claude-opus-5", Some("anthropic/claude-opus-5")),
            ("anthropic", "claude-opus-5-20991231", Some("anthropic/claude-opus-5")),
            ("openai", "gpt-6-sol-2099-12-31", Some("openai/gpt-6-sol")),
            ("openai", "gpt-6-sol-0806", None),
            ("openai", "", None),
        ] {
            assert_eq!(find(vendor, model).map(|row| row.name), found, "{model}");
        }
    }

    #[test]
    fn every_default_model_has_a_price_and_half_a_year_to_live() {
        let soon = (prices_as_of().parse::<NaiveDate>().unwrap() + Days::new(183)).to_string();
        // OpenRouter says what each reply cost, and Ollama's models are the user's own.
        for vendor in
            VENDORS.iter().filter(|vendor| !["openrouter", "ollama"].contains(&vendor.name))
        {
            let Some(model) = vendor.default_model else { continue };
            let row = find(vendor.name, model).expect(model);
            assert!(row.facts.rates().is_some(), "{model} has no price");
            assert!(row.retires.is_none_or(|day| *day > *soon), "{model} is about to retire");
        }
    }
}
