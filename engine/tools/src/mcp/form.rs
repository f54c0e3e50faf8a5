//! Puts a server's form to the user, one question for each field.

use praisonai_state::words::excerpt;
use rmcp::model::ElicitationAction;
use serde_json::{Map, Value};

use super::config::as_text;
use crate::Host;

/// With more choices than these, the user types one.
const MAX_CHOICES: usize = 8;

/// The index of the user's choice. `None` if they make none.
pub(super) async fn choose(host: &dyn Host, question: &str, choices: &[&str]) -> Option<usize> {
    let answer = host
        .ask_user(question.to_owned(), choices.iter().map(|choice| (*choice).to_owned()).collect())
        .await?;
    index_of(&answer, choices)
}

/// A choice is answered by its number, or by its words.
fn index_of(answer: &str, choices: &[impl AsRef<str>]) -> Option<usize> {
    let by_number = answer.trim().parse::<usize>().ok().and_then(|number| number.checked_sub(1));
    let by_words =
        || choices.iter().position(|choice| choice.as_ref().eq_ignore_ascii_case(answer.trim()));
    by_number.filter(|index| *index < choices.len()).or_else(by_words)
}

/// The form's content, or else what the user has done instead.
pub(super) async fn fill_in(
    host: &dyn Host,
    message: &str,
    schema: &Value,
) -> Result<Value, ElicitationAction> {
    let fields: Vec<_> = schema["properties"].as_object().into_iter().flatten().collect();
    let is_required = |name: &str| {
        schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name))
    };
    let mut content: Map<_, _> = fields
        .iter()
        .filter_map(|(name, field)| Some(((*name).clone(), field.get("default")?.clone())))
        .collect();

    let with_defaults =
        format!("Send the defaults: {}", excerpt(&Value::Object(content.clone()).to_string(), 200));
    let mut choices = vec![if fields.is_empty() { "Agree" } else { "Answer" }, "Decline"];
    if !content.is_empty()
        && fields.iter().all(|(name, _)| content.contains_key(*name) || !is_required(name))
    {
        choices.push(&with_defaults);
    }
    match choose(host, message, &choices).await {
        Some(0) => {}
        Some(2) => return Ok(content.into()),
        Some(_) => return Err(ElicitationAction::Decline),
        None => return Err(ElicitationAction::Cancel),
    }
    for (name, field) in fields {
        match ask_for(host, name, field).await {
            Some(value) => drop(content.insert(name.clone(), value)),
            None if is_required(name) && !content.contains_key(name) => {
                return Err(ElicitationAction::Cancel);
            }
            None => {}
        }
    }
    Ok(content.into())
}

/// Asks until the answer fits the field. `None` if the user skips it.
async fn ask_for(host: &dyn Host, name: &str, field: &Value) -> Option<Value> {
    let options = options_of(field.get("items").unwrap_or(field));
    let labels: Vec<_> = options.iter().map(|(label, _)| label.clone()).collect();
    let is_picked = field["type"] != "array" && labels.len() <= MAX_CHOICES;
    let mut question = field["title"].as_str().unwrap_or(name).to_owned();
    question.extend(field["description"].as_str().map(|description| format!(": {description}")));
    question
        .extend(field.get("default").map(|default| format!(" (by default {})", as_text(default))));
    if !is_picked {
        question += &format!(
            "\nOf these{}: {}",
            if field["type"] == "array" { ", with commas" } else { "" },
            labels.join(", ")
        );
    }
    let mut fault = "";
    loop {
        let answer = host
            .ask_user(
                format!("{fault}{question}"),
                if is_picked { labels.clone() } else { Vec::new() },
            )
            .await?;
        if let Some(value) = value_of(&answer, field, &options) {
            return Some(value);
        }
        fault = "That does not fit. ";
    }
}

/// The label and the value of each choice that a field has.
fn options_of(field: &Value) -> Vec<(String, Value)> {
    if field["type"] == "boolean" {
        return vec![("yes".to_owned(), true.into()), ("no".to_owned(), false.into())];
    }
    let plain =
        field["enum"].as_array().into_iter().flatten().map(|value| (as_text(value), value.clone()));
    let titled = ["oneOf", "anyOf"].into_iter().filter_map(|key| field[key].as_array()).flatten();
    plain
        .chain(titled.map(|option| {
            (as_text(option.get("title").unwrap_or(&option["const"])), option["const"].clone())
        }))
        .collect()
}

fn value_of(answer: &str, field: &Value, options: &[(String, Value)]) -> Option<Value> {
    let labels: Vec<_> = options.iter().map(|(label, _)| label).collect();
    let option = |answer: &str| Some(options[index_of(answer, &labels)?].1.clone());
    let is_within = |amount: f64, least: &str, most: &str| {
        field[least].as_f64().is_none_or(|least| amount >= least)
            && field[most].as_f64().is_none_or(|most| amount <= most)
    };
    let value: Value = match field["type"].as_str() {
        Some("array") => return answer.split(',').map(option).collect(),
        _ if !options.is_empty() => return option(answer),
        Some("integer") => answer.trim().parse::<i64>().ok()?.into(),
        Some("number") => answer.trim().parse::<f64>().ok()?.into(),
        _ => {
            return Some(answer.into())
                .filter(|_| is_within(answer.chars().count() as f64, "minLength", "maxLength"));
        }
    };
    if is_within(value.as_f64()?, "minimum", "maximum") { Some(value) } else { None }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_answer_becomes_a_value_of_its_fields_type_or_is_refused() {
        let colours = json!({"type": "string", "oneOf": [{"const": "r", "title": "Red"}, {"const": "g", "title": "Green"}]});
        for (field, answer, expected) in [
            (json!({"type": "integer", "maximum": 9}), "1", Some(json!(1))),
            (json!({"type": "integer", "maximum": 9}), "10", None),
            (json!({"type": "number"}), "NaN", None),
            (json!({"type": "boolean"}), "2", Some(json!(false))),
            (json!({"type": "string", "minLength": 2}), "a", None),
            (colours.clone(), "green", Some(json!("g"))),
            (colours.clone(), "blue", None),
            (json!({"type": "array", "items": colours}), "Red, 2", Some(json!(["r", "g"]))),
        ] {
            let options = options_of(field.get("items").unwrap_or(&field));
            assert_eq!(value_of(answer, &field, &options), expected, "{field} {answer}");
        }
    }
}
