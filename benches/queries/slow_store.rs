//! MinIO as far away as a bucket in the cloud.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::time::Duration;

use crate::support::services::minio_url;

const STORE_DELAY: Duration = Duration::from_millis(30);

/// Starts a proxy to MinIO that holds back each request, and returns its URL.
pub fn slow_proxy() -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let minio = minio_url().replace("http://", "");
    std::thread::spawn(move || {
        for client in listener.incoming() {
            let client = client.unwrap();
            let store = TcpStream::connect(&minio).unwrap();
            client.set_nodelay(true).unwrap();
            store.set_nodelay(true).unwrap();
            let mut replies = store.try_clone().unwrap();
            let mut back = client.try_clone().unwrap();
            std::thread::spawn(move || {
                let _ = io::copy(&mut replies, &mut back);
                back.shutdown(Shutdown::Both)
            });
            std::thread::spawn(move || forward_late(client, store));
        }
    });
    url
}

fn forward_late(mut client: TcpStream, mut store: TcpStream) -> io::Result<()> {
    let mut buffer = [0; 16 << 10];
    loop {
        let length = client.read(&mut buffer)?;
        if length == 0 {
            return store.shutdown(Shutdown::Both);
        }
        let chunk = &buffer[..length];
        let methods = ["GET ", "HEAD ", "PUT ", "POST ", "DELETE "];
        if methods.iter().any(|method| chunk.starts_with(method.as_bytes())) {
            std::thread::sleep(STORE_DELAY);
        }
        store.write_all(chunk)?;
    }
}
