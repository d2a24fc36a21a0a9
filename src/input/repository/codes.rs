//! The findings about a repository's folders, and about the sources that it points to.

use crate::base::finding::Code;

pub(crate) const MISSING_PROGRAM: Code = Code::error(
    "missing-program",
    "The input needs `git`, `helm` or `kustomize`, and the program is not on the `PATH`. `kubectl` \
     can stand in for `kustomize`.",
);
pub(super) const BUILD_FAILED: Code = Code::error(
    "build-failed",
    "A kustomization or a Helm chart cannot be built, or a Flux or Argo CD object points to a \
     path that does not exist. The finding quotes the message of `kustomize` or `helm`.",
);
pub(crate) const BAD_REVISION: Code = Code::error(
    "bad-revision",
    "`--git` is used outside a Git repository, or the clone lacks the revision, one of its files or \
     one of its submodules. topopatch fetches nothing, and CI systems often clone only one commit.",
);
pub(super) const NOT_TRUSTED: Code = Code::error(
    "not-trusted",
    "The input would fetch something, run a plugin, or read a file outside its Git repository. \
     Anyone who can open a pull request could add such input, so you must allow each of these \
     with `--trust`.",
);
pub(crate) const VALUES_NOT_USED: Code = Code::error(
    "values-not-used",
    "`--values` was given, and no path is a Helm chart. A chart that a HelmRelease or an Argo CD \
     Application points to gets that object's values instead.",
);
pub(crate) const SOURCE_NOT_FOLLOWED: Code = Code::notice(
    "source-not-followed",
    "A Flux or Argo CD object takes its manifests or values from a place that topopatch cannot \
     read, such as another repository, so no Cluster in those manifests was checked. If the \
     manifests hold no Cluster, class or template, give the object the annotation \
     `topopatch.io/allow: source-changed`.",
);
pub(crate) const SOURCE_CHANGED: Code = Code::warning(
    "source-changed",
    "`diff` cannot tell what a change does. Either the change adds, edits or removes a source \
     that `diff` cannot read, or the earlier revision cannot be built. The change may replace \
     machines, so `--fail-on roll` fails unless you accept this warning.",
);

/// Every code of this module, for the manual.
pub(crate) const CODES: &[&Code] = &[
    &MISSING_PROGRAM,
    &BUILD_FAILED,
    &BAD_REVISION,
    &NOT_TRUSTED,
    &VALUES_NOT_USED,
    &SOURCE_NOT_FOLLOWED,
    &SOURCE_CHANGED,
];
