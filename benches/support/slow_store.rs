//! A proxy to MinIO that holds back each request, and counts them.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use crate::support::services::minio_url;

const DELAY: Duration = Duration::from_millis(30);
const METHODS: [&str; 5] = ["GET ", "HEAD ", "PUT ", "POST ", "DELETE "];

#[derive(Default)]
struct Counts {
    requests: AtomicU64,
    /// The longest chain of requests in which each began after the one before had its answer.
    longest_chain: AtomicU64,
}

pub struct SlowStore {
    pub url: String,
    counts: Arc<Counts>,
}

impl SlowStore {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let minio = minio_url().replace("http://", "");
        let counts = Arc::new(Counts::default());
        let shared = counts.clone();
        std::thread::spawn(move || {
            for client in listener.incoming() {
                let connection = Arc::new(Connection {
                    client: client.unwrap(),
                    store: TcpStream::connect(&minio).unwrap(),
                    counts: shared.clone(),
                    chain: AtomicU64::new(0),
                });
                connection.client.set_nodelay(true).unwrap();
                connection.store.set_nodelay(true).unwrap();
                let replies = connection.clone();
                std::thread::spawn(move || {
                    let _ = replies.return_replies();
                    replies.client.shutdown(Shutdown::Both)
                });
                std::thread::spawn(move || {
                    let _ = connection.forward_late();
                    connection.store.shutdown(Shutdown::Both)
                });
            }
        });
        Self { url, counts }
    }

    pub fn requests(&self) -> u64 {
        self.counts.requests.load(Relaxed)
    }

    pub fn in_series(&self) -> u64 {
        self.counts.longest_chain.load(Relaxed)
    }
}

struct Connection {
    client: TcpStream,
    store: TcpStream,
    counts: Arc<Counts>,
    /// The length of the chain that ends with the request under way.
    chain: AtomicU64,
}

impl Connection {
    fn forward_late(&self) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let length @ 1.. = (&self.client).read(&mut buffer)? {
            let chunk = &buffer[..length];
            if METHODS.iter().any(|method| chunk.starts_with(method.as_bytes())) {
                self.counts.requests.fetch_add(1, Relaxed);
                self.chain
                    .store(self.counts.longest_chain.load(Relaxed) + 1, Relaxed);
                std::thread::sleep(DELAY);
            }
            (&self.store).write_all(chunk)?;
        }
        Ok(())
    }

    fn return_replies(&self) -> io::Result<()> {
        let mut buffer = [0; 16 << 10];
        while let length @ 1.. = (&self.store).read(&mut buffer)? {
            self.counts
                .longest_chain
                .fetch_max(self.chain.load(Relaxed), Relaxed);
            (&self.client).write_all(&buffer[..length])?;
        }
        Ok(())
    }
}
