use super::*;

/// `environment` is like `A=1 B=2`.
fn routes_with(routing: Routing, environment: &str) -> Routes {
    let variable = |name: &str| {
        let mut pairs = environment.split(' ').filter_map(|pair| pair.split_once('='));
        pairs.find(|(set, _)| *set == name).map(|(_, value)| value.to_owned())
    };
    Routes::new(routing, variable).unwrap()
}

fn routes(environment: &str) -> Routes {
    routes_with(Routing::default(), environment)
}

/// The vendor, wire format, model and key of a route.
fn describe(routes: &Routes, model: &str) -> String {
    let Route { provider, api, model, credential, .. } = routes.resolve(model).unwrap();
    let key = match &credential {
        Credential::Key(key) => key,
        Credential::Fetched(_) => "fetched",
        Credential::None => "-",
    };
    format!("{provider} {} {model} {key}", api.name())
}

#[test]
fn a_models_name_picks_its_vendor_and_that_vendors_key() {
    let routes = routes("OPENAI_API_KEY=o ANTHROPIC_API_KEY=a GOOGLE_API_KEY=g GROQ_API_KEY=q");
    for (model, expected) in [
        ("gpt-4o", "openai responses gpt-4o o"),
        ("openai/meta/llama", "openai responses meta/llama o"),
        ("claude-opus-5", "anthropic anthropic claude-opus-5 a"),
        ("google/gemma", "gemini gemini gemma g"),
        ("groq/openai/gpt-oss", "groq chat openai/gpt-oss q"),
        ("ollama_chat/qwen", "ollama ollama qwen -"),
    ] {
        assert_eq!(describe(&routes, model), expected);
    }
}

#[test]
fn a_gateway_gets_the_models_of_vendors_that_are_not_set_up() {
    let routes = routes("OPENAI_BASE_URL=http://gateway/v1 OPENAI_API_KEY=o GROQ_API_KEY=q");
    for (model, expected) in [
        ("gpt-4o", "openai chat gpt-4o o"),
        ("anthropic/claude", "openai chat anthropic/claude o"),
        ("groq/llama", "groq chat llama q"),
        ("ollama/qwen", "ollama ollama qwen -"),
    ] {
        assert_eq!(describe(&routes, model), expected);
    }
}

#[test]
fn models_are_served_alike_if_their_requests_reach_one_provider() {
    let routes = routes("OPENAI_BASE_URL=http://gateway/v1 GROQ_API_KEY=q");
    for (one, other, expected) in [
        ("gpt-4o", "anthropic/claude", true),
        ("gpt-4o", "groq/llama", false),
        ("ollama/small", "ollama_chat/large", true),
        ("ollama/small", "large", false),
        ("ollama/small", "ollama/large:120b-cloud", false),
    ] {
        assert_eq!(routes.serves_alike(one, other), expected, "{one} {other}");
    }
}

#[test]
fn an_unprefixed_model_goes_to_a_local_server_if_nothing_else_is_set_up() {
    assert_eq!(describe(&routes("OLLAMA_HOST=box"), "qwen"), "ollama ollama qwen -");
}

#[test]
fn the_config_moves_only_the_vendor_that_it_names() {
    let routing = Routing {
        provider: Some("groq".into()),
        base_url: Some("http://proxy/v1".into()),
        api: Some(Api::RESPONSES),
        ..Routing::default()
    };
    let routes = routes_with(routing, "ANTHROPIC_API_KEY=a");
    assert_eq!(describe(&routes, "llama"), "groq responses llama -");
    assert_eq!(routes.resolve("llama").unwrap().origin(), "http://proxy");
    assert_eq!(describe(&routes, "claude-x"), "anthropic anthropic claude-x a");
    assert_eq!(routes.resolve("claude-x").unwrap().origin(), "https://api.anthropic.com");
}

#[test]
fn the_default_model_is_that_of_the_first_vendor_with_a_key_and_a_model() {
    for (environment, model) in [
        ("", "gpt-6.2-sol"),
        ("GROQ_API_KEY=q ANTHROPIC_API_KEY=a", "claude-sonnet-5-5"),
        ("TOGETHER_API_KEY=t PERPLEXITY_API_KEY=p", "perplexity/sonar"),
        ("OLLAMA_HOST=box", "ollama/llama3.2"),
    ] {
        assert_eq!(routes(environment).default_model(), model);
    }
}

#[test]
fn a_route_that_cannot_work_says_what_to_set() {
    for (environment, model, start, is_about_key) in [
        ("", "gpt-4o", "No model provider is set up.", true),
        ("XAI_API_KEY=x", "gpt-4o", "The model gpt-4o needs a key.", true),
        ("", "xai/grok", "The model xai/grok needs a key.", true),
        ("", "ollama/", "Name a model, as in: --model ollama/NAME", false),
        ("AZURE_API_KEY=a", "azure/m", "Azure needs your endpoint.", false),
        ("", "bedrock/m", "Bedrock needs a region.", false),
        ("", "vertex/m", "Vertex AI needs your project.", false),
        ("OPENAI_BASE_URL=box:80", "m", "OPENAI_BASE_URL is not an http(s) URL.", false),
    ] {
        let error = routes(environment).resolve(model).err().unwrap();
        assert!(error.message.starts_with(start), "{error}");
        assert_eq!(error.is_about_key, is_about_key);
    }
}

