//! The fields of our variables that may hold a credential, which is masked wherever it is shown.
//!
//! The fields are listed here and not marked in the schemas, because the schemas are sent to
//! Cluster API.

use std::sync::LazyLock;

use super::{
    Definition, addons, api_server, control_plane, docker, etcd, node, nutanix, registries,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Holds {
    /// All of the value is a credential.
    Password,
    /// The address of a server. Any part other than its scheme, host, port or path may be a
    /// credential.
    Url,
    /// The name of a host or of an image. It should have no login, but a user may paste one before
    /// it.
    Name,
}

/// Each variable, the keys that lead from it to the field, and what the field holds. A list adds
/// no key.
pub(crate) const FIELDS: &[(Definition, &str, Holds)] = &[
    (node::USERS.definition, "hashedPassword", Holds::Password),
    (node::PROXY.definition, "http", Holds::Url),
    (node::PROXY.definition, "https", Holds::Url),
    (registries::IMAGE_REGISTRIES.definition, "url", Holds::Url),
    (registries::MIRROR.definition, "url", Holds::Url),
    (nutanix::PRISM_CENTRAL.definition, "url", Holds::Url),
    (etcd::EXTERNAL.definition, "endpoints", Holds::Url),
    (etcd::MANAGED.definition, "releaseURL", Holds::Url),
    (addons::CHART_REPOSITORY.definition, "url", Holds::Url),
    (addons::CUSTOM.definition, "chartRepository.url", Holds::Url),
    (api_server::OIDC.definition, "issuerURL", Holds::Url),
    (node::PROXY.definition, "additionalNo", Holds::Name),
    (node::NTP.definition, "servers", Holds::Name),
    (nutanix::ENDPOINT.definition, "host", Holds::Name),
    (registries::IMAGE_REPOSITORY.definition, "", Holds::Name),
    (
        registries::CREDENTIAL_PROVIDER_IMAGE.definition,
        "",
        Holds::Name,
    ),
    (etcd::IMAGE.definition, "repository", Holds::Name),
    (
        control_plane::CORE_DNS.definition,
        "image.repository",
        Holds::Name,
    ),
    (addons::NUTANIX_CCM.definition, "image", Holds::Name),
    (docker::CUSTOM_IMAGE.definition, "", Holds::Name),
];

/// The fields of other objects that those values are copied to, under other names.
const COPIES: &[(&str, Holds)] = &[
    ("users.passwd", Holds::Password),
    ("proxy.httpProxy", Holds::Url),
    ("proxy.httpsProxy", Holds::Url),
    ("proxy.noProxy", Holds::Name),
    ("cloudInitConfig.etcdReleaseURL", Holds::Url),
];

/// The environment variables that a proxy's address is copied to, in either case.
pub(crate) const PROXY_VARIABLES: [&str; 3] = ["http_proxy", "https_proxy", "all_proxy"];
/// The environment variable that `additionalNo` is copied to.
pub(crate) const NO_PROXY: &str = "no_proxy";

/// Returns the kind of credential that the field at `keys` can hold. Only a field's own key and the
/// one above it are compared, at any depth, so that an override and a variable in the wrong place
/// or shape are masked too.
pub(crate) fn holds(keys: &[String]) -> Option<Holds> {
    static PATHS: LazyLock<Vec<(Vec<&str>, Holds)>> = LazyLock::new(|| {
        let fields = FIELDS
            .iter()
            .map(|(of, field, holds)| (of.path, *field, *holds));
        let copies = COPIES.iter().map(|(path, holds)| (*path, "", *holds));
        let end = |(variable, field, holds): (&'static str, &'static str, Holds)| {
            let keys = variable.split('.').chain(field.split_terminator('.'));
            let mut keys: Vec<_> = keys.collect();
            (keys.split_off(keys.len().saturating_sub(2)), holds)
        };
        fields.chain(copies).map(end).collect()
    });
    let mut paths = PATHS.iter();
    let found = paths.find(|(end, _)| keys.windows(end.len()).any(|run| run == end));
    found.map(|(_, holds)| *holds)
}
