//! The ECDSA signatures that private CAs use and ring cannot verify: those on P-521, and those with SHA-512.

use p521::ecdsa::signature::hazmat::PrehashVerifier;
use ring::digest::{self, SHA256, SHA384, SHA512};
use rustls::SignatureScheme;
use rustls::crypto::WebPkiSupportedAlgorithms;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

/// Says whether a signature of a hash was made with a key.
type Check = fn(key: &[u8], hash: &[u8], signature: &[u8]) -> Option<()>;

#[derive(Debug)]
struct Ecdsa {
    curve: (AlgorithmIdentifier, Check),
    hash: (AlgorithmIdentifier, &'static digest::Algorithm),
}

macro_rules! curve {
    ($name:ident, $id:ident) => {
        (alg_id::$id, |key, hash, signature| {
            let signature = $name::ecdsa::Signature::from_der(signature).ok()?;
            $name::ecdsa::VerifyingKey::from_sec1_bytes(key)
                .ok()?
                .verify_prehash(hash, &signature)
                .ok()
        })
    };
}

const P521: (AlgorithmIdentifier, Check) = curve!(p521, ECDSA_P521);

static P521_SHA512: Ecdsa = Ecdsa { curve: P521, hash: (alg_id::ECDSA_SHA512, &SHA512) };
static OTHERS: [Ecdsa; 4] = [
    Ecdsa { curve: P521, hash: (alg_id::ECDSA_SHA384, &SHA384) },
    Ecdsa { curve: P521, hash: (alg_id::ECDSA_SHA256, &SHA256) },
    Ecdsa { curve: curve!(p384, ECDSA_P384), hash: (alg_id::ECDSA_SHA512, &SHA512) },
    Ecdsa { curve: curve!(p256, ECDSA_P256), hash: (alg_id::ECDSA_SHA512, &SHA512) },
];
static FOR_HANDSHAKES: [&dyn SignatureVerificationAlgorithm; 1] = [&P521_SHA512];

/// It is called once, and rustls wants lists that last.
pub(crate) fn added_to(known: WebPkiSupportedAlgorithms) -> WebPkiSupportedAlgorithms {
    let mut all = known.all.to_vec();
    for algorithm in OTHERS.iter().chain([&P521_SHA512]) {
        all.push(algorithm);
    }
    let mut mapping = known.mapping.to_vec();
    mapping.push((SignatureScheme::ECDSA_NISTP521_SHA512, &FOR_HANDSHAKES));
    WebPkiSupportedAlgorithms { all: all.leak(), mapping: mapping.leak() }
}

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        self.curve.1(key, digest::digest(self.hash.1, message).as_ref(), signature)
            .ok_or(InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve.0
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.hash.0
    }
}
