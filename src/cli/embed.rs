//! The entry points, for our binary and for crates that add handlers of their own.

use std::process::ExitCode;

use anyhow::{Context, Result, bail, ensure};

use crate::cli;
use crate::engine::generators;
use crate::engine::generators::Generator;
use crate::engine::hooks::Extension;
use crate::engine::item::Base;
use crate::engine::registry::{self, Provider};
use crate::engine::rules::Rule;

/// A set of handlers that runs one of topopatch's providers, and then your generators and rules.
///
/// Pass it to [`run_with`]. `examples/banner.rs` is a whole program.
#[derive(Debug)]
pub struct Handlers {
    name: &'static str,
    version: u32,
    base: Base,
    generators: Vec<&'static Generator>,
    rules: Vec<&'static Rule>,
}

impl Handlers {
    /// `Handlers::new("acme", 1)` serves `acme-variables-v1`, `acme-patches-v1` and
    /// `acme-validate-v1`. It builds on version 1 of `generic`, which has the settings of any
    /// kubeadm cluster.
    #[must_use]
    pub fn new(name: &'static str, version: u32) -> Self {
        Self {
            name,
            version,
            base: Base {
                name: "generic",
                version: 1,
            },
            generators: Vec::new(),
            rules: Vec::new(),
        }
    }

    /// Builds on the given version of `nutanix`, `aws`, `eks`, `docker` or `generic`. Later
    /// releases of topopatch do not change that version's output.
    #[must_use]
    pub fn on(mut self, provider: &'static str, version: u32) -> Self {
        self.base = Base {
            name: provider,
            version,
        };
        self
    }

    /// Runs `generator` after the generators added so far, and adds the variables that it reads to
    /// the schema.
    #[must_use]
    pub fn generator(mut self, generator: &'static Generator) -> Self {
        self.generators.push(generator);
        self
    }

    /// Checks every Cluster with `rule`.
    #[must_use]
    pub fn rule(mut self, rule: &'static Rule) -> Self {
        self.rules.push(rule);
        self
    }

    fn provider(self, ours: &[Provider]) -> Result<Provider> {
        ensure!(
            ours.iter().any(|provider| provider.base == self.base),
            "topopatch has no version {} of {:?} to build on",
            self.base.version,
            self.base.name
        );
        ensure!(
            ours.iter().all(|provider| provider.name != self.name),
            "this name is reserved for topopatch's own handlers; choose another"
        );
        let mut provider = registry::of(self.base);
        for generator in self.generators {
            check(generator, &provider)?;
            // Arguments are sorted last.
            let sorts =
                |g: &&Generator| g.name == generators::kubeadm::argument_order::GENERATOR.name;
            let before = provider.generators.iter().take_while(|g| !sorts(g)).count();
            provider.generators.insert(before, generator);
        }
        provider.rules.extend(self.rules);
        Ok(Provider {
            name: self.name,
            version: self.version,
            ..provider
        })
    }
}

/// Refuses a generator whose name is taken, or whose variables are missing or clash with others.
fn check(generator: &Generator, provider: &Provider) -> Result<()> {
    let name = generator.name;
    let is_new = provider.generators.iter().all(|other| other.name != name);
    ensure!(is_new, "there is a generator named {name} already");
    ensure!(
        !generator.reads.is_empty(),
        "{name} reads no variable, so it would never run"
    );
    let known = provider.generators.iter().flat_map(|other| other.reads);
    let known: Vec<_> = known
        .chain(&provider.also_accepts)
        .chain(generator.reads)
        .collect();
    for variable in generator.reads {
        let path = variable.path;
        ensure!(
            !path.split('.').any(str::is_empty),
            "the path {path:?} of {name} has an empty key"
        );
        if let Some(other) = known.iter().find_map(|other| variable.clash(other)) {
            bail!("the variable {path} of {name} clashes with {other}");
        }
    }
    Ok(())
}

/// Runs the `topopatch` command with the arguments of this process.
#[must_use]
pub fn run() -> ExitCode {
    run_with([])
}

