//! Fetches one address, without following a redirect or reaching a private address unasked.

use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use praisonai_workspace::Access;
use reqwest::Url;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::header::{ACCEPT, CONTENT_TYPE, LOCATION};

const MAX_BYTES: usize = 10 << 20;
const MAX_URL_BYTES: usize = 4000;

/// Why there is no page.
#[derive(Debug, thiserror::Error)]
pub(crate) enum FetchError {
    #[error("`{0}` is not an http or https address of up to {MAX_URL_BYTES} characters")]
    NotWeb(String),
    #[error("it did not answer in time")]
    Timeout,
    #[error("it cannot be reached ({0})")]
    Unreachable(String),
    #[error("it is over the limit of {} MiB", MAX_BYTES >> 20)]
    TooLarge,
}

/// What came of one request.
pub(crate) enum Answer {
    Page(Page),
    Redirect(Url),
    /// Nothing was sent, since the host's name leads to this private address.
    Private(IpAddr),
}

pub(crate) struct Page {
    pub(crate) status: u16,
    /// The `Content-Type`, in lower case.
    pub(crate) kind: String,
    pub(crate) body: Vec<u8>,
}

/// Reads an address as a model writes it, perhaps without its scheme.
pub(crate) fn parse(written: &str) -> Result<Url, FetchError> {
    let text = written.trim();
    let text = if text.contains("://") { text.to_owned() } else { format!("https://{text}") };
    checked(Url::parse(&text).ok(), written)
}

fn checked(url: Option<Url>, written: &str) -> Result<Url, FetchError> {
    let is_web = |url: &Url| {
        ["http", "https"].contains(&url.scheme()) && url.as_str().len() <= MAX_URL_BYTES
    };
    url.filter(is_web)
        .ok_or_else(|| FetchError::NotWeb(praisonai_state::words::excerpt(written, 100)))
}

/// What fetching an address takes permission for. `found` is the private address behind its name.
pub(crate) fn access(url: &Url, found: Option<IpAddr>) -> Access {
    let name = url.host_str().unwrap_or_default().trim_end_matches('.');
    let literal = name.trim_matches(['[', ']']).parse().ok();
    let mut host = match found {
        Some(IpAddr::V6(address)) => format!("[{address}]"),
        Some(address) => address.to_string(),
        None => name.to_owned(),
    };
    if let Some(port) = url.port() {
        host += &format!(":{port}");
    }
    let is_private = found.is_some() || name == "localhost" || literal.is_some_and(is_private);
    Access::Fetch { url: url.to_string(), host, is_private }
}

/// Whether an address is not on the public internet.
fn is_private(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => {
            let [first, second, ..] = address.octets();
            let is_carriers = first == 100 && (64..128).contains(&second);
            let is_special = first == 0
                || first >= 224
                || (first == 198 && second & !1 == 18)
                || address.octets()[..3] == [192, 0, 0];
            address.is_private()
                || address.is_loopback()
                || address.is_link_local()
                || is_carriers
                || is_special
        }
        IpAddr::V6(address) => match address.octets() {
            // NAT64 and 6to4 carry an address of the older kind.
            [0, 0x64, 0xff, 0x9b, .., a, b, c, d] | [0x20, 2, a, b, c, d, ..] => {
                is_private([a, b, c, d].into())
            }
            [first, ..] => first & 0xe0 != 0x20,
        },
    }
}

/// Looks names up for one request. The connection uses its answer, so a name cannot pass the check
/// with one address and then lead to another.
struct Guard {
    /// A proxy's name is looked up too, and may well be private.
    host: String,
    permitted: Vec<IpAddr>,
}

#[derive(Debug, thiserror::Error)]
#[error("{0} is a private address")]
struct PrivateAddress(IpAddr);

