//! `praisonai test interactive`.

use serde_json::{Value, json};

use crate::support::*;

fn test(sandbox: &Sandbox, flags: &[&str]) -> Done {
    sandbox.run(&[&["test", "interactive"], flags].concat())
}

fn json_in(sandbox: &Sandbox, path: &str) -> Value {
    serde_json::from_str(&sandbox.read(path)).unwrap()
}

#[test]
fn the_built_in_suites_and_the_template_pass_offline_and_are_skipped_without_a_model() {
    let sandbox = Sandbox::new();
    for suite in ["smoke", "tools", "refactor", "multi_agent"] {
        has(&test(&sandbox, &["--list"]).ok().stdout, suite);
        has(
            &test(&sandbox, &["-s", suite, "--mock"]).ok().stdout,
            "Failed: 0  Errors: 0  Skipped: 0",
        );
        has(&test(&sandbox, &["-s", suite]).ok().stdout, "nothing was tested");
    }
    test(&sandbox, &["--generate-template"]).ok();
    test(&sandbox, &["--generate-template"]).fails_with("exists");
    has(
        &test(&sandbox, &["-c", "interactive_tests_template.csv", "--mock"]).ok().stdout,
        "Passed: 1",
    );
    test(&sandbox, &[]).fails_with("--csv or --suite");
}

#[test]
fn a_file_gives_the_same_results_however_it_was_saved() {
    let clean = "id,name,prompts,expected_response,judge_threshold\na,One,\"hello, you\",mock AI,7.5\nb,Two,hello,absent,\n";
    for text in [
        clean.to_owned(),
        format!("\u{feff}{}", clean.replace('\n', "\r\n\r\n")),
        clean.replace('\n', "\r"),
        format!("My tests,,,\n\n{clean},,,,\n")
            .replace("id,name,prompts,expected_response", "ID, Name ,PROMPTS,Expected Response"),
        format!("sep=;\n{}", clean.replace(',', ";").replace("7.5", "7,5")),
    ] {
        let sandbox = Sandbox::new();
        sandbox.write("t.csv", &text);
        let done = test(&sandbox, &["-c", "t.csv", "--mock"]);
        assert!(
            done.code == 1 && done.stdout.contains("Passed: 1  Failed: 1  Errors: 0"),
            "{text:?}: {done:?}"
        );
    }
}

#[test]
fn a_malformed_row_is_an_error_and_the_others_run() {
    let sandbox = Sandbox::new();
    sandbox.write("t.csv", "id,name,prompts,forbidden_tools,expected_files\na,A,hi,,\na,B,hi,,\nc,C,,,\n\nd,D,hi,writ_file,\ne,E,hi,,{oops\nf,F,hi,,,extra\ng,G,\"open\nh,H,hi,,\n");
    let done = test(&sandbox, &["-c", "t.csv", "--mock"]);
    for part in [
        "t.csv:3: the id `a` is used twice",
        "t.csv:4: `prompts` is empty",
        "t.csv:6: `forbidden_tools`",
        "not the JSON",
        "under no column",
        "quote is not closed",
        "Passed: 1  Failed: 0  Errors: 6",
    ] {
        has(&done.stdout, part);
    }
    assert_eq!(done.code, 1);
    sandbox.write("t.csv", "id,name,prompts,expected_tool\na,A,hi,grep\n");
    test(&sandbox, &["-c", "t.csv", "--mock"]).fails_with("expected_tools");
}

