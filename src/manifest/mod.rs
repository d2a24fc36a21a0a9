//! Manifests: from the files that people have to Kubernetes objects, and back to their lines.

pub(crate) mod yaml;
