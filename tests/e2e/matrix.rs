//! Scripts and cases against several real models, and the flags that go with a real one.

use serde_json::json;

use crate::support::*;

const KEY: &str = "sk-a-key-that-must-stay-hidden";
const SCRIPT: &str = "model: own\nsteps: [{action: submit, args: {content: Sum}}, {action: wait, expected: {reply: '4'}}]";

/// Each reply costs one dollar. Only the model `good` can add.
fn two_models() -> (Sandbox, Server) {
    let server = Server::answering(|_, request| {
        Response::text(if request.body["model"] == "good" { "4" } else { KEY })
    });
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url).with("OPENAI_API_KEY", KEY);
    sandbox
        .configure("models: {good: {input: 100000, output: 0}, bad: {input: 100000, output: 0}}");
    sandbox.write("s.yaml", SCRIPT);
    sandbox.write("c.csv", "id,name,prompts,expected_response\nsum,Sum,Sum,^4$\n");
    (sandbox.with("PRAISONAI_REAL_LLM", "1"), server)
}

const RUNNERS: [&[&str]; 2] = [
    &["tui", "simulate", "s.yaml", "--assert", "--real-llm"],
    &["test", "interactive", "--csv", "c.csv"],
];

#[test]
fn each_case_and_model_has_its_pass_rate_and_cost() {
    for runner in RUNNERS {
        let (sandbox, server) = two_models();
        let flags = ["--models", "good,bad", "--repeat", "3", "--jobs", "2", "--junit", "j.xml"];
        let done = sandbox.run(&[runner, &flags].concat());
        assert_eq!((done.code, server.requests().len()), (1, 6), "{done:?}");
        ["3/3 (100%)", "0/3 (0%)", "$6.00"].iter().for_each(|part| has(&done.stdout, part));
        has(&done.stderr, "[6/6]");
        let report = sandbox.read("j.xml");
        has(&report, r#"tests="6" failures="3""#);
        lacks(&[done.stdout, done.stderr, report].concat(), KEY);

        let table = sandbox.run(&[runner, &["--models", "good", "--json"]].concat()).json();
        let cell = &table["results"][0];
        assert_eq!([&cell["pass_rate"], &cell["cost"]], [&json!(1.0); 2]);
    }
}

#[test]
fn the_limit_on_cost_is_for_the_whole_run_and_a_run_cut_short_is_no_pass() {
    for runner in RUNNERS {
        let (sandbox, server) = two_models();
        let flags = ["--models", "good", "--repeat", "5", "--max-cost", "2"];
        let done = sandbox.run(&[runner, &flags].concat()).fails_with("its limit is $2.00");
        assert_eq!(server.requests().len(), 2);
        has(&done.stdout, "2/2");

        let flags = ["--models", "unpriced", "--repeat", "5", "--max-cost", "2"];
        sandbox.run(&[runner, &flags].concat()).fails_with("price of unpriced is not known");
        assert_eq!(server.requests().len(), 3);
    }
}

#[test]
fn a_flag_is_used_or_refused() {
    let (sandbox, _server) = two_models();
    let [simulate, _] = RUNNERS;
    assert_eq!(Sandbox::new().run(simulate).fails_with("PRAISONAI_REAL_LLM=1").code, 1);
    sandbox.run(&[&["-m", "good"], simulate].concat()).ok();
    sandbox.run(&[simulate, &["-m", "good"]].concat()).ok();
    let events = sandbox.run(&[simulate, &["--jsonl"]].concat());
    lacks(&[events.stdout, events.stderr].concat(), KEY);
    for (arguments, cause) in [
        ("tui simulate s.yaml --repeat 2", "--real-llm"),
        ("tui simulate s.yaml --real-llm --seed 1", "--seed"),
        ("tui simulate s.yaml --real-llm --repeat 2 --update", "--update"),
        ("-m a tui simulate s.yaml --real-llm --models b", "named twice"),
        ("--continue tui simulate s.yaml", "--continue"),
        ("-m a tui record", "--model"),
        ("--skills a tui simulate s.yaml", "--skills"),
        ("--continue test interactive --csv c.csv", "--continue"),
    ] {
        let arguments: Vec<_> = arguments.split(' ').collect();
        assert_eq!(sandbox.run(&arguments).fails_with(cause).code, 2, "{arguments:?}");
    }
}
