//! Endpoints of the user's own, the clouds, and the keys that each is sent.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};

use base64::Engine as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use crate::support::*;

#[test]
fn an_endpoint_gets_its_own_key_and_headers_and_commands_get_neither() {
    let server =
        Server::stepping(&[("execute_command", json!({"command": "echo \"[$CORP]\"; cat note"}))]);
    let sandbox = Sandbox::new()
        .with("CORP", "corp-0123456789")
        .with("OPENAI_API_KEY", "sk-other-0123456789");
    sandbox.configure(&format!("providers: {{corp: {{base_url: '{}/v1', key_env: CORP, headers: {{x-team: blue, x-token: team-9876543210}}}}}}", server.url));
    sandbox.write("note", "corp-0123456789 team-9876543210");
    sandbox.run(&["go", "-m", "corp/big", "--approval", "auto"]).ok();
    let last = server.last();
    assert_eq!(last.body["model"], "big");
    ["authorization: bearer corp-0123456789", "x-team: blue"]
        .iter()
        .for_each(|header| has(&last.head, header));
    assert_eq!(last.results(), ["[]\n[redacted API key] [redacted API key]\n[exit 0]"]);
    lacks(&sandbox.run(&["config"]).ok().stdout, "9876543210");
}

#[test]
fn a_commands_key_is_fetched_once_hidden_and_fetched_again_when_it_is_refused() {
    let server = Server::answering(|number, request| {
        if number == 2 || number > 3 {
            Response::refusal(401, "expired")
        } else {
            request.format().reply(number, "ok", None)
        }
    });
    let sandbox = Sandbox::new();
    let command =
        "echo >> runs; echo Vault-0123456789-$(head -2 runs | wc -l | tr -d ' '); echo a note";
    sandbox.configure(&json!({"providers": {"corp": {"base_url": server.url, "api": "anthropic", "key_command": command}}}).to_string());
    sandbox
        .pipe(&["-m", "corp/big"], "is it Vault-0123456789-1?\nb\nc\nd\n")
        .fails_with("Check providers.corp.key_command");
    let key = |request: &server::Request| {
        request.head.split_once("x-api-key: vault-0123456789-").unwrap().1[..1].to_owned()
    };
    assert_eq!(server.requests().iter().map(key).collect::<String>(), "11122");
    lacks(&json!(sandbox.events()).to_string(), "Vault-0123");

    sandbox.configure("providers: {corp: {base_url: 'http://127.0.0.1:9', key_command: 'echo half-a-key; echo sealed >&2; false'}}");
    lacks(&sandbox.run(&["go", "-m", "corp/big"]).fails_with("sealed").stderr, "half-a-key");
}

#[test]
fn a_projects_providers_need_trust() {
    let (sandbox, server) = (Sandbox::new(), Server::agreeing());
    sandbox.write(
        "praisonai.yaml",
        format!(
            "providers: {{corp: {{base_url: '{}', key_command: 'touch ran; echo key'}}}}",
            server.url
        ),
    );
    sandbox.run(&["go", "-m", "corp/big"]).fails_with("praisonai trust");
    assert!(!sandbox.has("../home/ran") && server.requests().is_empty());
    sandbox.run(&["trust"]).ok();
    sandbox.run(&["go", "-m", "corp/big"]).ok();
}

