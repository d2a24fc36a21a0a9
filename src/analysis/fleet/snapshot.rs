//! Reads what `diff` and `pin` need from a management cluster. It writes nothing, and only [`secrets`]
//! asks for a Secret.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result};
use futures::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::outside::is_by_hand;
use super::pins::secret_names;
use crate::analysis::classes::identity;
use crate::analysis::diff::{live, outdated};
use crate::base::json;
use crate::capi::kind::Kind;
use crate::capi::labels::{CLUSTER_NAME_LABEL, GROUP, OWNED};
use crate::capi::reader::Forbidden;
use crate::capi::{Cluster, Object, is_cluster};
use crate::clients::kubernetes::access::Access;
use crate::clients::kubernetes::api::{ApiServer, resource};
use crate::simulator;

const IN_FLIGHT: usize = 16;

/// An API version, a kind, a namespace and a name.
type Address = [String; 4];

/// The Clusters in `namespace`, or in all, with their classes, templates, objects and CRDs, and
/// whatever else `given` refers to.
pub(crate) async fn snapshot(
    kubeconfig: Option<&Path>,
    context: Option<&str>,
    namespace: Option<&str>,
    given: &[Value],
) -> Result<Vec<Value>> {
    let access = Access::of_kubeconfig(kubeconfig, context)?;
    let reader = Reader {
        home: namespace
            .unwrap_or(&access.config.default_namespace)
            .to_owned(),
        server: ApiServer::new(&access)?,
        namespace,
    };
    reader.read(given).await
}

/// Reads the Secrets that the Clusters in `objects` reference, including those for their machines'
/// files.
pub(crate) async fn secrets<'a>(
    server: &ApiServer,
    objects: impl Iterator<Item = &'a Value>,
) -> Result<Vec<Value>> {
    let is_of_cluster = |object: &&Value| is_cluster(object) || Object(object).is_generated();
    let wanted = objects.filter(is_of_cluster).flat_map(|object| {
        let namespace = Object(object).namespace();
        let names = secret_names(object)
            .into_iter()
            .filter(|_| !namespace.is_empty());
        names.map(move |name| ["v1", "Secret", namespace, name].map(str::to_owned))
    });
    get_all(server, wanted.collect()).await
}

async fn get_all(server: &ApiServer, wanted: BTreeSet<Address>) -> Result<Vec<Value>> {
    let get = |[version, kind, namespace, name]: Address| async move {
        server.get(&version, &kind, &namespace, &name).await
    };
    let found: Vec<_> = stream::iter(wanted)
        .map(get)
        .buffered(IN_FLIGHT)
        .try_collect()
        .await?;
    Ok(found.into_iter().flatten().collect())
}

struct Reader<'a> {
    server: ApiServer,
    namespace: Option<&'a str>,
    /// Where a manifest without a namespace would be applied.
    home: String,
}