impl Resolve for Guard {
    fn resolve(&self, name: Name) -> Resolving {
        let is_guarded = name.as_str() == self.host;
        let is_local = self.host.trim_end_matches('.') == "localhost";
        let permitted = self.permitted.clone();
        Box::pin(async move {
            let found: Vec<SocketAddr> =
                tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            let may_use = |address: &SocketAddr| {
                let ip = address.ip();
                !is_guarded
                    || !is_private(ip)
                    || permitted.contains(&ip)
                    || (is_local && ip.is_loopback())
            };
            let (usable, barred): (Vec<_>, Vec<_>) = found.into_iter().partition(may_use);
            match barred.iter().min() {
                Some(address) if usable.is_empty() => Err(PrivateAddress(address.ip()).into()),
                _ => Ok(Box::new(usable.into_iter()) as Addrs),
            }
        })
    }
}

/// Makes one request. Its name may lead to no private address but those that are `permitted`.
pub(crate) async fn get(
    url: &Url,
    permitted: &[IpAddr],
    timeout: Duration,
) -> Result<Answer, FetchError> {
    let guard = Guard {
        host: url.host_str().unwrap_or_default().to_owned(),
        permitted: permitted.to_vec(),
    };
    let client = super::client().dns_resolver(Arc::new(guard)).timeout(timeout).build()?;
    let request =
        client.get(url.clone()).header(ACCEPT, "text/markdown, text/html;q=0.9, */*;q=0.8");
    let response = match request.send().await {
        Ok(response) => response,
        Err(error) => {
            let private = causes(&error).find_map(|cause| cause.downcast_ref::<PrivateAddress>());
            return private.map(|address| Answer::Private(address.0)).ok_or_else(|| error.into());
        }
    };
    let header = |name| {
        response
            .headers()
            .get(name)
            .map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned())
    };
    if response.status().is_redirection()
        && let Some(target) = header(LOCATION)
    {
        return checked(url.join(&target).ok(), &target).map(Answer::Redirect);
    }
    let (status, kind) =
        (response.status().as_u16(), header(CONTENT_TYPE).unwrap_or_default().to_lowercase());
    let body = super::body(response, MAX_BYTES).await?.ok_or(FetchError::TooLarge)?;
    Ok(Answer::Page(Page { status, kind, body }))
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

impl From<reqwest::Error> for FetchError {
    fn from(error: reqwest::Error) -> Self {
        if error.is_timeout() {
            return Self::Timeout;
        }
        Self::Unreachable(causes(&error).last().map(ToString::to_string).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_address_is_known_however_it_is_spelt() {
        for (written, host, is_private) in [
            ("Example.com./a", "example.com", false),
            ("http://user@example.com:8080/", "example.com:8080", false),
            ("http://203.0.113.7", "203.0.113.7", false),
            ("http://2130706433:81", "127.0.0.1:81", true),
            ("http://0xa.1", "10.0.0.1", true),
            ("http://169.254.0.7", "169.254.0.7", true),
            ("http://[::ffff:192.168.0.1]", "[::ffff:c0a8:1]", true),
            ("http://[64:ff9b::10.0.0.1]", "[64:ff9b::a00:1]", true),
            ("http://[fd00::1]", "[fd00::1]", true),
            ("http://[2001:db8::1]", "[2001:db8::1]", false),
            ("http://LOCALHOST.", "localhost", true),
        ] {
            let url = parse(written).unwrap();
            assert_eq!(
                access(&url, None),
                Access::Fetch { url: url.to_string(), host: host.to_owned(), is_private }
            );
        }
        assert!(parse("file:///etc/passwd").is_err());
    }

    #[tokio::test]
    async fn a_name_leads_to_a_private_address_only_once_that_is_permitted() {
        let loopback = IpAddr::from([127, 0, 0, 1]);
        let look_up = |permitted| {
            Guard { host: "127.0.0.1".to_owned(), permitted }.resolve("127.0.0.1".parse().unwrap())
        };
        assert!(look_up(Vec::new()).await.is_err_and(|error| error.is::<PrivateAddress>()));
        assert_eq!(
            look_up(vec![loopback]).await.unwrap().map(|address| address.ip()).collect::<Vec<_>>(),
            [loopback]
        );
    }
}
