//! A download server that misbehaves to order.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

pub const SIGNATURE: &str = "very-secret-signature";

#[derive(Clone)]
pub enum Answer {
    Whole,
    /// Without a length, so that the size is known only as it arrives.
    Unsized,
    Status(u16),
    RedirectTo(String),
    /// Half of the body, then the connection closes.
    Cut,
    /// Half of the body, then nothing until the client leaves or the answer is changed to `Whole`.
    Stall,
}

struct Served {
    body: Arc<Vec<u8>>,
    /// The last one repeats.
    answers: Vec<Answer>,
    requests: usize,
}

#[derive(Clone)]
pub struct Downloads {
    pub address: SocketAddr,
    served: Arc<Mutex<HashMap<String, Served>>>,
}

impl Downloads {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let downloads = Self {
            address: listener.local_addr().unwrap(),
            served: Arc::default(),
        };
        let server = downloads.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let server = server.clone();
                std::thread::spawn(move || server.answer(&stream));
            }
        });
        downloads
    }

    /// Serves `body` under a new URL, and returns that.
    pub fn serve(&self, body: Vec<u8>, answers: &[Answer]) -> String {
        let url = format!(
            "http://{}/{}?X-Amz-Signature={SIGNATURE}",
            self.address,
            super::unique("upload")
        );
        self.served.lock().unwrap().insert(
            url.clone(),
            Served {
                body: Arc::new(body),
                answers: answers.to_vec(),
                requests: 0,
            },
        );
        url
    }

    pub fn change(&self, url: &str, answer: Answer) {
        self.served.lock().unwrap().get_mut(url).unwrap().answers = vec![answer];
    }

    pub fn requests(&self, url: &str) -> usize {
        self.served.lock().unwrap()[url].requests
    }

    fn answer(&self, mut stream: &TcpStream) -> std::io::Result<()> {
        let head: Vec<String> = BufReader::new(stream)
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let Some(target) = head.first().and_then(|line| line.split(' ').nth(1)) else {
            return Ok(());
        };
        let url = format!("http://{}{target}", self.address);
        let (body, answer) = {
            let mut served = self.served.lock().unwrap();
            let served = served.get_mut(&url).unwrap();
            served.requests += 1;
            (
                served.body.clone(),
                served.answers[served.requests.min(served.answers.len()) - 1].clone(),
            )
        };
        let (status, header, sent) = match &answer {
            Answer::Whole => (200, format!("Content-Length: {}", body.len()), body.len()),
            Answer::Unsized => (200, "Content-Type: application/gzip".to_owned(), body.len()),
            Answer::Cut | Answer::Stall => (200, format!("Content-Length: {}", body.len()), body.len() / 2),
            Answer::Status(status) => (*status, "Content-Length: 0".to_owned(), 0),
            Answer::RedirectTo(target) => (302, format!("Location: {target}"), 0),
        };
        let head = format!("HTTP/1.1 {status} Whatever\r\nConnection: close\r\n{header}\r\n\r\n");
        stream.write_all(&[head.as_bytes(), &body[..sent]].concat())?;
        stream.set_read_timeout(Some(std::time::Duration::from_millis(20)))?;
        while matches!(answer, Answer::Stall)
            && stream
                .read(&mut [0])
                .is_err_and(|cause| cause.kind() == std::io::ErrorKind::WouldBlock)
        {
            if matches!(self.served.lock().unwrap()[&url].answers[..], [Answer::Whole]) {
                return stream.write_all(&body[sent..]);
            }
        }
        Ok(())
    }
}
