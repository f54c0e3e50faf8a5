//! Counting, cutting and comparing text, for every crate that writes a message.

/// The valid name that `typed` is most likely a slip for, if any is near.
pub fn nearest<'a>(typed: &str, names: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let typed = typed.to_lowercase();
    let likeness = |name: &str| {
        let name = name.to_lowercase();
        strsim::jaro_winkler(&typed, &name) + strsim::normalized_damerau_levenshtein(&typed, &name)
    };
    names
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)))
        .filter(|name| likeness(name) > 1.0)
}

/// An error for a name that is not among `names`, such as ``unknown action `sumbit` ``.
pub fn unknown_name(what: &str, typed: &str, names: &[&str]) -> String {
    let suggestion = match nearest(typed, names.iter().copied()) {
        Some(near) => format!(" Did you mean `{near}`?"),
        None => String::new(),
    };
    let valid = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
    format!("unknown {what} `{typed}`.{suggestion} (valid: {valid})")
}

/// `1234567` as `1,234,567`.
pub fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// `1 line`, `2 lines`.
pub fn counted(count: usize, noun: &str) -> String {
    if count == 1 {
        return format!("1 {noun}");
    }
    let plural = if noun.ends_with("ch") { "es" } else { "s" };
    format!("{} {noun}{plural}", thousands(count as u64))
}

/// The first `limit` characters of `text`.
pub fn head(text: &str, limit: usize) -> &str {
    text.char_indices().nth(limit).map_or(text, |(end, _)| &text[..end])
}

/// The last `limit` characters of `text`.
pub fn tail(text: &str, limit: usize) -> &str {
    text.char_indices().rev().take(limit).last().map_or("", |(start, _)| &text[start..])
}

/// `text` on one line, cut to `limit` characters and an ellipsis.
pub fn excerpt(text: &str, limit: usize) -> String {
    let mut line = String::new();
    for word in text.split_whitespace() {
        if !line.is_empty() {
            line.push(' ');
        }
        line.push_str(head(word, limit + 1));
        if line.chars().count() > limit {
            return format!("{}...", head(&line, limit));
        }
    }
    line
}

/// `just now`, `5 min ago`, `3 days ago`.
pub fn ago(elapsed: std::time::Duration) -> String {
    match elapsed.as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes} min ago"),
        minutes @ 60..1440 => format!("{} h ago", minutes / 60),
        minutes => format!("{} ago", counted(minutes as usize / 1440, "day")),
    }
}

/// A sum that is not zero never looks like zero.
pub fn dollars(cost: f64) -> String {
    if cost > 0.0 && cost < 0.0001 { format!("${cost:.6}") } else { format!("${cost:.4}") }
}

/// Stands in the log, and so before the model, wherever one of the user's API keys stood.
pub const REDACTED: &str = "[redacted API key]";

/// A regular expression for the shapes of well-known keys and tokens.
pub const TOKEN_PATTERN: &str =
    r"\b(sk-|gh[pousr]_|github_pat_|xox[abpr]-|AKIA|AIza|eyJ)[\w.-]{12,}";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_takes_the_right_form_of_its_noun() {
        let table =
            [(0, "line", "0 lines"), (1, "match", "1 match"), (1200, "match", "1,200 matches")];
        for (count, noun, expected) in table {
            assert_eq!(counted(count, noun), expected);
        }
    }

    #[test]
    fn an_excerpt_is_one_line_and_is_cut_between_characters() {
        let table = [("a\n  b", 3, "a b"), ("añb cd", 2, "añ..."), ("", 5, "")];
        for (text, limit, expected) in table {
            assert_eq!(excerpt(text, limit), expected);
        }
    }

    #[test]
    fn only_a_near_name_is_suggested() {
        let names = ["status", "stats", "undo"];
        assert_eq!(nearest("UNOD", names), Some("undo"));
        assert_eq!(nearest("xyz", names), None);
    }
}
