//! One template of a request, with the variables that apply to it.

use std::rc::Rc;

use serde_json::Value;

use crate::base::finding::{Code, FieldPath, Finding, ObjectId, Owner, Place};
use crate::base::scalars::{Host, Version};
use crate::engine::template::{self, TemplateType};
use crate::engine::variables::aws::{AwsVariable, EKS};
use crate::engine::variables::{
    ClusterBuiltin, Config, Definition, INVALID_VARIABLE, Root, Section, Variable,
};

pub(crate) const MALFORMED_REQUEST: Code = Code::error(
    "malformed-request",
    "The body of a hook call is not what Cluster API sends.",
);

/// One of topopatch's own sets of handlers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Base {
    pub(crate) name: &'static str,
    pub(crate) version: u32,
}

impl Base {
    pub(crate) const NUTANIX: &str = "nutanix";
    pub(crate) const DOCKER: &str = "docker";
}

/// What every item of a request shares.
#[derive(Debug)]
pub(crate) struct Cluster {
    /// The provider whose handler was called. For another crate's handler, it is the provider that
    /// the handler builds on.
    pub(crate) provider: Base,
    /// The version in the name of the handler that was called.
    pub(crate) handler_version: u32,
    pub(crate) builtin: ClusterBuiltin,
    /// The kind of the infrastructure cluster's template. The Cluster's own `infrastructureRef` is
    /// empty at first, so output that depended on it would change after the first reconcile.
    pub(crate) infrastructure: Option<String>,
    pub(crate) declared: Declared,
}

/// Where the API server will be, as far as the class and earlier patches say.
#[derive(Debug, Default)]
pub(crate) struct Declared {
    pub(crate) host: Option<Host>,
    pub(crate) aws_region: Option<String>,
    /// Whether an EKS cluster answers inside its VPC.
    pub(crate) has_private_endpoint: bool,
}

impl Declared {
    /// Adds what the `spec.template.spec` of an infrastructure cluster or a control plane says.
    pub(crate) fn and(self, spec: &Value) -> Self {
        let host = || spec["controlPlaneEndpoint"]["host"].as_str()?.parse().ok();
        Self {
            host: self.host.or_else(host),
            aws_region: (self.aws_region).or_else(|| spec["region"].as_str().map(str::to_owned)),
            has_private_endpoint: self.has_private_endpoint
                || spec["endpointAccess"]["private"] == true,
        }
    }
}

/// All that a generator or a rule may know about a template, apart from its content.
pub struct Item {
    pub(crate) id: ObjectId,
    pub(crate) r#type: TemplateType,
    pub(crate) owner: Owner,
    pub(crate) cluster: Rc<Cluster>,
    /// The Kubernetes version of the control plane or pool, as the request gives it.
    pub(crate) version: Option<String>,
    /// Whether the control plane or pool is paused by the write that carries this template.
    pub(crate) is_paused: bool,
    /// The `clusterConfig` override of the control plane or pool if it has one, or else the
    /// Cluster's value.
    pub(crate) cluster_config: Option<Rc<Config>>,
    /// The same for `workerConfig`, with any `poolConfig` merged over it.
    pub(crate) worker_config: Option<Rc<Config>>,
}