/// Like [`run`], but also serves the `added` handlers. Deploy the resulting binary instead of
/// topopatch.
#[must_use]
pub fn run_with(added: impl IntoIterator<Item = Handlers>) -> ExitCode {
    cli::run(extension(added))
}

fn extension(added: impl IntoIterator<Item = Handlers>) -> Result<Extension> {
    let refused = |name| format!("cannot add the handlers {name:?}");
    let mut providers = registry::all();
    let ours = providers.len();
    for handlers in added {
        let name = handlers.name;
        let provider = handlers.provider(&providers[..ours]);
        providers.push(provider.with_context(|| refused(name))?);
    }
    let extension = Extension::of(providers)?;
    // Ours are covered by tests, and wait for their first use.
    for engine in extension.engines().iter().skip(ours) {
        if let Err(error) = engine.check_schemas() {
            bail!("{}: {error}", refused(engine.provider().name));
        }
    }
    Ok(extension)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::template::Target;
    use crate::engine::variables::{Definition, Variable};

    const fn reading(name: &'static str, reads: &'static [Definition]) -> Generator {
        Generator::new(name, "Does nothing.", reads, Target::NODES, |_, _| Ok(()))
    }

    const fn text_at(path: &'static str) -> Definition {
        Variable::<String>::cluster(path).definition
    }

    const FINE: Generator = reading("fine", &[text_at("acme.site")]);

    #[test]
    fn a_mistake_in_added_handlers_stops_the_start_and_is_named() {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        #[expect(dead_code, reason = "only its schema counts")]
        struct Broken(#[schemars(extend("pattern" = "("))] String);
        const BROKEN: Generator = reading("b", &[Variable::<Broken>::cluster("b").definition]);
        const NAMESAKE: Generator = reading("ntp", &[text_at("a")]);
        const IDLE: Generator = reading("idle", &[]);
        const RETYPED: Generator = reading("r", &[text_at("ntp")]);
        const INSIDE: Generator = reading("i", &[text_at("ntp.pool")]);
        const AROUND: Generator = reading("a", &[text_at("controlPlane")]);
        const GAP: Generator = reading("g", &[text_at("a..b")]);
        let acme = || Handlers::new("acme", 1);
        let cases = [
            (vec![acme(), acme()], "two handlers named acme-variables-v1"),
            (vec![Handlers::new("Acme", 1)], "lower-case"),
            (vec![Handlers::new("aws", 2)], "reserved for topopatch"),
            (vec![acme().on("aws", 99)], r#"no version 99 of "aws""#),
            (vec![acme().generator(&BROKEN)], "the schema is not valid"),
            (vec![acme().generator(&NAMESAKE)], "named ntp already"),
            (vec![acme().generator(&IDLE)], "would never run"),
            (vec![acme().generator(&RETYPED)], "with clusterConfig.ntp"),
            (vec![acme().generator(&INSIDE)], "with clusterConfig.ntp"),
            (
                vec![acme().generator(&AROUND)],
                "clusterConfig.controlPlane.",
            ),
            (vec![acme().generator(&GAP)], "empty key"),
        ];
        for (added, wanted) in cases {
            let error = format!("{:#}", extension(added).err().unwrap());
            assert!(error.contains(wanted), "no {wanted:?} in {error:?}");
        }
    }

    #[test]
    fn added_generators_stay_out_of_our_own_handlers() {
        const SHARING: Generator = reading("sharing", &[text_at("acme.site")]);
        let acme = |version| Handlers::new("acme", version).on("nutanix", 1);
        let added = [acme(1), acme(2).generator(&FINE).generator(&SHARING)];
        let extension = extension(added).unwrap();
        let last = |handler: &str| -> Vec<_> {
            let engine = extension.engine_named(&format!("{handler}.topopatch"));
            let generators = engine.unwrap().provider().generators.iter();
            generators.rev().take(3).map(|g| g.name).collect()
        };
        assert_eq!(
            last("acme-patches-v2"),
            ["argument-order", "sharing", "fine"]
        );
        assert_eq!(last("acme-patches-v1"), last("nutanix-patches-v1"));
        assert!(!last("nutanix-patches-v1").contains(&"fine"));
    }
}
