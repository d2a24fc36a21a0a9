//! All that the commands and the server say about whole Clusters.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use clap::ValueEnum;
use fastrand::Rng;
use serde_json::{Value, json};
use tempfile::{NamedTempFile, TempDir};
use tracing::{Dispatch, Level};

use super::planted::{EXAMPLES, Planted};
use super::{MARKER, assert_clean};
use crate::analysis::diff::print;
use crate::analysis::golden::{self, Suites};
use crate::analysis::render::{self, Registered};
use crate::analysis::{explain, fleet, provenance};
use crate::base::yaml;
use crate::capi::wire::Hook;
use crate::engine::hooks::Extension;
use crate::engine::runner::Engine;
use crate::engine::variables::sensitive::FIELDS;
use crate::input::report::{Format, Report};
use crate::resources::plan::{self, Observed, Subject};
use crate::server::{lifecycle, webhook};
use crate::simulator::Random;
use crate::testing::{Fixture, Management, flags};

/// Checks each text that it hears, and keeps it by where it came from.
struct Listener {
    extension: Arc<Extension>,
    folder: TempDir,
    heard: BTreeMap<&'static str, String>,
}

#[test]
fn no_output_log_or_event_shows_the_marker() {
    let log = NamedTempFile::new().unwrap();
    let subscriber = tracing_subscriber::fmt().with_max_level(Level::TRACE);
    let subscriber = subscriber.with_writer(log.reopen().unwrap()).finish();
    // With a sole subscriber, tracing lets another test's thread turn a log line off for good.
    let _second = Dispatch::new(tracing_subscriber::registry());
    let _logging = tracing::subscriber::set_default(subscriber);

    let extension = Arc::new(Extension::new().unwrap());
    let mut listener = Listener {
        extension: Arc::clone(&extension),
        folder: TempDir::new().unwrap(),
        heard: BTreeMap::new(),
    };
    let mut reached = BTreeSet::new();
    for (seed, name) in (0..).zip(EXAMPLES) {
        let rng = &mut Rng::with_seed(seed);
        let handler = format!(
            "{}-patches-v{}",
            name.split('/').next().unwrap(),
            1 + seed % 2
        );
        let engine = extension.engine(Hook::GeneratePatches, &handler).unwrap();
        let plain = Planted::new(name, engine);
        let [old, new] = [(); 2].map(|()| plain.with_marker(Some(engine), &mut reached, rng));
        let refused = plain.with_marker(None, &mut reached, rng);
        let mut misshapen = old.clone();
        misshapen.misshape(rng);
        // The webhook leaves what breaks a schema to Cluster API, and this breaks none.
        let mut with_login = old.clone();
        let url = format!("https://ops:{MARKER}@r.example.com");
        with_login.config()["imageRegistries"] = json!([{"url": url}]);

        let class = listener.write("class.yaml", &plain.class, false);
        let old_file = listener.write("case.yaml", &objects(&old), false);
        listener.test(true);
        for state in [&new, &refused, &misshapen, &with_login] {
            let is_valid = std::ptr::eq(state, &raw const new);
            let file = listener.write("new.txt", &objects(state), rng.bool());
            assert_eq!(listener.validate(&class, &file), is_valid, "{name}");
            listener.diff(&class, &old_file, &file);
            listener.hooks(engine, state);
            listener.management(engine, &old, state);
        }
        // Whole files and lists come and go when the variables do.
        let mut bare = plain.clone();
        bare.config()
            .as_object_mut()
            .unwrap()
            .retain(|key, _| key != "proxy" && key != "users");
        let bare = listener.write("bare.txt", &objects(&bare), false);
        listener.diff(&class, &bare, &old_file);
        listener.diff(&class, &old_file, &bare);
        // The next Cluster differs in Prism Central's login alone, which replaces nothing.
        let mut respelt = old.clone();
        if let Some(nutanix) = new.clone().config().get("nutanix") {
            respelt.config()["nutanix"] = nutanix.clone();
        }
        for state in [&new, &refused, &respelt] {
            listener.write("case.yaml", &objects(state), false);
            listener.test(false);
        }
    }
    listener.hear("log", fs::read(log.path()).unwrap());

    assert_eq!(
        reached,
        (0..FIELDS.len()).collect(),
        "no example sets a marked field"
    );
    for (source, proof) in [
        ("validate", "***@"),
        ("explain", "HTTP_PROXY="),
        ("explain", "export http_proxy="),
        ("diff", "httpProxy"),
        ("diff", "passwd"),
        ("test", "HTTPS_PROXY="),
        ("test", "prismCentralEndpoint.url"),
        ("hook", "error[invalid-variable]"),
        ("webhook", "FieldValueInvalid"),
        ("event", "apply Secret"),
        ("event", "error[invalid-secret]"),
        ("log", "http-proxy"),
        ("log", "refused at admission"),
    ] {
        assert!(
            listener.heard[source].contains(proof),
            "{source} lacks {proof}"
        );
    }
}

fn objects(state: &Planted) -> Vec<Value> {
    [std::slice::from_ref(&state.cluster), &state.secrets].concat()
}

impl Listener {
    fn hear(&mut self, source: &'static str, text: impl Into<Vec<u8>>) {
        let text = String::from_utf8(text.into()).unwrap();
        assert_clean(source, &text);
        self.heard.entry(source).or_default().push_str(&text);
    }

