//! The server on loopback, for what needs the fixtures or a generator that misbehaves. The rest is
//! shown on the real program, in `tests/serve.rs` and `tests/conformance/server`.

use std::collections::BTreeSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Condvar, Mutex};
use std::time::Duration;

use axum::body::{Body, Bytes};
use axum::http::{Request, Response, header};
use http_body_util::BodyExt;
use hyper::client::conn::http2::{self, SendRequest};
use hyper_util::rt::{TokioExecutor, TokioIo};
use prost::Message;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};
use tokio::net::TcpStream;
use tokio::sync::watch;
use tokio_rustls::TlsConnector;

use super::tls::{Identity, Tls};
use super::{Lifecycle, Phase, Routes, limits, listener};
use crate::base::finding::Finding;
use crate::capi::wire;
use crate::capi::wire::{API_VERSION, Hook};
use crate::engine::generators::{Generator, Runs};
use crate::engine::hooks::Extension;
use crate::engine::item::Item;
use crate::engine::registry;
use crate::engine::template::{Target, Template};
use crate::server::grpc::{Grpc, proto};
use crate::testing::Fixture;

/// One HTTP/2 connection to a server of its own.
#[derive(Clone)]
struct Client {
    sender: SendRequest<Body>,
    _phase: watch::Sender<Phase>,
}

impl Client {
    async fn of(extension: Extension) -> Self {
        let extension = Arc::new(extension);
        let listener = listener::bind(SocketAddr::from((Ipv4Addr::LOCALHOST, 0))).unwrap();
        let address = listener.local_addr().unwrap();
        let (identity, pem) = Identity::self_signed(address.ip()).unwrap();
        let grpc = Grpc::new(Arc::clone(&extension), false).await.unwrap();
        let routes = Routes::new(extension, None, grpc);
        let (phase, lifecycle) = watch::channel(Phase::Serving);
        let tls = Tls::new(identity, None).unwrap();
        tokio::spawn(super::serve(listener, tls, routes, Lifecycle(lifecycle)));

        let mut roots = RootCertStore::empty();
        let certificate = CertificateDer::from_pem_slice(pem.as_bytes());
        roots.add(certificate.unwrap()).unwrap();
        let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
        let config = ClientConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let stream = TcpStream::connect(address).await.unwrap();
        stream.set_nodelay(true).unwrap();
        let stream = TlsConnector::from(Arc::new(config)).connect(address.ip().into(), stream);
        let stream = TokioIo::new(stream.await.unwrap());
        let handshake = http2::handshake(TokioExecutor::new(), stream);
        let (sender, connection) = handshake.await.unwrap();
        tokio::spawn(connection);
        Self {
            sender,
            _phase: phase,
        }
    }

    async fn post(&self, path: &str, content_type: &str, body: Vec<u8>) -> Response<Bytes> {
        let request = Request::post(format!("https://localhost/{path}"))
            .header(header::CONTENT_TYPE, content_type)
            .body(Body::from(body));
        let response = self.sender.clone().send_request(request.unwrap()).await;
        let (head, body) = response.unwrap().into_parts();
        Response::from_parts(head, body.collect().await.unwrap().to_bytes())
    }

    /// The error is the HTTP status.
    async fn https(&self, hook: Hook, handler: &str, body: Vec<u8>) -> Result<wire::Response, u16> {
        let path = format!("{API_VERSION}/{}/{handler}", hook.name().to_lowercase());
        let response = self.post(&path, "application/json", body).await;
        serde_json::from_slice(response.body()).map_err(|_| response.status().as_u16())
    }

    async fn grpc<T: Message + Default>(&self, hook: Hook, message: Vec<u8>) -> tonic::Result<T> {
        let length = u32::try_from(message.len()).unwrap().to_be_bytes();
        let path = format!("topopatch.v1.HookService/{}", hook.name());
        let frame = [&[0][..], &length, &message].concat();
        let response = self.post(&path, "application/grpc", frame).await;
        match tonic::Status::from_header_map(response.headers()) {
            Some(status) => Err(status),
            None => Ok(T::decode(&response.body()[5..]).unwrap()),
        }
    }
}

