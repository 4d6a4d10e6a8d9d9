#![no_main]

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

// The input is a tar, compressed here so that mutations get past the gzip checksum.
libfuzzer_sys::fuzz_target!(|tar: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let payload = folder.path().join("payload");
    let mut gzip = GzEncoder::new(std::fs::File::create(&payload).unwrap(), Compression::none());
    gzip.write_all(tar).unwrap();
    gzip.try_finish().unwrap();
    if let Err(reason) = ocp_usage::harness::unpack_payload(&payload, folder.path()) {
        assert!(
            !reason.contains(char::is_control) && !reason.contains("scratch disk"),
            "{reason}"
        );
    }
});
