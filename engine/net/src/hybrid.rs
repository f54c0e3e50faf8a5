//! A client's side of X25519MLKEM768, the key exchange that a quantum computer cannot undo later.
//!
//! Each share, and the secret, is that of ML-KEM followed by that of X25519.

use std::sync::Mutex;

use ml_kem::{Decapsulate, DecapsulationKey768, KeyExport, Seed};
use rustls::crypto::ring::kx_group::X25519;
use rustls::crypto::{ActiveKeyExchange, SharedSecret, SupportedKxGroup};
use rustls::{Error, NamedGroup, PeerMisbehaved, ProtocolVersion};

use crate::PROVIDER;

const X25519_BYTES: usize = 32;

#[derive(Debug)]
pub(crate) struct X25519MlKem768;

struct Exchange {
    post_quantum: DecapsulationKey768,
    classical: Box<dyn ActiveKeyExchange>,
    share: Vec<u8>,
}

/// Keys that were made ahead. The next handshake takes them, so no two have the same.
static PREPARED: Mutex<Option<Exchange>> = Mutex::new(None);

/// Makes the keys for the next handshake.
pub(crate) fn prepare() {
    if let Ok(mut prepared) = PREPARED.lock() {
        *prepared = Exchange::new().ok();
    }
}

impl Exchange {
    fn new() -> Result<Self, Error> {
        let mut seed = Seed::default();
        PROVIDER.secure_random.fill(&mut seed)?;
        let (post_quantum, classical) = (DecapsulationKey768::from_seed(seed), X25519.start()?);
        let share =
            [post_quantum.encapsulation_key().to_bytes().as_slice(), classical.pub_key()].concat();
        Ok(Self { post_quantum, classical, share })
    }
}

impl SupportedKxGroup for X25519MlKem768 {
    fn start(&self) -> Result<Box<dyn ActiveKeyExchange>, Error> {
        let prepared = PREPARED.lock().ok().and_then(|mut prepared| prepared.take());
        Ok(Box::new(prepared.map_or_else(Exchange::new, Ok)?))
    }

    fn name(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }

    fn usable_for_version(&self, version: ProtocolVersion) -> bool {
        version == ProtocolVersion::TLSv1_3
    }
}

impl ActiveKeyExchange for Exchange {
    fn complete(self: Box<Self>, theirs: &[u8]) -> Result<SharedSecret, Error> {
        let (ciphertext, point) = theirs.split_at(theirs.len().saturating_sub(X25519_BYTES));
        let ciphertext = ciphertext.try_into().map_err(|_| PeerMisbehaved::InvalidKeyShare)?;
        let first = self.post_quantum.decapsulate(ciphertext);
        Ok([first.as_slice(), self.classical.complete(point)?.secret_bytes()].concat().into())
    }

    /// A server that knows only X25519 can take that half, with no second round trip.
    fn hybrid_component(&self) -> Option<(NamedGroup, &[u8])> {
        Some((NamedGroup::X25519, self.classical.pub_key()))
    }

    fn complete_hybrid_component(self: Box<Self>, theirs: &[u8]) -> Result<SharedSecret, Error> {
        self.classical.complete(theirs)
    }

    fn pub_key(&self) -> &[u8] {
        &self.share
    }

    fn group(&self) -> NamedGroup {
        NamedGroup::X25519MLKEM768
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_that_were_made_ahead_serve_one_handshake() {
        prepare();
        let prepared = PREPARED.lock().unwrap().as_ref().unwrap().share.clone();
        assert_eq!(X25519MlKem768.start().unwrap().pub_key(), prepared);
        assert_ne!(X25519MlKem768.start().unwrap().pub_key(), prepared);
    }
}
