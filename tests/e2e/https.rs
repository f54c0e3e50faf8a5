//! Providers behind TLS.

use rustls::NamedGroup;

use crate::support::terminal::Terminal;
use crate::support::tls::{Identity, Recipe};
use crate::support::*;

fn serving(identity: &Identity) -> (Sandbox, Server) {
    let server =
        Server::secure(identity, |number, _| Response::text(&format!("answer {number}")).chunked());
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &server.url);
    (sandbox.with("SSL_CERT_FILE", identity.authority.to_str().unwrap()), server)
}

#[test]
fn a_private_ca_works_with_every_usual_key_and_the_exchange_is_post_quantum_where_it_can_be() {
    let with_key = |key| (Recipe { key, ..Recipe::USUAL }, NamedGroup::X25519MLKEM768);
    let with_only = |group| (Recipe { exchange: Some(group), ..Recipe::USUAL }, group);
    for (recipe, exchange) in [
        with_key("rsa:2048"),
        with_key("ed25519"),
        with_key("ec -pkeyopt ec_paramgen_curve:P-256 -sha512"),
        with_key("ec -pkeyopt ec_paramgen_curve:P-384 -sha512"),
        with_key("ec -pkeyopt ec_paramgen_curve:P-521 -sha256"),
        with_key("ec -pkeyopt ec_paramgen_curve:P-521 -sha384"),
        with_key("ec -pkeyopt ec_paramgen_curve:P-521 -sha512"),
        with_only(NamedGroup::X25519),
        with_only(NamedGroup::secp384r1),
        (
            Recipe { version: &rustls::version::TLS12, ..with_only(NamedGroup::X25519).0 },
            NamedGroup::X25519,
        ),
    ] {
        let identity = recipe.make();
        let (sandbox, server) = serving(&identity);
        assert_eq!(sandbox.run(&["hi", "-m", "gpt-4o"]).ok().stdout, "answer 0\n", "{recipe:?}");
        assert_eq!(server.handshakes(), [exchange], "{recipe:?}");
    }
}

#[test]
fn a_certificate_that_does_not_hold_gets_no_request() {
    let odd = Recipe { key: "ec -pkeyopt ec_paramgen_curve:P-521 -sha512", ..Recipe::USUAL };
    // Both CAs have the same name, so only the signature tells them apart.
    for recipe in [Recipe::USUAL, odd] {
        let (identity, other) = (recipe.make(), recipe.make());
        let (sandbox, server) = serving(&identity);
        sandbox
            .with("SSL_CERT_FILE", other.authority.to_str().unwrap())
            .run(&["hi"])
            .fails_with("BadSignature");
        Sandbox::new()
            .with("OPENAI_BASE_URL", &server.url)
            .run(&["hi"])
            .fails_with("SSL_CERT_FILE");
        assert!(server.requests().is_empty());
    }
    let misnamed = Recipe { name: "DNS:elsewhere.example", ..Recipe::USUAL }.make();
    let (sandbox, _server) = serving(&misnamed);
    sandbox.run(&["hi"]).fails_with("not valid for name").fails_with("another host's");
    for path in ["/dev/null", "missing.pem"] {
        let advice = format!("SSL_CERT_FILE={path} names PEM certificates");
        let (sandbox, _server) = serving(&misnamed);
        sandbox.with("SSL_CERT_FILE", path).run(&["hi"]).fails_with(&advice);
    }
}

#[test]
fn the_connection_is_opened_while_the_user_types_and_kept_between_turns() {
    let identity = Recipe::USUAL.make();
    let (sandbox, server) = serving(&identity);
    let mut terminal = Terminal::repl(&sandbox, &["-m", "gpt-4o"]);
    terminal.keys("hel");
    eventually("a handshake", || !server.handshakes().is_empty());
    assert!(server.requests().is_empty());
    for (rest, answer) in [("lo", "answer 0"), ("again", "answer 1")] {
        terminal.enter(rest);
        terminal.see_finished(answer);
    }
    assert_eq!((server.handshakes().len(), server.requests().len()), (1, 2));
}

#[test]
fn a_server_without_the_hybrid_exchange_is_offered_a_share_of_the_quick_curve() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("https://{}/v1", listener.local_addr().unwrap());
    let sandbox = Sandbox::new().with("OPENAI_BASE_URL", &url);
    let mut child = sandbox.start(&["hi", "-m", "gpt-4o"], "");
    let mut hello = [0; 4096];
    let read = std::io::Read::read(&mut listener.accept().unwrap().0, &mut hello);
    child.kill().unwrap();
    child.wait().unwrap();
    // A share begins with its group and its length.
    let offers = |start: &[u8]| hello.windows(start.len()).any(|bytes| bytes == start);
    let (x25519, p384) = (offers(&[0, 0x1d, 0, 32]), offers(&[0, 0x18, 0, 97, 4]));
    assert_eq!((x25519, p384), (true, false), "{read:?}");
}
