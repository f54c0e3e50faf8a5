//! Verifies a server against the system's certificates, which are loaded once, when first needed.

use std::sync::{Arc, LazyLock};

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use rustls_platform_verifier::Verifier;

use crate::PROVIDER;

/// All that the system trusts. On Linux that is a bundle and a folder of several hundred files.
static SYSTEM: LazyLock<Result<Verifier, Error>> =
    LazyLock::new(|| Verifier::new(PROVIDER.clone()));

/// The bundle alone, which nearly always suffices. It is a part of [`SYSTEM`], so it lets nobody else in.
static BUNDLE: LazyLock<Option<Arc<WebPkiServerVerifier>>> = LazyLock::new(|| {
    if !chosen_roots().is_empty() || !cfg!(target_os = "linux") {
        return None;
    }
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(
        CertificateDer::pem_file_iter(openssl_probe::probe().cert_file?).ok()?.flatten(),
    );
    WebPkiServerVerifier::builder_with_provider(roots.into(), PROVIDER.clone()).build().ok()
});

/// Each variable that replaces the system's certificates, as `NAME=value`.
pub fn chosen_roots() -> Vec<String> {
    let setting = |name| Some(format!("{name}={}", std::env::var_os(name)?.display()));
    ["SSL_CERT_FILE", "SSL_CERT_DIR"].into_iter().filter_map(setting).collect()
}

/// Fails if there is no certificate to trust at all.
pub fn check_roots() -> Result<(), Error> {
    if BUNDLE.is_some() { Ok(()) } else { SYSTEM.as_ref().map(drop).map_err(Error::clone) }
}

#[derive(Debug)]
pub(crate) struct SystemVerifier;

impl ServerCertVerifier for SystemVerifier {
    fn verify_server_cert(
        &self,
        own: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let verify = |verifier: &dyn ServerCertVerifier| {
            verifier.verify_server_cert(own, intermediates, name, ocsp, now)
        };
        match BUNDLE.as_deref().map(|bundle| verify(bundle)) {
            Some(Ok(verified)) => Ok(verified),
            _ => verify(SYSTEM.as_ref().map_err(Error::clone)?),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls12_signature(message, own, signed, &PROVIDER.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        own: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        verify_tls13_signature(message, own, signed, &PROVIDER.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        PROVIDER.signature_verification_algorithms.supported_schemes()
    }
}
