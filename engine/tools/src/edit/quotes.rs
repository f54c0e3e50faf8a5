//! Gives a replacement the file's kind of quotes, where its quotation had another.
//!
//! In code a curly quote is part of a string and a straight one ends it. So only a line that rewrites a
//! quoted one takes that line's quotes, and a new line stays as it was typed.

/// Each straight quote, with the curly ones that open and close.
const QUOTES: [(char, char, char); 2] = [('\'', '‘', '’'), ('"', '“', '”')];

pub(super) fn straight(c: char) -> char {
    QUOTES.iter().find(|(_, opens, closes)| c == *opens || c == *closes).map_or(c, |quote| quote.0)
}

fn is_straight(c: char) -> bool {
    QUOTES.iter().any(|quote| quote.0 == c)
}

fn is_curly(c: char) -> bool {
    straight(c) != c
}

/// One line of a replacement. `pairs` has each quoted line and the file's, both trimmed.
pub(super) fn restyle(line: &str, pairs: &[(&str, &str)]) -> String {
    let has_curled_the_files = pairs.iter().any(|(quoted, _)| quoted.contains(is_curly))
        && !pairs.iter().any(|(_, real)| real.contains(is_curly));
    if has_curled_the_files {
        return line.chars().map(straight).collect();
    }
    let text = line.trim();
    let likeness = |quoted: &str| {
        let (start, end) = shared_ends(quoted, text);
        start + end
    };
    match pairs.iter().max_by_key(|(quoted, _)| likeness(quoted)) {
        Some((quoted, real))
            if quoted != real && likeness(quoted) * 3 >= quoted.chars().count() =>
        {
            line.replacen(text, &rewritten(text, quoted, real), 1)
        }
        _ => line.to_owned(),
    }
}

/// How many characters two texts have in common at their starts, and then at their ends.
fn shared_ends(one: &str, other: &str) -> (usize, usize) {
    let start = one.chars().zip(other.chars()).take_while(|(a, b)| a == b).count();
    let end = one.chars().rev().zip(other.chars().rev()).take_while(|(a, b)| a == b).count();
    (start, end.min(one.chars().count().min(other.chars().count()) - start))
}

/// `text`, which rewrites `quoted`, with the quotes of the `real` line.
fn rewritten(text: &str, quoted: &str, real: &str) -> String {
    let is_quote = |c: &char| is_straight(straight(*c));
    let quotes_of = |text: &str| text.chars().filter(is_quote).collect::<Vec<_>>();
    if quotes_of(text) == quotes_of(quoted) {
        let mut in_order = quotes_of(real).into_iter();
        return text
            .chars()
            .map(|c| if is_quote(&c) { in_order.next().unwrap_or(c) } else { c })
            .collect();
    }
    let (start, end) = shared_ends(quoted, text);
    let is_prose = start > 0 && !real.contains(is_straight);
    let (text, real): (Vec<char>, Vec<char>) = (text.chars().collect(), real.chars().collect());
    let mut line: String = real[..start].iter().collect();
    for c in &text[start..text.len() - end] {
        let is_in_code = line.matches('`').count() % 2 == 1;
        let begins_word = line.ends_with([' ', '(', '[', '{']);
        line.push(match QUOTES.iter().find(|quote| quote.0 == *c && is_prose && !is_in_code) {
            Some((_, opens, _)) if begins_word => *opens,
            Some((_, _, closes)) => *closes,
            None => *c,
        });
    }
    line.extend(&real[real.len() - end..]);
    line
}