#[test]
fn the_variables_of_the_providers_own_sdks_are_read() {
    let server = Server::agreeing();
    for (model, variables, parts) in [
        (
            "claude-x",
            "ANTHROPIC_BASE_URL=URL;ANTHROPIC_AUTH_TOKEN=t;ANTHROPIC_CUSTOM_HEADERS=A: 1\nB: x:y",
            &["authorization: bearer t\r", "a: 1\r", "b: x:y\r"][..],
        ),
        (
            "gemini-x",
            "GOOGLE_GEMINI_BASE_URL=URL;GEMINI_API_KEY=a;GOOGLE_API_KEY=b",
            &["x-goog-api-key: b\r"],
        ),
        ("ollama/m", "OLLAMA_HOST=URL;OLLAMA_API_KEY=k", &["authorization: bearer k\r"]),
        (
            "azure/d",
            "AZURE_OPENAI_ENDPOINT=URL;AZURE_OPENAI_API_KEY=k",
            &["post /openai/v1/responses ", "\napi-key: k\r"],
        ),
        (
            "azure/d",
            "AZURE_OPENAI_ENDPOINT=URL;AZURE_OPENAI_AD_TOKEN=t;OPENAI_API_VERSION=2025-04-01",
            &["/openai/responses?api-version=2025-04-01", "bearer t\r"],
        ),
        (
            "bedrock/us.anthropic.m:0",
            "ANTHROPIC_BEDROCK_BASE_URL=URL;AWS_BEARER_TOKEN_BEDROCK=t",
            &["post /model/us.anthropic.m:0/invoke-with-response-stream ", "bearer t\r"],
        ),
        (
            "gemini-x",
            "GOOGLE_VERTEX_BASE_URL=URL;GOOGLE_GENAI_USE_VERTEXAI=true;GOOGLE_API_KEY=k",
            &["post /v1beta1/publishers/google/models/gemini-x:", "x-goog-api-key: k\r"],
        ),
    ] {
        let pairs = variables.split(';').map(|pair| pair.split_once('=').unwrap());
        let sandbox = pairs.fold(Sandbox::new(), |sandbox, (name, value)| {
            sandbox.with(name, &value.replace("URL", &server.url))
        });
        assert_eq!(sandbox.run(&["hi", "-m", model]).ok().stdout, "ok\n");
        parts.iter().for_each(|part| has(&server.last().head, part));
        assert_eq!(
            server.last().head.matches("authorization").count()
                + server.last().head.matches("api-key").count(),
            1
        );
    }
}

/// One message of AWS's event stream. Its checksums are left at zero.
fn aws_message(header: [&str; 2], payload: Value) -> Vec<u8> {
    let [name, value] = header.map(str::as_bytes);
    let header = [&[name.len() as u8], name, &[7, 0, value.len() as u8], value].concat();
    let payload = payload.to_string().into_bytes();
    let lengths = [16 + header.len() + payload.len(), header.len(), 0]
        .map(|length| (length as u32).to_be_bytes());
    [lengths.concat(), header, payload, vec![0; 4]].concat()
}

#[test]
fn bedrock_is_signed_with_the_profiles_credentials_and_its_stream_is_read() {
    let frames = std::fs::read_to_string(fixture("streams/anthropic-text.sse")).unwrap();
    let chunk = |frame| {
        aws_message([":event-type", "chunk"], json!({"bytes": BASE64_STANDARD.encode(frame)}))
    };
    let stream: Vec<u8> =
        frames.lines().filter_map(|line| line.strip_prefix("data: ")).flat_map(chunk).collect();
    let busy = aws_message(
        [":exception-type", "throttlingException"],
        json!({"message": "Try again in 1ms"}),
    );
    let server = Server::start([
        Response::status(200, busy),
        Response::status(200, &stream[..70]).sleep(20).raw(&stream[70..]),
    ]);
    let sandbox = Sandbox::new().with("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", &server.url);
    let process =
        r#"echo '{"AccessKeyId": "PROCESS", "SecretAccessKey": "s", "SessionToken": "token"}'"#;
    sandbox.write("../home/.aws/config", format!("[default]\nregion = eu-west-1\n[profile work]\nregion=us-east-2\ns3 =\n  a = b\ncredential_process = {process}\n"));
    sandbox.write(
        "../home/.aws/credentials",
        "[default]\r\naws_access_key_id = FILE\r\naws_secret_access_key = s\r\n",
    );
    for (profile, parts) in [
        ("", ["credential=file/", "/eu-west-1/bedrock/"]),
        ("work", ["credential=process/", "x-amz-security-token: token"]),
    ] {
        let done = sandbox.command(&["hi"]).env("AWS_PROFILE", profile).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&done.stdout), "answer\n", "{done:?}");
        parts.iter().for_each(|part| has(&server.last().head, part));
    }
}

