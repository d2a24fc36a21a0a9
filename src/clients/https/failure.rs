//! Explains in plain words why a request got no answer. The libraries' own messages name their Rust
//! types.

use std::error::Error;
use std::io::{self, ErrorKind};

use rustls::{AlertDescription, CertificateError};

use super::proxy::ProxyFailed;

type Failure = dyn Error + 'static;

const CLOSED: &str = "it closed the connection";

/// `error` and what led to it. An I/O error's `source` leaves out the error that it wraps.
fn chain(error: &Failure) -> impl Iterator<Item = &Failure> {
    std::iter::successors(Some(error), |error| {
        let wrapped = error.downcast_ref().and_then(io::Error::get_ref);
        wrapped.map(|inner| inner as &Failure).or((*error).source())
    })
}

/// The first error of one type among `error` and what led to it.
pub(crate) fn find<E: Error + 'static>(error: &Failure) -> Option<&E> {
    chain(error).find_map(Failure::downcast_ref)
}

pub(crate) fn is_about_certificate(error: &Failure) -> bool {
    matches!(find(error), Some(rustls::Error::InvalidCertificate(_)))
}

/// Returns the cause as a clause in which "it" means the server.
pub(crate) fn cause(error: &Failure) -> String {
    if let Some(failed) = find::<ProxyFailed>(error) {
        return format!("{failed}: {}", cause(&*failed.source));
    }
    if let Some(error) = find(error) {
        return tls_cause(error);
    }
    let last = chain(error).last().unwrap_or(error).to_string();
    let mut kinds = chain(error).filter_map(|error| error.downcast_ref().map(io::Error::kind));
    let http = find::<hyper::Error>(error);
    // hyper-util exports none of its errors, so these are known by their text.
    let says = |words: &str| chain(error).any(|error| error.to_string().ends_with(words));
    let words = match kinds.find(|kind| *kind != ErrorKind::Other) {
        _ if says("dns error") => "DNS gives no address for its name",
        _ if says("proxy authorization required") => {
            "it requires a login, or does not accept the given one"
        }
        _ if says("tunnel error: unsuccessful") => "it refused, or cannot reach the server",
        _ if says("SOCKS error: failed to create underlying connection") => "it cannot be reached",
        Some(ErrorKind::ConnectionRefused) => "the connection was refused",
        Some(ErrorKind::TimedOut) => "it did not answer in time",
        Some(ErrorKind::HostUnreachable | ErrorKind::NetworkUnreachable) => {
            "there is no route to it"
        }
        Some(
            ErrorKind::BrokenPipe
            | ErrorKind::ConnectionAborted
            | ErrorKind::ConnectionReset
            | ErrorKind::UnexpectedEof,
        ) => CLOSED,
        _ if http.is_some_and(hyper::Error::is_parse) => "it does not answer in HTTP",
        _ if http.is_some_and(|error| error.is_incomplete_message() || error.is_canceled()) => {
            CLOSED
        }
        _ => &last,
    };
    words.to_owned()
}

fn tls_cause(error: &rustls::Error) -> String {
    use AlertDescription as Alert;
    let words = match error {
        rustls::Error::InvalidCertificate(fault) => {
            return format!("its certificate {}", certificate_fault(fault));
        }
        rustls::Error::InvalidMessage(_) => "it does not speak TLS, and may serve plain HTTP",
        rustls::Error::AlertReceived(Alert::CertificateRequired) => {
            "it requires a client certificate"
        }
        rustls::Error::AlertReceived(Alert::CertificateExpired) => {
            "it says that the client certificate has expired"
        }
        rustls::Error::AlertReceived(
            Alert::BadCertificate
            | Alert::CertificateUnknown
            | Alert::UnknownCA
            | Alert::UnsupportedCertificate,
        ) => "it refuses the client certificate",
        rustls::Error::AlertReceived(Alert::ProtocolVersion)
        | rustls::Error::PeerIncompatible(_) => {
            "it has no TLS version or cipher that topopatch supports"
        }
        _ => "the TLS handshake failed",
    };
    words.to_owned()
}

/// What is wrong, to follow the words "the certificate".
pub(crate) fn certificate_fault(fault: &CertificateError) -> String {
    use CertificateError as Fault;
    let words = match fault {
        Fault::UnknownIssuer | Fault::BadSignature => "is not signed by a trusted CA",
        Fault::Expired | Fault::ExpiredContext { .. } => "has expired",
        Fault::NotValidYet | Fault::NotValidYetContext { .. } => "is not valid yet",
        Fault::NotValidForNameContext { expected, .. } => {
            return format!("is not for the name {}", expected.to_str());
        }
        Fault::NotValidForName => "is for another name",
        Fault::InvalidPurpose | Fault::InvalidPurposeContext { .. } => {
            "has an extended key usage that does not allow this use"
        }
        Fault::UnsupportedSignatureAlgorithmContext { .. }
        | Fault::UnsupportedSignatureAlgorithmForPublicKeyContext { .. } => {
            "is signed with an algorithm that topopatch does not support"
        }
        // rustls has no variant for this one, and prints its verifier's.
        other if other.to_string().contains("CaUsedAsEndEntity") => {
            "is a CA certificate, and is not itself one of the trusted certificates"
        }
        _ => "is malformed, or breaks a constraint of its CA",
    };
    words.to_owned()
}

#[cfg(test)]
mod tests {
    use std::net::SocketAddr;

    use hyper_util::client::legacy::connect::HttpConnector;
    use tower::ServiceExt;

    use super::*;

    #[tokio::test]
    async fn a_name_that_does_not_resolve_is_told_in_words() {
        let nothing =
            |_| async { Err::<std::vec::IntoIter<SocketAddr>, _>(io::Error::other("EAI")) };
        let connector = HttpConnector::new_with_resolver(tower::service_fn(nothing));
        let failed = connector
            .oneshot("http://api.example".parse().unwrap())
            .await;
        assert_eq!(
            cause(&failed.unwrap_err()),
            "DNS gives no address for its name"
        );
    }

    #[test]
    fn a_timeout_is_told_in_words_however_it_is_wrapped() {
        let wrapped = io::Error::other(io::Error::from(ErrorKind::TimedOut));
        assert_eq!(cause(&wrapped), "it did not answer in time");
    }
}
