//! Streams a summary's file into the table `staged`.

use std::io::Write;
use std::sync::Arc;

use bytes::Bytes;
use futures::SinkExt;
use tokio::sync::mpsc;
use tokio_postgres::Client;

use super::Failure;
use crate::base::error::Error;
use crate::base::threads::blocking;
use crate::tables::summary as table;
use crate::tables::values::Value;
use crate::tables::{Rows, RowsFile};

pub async fn stage(client: &Client, file: Arc<RowsFile>) -> Result<(), Failure> {
    let (sender, mut chunks) = mpsc::channel(2);
    let encoding = blocking(move || {
        let columns = table::COLUMNS;
        file.read(columns, |rows| {
            sender
                .blocking_send(encode(rows, columns.len()))
                .map_err(|_| Error::crashed("copying stopped".to_owned()))
        })
    });
    let sending = async move {
        let mut sink = std::pin::pin!(client.copy_in("COPY staged FROM STDIN").await?);
        while let Some(chunk) = chunks.recv().await {
            sink.send(chunk).await?;
        }
        sink.finish().await
    };
    let (encoded, sent) = tokio::join!(encoding, sending);
    sent?;
    Ok(encoded?)
}

/// In the text format of `COPY`.
fn encode(rows: &Rows, columns: usize) -> Bytes {
    let mut out = Vec::new();
    let mut previous = vec![0..0; columns];
    for row in 0..rows.count {
        for (column, previous) in previous.iter_mut().enumerate() {
            let start = out.len();
            if rows.repeats(column, row) {
                out.extend_from_within(previous.clone())
            } else {
                write_value(rows.value(column, row), &mut out)
            }
            *previous = start..out.len();
            out.push(if column + 1 == columns { b'\n' } else { b'\t' });
        }
    }
    out.into()
}

fn write_value(value: Value, out: &mut Vec<u8>) {
    let written = match value {
        Value::Null => out.write_all(b"\\N"),
        Value::Date(day) => write!(out, "{day}"),
        Value::Integer(number) => write!(out, "{number}"),
        Value::Double(number) => write!(out, "{number}"),
        Value::Money(amount) => write!(out, "{amount}"),
        Value::Text(text) => text.bytes().try_for_each(|byte| match byte {
            b'\\' | b'\t' | b'\n' | b'\r' | 0 => write!(out, "\\{byte:03o}"),
            _ => out.write_all(&[byte]),
        }),
    };
    written.expect("writing to memory cannot fail");
}
