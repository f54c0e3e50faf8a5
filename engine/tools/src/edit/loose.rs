//! Finds lines that differ from their quotation only by a uniform indent, tabs, trailing space or
//! curly quotes, and writes their replacement as the file would.

use super::quotes::{self, straight};

/// What a tab may stand for, the likeliest first.
const TAB_WIDTHS: [usize; 4] = [4, 8, 2, 3];
const BLANKS: [char; 2] = [' ', '\t'];

/// One place where a quotation fits.
pub(crate) struct Match<'a> {
    /// The index of its first line.
    pub(crate) first: usize,
    quoted: &'a [&'a str],
    /// What each quoted line stands for in the file.
    found: Vec<&'a str>,
    /// The rest of the first line and of the last.
    before: &'a str,
    after: &'a str,
    /// Whether the quotation begins after the first line's indent.
    starts_inside: bool,
    shift: Shift,
    uses_tabs: bool,
}

/// How the file's indents follow from the quoted ones.
#[derive(Clone, Copy)]
struct Shift {
    columns: isize,
    tab_width: usize,
}

/// Every place where the lines of a quotation fit. Its first and last may be parts of lines.
pub(crate) fn find<'a>(lines: &[&'a str], quoted: &'a [&'a str]) -> Vec<Match<'a>> {
    if quoted.iter().all(|line| line.trim().is_empty()) {
        return Vec::new();
    }
    let uses_tabs = lines.iter().any(|line| line.starts_with('\t'));
    let places = lines.windows(quoted.len()).enumerate();
    places.filter_map(|(first, window)| Match::at(first, window, quoted, uses_tabs)).collect()
}

fn indent(line: &str) -> &str {
    &line[..line.len() - line.trim_start_matches(BLANKS).len()]
}

fn width(indent: &str, tab_width: usize) -> isize {
    indent.chars().map(|c| if c == '\t' { tab_width } else { 1 }).sum::<usize>().cast_signed()
}

/// The length of `line`'s start that reads as `text`, if it does.
fn starts_as(line: &str, text: &str) -> Option<usize> {
    let mut rest = line.chars();
    let is_same = text.chars().all(|c| rest.next().map(straight) == Some(straight(c)));
    if is_same { Some(line.len() - rest.as_str().len()) } else { None }
}

/// Where in a line a quoted one stands. Only an end that is `open` may lie inside the line.
fn locate(line: &str, quoted: &str, open_start: bool, open_end: bool) -> Option<(usize, usize)> {
    let text = quoted.trim_matches(BLANKS);
    if text.is_empty() && open_start {
        return Some((line.len(), line.len()));
    }
    if text.is_empty() && open_end {
        return Some((0, 0));
    }
    let margin = indent(line).len();
    // Whitespace that was quoted at an end says that the line ends there.
    let last_start = if open_start && !quoted.starts_with(BLANKS) { line.len() } else { margin };
    let may_end_inside = open_end && !quoted.ends_with(BLANKS);
    let mut places =
        (margin..=last_start).filter(|start| line.is_char_boundary(*start)).filter_map(|start| {
            let end = start + starts_as(&line[start..], text)?;
            let start = if start == margin { 0 } else { start };
            if line[end..].trim_matches(BLANKS).is_empty() {
                Some((start, line.len()))
            } else if may_end_inside {
                Some((start, end))
            } else {
                None
            }
        });
    let place = places.next();
    if places.next().is_none() { place } else { None }
}

impl Shift {
    /// The one shift that takes each quoted indent to the file's.
    fn between(quoted: &[&str], found: &[&str]) -> Option<Self> {
        let uniform = TAB_WIDTHS.into_iter().filter_map(|tab_width| {
            let pairs = quoted.iter().zip(found).filter(|(line, _)| !line.trim().is_empty());
            let mut shifts = pairs.map(|(line, real)| {
                width(indent(real), tab_width) - width(indent(line), tab_width)
            });
            let columns = shifts.next().unwrap_or(0);
            if shifts.all(|other| other == columns) {
                Some(Self { columns, tab_width })
            } else {
                None
            }
        });
        uniform.min_by_key(|shift| shift.columns != 0)
    }
}

