use tempfile::TempDir;

use crate::support::program::{Finished, Run, eip_monitor};
use crate::support::{assert_contains, directory_with, names_in, read};

fn merge(run: &TempDir) -> Finished {
    eip_monitor("merge").arg(run.path()).finish()
}

fn data(run: &TempDir, stem: &str) -> String {
    read(run.path().join(format!("data/{stem}.dat")))
}

#[test]
fn whole_numbers_gain_a_decimal_and_times_become_utc() {
    let log =
        "\u{feff}2025-03-04T09:00:00+01:00 10\r\n250304_080001\t-1\r\n\r\n990304_080000  2.3333333333333335";
    let run = directory_with(&[("logs/ocp_eips_unassigned.log", log)]);
    merge(&run).with_code(0);
    let expected =
        "2025-03-04T08:00:00Z 10.0\n2025-03-04T08:00:01Z -1.0\n2099-03-04T08:00:00Z 2.3333333333333335\n";
    assert_eq!(data(&run, "ocp_eips_unassigned"), expected);
    assert_eq!(read(run.path().join("logs/ocp_eips_unassigned.log")), log);
}

#[test]
fn repeated_blocks_are_joined_and_headerless_files_take_the_node_from_their_name() {
    let blocks = "\"w2\"\n250304_080000 status_change:Ready:NotReady\n\n\
                  \"w1\"\n250304_080001 status_change:Ready:NotReady\n\n\
                  \"w2\"\n250304_080002 status_change:NotReady:Ready\n";
    let run = directory_with(&[
        ("logs/status_event.log", blocks),
        (
            "logs/w3_status_event_event.log",
            "250304_080003 status_change:Ready:SchedulingDisabled\n",
        ),
        ("logs/w1.example.com_ocp_cpic_success.log", "250304_080000 2\n"),
    ]);
    merge(&run).with_code(0);
    assert_eq!(
        data(&run, "status_event"),
        "\"w1\"\n2025-03-04T08:00:01Z status_change:Ready:NotReady\n\n\
         \"w2\"\n2025-03-04T08:00:00Z status_change:Ready:NotReady\n\
         2025-03-04T08:00:02Z status_change:NotReady:Ready\n\n\
         \"w3\"\n2025-03-04T08:00:03Z status_change:Ready:SchedulingDisabled\n"
    );
    assert_eq!(
        data(&run, "w1.example.com_ocp_cpic_success"),
        "\"w1.example.com\"\n2025-03-04T08:00:00Z 2.0\n"
    );
}

#[test]
fn a_file_of_several_nodes_is_split_and_not_taken_for_the_cluster() {
    let run = directory_with(&[(
        "ocp_cpic_error.log",
        "\"w1\"\n250304_080000 1\n\n\"w2\"\n250304_080000 2\n",
    )]);
    merge(&run).with_code(0);
    let expected = [
        "status_event.dat",
        "w1_ocp_cpic_error.dat",
        "w2_ocp_cpic_error.dat",
    ];
    assert_eq!(names_in(run.path().join("data")), expected);
}

#[test]
fn bad_lines_are_counted_and_never_given_to_the_wrong_node() {
    let log = "\"w1\"\n250304_080000 1\n250304_080001 NaN\n250304_080002 1e999\n251304_080003 1\n\
               2025-03-04T08:00:04 1\n250304_080005\n250304_080006 1 2\n250304_080007 7\n\
               \"../w2\"\n250304_080008 8\n\"\n";
    let run = directory_with(&[("logs/w1_azure_eips.log", log), ("logs/notes.log", "hello")]);
    let finished = merge(&run).with_code(0);
    assert_eq!(
        data(&run, "w1_azure_eips"),
        "\"w1\"\n2025-03-04T08:00:00Z 1.0\n2025-03-04T08:00:07Z 7.0\n"
    );
    assert_contains(
        &finished.stderr,
        "lines skipped: 9; the first is line 3: \"NaN\" is not a number",
    );
    assert_contains(&finished.stderr, "notes.log: no series has this name");
    assert_contains(&finished.stdout, "lines skipped: 9");
}

#[test]
fn nothing_to_merge_is_an_error() {
    assert_contains(merge(&directory_with(&[])).with_code(3).stderr, "found no logs");
    let garbage = directory_with(&[("logs/ocp_cpic_error.log", "garbage")]);
    assert_contains(merge(&garbage).with_code(3).stderr, "found no usable log line");
    assert_eq!(names_in(&garbage), ["logs"]);
}
