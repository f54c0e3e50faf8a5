//! A run is not thrown away: waiting, replies that are cut off or empty, and the step limit.

use serde_json::json;

use crate::support::*;

fn cut(text: &str) -> Response {
    Response::stream().say(text).end("length")
}

fn empty() -> Response {
    Response::stream().end("stop")
}

fn list(number: usize) -> Response {
    Response::call("list_files", json!({"pattern": format!("*.{number}")}))
}

#[test]
fn waiting_is_no_loop() {
    let poll = Response::call("execute_command", json!({"command": "sleep 0; echo not yet"}));
    let (sandbox, server) =
        Sandbox::serving([vec![poll; 8], vec![Response::text("served")]].concat());
    assert_eq!(sandbox.run(&["go", "--approval", "auto"]).ok().stdout, "served\n");
    lacks(&server.last().raw, "repeated");
}

#[test]
fn a_reply_that_is_cut_off_goes_on_without_a_seam() {
    let thinks = json!({"choices": [{"delta": {"reasoning_content": "Where was I?"}}]});
    let (sandbox, server) = Sandbox::serving([
        cut("{\"fru"),
        Response::status(503, "busy").header("Retry-After", "0"),
        cut("it\": "),
        Response::stream().frame(thinks).say("\"fig\"}").end("stop"),
    ]);
    assert_eq!(sandbox.run(&["go"]).ok().stdout, "{\"fruit\": \"fig\"}\n");
    has(server.last().history().last().unwrap(), "cut off");
    assert_eq!(sandbox.logged("run_completed")[0]["output"], "{\"fruit\": \"fig\"}");
}

#[test]
fn a_sub_agents_report_is_whole_though_it_took_two_replies() {
    let (sandbox, _server) = Sandbox::serving([cut("All is w"), Response::text("ell.")]);
    has(&sandbox.run(&["/handoff review look"]).ok().stdout, "All is well.");
}

#[test]
fn an_empty_reply_is_asked_for_again_and_is_never_a_success() {
    let (sandbox, server) = Sandbox::serving([list(0), empty(), Response::text("finished")]);
    assert_eq!(sandbox.run(&["go"]).ok().stdout, "finished\n");
    has(server.last().history().last().unwrap(), "was empty");

    let (sandbox, _server) = Sandbox::serving([Response::text("\n \n"), Response::text("real")]);
    assert_eq!(sandbox.run(&["go"]).ok().stdout.trim(), "real");

    let (sandbox, server) = Sandbox::serving([list(0), empty()]);
    sandbox.run(&["go"]).fails_with("only empty replies");
    assert_eq!(server.requests().len(), 4);
}

#[test]
fn near_the_step_limit_the_model_is_told_to_wrap_up() {
    let (sandbox, server) =
        Sandbox::serving((0..14).map(list).chain([Response::text("half done")]));
    has(&sandbox.run(&["go", "--max-steps", "15"]).ok().stdout, "half done");
    let first_with =
        |words| server.requests().iter().position(|request| request.raw.contains(words));
    assert_eq!((first_with("3 steps left"), first_with("last reply")), (Some(12), Some(14)));
}
