//! The difference between two versions of a file.

use std::time::Duration;

use similar::TextDiff;

use super::Styled;

/// After this long a diff settles for a correct but longer answer.
pub(super) const DIFF_PATIENCE: Duration = Duration::from_millis(500);

/// A unified diff between two versions of a file, either of which may be absent.
pub fn diff(name: &str, before: Option<&[u8]>, after: Option<&[u8]>) -> String {
    let header = |side: &str, bytes: Option<&[u8]>| {
        bytes.map_or("/dev/null".into(), |_| format!("{side}/{name}"))
    };
    let headers = format!("--- {}\n+++ {}\n", header("a", before), header("b", after));
    let old = Styled::new(before.unwrap_or_default());
    let new = Styled::new(after.unwrap_or_default());
    if old.is_binary() || new.is_binary() {
        return format!(
            "{headers}Binary content: {} bytes, then {}\n",
            old.body.len(),
            new.body.len()
        );
    }
    let (old, new) = (String::from_utf8_lossy(&old.body), String::from_utf8_lossy(&new.body));
    let lines = TextDiff::configure().timeout(DIFF_PATIENCE).diff_lines(&*old, &*new);
    format!("{headers}{}", lines.unified_diff())
}
