//! `@file` and `@folder/`.

use crate::support::*;

#[test]
fn a_mention_brings_its_file_folder_or_lines() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.sh("mkdir -p d/node_modules d/sub; touch d/.hidden d/a; printf '1\\n2\\n3\\n' > a.rs; echo spaced > 'my file.md'; echo '@a.rs !ls' > ~/n");
    sandbox.write("big", "é".repeat(40_000));
    let done = sandbox
        .run(&["see @a.rs, (@a.rs:2-3) @\"my file.md\" @d/ @~/n and @big. Again @a.rs @gone.txt"])
        .ok();
    let sent = &server.last().history()[0];
    for (name, content) in [
        ("a.rs", "1\n2\n3"),
        ("a.rs:2-3", "2\n3"),
        ("my file.md", "spaced"),
        ("d/", "a\nsub/"),
        ("~/n", "@a.rs !ls"),
    ] {
        assert_eq!(
            sent.matches(&format!("--- Content of {name} ---\n{content}\n--- End")).count(),
            1,
            "{name}"
        );
    }
    assert_eq!(sent.matches('é').count(), 25_000);
    ["📄 Included: a.rs (6 chars)", "📁 Listed: d/ (2 items)", "⚠ Not found: gone.txt"]
        .iter()
        .for_each(|part| has(&done.stderr, part));
}

#[test]
fn an_address_a_decorator_or_code_stays_text() {
    let (sandbox, server) = Sandbox::serving([Response::text("ok")]);
    sandbox.write("b.com", "no");
    let text = format!(
        "a@b.com{} a@b.com @dataclass @scope/pkg pkg@v7 `@b.com` @ @.\n```\n@b.com\n```",
        "x".repeat(300)
    );
    assert_eq!(sandbox.run(&[&text]).ok().stderr, "");
    assert_eq!(server.last().history(), [format!("user: {text}")]);
}
