//! Splits a command's arguments into words, and joins words into arguments.
//!
//! Quotes work as in a shell, and nothing else does: `#12` is no comment, and `a\b` no escape.

const QUOTES: [char; 2] = ['"', '\''];

/// The words of a line. One with an open quote, such as `it's`, is prose and is split at blanks.
pub(crate) fn words(arguments: &str) -> Vec<String> {
    let mut words = Vec::new();
    let mut word: Option<String> = None;
    let mut open_quote = None;
    for c in arguments.chars() {
        if open_quote == Some(c) {
            open_quote = None;
        } else if open_quote.is_none() && QUOTES.contains(&c) {
            open_quote = Some(c);
            word.get_or_insert_default();
        } else if open_quote.is_none() && c.is_ascii_whitespace() {
            if let Some(word) = word.take() {
                words.push(word);
            }
        } else {
            word.get_or_insert_default().push(c);
        }
    }
    if open_quote.is_some() {
        return arguments.split_whitespace().map(str::to_owned).collect();
    }
    if let Some(last) = word {
        words.push(last);
    }
    words
}

/// The inverse of [`words`].
pub(super) fn join(words: &[String]) -> String {
    let quoted: Vec<_> = words.iter().map(|word| quote(word)).collect();
    quoted.join(" ")
}

fn quote(word: &str) -> String {
    if !word.is_empty() && !word.contains(char::is_whitespace) && !word.contains(QUOTES) {
        word.to_owned()
    } else if !word.contains('"') {
        format!("\"{word}\"")
    } else {
        // There are no escapes, so a single quote is put in double quotes between two parts.
        format!("'{}'", word.replace('\'', r#"'"'"'"#))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_group_words_and_nothing_else_is_special() {
        for (line, expected) in [
            ("", vec![]),
            ("  a   b ", vec!["a", "b"]),
            (r#""a b" 'c "d"' """#, vec!["a b", r#"c "d""#, ""]),
            (r#"#12 "a b" c\d"#, vec!["#12", "a b", r"c\d"]),
            (r#"it's "a b""#, vec!["it's", "\"a", "b\""]),
        ] {
            assert_eq!(words(line), expected, "{line}");
        }
    }

    #[test]
    fn joined_words_are_read_back_unchanged() {
        for (given, line) in [
            (vec!["a", "b c", ""], r#"a "b c" """#),
            (vec![r#"say "hi" now"#, "x"], r#"'say "hi" now' x"#),
            (vec!["it's", r#"it's "so""#], r#""it's" 'it'"'"'s "so"'"#),
            (vec![r"C:\a b\", "#1"], r#""C:\a b\" #1"#),
        ] {
            let given: Vec<_> = given.into_iter().map(str::to_owned).collect();
            assert_eq!(join(&given), line);
            assert_eq!(words(line), given);
        }
    }
}