impl Reader<'_> {
    async fn read(&self, given: &[Value]) -> Result<Vec<Value>> {
        let mut served = None;
        for version in Kind::CLUSTER.api_versions {
            if served.is_none() {
                served = self
                    .list(version, "Cluster", None)
                    .await?
                    .map(|found| (version, found));
            }
        }
        let (version, clusters) = served.context(
            "Cluster API is not installed on this API server; check the kubeconfig and its context",
        )?;
        let classes = get_all(&self.server, self.classes(version, &clusters, given)).await?;
        let templates = get_all(&self.server, self.templates(&classes, given)).await?;

        // In the versions that the classes name, in which the topology controller compares them.
        let versions: BTreeMap<_, _> = (templates.iter())
            .map(|o| (json::text_at(o, "kind"), json::text_at(o, "apiVersion")))
            .collect();
        let mut objects = Vec::new();
        for kind in ["MachineDeployment", "MachinePool", "MachineHealthCheck"] {
            objects.extend(
                self.list(version, kind, Some(OWNED))
                    .await?
                    .unwrap_or_default(),
            );
        }
        // An API server asks for the right before it looks for the kind.
        objects.extend(self.list_any(Kind::ETCDADM_CLUSTER, self.namespace).await?);
        let mut kinds = BTreeSet::new();
        // A control plane leads on to the template of its machines.
        for _ in 0..2 {
            let references = clusters.iter().chain(&objects).flat_map(live::referents);
            let wanted: BTreeSet<_> = references
                .map(|to| json::text_at(to, "kind").to_owned())
                .collect();
            for kind in wanted {
                let version = versions
                    .get(&*kind)
                    .or(versions.get(&*format!("{kind}Template")));
                if let Some(version) = version.filter(|_| kinds.insert(kind.clone())) {
                    objects.extend(
                        self.list(version, &kind, Some(CLUSTER_NAME_LABEL))
                            .await?
                            .unwrap_or_default(),
                    );
                }
            }
        }
        let mut machines = Vec::new();
        for kind in live::MACHINES {
            let keep = |object: Value| outdated::essentials(&object);
            let listed = self
                .server
                .list_keeping(version, kind, self.namespace, Some(OWNED), keep);
            machines.extend(if_permitted(listed.await)?.unwrap_or_default());
        }
        let by_hand = get_all(&self.server, self.by_hand(given)).await?;
        let extras = self.extras(templates.iter().chain(&objects)).await?;
        Ok([
            clusters, classes, templates, objects, machines, by_hand, extras,
        ]
        .concat())
    }

    fn classes(&self, version: &str, clusters: &[Value], given: &[Value]) -> BTreeSet<Address> {
        let mut homes = BTreeMap::<_, Vec<_>>::new();
        for cluster in clusters {
            let [name, namespace] =
                ["metadata.name", "metadata.namespace"].map(|f| json::text_at(cluster, f));
            homes.entry(name).or_default().push(namespace);
        }
        let mut wanted = BTreeSet::new();
        for cluster in clusters.iter().chain(given) {
            let Some((namespace, name)) = Cluster(cluster).class() else {
                continue;
            };
            let mut namespaces = vec![namespace];
            if Object(cluster).namespace().is_empty() {
                namespaces.push(&self.home);
                namespaces.extend(homes.get(Object(cluster).name()).into_iter().flatten());
            }
            let address = |namespace| [version, "ClusterClass", namespace, name].map(str::to_owned);
            wanted.extend(namespaces.into_iter().map(address));
        }
        wanted
    }

    /// The stored states of the given objects that belong to no topology.
    fn by_hand(&self, given: &[Value]) -> BTreeSet<Address> {
        let address = |object| {
            let [kind, name, namespace] = identity(object);
            let namespace = if namespace.is_empty() {
                &self.home
            } else {
                namespace
            };
            [json::text_at(object, "apiVersion"), kind, namespace, name].map(str::to_owned)
        };
        given
            .iter()
            .filter(|object| is_by_hand(object))
            .map(address)
            .collect()
    }

    /// Returns the templates of the live classes, and those that the `given` classes may reference.
    fn templates(&self, classes: &[Value], given: &[Value]) -> BTreeSet<Address> {
        let mut wanted = BTreeMap::new();
        for class in given
            .iter()
            .filter(|o| o["kind"] == "ClusterClass")
            .chain(classes)
        {
            let namespaces = match Object(class).namespace() {
                "" => {
                    let namesakes = classes
                        .iter()
                        .filter(|c| Object(c).name() == Object(class).name());
                    let homes = namesakes.map(|c| Object(c).namespace());
                    homes.chain([self.home.as_str()]).collect()
                }
                namespace => vec![namespace],
            };
            for to in simulator::template_references(class) {
                for namespace in &namespaces {
                    let key = [to.kind.clone(), (*namespace).to_owned(), to.name.clone()];
                    wanted.insert(key, to.api_version.clone());
                }
            }
        }
        let address =
            |([kind, namespace, name], version): ([String; 3], _)| [version, kind, namespace, name];
        wanted.into_iter().map(address).collect()
    }

    /// Reads each ExtensionConfig for its settings, and the CRDs of `objects` for their defaults.
    /// Both are cluster-scoped, so a user with permissions in one namespace may be unable to read
    /// them.
    async fn extras(&self, objects: impl Iterator<Item = &Value>) -> Result<Vec<Value>> {
        let types = objects.map(|o| (json::text_at(o, "apiVersion"), json::text_at(o, "kind")));
        let mut extras = Vec::new();
        for (version, kind) in types.collect::<BTreeSet<_>>() {
            let resource = resource(version, kind);
            if resource.group != GROUP {
                let name = format!("{}.{}", resource.plural, resource.group);
                let crd = self.server.get(
                    "apiextensions.k8s.io/v1",
                    "CustomResourceDefinition",
                    "",
                    &name,
                );
                extras.extend(if_permitted(crd.await)?);
            }
        }
        extras.extend(self.list_any(Kind::EXTENSION_CONFIG, None).await?);
        Ok(extras)
    }

    /// Lists a kind in the first version that is served. The result is empty if the user may not
    /// list it.
    async fn list_any(&self, kind: Kind, namespace: Option<&str>) -> Result<Vec<Value>> {
        for version in kind.api_versions {
            let listed = self.server.list(version, kind.name, namespace, None).await;
            if let Some(objects) = if_permitted(listed)? {
                return Ok(objects);
            }
        }
        Ok(Vec::new())
    }

    /// The objects that have `label`. `None` if the kind is not served in this version.
    async fn list(
        &self,
        version: &str,
        kind: &str,
        label: Option<&str>,
    ) -> Result<Option<Vec<Value>>> {
        self.server.list(version, kind, self.namespace, label).await
    }
}

/// Turns a forbidden read into `None`, for objects that `diff` can do without.
fn if_permitted<T>(read: Result<Option<T>>) -> Result<Option<T>> {
    match read {
        Err(error) if error.is::<Forbidden>() => Ok(None),
        other => other,
    }
}
