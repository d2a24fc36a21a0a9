//! What topopatch installs in a workload cluster.

pub(crate) mod nutanix_ccm;
