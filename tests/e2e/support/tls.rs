//! A private CA and a server's certificate, made with openssl. The server's cryptography is aws-lc's,
//! so that each handshake is checked by other code than the program's own.

use std::path::PathBuf;
use std::sync::Arc;

use rustls::crypto::aws_lc_rs;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::{NamedGroup, ServerConfig, SupportedProtocolVersion};

use super::Sandbox;

pub struct Identity {
    pub config: Arc<ServerConfig>,
    /// The CA's certificate.
    pub authority: PathBuf,
    _folder: Sandbox,
}

/// How an identity is made.
#[derive(Clone, Copy, Debug)]
pub struct Recipe {
    /// The arguments with which `openssl req` makes each key, and signs.
    pub key: &'static str,
    pub name: &'static str,
    pub version: &'static SupportedProtocolVersion,
    /// The only key exchange that the server knows, if it does not know all.
    pub exchange: Option<NamedGroup>,
}

impl Recipe {
    pub const USUAL: Self = Self {
        key: "ec -pkeyopt ec_paramgen_curve:P-256",
        name: "IP:127.0.0.1",
        version: &rustls::version::TLS13,
        exchange: None,
    };

    pub fn make(self) -> Identity {
        let folder = Sandbox::new();
        let new = format!("openssl req -x509 -newkey {} -nodes -days 2", self.key);
        let leaf =
            format!("-addext subjectAltName={} -addext basicConstraints=CA:FALSE", self.name);
        folder.sh(&format!("{new} -subj /CN=ca -keyout ca.key -out ca.pem 2>&1 && {new} -subj /CN=own -keyout own.key -out own.pem -CA ca.pem -CAkey ca.key {leaf} 2>&1"));
        let mut provider = aws_lc_rs::default_provider();
        provider.kx_groups.retain(|group| self.exchange.is_none_or(|only| only == group.name()));
        let chain = vec![CertificateDer::from_pem_file(folder.work.join("own.pem")).unwrap()];
        let key = PrivateKeyDer::from_pem_file(folder.work.join("own.key")).unwrap();
        let config = ServerConfig::builder_with_provider(provider.into())
            .with_protocol_versions(&[self.version])
            .unwrap();
        let config = config.with_no_client_auth().with_single_cert(chain, key).unwrap();
        Identity { config: config.into(), authority: folder.work.join("ca.pem"), _folder: folder }
    }
}
