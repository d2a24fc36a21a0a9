//! Small value types that only parsing can build, so that the code after it can trust them.

mod certificates;
mod cidr;
mod duration;
mod fingerprint;
mod host;
mod image_version;
mod label;
mod pasted;
mod quantity;
mod registry_url;
mod version;

pub(crate) use certificates::Certificates;
pub(crate) use cidr::is_cidr;
pub(crate) use duration::{Duration, SECOND};
pub(crate) use fingerprint::fingerprint;
pub(crate) use host::Host;
pub(crate) use image_version::ImageVersion;
pub(crate) use label::{
    LabelValue, QualifiedName, is_dns_label, is_dns_subdomain, is_in_domain, is_label_word,
    is_qualified_name,
};
pub(crate) use pasted::{PastedText, UnsafeText};
pub(crate) use quantity::{InvalidQuantity, Quantity};
pub(crate) use registry_url::RegistryUrl;
pub(crate) use version::Version;
