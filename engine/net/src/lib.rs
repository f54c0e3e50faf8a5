//! The HTTP client that every part uses, and its TLS.
//!
//! The cryptography is ring's, since aws-lc spends 40 ms on gathering entropy before its first
//! handshake. `curves` and `hybrid` add the signatures and the key exchange that ring lacks, and `roots` decides whom to trust.
#![warn(missing_docs)]

mod curves;
mod hybrid;
mod roots;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock};

use reqwest::{Client, ClientBuilder, Url, Version, redirect};
use rustls::ClientConfig;
use rustls::crypto::ring::kx_group::{SECP256R1, SECP384R1, X25519};
use rustls::crypto::{CryptoProvider, ring};

pub use self::roots::{check_roots, chosen_roots};

static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
    #[expect(deprecated, reason = "what it lacks against quantum computers is added below")]
    let mut provider = ring::default_provider();
    // The first hello has a share of the first two. ring's own order begins with P-384, which takes 2 ms.
    provider.kx_groups = vec![&hybrid::X25519MlKem768, X25519, SECP256R1, SECP384R1];
    provider.signature_verification_algorithms =
        curves::added_to(provider.signature_verification_algorithms);
    Arc::new(provider)
});

/// A client that follows no redirect, since one could take a key anywhere. It costs next to nothing
/// until its first handshake.
pub fn client() -> ClientBuilder {
    let mut tls = ClientConfig::builder_with_provider(PROVIDER.clone())
        .with_safe_default_protocol_versions()
        .expect("ring has a cipher suite for each version")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(roots::SystemVerifier))
        .with_no_client_auth();
    tls.alpn_protocols = vec![b"http/1.1".to_vec()];
    Client::builder()
        .tls_backend_preconfigured(tls)
        .user_agent(concat!("praisonai/", env!("CARGO_PKG_VERSION")))
        .redirect(redirect::Policy::none())
}

/// Lets a library make clients of its own. A program that has chosen a provider keeps its choice.
pub fn install_provider() {
    CryptoProvider::clone(&PROVIDER).install_default().ok();
}

/// Makes the keys and loads the certificates for the first handshake, which reports any failure.
pub fn prepare_handshake() {
    static HAS_BEGUN: AtomicBool = AtomicBool::new(false);
    if !HAS_BEGUN.swap(true, Ordering::Relaxed) {
        hybrid::prepare();
        check_roots().ok();
    }
}

/// Leaves an open connection to the address's origin in the client's pool, and sends no request.
pub async fn connect(client: &Client, url: Url) {
    // The client learns only once it is connected that it cannot send a request of this version.
    // Any other failure is reported by the request that follows.
    client.head(url).version(Version::HTTP_2).send().await.ok();
}
