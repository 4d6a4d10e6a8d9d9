//! The codes of failed connections, through the real drivers and servers on loopback.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};

use openssl::asn1::Asn1Time;
use openssl::ec::{EcGroup, EcKey};
use openssl::hash::MessageDigest;
use openssl::nid::Nid;
use openssl::pkey::PKey;
use openssl::ssl::{SslAcceptor, SslMethod};
use openssl::x509::{X509, X509Name};

use super::postgres::Database;
use super::trino::{Trino, TrinoLayout};
use crate::base::error::Code;
use crate::base::tls::CaBundle;
use crate::lake::store::Location;

/// Answers one connection, and keeps it open until the client closes it.
fn serve(answer: impl FnOnce(&mut TcpStream) + Send + 'static) -> SocketAddr {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        answer(&mut stream);
        std::io::copy(&mut stream, &mut std::io::sink())
    });
    address
}

/// A port that is ours and refuses connections, for as long as the socket lives.
fn bound_but_not_listening() -> tokio::net::TcpSocket {
    let socket = tokio::net::TcpSocket::new_v4().unwrap();
    socket.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    socket
}

fn reply(stream: &mut TcpStream, bytes: &[u8]) {
    assert!(stream.read(&mut [0; 4096]).unwrap() > 0);
    stream.write_all(bytes).unwrap();
}

fn offer_self_signed_certificate(stream: &mut TcpStream) {
    let curve = EcGroup::from_curve_name(Nid::X9_62_PRIME256V1).unwrap();
    let key = PKey::from_ec_key(EcKey::generate(&curve).unwrap()).unwrap();
    let mut name = X509Name::builder().unwrap();
    name.append_entry_by_text("CN", "127.0.0.1").unwrap();
    let name = name.build();
    let mut certificate = X509::builder().unwrap();
    certificate.set_subject_name(&name).unwrap();
    certificate.set_issuer_name(&name).unwrap();
    certificate
        .set_not_before(&Asn1Time::days_from_now(0).unwrap())
        .unwrap();
    certificate
        .set_not_after(&Asn1Time::days_from_now(1).unwrap())
        .unwrap();
    certificate.set_pubkey(&key).unwrap();
    certificate.sign(&key, MessageDigest::sha256()).unwrap();
    let mut acceptor = SslAcceptor::mozilla_intermediate_v5(SslMethod::tls()).unwrap();
    acceptor.set_private_key(&key).unwrap();
    acceptor.set_certificate(&certificate.build()).unwrap();
    assert!(acceptor.build().accept(stream).is_err());
}

async fn postgres_failure(address: SocketAddr, options: &str) -> Code {
    let url = format!("postgres://koku@{address}/cost?{options}");
    let database = Database::new(&url, CaBundle::default()).unwrap();
    database.check_writable().await.unwrap_err().code()
}

async fn trino_failure(scheme: &str, address: SocketAddr) -> Code {
    let layout = TrinoLayout {
        catalog: "hive".to_owned(),
        schema_prefix: "org".to_owned(),
        location: None,
    };
    let url = format!("{scheme}://{address}");
    let trino = Trino::new(
        &url,
        &layout,
        &Location::Folder("lake".into()),
        &CaBundle::default(),
    );
    trino.unwrap().check().await.unwrap_err().code()
}

#[tokio::test]
async fn a_closed_port_is_unreachable() {
    let socket = bound_but_not_listening();
    let address = socket.local_addr().unwrap();
    assert_eq!(postgres_failure(address, "").await, Code::Unreachable);
    assert_eq!(trino_failure("http", address).await, Code::Unreachable);
}

#[tokio::test(start_paused = true)]
async fn a_silent_server_is_unreachable() {
    assert_eq!(postgres_failure(serve(|_| {}), "").await, Code::Unreachable);
    assert_eq!(trino_failure("http", serve(|_| {})).await, Code::Unreachable);
}

#[tokio::test]
async fn a_certificate_of_an_unknown_authority_is_not_trusted() {
    let postgres = serve(|stream| {
        reply(stream, b"S");
        offer_self_signed_certificate(stream);
    });
    assert_eq!(
        postgres_failure(postgres, "sslmode=verify-full").await,
        Code::CertificateNotTrusted
    );
    let trino = serve(offer_self_signed_certificate);
    assert_eq!(trino_failure("https", trino).await, Code::CertificateNotTrusted);
}

#[tokio::test]
async fn postgres_refusals_are_told_apart_by_their_sqlstate() {
    for (state, expected) in [
        ("28P01", Code::PasswordRefused),
        ("28000", Code::PasswordRefused),
        ("42501", Code::PrivilegeMissing),
        ("3D000", Code::ServiceFailed),
    ] {
        let fields = format!("SFATAL\0C{state}\0Mno\0\0");
        let length = (4 + fields.len() as u32).to_be_bytes();
        let error_response = [b"E", &length[..], fields.as_bytes()].concat();
        let address = serve(move |stream| reply(stream, &error_response));
        assert_eq!(
            postgres_failure(address, "sslmode=disable").await,
            expected,
            "{state}"
        );
    }
}

#[tokio::test]
async fn trino_refusals_are_told_apart_by_their_status() {
    for (status, expected) in [(401, Code::PasswordRefused), (500, Code::ServiceFailed)] {
        let response = format!("HTTP/1.1 {status} No\r\nContent-Length: 0\r\n\r\n");
        let address = serve(move |stream| reply(stream, response.as_bytes()));
        assert_eq!(trino_failure("http", address).await, expected, "{status}");
    }
}
