#![no_main]

use ocp_usage::harness::{self, Parsed};

libfuzzer_sys::fuzz_target!(|csv: &[u8]| {
    let records = harness::split(csv);
    if let Some(parsed) = Parsed::of(csv) {
        assert!(parsed.roll_up() < records);
        parsed.convert(tempfile::tempdir().unwrap().path()).unwrap();
    }
});
