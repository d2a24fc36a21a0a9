//! Turns a request into items, each with the variables that apply to it.

use std::rc::Rc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Holder, Input, InputItem, Object, Parsed};
use crate::base::finding::{FieldPath, Finding, ObjectId, Owner, Place, Wording};
use crate::base::json;
use crate::capi::labels::PAUSED;
use crate::engine::item::{Cluster, Declared, Item, MALFORMED_REQUEST};
use crate::engine::registry::Provider;
use crate::engine::template::{Role, TemplateType};
use crate::engine::variables::pool::POOL_CONFIG;
use crate::engine::variables::{BUILTIN, Catalog, ClusterBuiltin, Config, HolderBuiltin, Root};

pub(super) struct Resolved<'a> {
    /// Each item with its template's top-level `spec`, or null if it has none.
    pub(super) items: Vec<(Item, &'a Value)>,
    /// The Cluster's values, then the overrides of the control plane and of each pool.
    pub(super) configs: Vec<Rc<Config>>,
    /// Variables that were sent but are not ours.
    pub(super) foreign: Vec<(Owner, String)>,
}

pub(super) fn resolve<'a>(
    provider: &Provider,
    catalog: &Catalog,
    input: &Input<'a>,
    findings: &mut Vec<Finding>,
) -> Resolved<'a> {
    let mut resolver = Resolver {
        catalog,
        parsed: input.parsed,
        findings,
        resolved: Resolved {
            items: Vec::with_capacity(input.items.len()),
            configs: Vec::new(),
            foreign: Vec::new(),
        },
        recent: [None, None],
        merged: None,
    };
    let mut builtin: ClusterBuiltin = resolver.builtin(&input.variables, |key| key == "cluster");
    if builtin.namespace.is_empty()
        && let Some(item) = input.items.first()
    {
        // Every object that references a template is in the Cluster's namespace.
        item.holder.namespace.clone_into(&mut builtin.namespace);
    }
    let infrastructure = input.items.iter().find_map(|item| {
        let role = Role::of(item.holder.kind, item.holder.field_path);
        let kind = item.object.kind.as_str()?;
        (role == Role::InfrastructureCluster).then(|| kind.to_owned())
    });
    let wholes = input
        .items
        .iter()
        .filter(|item| item.holder.kind == "Cluster");
    let specs = wholes.map(|item| &item.object.spec["template"]["spec"]);
    let cluster = Rc::new(Cluster {
        declared: specs.fold(Declared::default(), Declared::and),
        provider: provider.base,
        handler_version: provider.version,
        builtin,
        infrastructure,
    });
    let inherited = resolver.configs(&Owner::Cluster, &input.variables);
    for (index, item) in input.items.iter().enumerate() {
        resolver.item(index, item, &cluster, &inherited);
    }
    resolver.resolved
}