impl Item {
    /// The value of `variable` for this template.
    #[must_use]
    pub fn get<T: 'static>(&self, variable: &Variable<T>) -> Option<&T> {
        let (section, config) = self.source(&variable.definition)?;
        config.get(section, variable.definition.path)
    }

    /// The version in the name of the handler that was called: 2 for `acme-patches-v2`. Change a
    /// generator's output only for a new version, so that upgrading the binary does not replace
    /// machines.
    #[must_use]
    pub fn handler_version(&self) -> u32 {
        self.cluster.handler_version
    }

    /// The gate for our own generators and rules: whether the class names `version` of our
    /// handlers or a later one, or another crate's handlers that build on those.
    pub(crate) fn since(&self, version: u32) -> bool {
        self.cluster.provider.version >= version
    }

    /// A finding that points at `variable`, where it is set for this template. `message` continues
    /// the sentence that starts with the variable's name, as in "has no email address".
    #[must_use]
    pub fn finding<T>(
        &self,
        code: &'static Code,
        variable: &Variable<T>,
        message: impl Into<String>,
    ) -> Finding {
        let place = self.place(&variable.definition, "");
        code.of_field(place, message).affecting(&self.owner)
    }

    pub(crate) fn is_set(&self, variable: &Definition) -> bool {
        self.source(variable)
            .is_some_and(|(section, config)| config.has(section, variable.path))
    }

    /// Whether `variable` is given, but with a fault that has been reported.
    pub(crate) fn is_faulty(&self, variable: &Definition) -> bool {
        self.source(variable).is_some_and(|(section, config)| {
            let given = section.field(variable.path).find(&config.value);
            given.is_some() && !config.has(section, variable.path)
        })
    }

    /// Whether the request holds our variables at all. A validator gets only those of the class's
    /// last patch.
    pub(crate) fn sees_variables(&self) -> bool {
        self.cluster_config.is_some()
    }

    /// The Kubernetes version that this template's machines get now. In an upgrade it can lag
    /// behind the Cluster's.
    pub(crate) fn version(&self) -> Result<Version, Finding> {
        let parsed = self.version.as_deref().unwrap_or_default().parse();
        parsed.map_err(|error| {
            let message = format!("the version in the variable builtin {error}");
            let finding = MALFORMED_REQUEST.at(Place::Request("items".into()), message);
            finding.affecting(&self.owner)
        })
    }

    pub(crate) fn cluster_name(&self) -> Result<&str, Finding> {
        required("name", &self.cluster.builtin.name)
    }

    /// The Cluster's namespace. The template's own is that of the class, which may differ.
    pub(crate) fn namespace(&self) -> Result<&str, Finding> {
        required("namespace", &self.cluster.builtin.namespace)
    }

    /// Where `field` of `variable` is set for this template, or else where it would be.
    pub(crate) fn place(&self, variable: &Definition, field: impl Into<FieldPath>) -> Place {
        let section = self.section(variable).unwrap_or(Section::Cluster);
        let field = section.field(variable.path).join(field);
        match self.config(section.root()) {
            Some(config) => config.place(field),
            None => Place::Variable {
                set_by: Owner::Cluster,
                name: section.root().name().to_owned(),
                field,
            },
        }
    }

    /// Returns where to report a fault in a field of the patched template: at `field` of `variable`
    /// if that is set, and otherwise at `in_template` in the class.
    pub(crate) fn blame(
        &self,
        variable: &Definition,
        field: impl Into<FieldPath>,
        in_template: impl Into<FieldPath>,
    ) -> Place {
        let field = field.into();
        let given = self.source(variable).and_then(|(section, config)| {
            let path = section.field(variable.path).join(field.clone());
            path.find(&config.value)
        });
        match given {
            Some(_) => self.place(variable, field),
            None => template::place(&self.id, in_template),
        }
    }

    /// A finding for a value that a generator cannot use.
    pub(crate) fn refuse<T>(
        &self,
        variable: &Variable<T>,
        field: impl Into<FieldPath>,
        message: impl Into<String>,
    ) -> Finding {
        INVALID_VARIABLE.of_field(self.place(&variable.definition, field), message)
    }

    pub(crate) fn section(&self, variable: &Definition) -> Option<Section> {
        variable.section(self.r#type.role.is_worker())
    }

    pub(crate) fn config(&self, root: Root) -> Option<&Config> {
        match root {
            Root::Cluster => self.cluster_config.as_deref(),
            Root::Worker => self.worker_config.as_deref(),
        }
    }

    pub(crate) fn has_override(&self) -> bool {
        let mut configs = Root::ALL.into_iter().filter_map(|root| self.config(root));
        configs.any(|config| config.set_by != Owner::Cluster)
    }

    /// Whether generators get the same input for both items, which must be from the same request.
    pub(crate) fn is_patched_like(&self, other: &Self) -> bool {
        let Self {
            // Generators use these two only in findings.
            id: _,
            owner: _,
            // All items of a request have the same Cluster.
            cluster: _,
            r#type,
            version,
            is_paused,
            cluster_config,
            worker_config,
        } = self;
        let address = |config: &Option<Rc<Config>>| config.as_ref().map(Rc::as_ptr);
        address(worker_config) == address(&other.worker_config)
            && address(cluster_config) == address(&other.cluster_config)
            && (r#type, version, is_paused) == (&other.r#type, &other.version, &other.is_paused)
    }

    fn source(&self, variable: &Definition) -> Option<(Section, &Config)> {
        let section = self.section(variable)?;
        Some((section, self.config(section.root())?))
    }
}

impl<T: 'static> AwsVariable<T> {
    /// The variable of the provider that was called for `item`.
    pub(crate) fn of(&self, item: &Item) -> &Variable<T> {
        match item.cluster.provider.name {
            EKS => &self.eks,
            _ => &self.aws,
        }
    }

    pub(crate) fn get<'a>(&self, item: &'a Item) -> Option<&'a T> {
        item.get(self.of(item))
    }
}

/// Returns a field of `builtin.cluster` that Cluster API always sends, or a finding if it is empty.
fn required<'a>(key: &str, value: &'a str) -> Result<&'a str, Finding> {
    if value.is_empty() {
        let field = FieldPath::from("variables.builtin.cluster").key(key);
        return Err(MALFORMED_REQUEST.of_field(Place::Request(field), "must be set"));
    }
    Ok(value)
}
