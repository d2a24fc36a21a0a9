//! The variables under the three `nutanix` keys.

mod data_disk;
mod endpoint;
mod identifier;
mod machine;
mod prism_central;

pub(crate) use endpoint::{ENDPOINT, VirtualIp};
pub(crate) use machine::{
    DEFAULT_LOOKUP, FAILURE_DOMAINS, MACHINE_DETAILS, MachineDetails, ONE_IMAGE,
};
pub(crate) use prism_central::{DEFAULT_PORT, PRISM_CENTRAL, PrismUrl, TrustBundle};
