//! Writes results as JUnit XML, which CI systems read.

use std::io;
use std::path::Path;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesEnd, BytesStart, BytesText, Event};

use crate::files::write_with_folders;

/// How a script or a case went.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Every check held.
    Passed,
    /// It ran, and a check did not hold.
    Failed,
    /// It was not run.
    Skipped,
    /// It could not be run, or could not be checked.
    Error,
}

/// One entry of a report.
pub struct Test {
    /// The name under which CI shows it.
    pub name: String,
    /// How it went.
    pub status: Status,
    /// Why it did not pass. The first line serves as the summary.
    pub message: String,
    /// How long it took on the real clock.
    pub duration: Duration,
}

/// Writes the report of one suite to `path`, and makes the folders above it.
pub fn write(path: &Path, suite: &str, tests: &[Test]) -> io::Result<()> {
    write_with_folders(path, &render(suite, tests)?)
}

fn render(suite: &str, tests: &[Test]) -> io::Result<Vec<u8>> {
    let suite = replace_illegal(suite);
    let count = |status| tests.iter().filter(|test| test.status == status).count().to_string();
    let start_with_totals = |tag| {
        Event::Start(BytesStart::new(tag).with_attributes([
            ("name", suite.as_str()),
            ("tests", &tests.len().to_string()),
            ("failures", &count(Status::Failed)),
            ("errors", &count(Status::Error)),
            ("skipped", &count(Status::Skipped)),
        ]))
    };
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.write_event(start_with_totals("testsuites"))?;
    xml.write_event(start_with_totals("testsuite"))?;
    for test in tests {
        render_test(&mut xml, &suite, test)?;
    }
    xml.write_event(Event::End(BytesEnd::new("testsuite")))?;
    xml.write_event(Event::End(BytesEnd::new("testsuites")))?;
    Ok(xml.into_inner())
}

fn render_test(xml: &mut Writer<Vec<u8>>, suite: &str, test: &Test) -> io::Result<()> {
    let case = BytesStart::new("testcase").with_attributes([
        ("name", replace_illegal(&test.name).as_str()),
        ("classname", suite),
        ("time", &format!("{:.3}", test.duration.as_secs_f64())),
    ]);
    let tag = match test.status {
        Status::Passed => return xml.write_event(Event::Empty(case)),
        Status::Failed => "failure",
        Status::Skipped => "skipped",
        Status::Error => "error",
    };
    let message = replace_illegal(&test.message);
    xml.write_event(Event::Start(case))?;
    xml.create_element(tag)
        .with_attribute(("message", message.lines().next().unwrap_or_default()))
        .write_text_content(BytesText::new(&message))?;
    xml.write_event(Event::End(BytesEnd::new("testcase")))
}

/// XML has no way to write most control characters, even escaped.
fn replace_illegal(text: &str) -> String {
    let is_illegal = |letter: char| match letter {
        '\n' | '\t' => false,
        '\u{fffe}' | '\u{ffff}' => true,
        other => other.is_control(),
    };
    text.replace(is_illegal, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn test(name: &str, status: Status, message: &str) -> Test {
        let duration = Duration::from_millis(1500);
        Test { name: name.to_owned(), status, message: message.to_owned(), duration }
    }

    #[test]
    fn each_status_has_its_element_and_its_count() {
        let tests = [
            test("a", Status::Passed, ""),
            test("b", Status::Failed, "1 < 2\nmore"),
            test("c", Status::Error, "broken"),
            test("d", Status::Skipped, "offline"),
        ];
        let expected = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuites name="s" tests="4" failures="1" errors="1" skipped="1">
  <testsuite name="s" tests="4" failures="1" errors="1" skipped="1">
    <testcase name="a" classname="s" time="1.500"/>
    <testcase name="b" classname="s" time="1.500">
      <failure message="1 &lt; 2">1 &lt; 2
more</failure>
    </testcase>
    <testcase name="c" classname="s" time="1.500">
      <error message="broken">broken</error>
    </testcase>
    <testcase name="d" classname="s" time="1.500">
      <skipped message="offline">offline</skipped>
    </testcase>
  </testsuite>
</testsuites>"#;
        assert_eq!(String::from_utf8(render("s", &tests).unwrap()).unwrap(), expected);
    }

    #[test]
    fn characters_that_xml_cannot_hold_are_replaced() {
        let cases = [
            ("a\tb\nc", "a\tb\nc"),
            ("\x1b[1m\0", "\u{fffd}[1m\u{fffd}"),
            ("é\u{ffff}", "é\u{fffd}"),
        ];
        for (text, legal) in cases {
            assert_eq!(replace_illegal(text), legal);
        }
    }
}
