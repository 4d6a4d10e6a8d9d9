#![no_main]

use ocp_usage::harness;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if harness::is_manifest(bytes) || harness::is_announcement(bytes) {
        assert!(bytes.contains(&b'{') || bytes.contains(&b'['));
    }
});