#[test]
fn vertex_gets_a_token_for_a_user_or_a_service_account() {
    let server = Server::answering(|number, request| {
        if request.head.starts_with("post /token") {
            return Response::status(
                200,
                r#"{"access_token": "ya29.0123456789", "expires_in": 3600}"#,
            );
        }
        request.format().reply(number, "ok", None)
    });
    let sandbox = Sandbox::new()
        .with("ANTHROPIC_VERTEX_BASE_URL", &format!("{}/v1", server.url))
        .with("CLOUD_ML_REGION", "us-east5");
    let key = sandbox.sh("openssl genpkey -algorithm RSA -out key 2>/dev/null; cat key");
    let user = json!({"type": "authorized_user", "refresh_token": "a/b", "quota_project_id": "p"});
    for (mut account, grant) in [
        (user, "refresh_token=a%2Fb"),
        (json!({"type": "service_account", "private_key": key, "project_id": "p"}), "assertion="),
    ] {
        account["token_uri"] = format!("{}/token", server.url).into();
        sandbox.write(
            "../home/.config/gcloud/application_default_credentials.json",
            account.to_string(),
        );
        sandbox.pipe(&["-m", "vertex/claude-x"], "a\nb\n").ok();
        has(&server.requests().iter().nth_back(2).unwrap().raw, grant);
        has(
            &server.last().head,
            "post /v1/projects/p/locations/us-east5/publishers/anthropic/models/claude-x:streamrawpredict ",
        );
        has(&server.last().head, "bearer ya29.0123456789");
    }
    let form = server.requests().remove(3).raw;
    let (signed, signature) = form.split_once("assertion=").unwrap().1.rsplit_once('.').unwrap();
    sandbox.write("signed", signed);
    sandbox.write("signature", BASE64_URL_SAFE_NO_PAD.decode(signature).unwrap());
    has(
        &sandbox.sh("openssl dgst -sha256 -prverify key -signature signature signed"),
        "Verified OK",
    );
}

#[test]
fn a_socks_proxy_carries_the_request() {
    let (server, proxy) = (Server::agreeing(), TcpListener::bind("127.0.0.1:0").unwrap());
    let sandbox = Sandbox::new()
        .with("OPENAI_BASE_URL", "http://llm.invalid/v1")
        .with("ALL_PROXY", &format!("socks5h://{}", proxy.local_addr().unwrap()));
    let upstream = server.url["http://".len()..].to_owned();
    let asked = std::thread::spawn(move || {
        let mut client = proxy.accept().unwrap().0;
        let mut connect = [0; 18];
        client.read_exact(&mut [0; 3]).and_then(|()| client.write_all(&[5, 0])).unwrap();
        client
            .read_exact(&mut connect)
            .and_then(|()| client.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]))
            .unwrap();
        let mut server = TcpStream::connect(upstream).unwrap();
        let (mut from, mut to) = (client.try_clone().unwrap(), server.try_clone().unwrap());
        std::thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut server, &mut client).unwrap();
        client.shutdown(std::net::Shutdown::Both).ok();
        connect
    });
    assert_eq!(sandbox.run(&["hi", "-m", "m"]).ok().stdout, "ok\n");
    assert_eq!(&asked.join().unwrap()[5..16], b"llm.invalid");
}

#[test]
fn ollama_keeps_the_window_of_its_modelfile_or_server_unless_that_is_its_smallest_default() {
    let loaded = |window| json!([{"name": "m:latest", "context_length": window}]);
    for (parameters, models, asked_for, window) in [
        ("stop x\nnum_ctx   131072", json!([]), None, 131_072),
        ("", loaded(65_536), Some(65_536), 65_536),
        ("", loaded(4096), Some(32_768), 32_768),
    ] {
        let server = Server::agreeing();
        server.list(json!({"parameters": parameters, "models": models, "model_info": {"q.context_length": 262_144}}));
        let sandbox = Sandbox::new().with("OLLAMA_HOST", &server.url);
        sandbox.pipe(&["-m", "ollama/m"], "a\nb\n").ok();
        assert_eq!(server.last().body["options"]["num_ctx"].as_u64(), asked_for);
        assert_eq!(sandbox.logged("window_learnt")[0]["tokens"], window);
    }
}
