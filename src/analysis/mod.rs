//! The analyses of rendered Clusters: validation, diffs, provenance, golden tests and rollouts.

pub(crate) mod classes;
pub(crate) mod diff;
pub(crate) mod explain;
pub(crate) mod fleet;
pub(crate) mod golden;
pub(crate) mod judge;
pub(crate) mod namesakes;
pub(crate) mod preflight;
pub(crate) mod provenance;
pub(crate) mod render;
pub(crate) mod rollout;
pub(crate) mod stored;