#[test]
fn the_judge_passes_fails_or_errs_and_artifacts_are_kept() {
    let server = Server::answering(|_, request| match request.raw.split("Rubric: ").nth(1) {
        Some(rubric) if rubric.starts_with("good") => {
            Response::text("**SCORE:** 9/10\nREASONING: fine")
        }
        Some(rubric) if rubric.starts_with("poor") => Response::text("SCORE: 3\nREASONING: weak"),
        Some(_) => Response::text("I would rather not say"),
        None if request.history().len() == 1 => {
            Response::call("write_file", json!({"path": "a", "content": "x"}))
        }
        None => Response::text("done"),
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    sandbox.write("t.csv", "id,name,prompts,expected_tools,judge_rubric\n../a,A,go,acp_create_file,good\nb,B,go,,poor\nc,C,go,,odd\n");
    assert_eq!(
        test(
            &sandbox,
            &["-c", "t.csv", "--artifacts-dir", "out", "--judge-model", "wise", "--junit", "j.xml"]
        )
        .code,
        1
    );
    assert_eq!(server.last().body["model"], "wise");
    let summary = json_in(&sandbox, "out/summary.json");
    assert_eq!(
        [0, 1, 2].map(|index| summary["results"][index]["status"].clone()),
        ["passed", "failed", "error"]
    );
    assert_eq!(
        (&summary["judge_avg"], &json_in(&sandbox, "out/___a/judge_result.json")["reasoning"]),
        (&json!(6.0), &json!("fine"))
    );
    assert_eq!(json_in(&sandbox, "out/b/tool_trace.jsonl")["kwargs"]["path"], "a");
    assert!(
        sandbox.read("out/c/workspace/a") == "x"
            && sandbox.read("out/c/transcript.txt").starts_with("[USER]\ngo")
    );
    has(&sandbox.read("j.xml"), r#"tests="3" failures="1" errors="1""#);
    has(&test(&sandbox, &["-c", "t.csv", "--no-judge"]).ok().stdout, "Passed: 3");
    has(&test(&sandbox, &["-c", "t.csv", "-x"]).stdout, "Passed: 1  Failed: 1  Errors: 0");
}

#[test]
fn agents_take_prompts_by_keyword_or_in_turn_and_a_late_case_is_tried_again() {
    let (sandbox, server) = Sandbox::serving([Response::stream().hold(), Response::text("ok")]);
    let agents = r#"[{""name"": ""A"", ""llm"": ""first""}, {""name"": ""B"", ""llm"": ""second"", ""instructions"": ""Be brief.""}]"#;
    sandbox.write("t.csv", format!(r#"id,name,prompts,timeout,retries,agents,workflow
a,A,"[""x"", ""y"", ""Check it""]",2,1,"{agents}","{{""routing"": {{""keywords"": {{""B"": [""check""]}}}}}}""#));
    test(&sandbox, &["-c", "t.csv"]).ok();
    let models: Vec<_> =
        server.requests().iter().map(|request| request.body["model"].clone()).collect();
    assert_eq!(models, ["first", "first", "second", "second"]);
    has(&server.last().raw, "You are now B. Be brief.");
}

#[test]
fn the_github_scenarios_run_against_a_local_remote_and_a_stand_in_for_gh() {
    let sandbox = Sandbox::new();
    sandbox.write("bin/gh", r#"#!/bin/sh
case "$1 $2" in
  "repo create") git init -q --bare "$TMPDIR/$3" && git remote add origin "$TMPDIR/$3" && git push -qu origin main ;;
  "repo view") echo '{"name": "test"}' ;;
  "issue create") echo '{"number": 1}' > .git/issue ;;
  "pr create") git rev-parse -q --verify '@{upstream}' && test -z "$NO_PR" && echo '{"number": 2}' > .git/pr ;;
  *list) echo "[$(cat .git/$1 2>/dev/null)]" ;;
esac"#);
    sandbox.sh("chmod +x bin/gh");
    let (path, flags) = (
        format!("{}/bin:/usr/bin:/bin", sandbox.work.display()),
        ["-s", "github-advanced", "--mock", "--artifacts-dir", "out"],
    );
    has(&test(&sandbox, &flags).ok().stdout, "it needs PRAISON_LIVE_NETWORK=1");
    let sandbox = sandbox.with("PATH", &path).with("PRAISON_LIVE_NETWORK", "1");
    has(&test(&sandbox, &flags).ok().stdout, "Passed: 5");
    has(&sandbox.read("out/GH_01/RUNBOOK.md"), "gh issue create");
    assert_eq!(json_in(&sandbox, "out/GH_01/verifications.json")[1]["found"], 1);
    has(&test(&sandbox.with("NO_PR", "1"), &flags).stdout, "Failed: 5");
}

#[test]
#[ignore = "needs PRAISONAI_TEST_DATA"]
fn the_originals_smoke_suite_runs_unchanged() {
    let server = Server::answering(|_, request| match request.history().last().unwrap() {
        said if said.contains("Rubric") => Response::text("SCORE: 8\nREASONING: fine"),
        said if said.starts_with("user: Create") => {
            Response::call("write_file", json!({"path": "hello.txt", "content": "hello world"}))
        }
        _ => Response::text("4"),
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url).with("OPENAI_API_KEY", "x");
    has(
        &test(&sandbox, &["-c", test_data("samples/smoke.csv").to_str().unwrap()]).ok().stdout,
        "Passed: 3",
    );
}
