//! The CA of a Cluster's registry, and the registry's serving certificate.

use k8s_openapi::jiff::tz::TimeZone;
use k8s_openapi::jiff::{SignedDuration, Timestamp};
use rcgen::{
    BasicConstraints, CertificateParams, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose,
};
use serde_json::{Value, json};

use super::{Halt, Release, Site, WITHHELD};
use crate::base::finding::Finding;
use crate::capi::kind::Kind;
use crate::resources::addons::site::content;
use crate::resources::secrets::{self, REDACTED};

const CA_DAYS: i64 = 3650;
const SERVER_DAYS: i64 = 730;

/// The `type` and `data` of the registry's Secret, or `None` if its CA is someone else's. Any
/// Secret that is missing or due for renewal goes into [`Release::issued`].
pub(super) fn keep(
    site: &Site,
    release: &mut Release,
    names: &[String],
) -> Result<Option<Value>, Halt> {
    if site.subject.is_offline {
        return Ok(Some(json!({"data": REDACTED})));
    }
    let (cluster, now) = (&site.subject.cluster, site.subject.now);
    let name = |part| format!("{}-registry-addon-{part}", cluster.name);
    let [signer, ca, served] =
        ["signer", "ca", "tls"].map(|part| site.observed.get(Kind::SECRET, &name(part)));
    if site.observed.is_incomplete() {
        return Err(Halt::Wait("its certificate"));
    }
    let secret = |part, r#type, data| {
        json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": secrets::metadata(cluster, &name(part)),
            "type": r#type,
            "stringData": data,
        })
    };
    let unusable = |error: rcgen::Error| {
        let message = format!(
            "cannot issue a certificate with the Secret {}: {error}",
            name("signer")
        );
        Halt::from(WITHHELD.at(release.place.clone(), message))
    };
    let Some(signer) = signer else {
        if ca.is_some() {
            release.warning = Some(foreign_ca(release, &name("ca")));
            return Ok(None);
        }
        release.issued.push(secret(
            "signer",
            "kubernetes.io/tls",
            new_ca(now).map_err(unusable)?,
        ));
        return Err(Halt::Wait("its CA"));
    };
    let (authority, key) = (pem(signer, "tls.crt"), pem(signer, "tls.key"));
    let is_current = |served: &&Value| pem(served, "ca.crt") == authority && !is_due(served, now);
    let served = served.filter(is_current);
    let mut issued = Vec::new();
    if ca.is_none() {
        issued.push(secret("ca", "Opaque", json!({"ca.crt": authority})));
    }
    if served.is_none() {
        let mut data = new_server(&key, names, now).map_err(unusable)?;
        data["ca.crt"] = json!(authority);
        issued.push(secret("tls", "kubernetes.io/tls", data));
    }
    release.issued = issued;
    Ok(Some(content(served.ok_or(Halt::Wait("its certificate"))?)))
}

fn foreign_ca(release: &Release, secret: &str) -> Finding {
    let message = format!(
        "topopatch did not create the CA in {secret}, so it cannot issue or renew the registry's \
         certificate"
    );
    let help = "renew the Secret registry-tls yourself, in the namespace registry-system of the \
        workload cluster";
    WITHHELD.at(release.place.clone(), message).help(help)
}

fn pem(secret: &Value, key: &str) -> String {
    String::from_utf8_lossy(&secrets::entry(secret, key).unwrap_or_default()).into_owned()
}

/// Whether the certificate has less than a third of its lifetime left, or cannot be read.
fn is_due(secret: &Value, now: Timestamp) -> bool {
    secrets::expiry(secret).is_none_or(|end| end.duration_since(now) < days(SERVER_DAYS / 3))
}

fn new_ca(now: Timestamp) -> Result<Value, rcgen::Error> {
    let key = KeyPair::generate()?;
    let certificate = valid_for(ca_parameters(), now, CA_DAYS).self_signed(&key)?;
    Ok(json!({"tls.crt": certificate.pem(), "tls.key": key.serialize_pem()}))
}

fn new_server(ca_key: &str, names: &[String], now: Timestamp) -> Result<Value, rcgen::Error> {
    let issuer = Issuer::new(ca_parameters(), KeyPair::from_pem(ca_key)?);
    let mut parameters = CertificateParams::new(names)?;
    parameters
        .distinguished_name
        .push(DnType::CommonName, "registry");
    parameters.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
    let key = KeyPair::generate()?;
    let certificate = valid_for(parameters, now, SERVER_DAYS).signed_by(&key, &issuer)?;
    Ok(json!({"tls.crt": certificate.pem(), "tls.key": key.serialize_pem()}))
}

/// Stored CAs have this name, and each certificate must give it as its issuer.
fn ca_parameters() -> CertificateParams {
    let mut parameters = CertificateParams::default();
    parameters
        .distinguished_name
        .push(DnType::CommonName, "registry-addon-ca");
    parameters.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
    parameters.key_usages = vec![KeyUsagePurpose::KeyCertSign];
    parameters
}

/// Validity starts yesterday, in case a node's clock is behind.
fn valid_for(mut parameters: CertificateParams, now: Timestamp, life: i64) -> CertificateParams {
    [parameters.not_before, parameters.not_after] = [-1, life].map(|offset| {
        let date = TimeZone::UTC.to_datetime(now + days(offset)).date();
        rcgen::date_time_ymd(
            date.year().into(),
            date.month().unsigned_abs(),
            date.day().unsigned_abs(),
        )
    });
    parameters
}

fn days(count: i64) -> SignedDuration {
    SignedDuration::from_hours(24 * count)
}