impl<'a> Match<'a> {
    fn at(
        first: usize,
        window: &[&'a str],
        quoted: &'a [&'a str],
        file_has_tabs: bool,
    ) -> Option<Self> {
        let last = quoted.len() - 1;
        let (mut before, mut after, mut found) = ("", "", Vec::new());
        for (index, (line, wanted)) in window.iter().zip(quoted).enumerate() {
            let (start, end) = locate(line, wanted, index == 0, index == last)?;
            if index == 0 {
                before = &line[..start];
            }
            after = &line[end..];
            found.push(&line[start..end]);
        }
        let mut starts_inside = !before.is_empty() || quoted[0].trim().is_empty();
        let mut shift = if starts_inside { None } else { Shift::between(quoted, &found) };
        if shift.is_none() && (starts_inside || indent(quoted[0]).is_empty()) {
            if !starts_inside {
                (before, found[0]) = found[0].split_at(indent(found[0]).len());
            }
            starts_inside = true;
            shift = Shift::between(&quoted[1..], &found[1..]);
        }
        let mut indents =
            window.iter().map(|line| indent(line)).filter(|indent| !indent.is_empty()).peekable();
        let uses_tabs = if indents.peek().is_some() {
            indents.any(|it| it.contains('\t'))
        } else {
            file_has_tabs
        };
        Some(Self { first, quoted, found, before, after, starts_inside, shift: shift?, uses_tabs })
    }

    /// Whether it covers its first and last lines whole.
    pub(crate) fn is_whole_lines(&self) -> bool {
        self.before.trim().is_empty() && self.after.trim().is_empty()
    }

    /// The whole lines that take the place of the matched ones. `None` if one of `new` has too little
    /// indent to be shifted.
    pub(crate) fn restyle(&self, new: &[&str]) -> Option<Vec<String>> {
        let pairs: Vec<_> = self.pairs().map(|(line, real)| (line.trim(), real.trim())).collect();
        let had_trailing_space =
            self.pairs().any(|(line, real)| line.ends_with(BLANKS) && !real.ends_with(BLANKS));
        let mut lines = Vec::new();
        for (index, written) in new.iter().enumerate() {
            let line = &quotes::restyle(written, &pairs);
            let is_inside = index == 0 && self.starts_inside;
            let is_last = index + 1 == new.len();
            let mut alike = self.pairs().enumerate().filter(|(at, (quoted, _))| {
                quoted == written && (*at == 0 && self.starts_inside) == is_inside
            });
            let line = if had_trailing_space { line.trim_end_matches(BLANKS) } else { line };
            lines.push(match alike.next() {
                // The line after the match keeps its own indent.
                _ if is_last && !self.after.is_empty() && written.trim().is_empty() => {
                    String::new()
                }
                Some((_, (_, real))) => real.to_owned(),
                None if is_inside || line.trim().is_empty() => line.to_owned(),
                None => self.shifted(indent(line))? + line.trim_start_matches(BLANKS),
            });
        }
        lines.first_mut()?.insert_str(0, self.before);
        lines.last_mut()?.push_str(self.after);
        Some(lines)
    }

    fn pairs(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.quoted.iter().copied().zip(self.found.iter().copied())
    }

    fn shifted(&self, written: &str) -> Option<String> {
        let mut known = self.pairs().skip(self.starts_inside.into());
        if let Some((_, real)) =
            known.find(|(line, _)| !line.trim().is_empty() && indent(line) == written)
        {
            return Some(indent(real).to_owned());
        }
        let Shift { columns, tab_width } = self.shift;
        let columns = usize::try_from(width(written, tab_width) + columns).ok()?;
        let tabs = if self.uses_tabs { columns / tab_width } else { 0 };
        Some("\t".repeat(tabs) + &" ".repeat(columns - tabs * tab_width))
    }

    /// Tells the model how its quotation, which it knows as `what`, differed.
    pub(crate) fn remark(&self, what: &str) -> String {
        let mut differences = Vec::new();
        let words = || self.pairs().filter(|(line, _)| !line.trim().is_empty());
        if words().any(|(line, real)| indent(line) != indent(real)) {
            differences.push("indentation");
        }
        if words().any(|(line, real)| line.trim() != real.trim()) {
            differences.push("quotes");
        }
        let trailing = |line: &str| line.len() - line.trim_end().len();
        if differences.is_empty()
            || self.pairs().any(|(line, real)| trailing(line) != trailing(real))
        {
            differences.push("trailing space");
        }
        let (line, differences) = (self.first + 1, differences.join(" and "));
        format!(
            "At line {line}, {what} differed from the file in its {differences}. The file's own style was kept."
        )
    }
}