#[test]
fn a_base_url_is_joined_to_a_path_however_it_is_written() {
    for (environment, model, path, url) in [
        ("OPENAI_BASE_URL=http://h/v1/", "m", "/models", "http://h/v1/models"),
        ("OPENAI_BASE_URL=http://h/v1?v=1", "m", "/models", "http://h/v1/models?v=1"),
        ("ANTHROPIC_BASE_URL=http://h/v1", "claude", "/v1/x", "http://h/v1/x"),
        ("GEMINI_BASE_URL=http://h?v=1", "gemini", "/v1beta/x?a=b", "http://h/v1beta/x?v=1&a=b"),
        ("GOOGLE_GEMINI_BASE_URL=http://h", "gemini", "/v1beta/x", "http://h/v1beta/x"),
        (
            "AZURE_OPENAI_ENDPOINT=https://r/openai/deployments/d?a=b",
            "azure/d",
            "/responses",
            "https://r/openai/v1/responses",
        ),
        (
            "AZURE_OPENAI_ENDPOINT=https://r/ OPENAI_API_VERSION=2024-10-21",
            "azure/d",
            "/chat/completions",
            "https://r/openai/deployments/d/chat/completions?api-version=2024-10-21",
        ),
        (
            "AWS_REGION=eu-west-1",
            "bedrock/eu.anthropic.claude",
            "/x",
            "https://bedrock-runtime.eu-west-1.amazonaws.com/x",
        ),
        (
            "AWS_REGION=r",
            "bedrock/openai.gpt-oss",
            "/x",
            "https://bedrock-runtime.r.amazonaws.com/openai/v1/x",
        ),
        (
            "ANTHROPIC_VERTEX_PROJECT_ID=p CLOUD_ML_REGION=us-east5",
            "vertex/claude",
            "/x",
            "https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/x",
        ),
        (
            "GOOGLE_GENAI_USE_VERTEXAI=True GOOGLE_CLOUD_PROJECT=p GOOGLE_CLOUD_LOCATION=eu",
            "gemini",
            "/x",
            "https://aiplatform.eu.rep.googleapis.com/v1beta1/projects/p/locations/eu/x",
        ),
        (
            "GOOGLE_GENAI_USE_VERTEXAI=1 GOOGLE_API_KEY=k",
            "gemini",
            "/x",
            "https://aiplatform.googleapis.com/v1beta1/x",
        ),
        ("OLLAMA_HOST=0.0.0.0", "m", "/api/tags", "http://127.0.0.1:11434/api/tags"),
        ("OLLAMA_HOST=h:80", "m", "/api/tags", "http://h/api/tags"),
        ("OLLAMA_HOST=https://h/v1", "m", "/api/tags", "https://h/api/tags"),
    ] {
        assert_eq!(routes(environment).resolve(model).unwrap().url(path).as_str(), url);
    }
}

#[test]
fn a_key_is_hidden_unless_it_is_a_short_placeholder() {
    let redact = |environment| routes(environment).resolve("m").unwrap().redact("a sk-123456");
    assert_eq!(redact("OPENAI_API_KEY=sk-123456"), "a [key]");
    assert_eq!(redact("OPENAI_API_KEY=a"), "a sk-123456");
}

#[test]
fn an_endpoint_of_the_users_own_gets_its_own_key_and_no_other() {
    let at = |url: &str| Endpoint { base_url: Some(url.to_owned()), ..Endpoint::default() };
    let endpoints = [
        (
            "corp",
            Endpoint {
                key_env: Some("CORP".to_owned()),
                api: Some(Api::ANTHROPIC),
                ..at("http://corp")
            },
        ),
        ("open", at("http://open/v1")),
        ("google", Endpoint { key_command: Some("vault".to_owned()), ..Endpoint::default() }),
    ];
    let routing = Routing {
        endpoints: endpoints.map(|(name, it)| (name.to_owned(), it)).into(),
        ..Routing::default()
    };
    let routes = routes_with(routing.clone(), "CORP=c OPENAI_API_KEY=o");
    for (model, expected) in [
        ("corp/team/big", "corp anthropic team/big c"),
        ("open/gpt-4o", "open chat gpt-4o -"),
        ("gemini-x", "gemini gemini gemini-x fetched"),
    ] {
        assert_eq!(describe(&routes, model), expected);
    }
    assert!(
        routes_with(routing, "")
            .resolve("corp/big")
            .is_err_and(|error| error.message.ends_with("CORP=..."))
    );
}

#[test]
fn a_saved_key_goes_only_to_where_it_was_tried_and_a_variable_wins() {
    let login =
        Login { base_url: "https://api.openai.com/v1".to_owned(), key: Some("saved".to_owned()) };
    let routing = Routing { logins: [("openai".to_owned(), login)].into(), ..Routing::default() };
    for (environment, expected) in [
        ("", "openai responses m saved"),
        ("OPENAI_API_KEY=set", "openai responses m set"),
        ("OPENAI_BASE_URL=http://other/v1", "openai chat m -"),
        ("OPENAI_BASE_URL=https://eu.api.openai.com/v1", "openai responses m -"),
    ] {
        assert_eq!(describe(&routes_with(routing.clone(), environment), "m"), expected);
    }
}
