//! Tells the settings in an `.npmrc`, which installs need, from the tokens beside them.

/// Keys whose values are text, and no secret.
const PLAIN_KEYS: &[&str] = &[
    "registry",
    "proxy",
    "https-proxy",
    "noproxy",
    "cafile",
    "cache",
    "prefix",
    "nodedir",
    "python",
    "script-shell",
    "store-dir",
    "loglevel",
    "access",
    "save-prefix",
    "install-strategy",
    "node-linker",
    "node-options",
    "resolution-mode",
    "hoist-pattern[]",
    "public-hoist-pattern[]",
];

/// The file with only the lines that are known to be harmless, or `None` if all are.
pub(super) fn without_credentials(text: &str) -> Option<String> {
    if text.lines().all(is_harmless) {
        return None;
    }
    Some(text.lines().filter(|line| is_harmless(line)).flat_map(|line| [line, "\n"]).collect())
}

fn is_harmless(line: &str) -> bool {
    let line = line.trim();
    let Some((key, value)) = line.split_once('=') else {
        return line.is_empty() || line.starts_with(['#', ';']);
    };
    let (key, value) = (key.trim(), value.trim());
    let is_variable = value.strip_prefix("${").is_some_and(|rest| rest.ends_with('}'));
    let is_small_number = value.parse::<u32>().is_ok() && !key.contains('_');
    if is_variable || is_small_number || value == "true" || value == "false" {
        return true;
    }
    let has_password = value.contains("://") && value.contains('@');
    (PLAIN_KEYS.contains(&key) || key.ends_with(":registry")) && !has_password
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn settings_stay_and_whatever_could_be_a_token_goes() {
        let settings = "# ours\nregistry=https://r.example/\n@a:registry = https://a.example\nfund=false\n//r.example/:_authToken=${TOKEN}\n";
        assert_eq!(without_credentials(settings), None);
        for secret in [
            "//r.example/:_authToken=abc",
            "#_auth=abc",
            "proxy=http://me:pw@p.example",
            "unknown=abc",
            "abc",
        ] {
            let kept = without_credentials(&format!("{settings}{secret}\n"));
            assert_eq!(kept.as_deref(), Some(settings), "{secret}");
        }
    }
}