    fn write(&self, name: &str, objects: &[Value], as_json: bool) -> PathBuf {
        let document = |object: &Value| {
            if as_json {
                format!("{object}\n")
            } else {
                format!("---\n{}", yaml::to_string(object).unwrap())
            }
        };
        let path = self.folder.path().join(name);
        fs::write(&path, objects.iter().map(document).collect::<String>()).unwrap();
        path
    }

    fn report(&mut self, source: &'static str, report: &Report) {
        for format in Format::value_variants() {
            let mut text = Vec::new();
            report.write(*format, &mut text).unwrap();
            self.hear(source, text);
        }
    }

    /// Runs `validate`, then `explain` if the Cluster is valid, and says whether it is.
    fn validate(&mut self, class: &Path, file: &Path) -> bool {
        let paths: render::Paths = flags(&[("-f", class), ("-f", file)]);
        let input = paths.read(&[]).parse();
        let extension = Arc::clone(&self.extension);
        let extensions = Registered::new(extension, BTreeMap::new(), input.objects());
        self.report("validate", &input.render(&extensions).report);
        let blames = provenance::record(
            input.objects(),
            input.crds(),
            &extensions,
            Random::Alike,
            |_| true,
        );
        for field in [None, Some("content"), Some("passwd"), Some("proxy.http")] {
            let told = explain::objects(&blames, &input.locator(), field, None);
            self.hear("explain", told.unwrap_or_else(|error| format!("{error:#}")));
        }
        !blames.is_empty()
    }

    fn diff(&mut self, class: &Path, from: &Path, to: &Path) {
        let paths: fleet::Paths = flags(&[("-f", class), ("--from", from), ("--to", to)]);
        let preview = fleet::run(&paths.read(), &self.extension, Default::default());
        self.report("diff", &preview.report);
        for format in print::Format::value_variants() {
            let mut text = Vec::new();
            print::write(
                preview.fleet.as_ref().unwrap(),
                &preview.report,
                *format,
                &mut text,
            )
            .unwrap();
            self.hear("diff", text);
        }
    }

    fn test(&mut self, updates: bool) {
        let case = self.folder.path().join("case.yaml");
        let suites = Suites::find(&case).unwrap().unwrap();
        let results = suites
            .run(&golden::Tools::of(&self.extension), updates)
            .unwrap();
        let mut text = golden::junit::to_xml(&results).unwrap().into_bytes();
        golden::text::write(&results, &mut text).unwrap();
        self.hear("test", text);
    }

    fn hooks(&mut self, engine: &Engine, state: &Planted) {
        let mut fixtures = Fixture::all_in("providers").into_iter();
        let (_, mut fixture) = fixtures
            .find(|(_, f)| f.provider == engine.provider().name)
            .unwrap();
        let config = state.clone().config().take();
        fixture.variables.insert("clusterConfig".to_owned(), config);
        let body = json!(fixture.request()).to_string();
        for (hook, task) in [
            (Hook::GeneratePatches, "patches"),
            (Hook::ValidateTopology, "validate"),
        ] {
            let handler = engine.provider().handler(task);
            let reply = self.extension.answer(hook, &handler, body.as_bytes());
            self.hear("hook", reply.response.message);
        }
    }

    /// What the webhook, BeforeClusterCreate and the loop say when `old` becomes `new`.
    fn management(&mut self, engine: &Engine, old: &Planted, new: &Planted) {
        let [old_cluster, cluster] = [old, new].map(|state| {
            let mut cluster = state.cluster.clone();
            cluster["metadata"]["uid"] = json!("1");
            cluster
        });
        let live = Management {
            stored: [&new.class[..], &new.secrets, std::slice::from_ref(&cluster)].concat(),
            ..Management::default()
        };
        let mut runtime = tokio::runtime::Builder::new_current_thread();
        let runtime = runtime.enable_time().build().unwrap();
        for before in [None, Some(&old_cluster)] {
            let request = json!({"uid": "u", "object": cluster, "oldObject": before});
            let request = serde_json::from_value(request).unwrap();
            let review = webhook::review(Arc::clone(&self.extension), Some(&live), request);
            self.hear(
                "webhook",
                runtime.block_on(review).into_review().to_string(),
            );
        }
        let body = json!({"cluster": cluster}).to_string();
        let answer = lifecycle::answer(&self.extension, Some(&live), body.as_bytes());
        let answer = json!(runtime.block_on(answer));
        self.hear("hook", answer.to_string());

        // The loop plans nothing for faulty variables, so faulty Secrets go with sound ones.
        let subject = Subject::new(engine, &old_cluster);
        let key = std::array::from_fn(|at| MARKER.as_bytes()[at % 3]);
        for stored in [&live.stored, &new.class] {
            let changes = Observed::settle(
                |observed| plan::changes(&subject, observed, &key),
                |query| query.answer_from(stored),
            );
            let writes = changes.chains.iter().flatten().map(ToString::to_string);
            let findings = changes.findings.iter().map(ToString::to_string);
            self.hear(
                "event",
                writes.chain(findings).collect::<Vec<_>>().join("\n"),
            );
        }
    }
}