struct Resolver<'a, 'r> {
    catalog: &'r Catalog,
    parsed: Option<&'r Parsed>,
    findings: &'r mut Vec<Finding>,
    resolved: Resolved<'a>,
    /// The last value of each root variable, as it was given and as it was parsed.
    recent: [Option<(&'a Value, Rc<Config>)>; 2],
    /// The last `poolConfig` and the `workerConfig` below it, and the result of merging them.
    merged: Option<(Pool<'a>, Option<Rc<Config>>, Rc<Config>)>,
}

/// A value of `poolConfig`, and who set it.
type Pool<'a> = (Owner, &'a Value);

#[derive(Default)]
struct Configs<'a> {
    cluster: Option<Rc<Config>>,
    worker: Option<Rc<Config>>,
    pool: Option<Pool<'a>>,
}

impl<'a> Resolver<'a, '_> {
    fn item(
        &mut self,
        index: usize,
        input: &InputItem<'a>,
        cluster: &Rc<Cluster>,
        inherited: &Configs<'a>,
    ) {
        let InputItem {
            holder,
            object,
            variables,
        } = input;
        let role = Role::of(holder.kind, holder.field_path);
        let Some((id, r#type)) = identify(object, role) else {
            let field = FieldPath::from("items").index(index).key("object");
            return self.malformed(field, "must be an object with an apiVersion and a kind");
        };
        let builtin: HolderBuiltin = self.builtin(variables, |key| key != "cluster");
        let is_known = matches!(holder.kind, "MachineDeployment" | "MachinePool");
        let version = match builtin.version {
            // A referencing object with no builtins of its own cannot lag behind the Cluster.
            None if role.is_worker() && !is_known => cluster.builtin.topology.version.clone(),
            version => version,
        };
        let owner = owner(role, holder, builtin.topology_name);
        let overrides = self.configs(&owner, variables);
        let workers = overrides.worker.or_else(|| inherited.worker.clone());
        let pool = (overrides.pool).or_else(|| inherited.pool.clone().filter(|_| role.is_worker()));
        let worker_config = match pool {
            Some(pool) => Some(self.merge(workers, pool)),
            None => workers,
        };
        let item = Item {
            id,
            r#type,
            owner,
            cluster: Rc::clone(cluster),
            version,
            is_paused: builtin.metadata.annotations.contains_key(PAUSED),
            cluster_config: overrides.cluster.or_else(|| inherited.cluster.clone()),
            worker_config,
        };
        self.resolved.items.push((item, object.spec));
    }

    /// Reads the part of `builtin` whose key `wanted` picks.
    fn builtin<T: DeserializeOwned + Default>(
        &mut self,
        variables: &[(&str, &Value)],
        wanted: impl Fn(&str) -> bool,
    ) -> T {
        let builtin = variables.iter().find(|(name, _)| *name == BUILTIN);
        let mut parts = builtin
            .and_then(|(_, value)| value.as_object())
            .into_iter()
            .flatten();
        let Some((key, part)) = parts.find(|(key, part)| wanted(key) && !part.is_null()) else {
            return T::default();
        };
        T::deserialize(part).unwrap_or_else(|error| {
            let field = FieldPath::from("variables.builtin").key(key);
            self.malformed(field, error.to_string());
            T::default()
        })
    }

    fn configs(&mut self, owner: &Owner, variables: &[(&str, &'a Value)]) -> Configs<'a> {
        let mut configs = Configs::default();
        for &(name, value) in variables {
            let (root, slot) = match Root::ALL.into_iter().find(|root| root.name() == name) {
                Some(root @ Root::Cluster) => (root, &mut configs.cluster),
                Some(root @ Root::Worker) => (root, &mut configs.worker),
                None if name == BUILTIN => continue,
                None if name == POOL_CONFIG => {
                    configs.pool = Some((owner.clone(), value));
                    continue;
                }
                None => {
                    self.resolved.foreign.push((owner.clone(), name.to_owned()));
                    continue;
                }
            };
            if slot.replace(self.parse(root, owner, value)).is_some() {
                self.malformed("variables".into(), format!("{owner} sets {name} twice"));
            }
        }
        configs
    }

    fn parse(&mut self, root: Root, owner: &Owner, given: &'a Value) -> Rc<Config> {
        // The templates of one pool or control plane are consecutive, each with a copy of its
        // overrides.
        let recent = &mut self.recent[usize::from(root == Root::Worker)];
        if let Some((earlier, config)) = recent
            && config.set_by == *owner
            && (std::ptr::eq(*earlier, given) || *earlier == given)
        {
            return Rc::clone(config);
        }
        let config = match self.parsed {
            Some(parsed) => parsed.get_or_parse(self.catalog, root, owner, given),
            None => Rc::new(self.catalog.parse(root, owner.clone(), given.clone())),
        };
        *recent = Some((given, Rc::clone(&config)));
        self.findings.extend_from_slice(&config.faults);
        self.resolved.configs.push(Rc::clone(&config));
        config
    }

    fn merge(&mut self, workers: Option<Rc<Config>>, pool: Pool<'a>) -> Rc<Config> {
        if let Some((above, below, config)) = &self.merged
            && below.as_ref().map(Rc::as_ptr) == workers.as_ref().map(Rc::as_ptr)
            && *above == pool
        {
            return Rc::clone(config);
        }
        let config = Rc::new(self.catalog.merge(workers.as_deref(), &pool.0, pool.1));
        self.findings.extend_from_slice(&config.faults);
        self.resolved.configs.push(Rc::clone(&config));
        self.merged = Some((pool, workers, Rc::clone(&config)));
        config
    }

    fn malformed(&mut self, field: FieldPath, message: impl Into<String>) {
        let finding = MALFORMED_REQUEST
            .at(Place::Request(field), message)
            .worded(Wording::Unknown);
        self.findings.push(finding);
    }
}

fn identify(object: &Object, role: Role) -> Option<(ObjectId, TemplateType)> {
    let kind = object.kind.as_str()?;
    let api_version = object.api_version.as_str()?;
    let (group, version) = json::group_version(api_version);
    let text = |value: &Value| json::text(value).to_owned();
    let id = ObjectId {
        kind: kind.to_owned(),
        namespace: text(object.namespace),
        name: text(object.name),
    };
    let r#type = TemplateType {
        role,
        group: group.to_owned(),
        version: version.to_owned(),
        kind: kind.to_owned(),
    };
    Some((id, r#type))
}

/// A pool is identified by its name in the topology. The object's own name has a random suffix,
/// which changes on every reconcile until the object exists.
fn owner(role: Role, holder: &Holder, topology_name: Option<String>) -> Owner {
    match role {
        Role::InfrastructureCluster => Owner::Cluster,
        Role::ControlPlane | Role::ControlPlaneMachine => Owner::ControlPlane,
        Role::WorkerBootstrap | Role::WorkerMachine | Role::Unknown => Owner::Pool {
            kind: holder.kind.to_owned(),
            name: topology_name.unwrap_or_else(|| holder.name.to_owned()),
        },
    }
}
