//! Results as JUnit XML, which CI systems read.

use std::io;
use std::path::Path;
use std::time::Duration;

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Passed,
    Failed,
    Skipped,
    Error,
}

pub struct Test {
    pub name: String,
    pub status: Status,
    pub message: String,
    pub duration: Duration,
}

/// XML has no way to write most control characters.
fn legal(text: &str) -> String {
    text.replace(
        |c: char| {
            (c.is_control() && c != '\n' && c != '\t') || matches!(c, '\u{fffe}' | '\u{ffff}')
        },
        "\u{fffd}",
    )
}

pub fn write(path: &Path, suite: &str, tests: &[Test]) -> io::Result<()> {
    let count = |status| tests.iter().filter(|test| test.status == status).count().to_string();
    let totals = [
        ("name", legal(suite)),
        ("tests", tests.len().to_string()),
        ("failures", count(Status::Failed)),
        ("errors", count(Status::Error)),
        ("skipped", count(Status::Skipped)),
    ];
    let totals = || totals.iter().map(|(name, value)| (*name, value.as_str()));
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals()).write_inner_content(|xml| {
        let element = xml.create_element("testsuite").with_attributes(totals());
        element
            .write_inner_content(|xml| {
                tests.iter().try_for_each(|test| write_test(xml, suite, test))
            })
            .map(drop)
    })?;
    if let Some(folder) = path.parent() {
        std::fs::create_dir_all(folder)?;
    }
    std::fs::write(path, xml.into_inner())
}

fn write_test(xml: &mut Writer<Vec<u8>>, suite: &str, test: &Test) -> io::Result<()> {
    let name = legal(&test.name);
    let time = format!("{:.3}", test.duration.as_secs_f64());
    let message = legal(&test.message);
    let case = xml.create_element("testcase").with_attributes([
        ("name", name.as_str()),
        ("classname", &legal(suite)),
        ("time", &time),
    ]);
    let tag = match test.status {
        Status::Passed => return case.write_empty().map(drop),
        Status::Failed => "failure",
        Status::Skipped => "skipped",
        Status::Error => "error",
    };
    let first = message.lines().next().unwrap_or_default();
    case.write_inner_content(|xml| {
        xml.create_element(tag)
            .with_attribute(("message", first))
            .write_text_content(BytesText::new(&message))
            .map(drop)
    })
    .map(drop)
}