/// A ValidateTopology request has the same fields.
fn as_message(handler: &str, request: &wire::Request) -> Vec<u8> {
    let variables = |all: &[wire::Variable]| {
        let variable = |variable: &wire::Variable| proto::Variable {
            name: variable.name.clone(),
            value: variable.value.to_string(),
        };
        all.iter().map(variable).collect()
    };
    let items = request.items.iter().map(|item| {
        let holder = item.holder_reference.clone();
        proto::Item {
            variables: variables(&item.variables),
            object: item.object.to_string(),
            uid: item.uid.clone(),
            holder_reference: Some(proto::HolderReference {
                api_version: holder.api_version,
                kind: holder.kind,
                namespace: holder.namespace,
                name: holder.name,
                field_path: holder.field_path,
            }),
        }
    });
    let message = proto::GeneratePatchesRequest {
        settings: request.settings.clone(),
        variables: variables(&request.variables),
        items: items.collect(),
        handler: handler.to_owned(),
    };
    message.encode_to_vec()
}

/// Whether both say the same, as far as the message of `https` goes.
fn agree(https: &wire::Response, status: proto::Status, findings: &[proto::Finding]) -> bool {
    let has_failed = https.status == wire::Status::Failure;
    let is_shown = |f: &&proto::Finding| (f.severity() == proto::Severity::Error) == has_failed;
    let is_told = |f: &proto::Finding| {
        let parts = [&f.code, &f.field, &f.message];
        parts.iter().all(|part| https.message.contains(*part))
    };
    has_failed == (status == proto::Status::Failure)
        && findings.is_empty() == https.message.is_empty()
        && findings.iter().filter(is_shown).all(is_told)
}

#[tokio::test]
async fn grpc_and_https_give_equal_patches_and_findings_on_every_golden() {
    let client = Client::of(Extension::new().unwrap()).await;
    let fixtures = ["generators", "providers", "findings"].map(Fixture::all_in);
    let (mut patches, mut codes) = (0, BTreeSet::new());
    for (path, fixture) in fixtures.into_iter().flatten() {
        let (name, request) = (path.display(), fixture.request());
        let body = || serde_json::to_vec(&request).unwrap();

        let hook = Hook::GeneratePatches;
        let handler = format!("{}-patches-v1", fixture.provider);
        let https = client.https(hook, &handler, body()).await.unwrap();
        let grpc = client.grpc(hook, as_message(&handler, &request)).await;
        let grpc: proto::GeneratePatchesResponse = grpc.unwrap();
        assert!(agree(&https, grpc.status(), &grpc.findings), "{name}");
        let expected = https.items.iter().map(|i| (&i.uid, i.patch.text()));
        let got = grpc
            .items
            .iter()
            .map(|i| (&i.uid, std::borrow::Cow::from(i.patch.as_bytes())));
        assert!(got.eq(expected), "{name}");
        patches += grpc.items.iter().filter(|i| i.patch != "[]").count();

        let hook = Hook::ValidateTopology;
        let handler = format!("{}-validate-v1", fixture.provider);
        let https = client.https(hook, &handler, body()).await.unwrap();
        let grpc = client.grpc(hook, as_message(&handler, &request)).await;
        let grpc: proto::ValidateTopologyResponse = grpc.unwrap();
        assert!(agree(&https, grpc.status(), &grpc.findings), "{name}");
        codes.extend(grpc.findings.into_iter().map(|finding| finding.code));
    }
    assert!(patches > 100 && codes.len() > 10, "{patches} {codes:?}");
}

static IS_STUCK: AtomicBool = AtomicBool::new(false);
static RELEASE: (Mutex<bool>, Condvar) = (Mutex::new(false), Condvar::new());

#[expect(clippy::unnecessary_wraps, reason = "it is a generator")]
fn misbehave(item: &Item, _: &mut Template) -> Result<(), Finding> {
    assert_ne!(item.cluster.builtin.name, "panics");
    if item.cluster.builtin.name == "sticks" {
        IS_STUCK.store(true, SeqCst);
        let (patience, released) = (Duration::from_mins(1), RELEASE.0.lock().unwrap());
        let waited = RELEASE.1.wait_timeout_while(released, patience, |is| !*is);
        assert!(*waited.unwrap().0);
    }
    Ok(())
}

const MISBEHAVES: Generator = Generator {
    runs: Runs::Always,
    ..Generator::new("misbehaves", "", &[], &[Target::AWS_CLUSTER], misbehave)
};
const PATCHES: &str = "aws-patches-v1";

async fn misbehaving() -> Client {
    let mut providers = registry::all();
    for provider in &mut providers {
        provider.generators.push(&MISBEHAVES);
    }
    Client::of(Extension::of(providers).unwrap()).await
}

