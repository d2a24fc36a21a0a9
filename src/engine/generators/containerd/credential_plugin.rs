//! The credential provider plugins, which give the kubelet a login for a registry.

/// The file from which [`Plugin::Static`] answers.
pub(super) const STATIC_LOGINS: &str = "/etc/kubernetes/static-image-credentials.json";

/// The hosts for which the EKS images run the ECR plugin.
pub(super) const ECR_HOSTS: &[&str] = &[
    "*.dkr.ecr.*.amazonaws.com",
    "*.dkr.ecr.*.amazonaws.com.cn",
    "*.dkr.ecr.*.amazonaws.eu",
    "*.dkr.ecr.*.c2s.ic.gov",
    "*.dkr.ecr.*.cloud.adc-e.uk",
    "*.dkr.ecr.*.csp.hci.ic.gov",
    "*.dkr.ecr.*.sc2s.sgov.gov",
    "*.dkr.ecr-fips.*.amazonaws.com",
    "*.dkr-ecr.*.on.aws",
    "*.dkr-ecr.*.on.amazonwebservices.com.cn",
    "*.dkr-ecr-fips.*.on.aws",
    "ecr-public.aws.com",
    "public.ecr.aws",
];
const GCR_HOSTS: &[&str] = &[
    "gcr.io",
    "*.gcr.io",
    "*.pkg.dev",
    "container.cloud.google.com",
];
const ACR_HOSTS: &[&str] = &["*.azurecr.*"];

/// A credential provider plugin. The variants are sorted by name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Plugin {
    Acr,
    Ecr,
    Gcr,
    Static,
}

impl Plugin {
    /// The plugin that logs in to `host` with the machine's own identity.
    pub(super) fn of_cloud(host: &str) -> Option<Self> {
        let clouds = [
            (Self::Acr, ACR_HOSTS),
            (Self::Ecr, ECR_HOSTS),
            (Self::Gcr, GCR_HOSTS),
        ];
        let serves = |hosts: &[&str]| hosts.iter().any(|pattern| matches(pattern, host));
        let (plugin, _) = clouds.into_iter().find(|(_, hosts)| serves(hosts))?;
        Some(plugin)
    }

    pub(super) fn binary(self) -> &'static str {
        match self {
            Self::Acr => "acr-credential-provider",
            Self::Ecr => "ecr-credential-provider",
            Self::Gcr => "gcr-credential-provider",
            Self::Static => "static-credential-provider",
        }
    }

    pub(super) fn args(self) -> &'static [&'static str] {
        match self {
            Self::Acr => &["/etc/kubernetes/azure.json"],
            Self::Ecr | Self::Gcr => &["get-credentials"],
            Self::Static => &[STATIC_LOGINS],
        }
    }
}

/// As for the kubelet, `*` stands for one label, and a host with a port is another host.
pub(super) fn matches(pattern: &str, host: &str) -> bool {
    let (wanted, labels) = (pattern.split('.'), host.split('.'));
    pattern.split(':').nth(1) == host.split(':').nth(1)
        && wanted.clone().count() == labels.clone().count()
        && wanted
            .zip(labels)
            .all(|(want, got)| want == "*" || want == got)
}
