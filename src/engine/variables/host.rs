//! Variables that put the Cluster's own files, commands and settings on a machine.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::{FileSource, Variable};
use crate::base::scalars::{Certificates, PastedText};

pub(crate) const FILES: Variable<Files> = Variable::node("files");
pub(crate) const KERNEL_MODULES: Variable<KernelModules> = Variable::node("kernelModules");
pub(crate) const POST_COMMANDS: Variable<PostCommands> = Variable::node("postKubeadmCommands");
pub(crate) const PRE_COMMANDS: Variable<PreCommands> = Variable::node("preKubeadmCommands");
pub(crate) const SYSCTLS: Variable<Sysctls> = Variable::node("sysctls");
pub(crate) const TRUSTED_CAS: Variable<TrustedCas> = Variable::node("trustedCAs");

/// Files that each machine gets before any command runs, in addition to those of the class.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Files(#[schemars(length(max = 100))] pub(crate) Vec<UserFile>);

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(crate) struct UserFile {
    /// The file's absolute path.
    #[schemars(with = "String", length(min = 1, max = 512))]
    pub(crate) path: FilePath,
    /// The file's text, which is written unchanged. Set either this or `contentFrom`.
    #[schemars(length(max = 10240))]
    pub(crate) content: Option<String>,
    pub(crate) content_from: Option<FileSource>,
    /// The file's mode in octal, as a quoted string. The default is `0644`, or `0600` for content
    /// from a Secret.
    #[schemars(pattern("^0?[0-7]{3,4}$"))]
    pub(crate) permissions: Option<String>,
    /// The file's owner, as `user` or `user:group`. The account must exist in the machine's image.
    /// The default is root.
    #[schemars(
        length(max = 65),
        pattern("^[a-z_][-.a-z0-9_]*(:[a-z_][-.a-z0-9_]*)?$")
    )]
    pub(crate) owner: Option<PastedText>,
}

/// A path in canonical form, so that two files with the same path can be detected.
#[derive(Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct FilePath(pub(crate) String);

impl TryFrom<String> for FilePath {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let steps = text.strip_prefix('/').ok_or("must start with a slash")?;
        if steps.split('/').any(|step| matches!(step, "" | "." | "..")) {
            return Err("must name a file, with no \".\", \"..\" or doubled slash in its path");
        }
        // It is pasted into YAML without quotes.
        let is_safe = |c: char| c.is_ascii_alphanumeric() || "/-_.@+=,:~".contains(c);
        if !text.chars().all(is_safe) || text.ends_with(':') {
            return Err("can hold only letters, digits and /-_.@+=,:~, and cannot end in a colon");
        }
        Ok(Self(text))
    }
}

/// Shell commands that run before the machine joins, after those of the class and of topopatch. If
/// one fails, the rest do not run.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct PreCommands(
    #[schemars(length(max = 100), inner(length(min = 1, max = 10000)))] pub(crate) Vec<String>,
);

/// Shell commands that run after kubeadm or `bootstrap.sh`, and after those of the class and of
/// topopatch. nodeadm has no such step.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct PostCommands(
    #[schemars(length(max = 100), inner(length(min = 1, max = 10000)))] pub(crate) Vec<String>,
);

/// Kernel settings, such as `vm.max_map_count: "262144"`, which are applied at every boot.
#[derive(Deserialize, JsonSchema)]
#[schemars(extend("maxProperties" = 100))]
pub(crate) struct Sysctls(pub(crate) BTreeMap<String, PastedText>);

/// Kernel modules that are loaded at every boot.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct KernelModules(
    #[schemars(
        length(max = 64),
        inner(length(max = 64), pattern("^[a-zA-Z0-9][-_a-zA-Z0-9]*$"))
    )]
    pub(crate) Vec<String>,
);

/// CA certificates in PEM that the operating system and containerd trust, in addition to the public
/// ones.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct TrustedCas(
    #[schemars(length(max = 16), inner(length(min = 1, max = 32768)))] pub(crate) Vec<Certificates>,
);