fn request_for(cluster: &str) -> wire::Request {
    let fixture = "
provider: aws
variables: {clusterConfig: {}}
templates:
- {holder: Cluster, apiVersion: infrastructure.cluster.x-k8s.io/v1beta2, kind: AWSClusterTemplate, spec: {}}";
    let text = serde_json::to_string(&Fixture::parse(fixture).request()).unwrap();
    serde_json::from_str(&text.replace("demo", cluster)).unwrap()
}

/// `padding` makes the call a heavy one.
async fn patch(client: Client, cluster: &str, padding: usize) -> Result<wire::Status, u16> {
    let mut body = serde_json::to_vec(&request_for(cluster)).unwrap();
    body.resize(body.len() + padding, b' ');
    let response = client.https(Hook::GeneratePatches, PATCHES, body).await;
    response.map(|response| response.status)
}

#[tokio::test]
async fn a_panic_fails_its_own_request_and_no_other_on_the_connection() {
    let client = misbehaving().await;
    // More than there are turns, which a panic must not keep.
    for padding in [0, limits::LIGHT / 2].repeat(5) {
        let both = tokio::join!(
            patch(client.clone(), "panics", padding),
            patch(client.clone(), "demo", padding),
        );
        assert_eq!(both, (Err(500), Ok(wire::Status::Success)));
    }
    let call = async |cluster| {
        let message = as_message(PATCHES, &request_for(cluster));
        let answer = client.grpc::<proto::GeneratePatchesResponse>(Hook::GeneratePatches, message);
        answer.await.map(|r| r.status()).map_err(|e| e.code())
    };
    assert_eq!(call("panics").await, Err(tonic::Code::Internal));
    assert_eq!(call("demo").await, Ok(proto::Status::Success));
}

/// The whole server has one thread here.
#[tokio::test]
async fn heavy_calls_that_take_every_turn_hold_up_no_light_one() {
    let client = misbehaving().await;
    let heavy = [(); 5].map(|()| tokio::spawn(patch(client.clone(), "sticks", limits::LIGHT / 2)));
    while !IS_STUCK.load(SeqCst) {
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    assert_eq!(patch(client, "demo", 0).await, Ok(wire::Status::Success));
    *RELEASE.0.lock().unwrap() = true;
    RELEASE.1.notify_all();
    for call in heavy {
        assert_eq!(call.await.unwrap(), Ok(wire::Status::Success));
    }
}

#[tokio::test]
async fn a_stream_whose_answers_nobody_reads_holds_up_no_other_on_the_connection() {
    static CHUNKS: AtomicUsize = AtomicUsize::new(0);
    let client = Client::of(Extension::new().unwrap()).await;
    let list_services = [0, 0, 0, 0, 2, 0x3a, 0];
    let endless = futures::stream::repeat_with(move || {
        CHUNKS.fetch_add(1, SeqCst);
        std::io::Result::Ok(list_services.repeat(1000))
    });
    let path = "grpc.reflection.v1.ServerReflection/ServerReflectionInfo";
    let request = Request::post(format!("https://localhost/{path}"))
        .header(header::CONTENT_TYPE, "application/grpc")
        .body(Body::from_stream(endless));
    let _unread = client.sender.clone().send_request(request.unwrap()).await;
    // Until the server takes no more.
    while CHUNKS.swap(0, SeqCst) > 0 {
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
    assert_eq!(patch(client, "demo", 0).await, Ok(wire::Status::Success));
}

#[tokio::test]
async fn a_bad_message_is_refused_with_its_cause() {
    use tonic::Code::{InvalidArgument, NotFound, ResourceExhausted};
    let client = Client::of(Extension::new().unwrap()).await;
    let good = as_message(PATCHES, &request_for("demo"));
    let mut unquoted = proto::GeneratePatchesRequest::decode(&good[..]).unwrap();
    // JSON that closes its own field must not reach the next one.
    unquoted.items[0].object = r#"{}, "uid": "other""#.to_owned();
    let cases = [
        (
            unquoted.encode_to_vec(),
            InvalidArgument,
            "items[0].object: must be JSON",
        ),
        (
            as_message("aws-validate-v1", &request_for("demo")),
            NotFound,
            PATCHES,
        ),
        // Empty items, of two bytes each.
        (
            [0x1a, 0].repeat(1 << 20),
            ResourceExhausted,
            "too many values",
        ),
    ];
    for (message, code, text) in cases {
        let status = client.grpc::<()>(Hook::GeneratePatches, message).await;
        let status = status.unwrap_err();
        assert!(
            status.code() == code && status.message().contains(text),
            "{status}"
        );
    }
}
