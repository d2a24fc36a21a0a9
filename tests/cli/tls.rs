//! Certificates, and servers on loopback that present them.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, mpsc};
use std::thread;

use rcgen::{BasicConstraints, Certificate, CertificateParams, DnType, IsCa, Issuer, KeyPair};
use rustls::crypto::aws_lc_rs::default_provider;
use rustls::pki_types::PrivateKeyDer;
use rustls::server::WebPkiClientVerifier;
use rustls::{RootCertStore, ServerConfig, ServerConnection, StreamOwned};

pub struct Pair {
    pub certificate: Certificate,
    pub key: KeyPair,
    params: CertificateParams,
}

pub struct Listener {
    pub address: SocketAddr,
    /// The first line and the headers of each request.
    pub heads: mpsc::Receiver<String>,
}

impl Pair {
    /// Its own CA, as `openssl req -x509` makes one.
    pub fn self_signed(name: &str, edit: impl FnOnce(&mut CertificateParams)) -> Self {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        (params.distinguished_name).push(DnType::CommonName, name);
        edit(&mut params);
        let key = KeyPair::generate().unwrap();
        let certificate = params.self_signed(&key).unwrap();
        Self {
            certificate,
            key,
            params,
        }
    }

    pub fn issue(&self, name: &str, edit: impl FnOnce(&mut CertificateParams)) -> Self {
        let mut params = CertificateParams::new([name.to_owned()]).unwrap();
        edit(&mut params);
        let (key, issuer) = (
            KeyPair::generate().unwrap(),
            Issuer::from_params(&self.params, &self.key),
        );
        let certificate = params.signed_by(&key, &issuer).unwrap();
        Self {
            certificate,
            key,
            params,
        }
    }

    pub fn private_key(&self) -> PrivateKeyDer<'static> {
        PrivateKeyDer::Pkcs8(self.key.serialize_der().into())
    }

    /// Gives every request the same `response`, but only to callers that `clients` has vouched for.
    pub fn serve(&self, clients: Option<&Self>, response: String) -> Listener {
        let provider = Arc::new(default_provider());
        let verifier = clients.map_or_else(WebPkiClientVerifier::no_client_auth, |ca| {
            let mut roots = RootCertStore::empty();
            roots.add(ca.certificate.der().clone()).unwrap();
            let builder =
                WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
            builder.build().unwrap()
        });
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(verifier)
            .with_single_cert(vec![self.certificate.der().clone()], self.private_key());
        let config = Arc::new(config.unwrap());
        listen(move |socket, log| {
            let mut stream =
                StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            answer(&mut stream, log, &response);
            stream.sock
        })
    }
}

/// Hands each connection to `converse`, and then lets the caller be the one to close it.
pub fn listen(
    converse: impl Fn(TcpStream, &mpsc::Sender<String>) -> TcpStream + Clone + Send + 'static,
) -> Listener {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let (log, heads) = mpsc::channel();
    thread::spawn(move || {
        for socket in listener.incoming() {
            let (converse, log) = (converse.clone(), log.clone());
            thread::spawn(move || {
                std::io::copy(&mut converse(socket.unwrap(), &log), &mut std::io::sink())
            });
        }
    });
    Listener { address, heads }
}

/// Logs the head of one request, if one comes, and sends `response`.
pub fn answer(stream: &mut (impl Read + Write), log: &mpsc::Sender<String>, response: &str) {
    let lines = BufReader::new(&mut *stream).lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    if !head.is_empty() && log.send(head.join("\n")).is_ok() {
        drop(stream.write_all(response.as_bytes()));
    }
}

pub fn response(status: u16, media: &str, body: &str) -> String {
    let headers = format!("content-type: {media}\r\ncontent-length: {}", body.len());
    format!("HTTP/1.1 {status} X\r\nconnection: close\r\n{headers}\r\n\r\n{body}")
}
