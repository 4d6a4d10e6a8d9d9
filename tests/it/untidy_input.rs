//! Payloads that a person unpacked, edited and packed again.

use crate::support::lake::Lake;
use crate::support::payloads::{POD_HEADER, Upload, gzip, pod_csv, pod_row, tar};

fn clean_csv() -> String {
    pod_csv((20..28).map(|hour| pod_row(hour, "web", 1.5)))
}

fn with_csv(csv: impl Into<Vec<u8>>) -> Vec<u8> {
    Upload::new(1).file(csv).bytes()
}

fn in_folder(folder: &str) -> Vec<u8> {
    let members = Upload::new(1).file(clean_csv()).members().into_iter();
    let with_litter = members.flat_map(|(name, content)| {
        [
            (format!("{folder}._{name}"), vec![0, 5, 22, 7]),
            (format!("{folder}{name}"), content),
        ]
    });
    gzip(&tar(&[(folder.to_owned(), Vec::new())]
        .into_iter()
        .chain(with_litter)
        .collect::<Vec<_>>()))
}

#[test]
fn harmless_differences_give_the_same_tables() {
    let clean = clean_csv();
    let reference = Lake::new();
    reference.accept(&with_csv(clean.clone()));
    let members = Upload::new(1).file(clean.clone()).members();
    let marked_manifest = (
        members[1].0.clone(),
        [b"\xEF\xBB\xBF", &members[1].1[..]].concat(),
    );
    for (form, payload) in [
        ("./ before the names", in_folder("./")),
        ("a folder before the names", in_folder("my payload/")),
        (
            "several gzip members",
            tar(&members).chunks(700).flat_map(gzip).collect(),
        ),
        (
            "the manifest first, with a byte order mark",
            gzip(&tar(&[marked_manifest, members[0].clone()])),
        ),
        ("a byte order mark", with_csv(format!("\u{feff}{clean}"))),
        ("CRLF", with_csv(clean.replace('\n', "\r\n"))),
        (
            "blank lines",
            with_csv(format!("\n{}", clean.replace('\n', "\n\r\n  \n"))),
        ),
        (
            "rows of empty cells",
            with_csv(clean.replace('\n', &format!("\n{}\n", ",".repeat(19)))),
        ),
        (
            "header case and padding",
            with_csv(clean.replace(POD_HEADER, &POD_HEADER.to_uppercase().replace(',', " , "))),
        ),
        ("a space after every comma", with_csv(clean.replace(',', ", "))),
        ("no last newline", with_csv(clean.trim_end())),
        (
            "every cell quoted",
            with_csv(
                clean
                    .lines()
                    .map(|line| format!("\"{}\"\r\n", line.replace(',', "\",\"")))
                    .collect::<String>(),
            ),
        ),
        ("a trailing comma", with_csv(clean.replace('\n', ",\n"))),
        ("times without a zone", with_csv(clean.replace(" +0000 UTC", ""))),
        (
            "padded numbers with exponents",
            with_csv(clean.replace(",14400,", ", 1.44E+04 ,")),
        ),
    ] {
        let lake = Lake::new();
        assert_eq!(lake.accept(&payload).stderr, "", "{form}");
        assert_eq!(lake.objects().tables(), reference.objects().tables(), "{form}");
    }
}

#[test]
fn other_dialects_are_refused_by_name() {
    let clean = clean_csv();
    let utf16: Vec<u8> = format!("\u{feff}{clean}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    for (csv, cause) in [
        (clean.replace(',', ";").into_bytes(), "semicolons"),
        (clean.replace(',', "\t").into_bytes(), "tabs"),
        (clean.replace('\n', "\r").into_bytes(), "carriage return"),
        (clean.replace(",1.5,", ",\"1,5\",").into_bytes(), "decimal comma"),
        (utf16, "UTF-16"),
        (
            clean
                .replace("shop", "sh~p")
                .bytes()
                .map(|byte| if byte == b'~' { 0xF6 } else { byte })
                .collect(),
            "is not UTF-8",
        ),
        (format!("Usage for May\n\n{clean}").into_bytes(), "title"),
        (
            clean.replace("2026-05-3", "05/2026/3").into_bytes(),
            "is not a date and time such as",
        ),
        (
            clean
                .replace("pod_request_cpu_core_seconds", "request")
                .into_bytes(),
            "lacks pod_request_cpu_core_seconds",
        ),
        (
            clean.replace("node_role", "node").into_bytes(),
            "column node twice",
        ),
        (gzip(clean.as_bytes()), "compressed"),
    ] {
        let lake = Lake::new();
        lake.replay(&with_csv(csv.clone()), &[])
            .exits(1)
            .complains("report.0.csv")
            .complains(cause)
            .complains("none of its rows can be used");
        assert!(lake.objects().0.is_empty(), "{cause}");
        lake.accept(&Upload::new(2).file(csv).node_hours(0..1).bytes())
            .complains("warning")
            .complains(cause);
    }
}

#[test]
fn a_report_that_the_manifest_does_not_list_is_ignored_aloud() {
    let mut upload = Upload::new(1).hours(0..1);
    upload.files.extend([
        ("copy of report.csv".to_owned(), clean_csv().into()),
        ("notes.txt".to_owned(), b"hello".to_vec()),
    ]);
    let lake = Lake::new();
    assert_eq!(
        lake.accept(&upload.bytes())
            .complains("copy of report.csv: ignored")
            .stderr
            .lines()
            .count(),
        1
    );
    assert_eq!(lake.marks(), [(0, 1)]);
}
