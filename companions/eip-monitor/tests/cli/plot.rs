use std::fs::File;
use std::io::BufReader;
use std::ops::Range;

use tempfile::TempDir;

use crate::support::program::{Run, eip_monitor};
use crate::support::{assert_contains, directory_with, names_in};

const FIRST_COLOUR: [u8; 3] = [0, 114, 178];
const SECOND_COLOUR: [u8; 3] = [230, 159, 0];
const INK: [u8; 3] = [40, 40, 40];
/// Below the legend and above the time labels.
const PLOT_ROWS: Range<usize> = 70..480;

fn plotted(files: &[(&str, &str)]) -> TempDir {
    let run = directory_with(files);
    eip_monitor("plot").arg(run.path()).finish().with_code(0);
    run
}

/// The columns in which at least `least` pixels of the plot have this colour.
fn columns(run: &TempDir, stem: &str, colour: [u8; 3], least: usize) -> Vec<usize> {
    let file = File::open(run.path().join(format!("plots/{stem}.png"))).unwrap();
    let mut reader = png::Decoder::new(BufReader::new(file)).read_info().unwrap();
    let mut pixels = vec![0; reader.output_buffer_size().unwrap()];
    let width = reader.next_frame(&mut pixels).unwrap().width as usize;
    let count = |x: usize| {
        PLOT_ROWS
            .filter(|y| pixels[(y * width + x) * 3..][..3] == colour)
            .count()
    };
    (0..width).filter(|&x| count(x) >= least).collect()
}

fn steady(seconds: impl IntoIterator<Item = u32>) -> String {
    seconds
        .into_iter()
        .map(|second| format!("2025-03-04T08:00:{second:02}Z 2.0\n"))
        .collect()
}

#[test]
fn equal_nodes_both_show_and_a_state_change_is_marked_at_its_time() {
    let nodes = format!("\"w1\"\n{0}\n\"w2\"\n{0}", steady(0..=40));
    let event = "\"w2\"\n2025-03-04T08:00:10Z status_change:Ready:NotReady\n";
    let run = plotted(&[
        ("data/ocp_eip_primary.dat", &nodes),
        ("data/status_event.dat", event),
    ]);
    assert_eq!(
        names_in(run.path().join("plots")),
        ["dashboard.png", "nodes_ocp_eip_primary.png"]
    );

    let line = columns(&run, "nodes_ocp_eip_primary", FIRST_COLOUR, 1);
    assert!(line.len() > 1000 && columns(&run, "nodes_ocp_eip_primary", SECOND_COLOUR, 1) == line);
    let marks = columns(&run, "nodes_ocp_eip_primary", INK, 100);
    let quarter = line[line.len() / 4];
    assert!(
        marks.len() == 1 && marks[0].abs_diff(quarter) <= 2,
        "{marks:?} should be near {quarter}"
    );
}

#[test]
fn an_outage_is_a_gap_in_the_line() {
    let run = plotted(&[("data/ocp_cpic_error.dat", &steady((0..=10).chain(30..=40)))]);
    let line = columns(&run, "ocp_cpic_error", FIRST_COLOUR, 1);
    let gaps = Vec::from_iter(
        line.windows(2)
            .map(|pair| pair[1] - pair[0])
            .filter(|&step| step > 1),
    );
    assert!(
        gaps.len() == 1 && gaps[0].abs_diff(line.len()) < 10,
        "{gaps:?} beside {} drawn",
        line.len()
    );
}

#[test]
fn one_sample_and_extreme_values_are_drawn() {
    for data in [
        "250304_080000 0",
        "0001-01-01T00:00:00Z -9e14\n9999-01-01T00:00:00Z 9e14",
    ] {
        let run = plotted(&[("data/cluster_summary_node_count.dat", data)]);
        assert!(
            !columns(&run, "cluster_summary_node_count", FIRST_COLOUR, 1).is_empty(),
            "{data}"
        );
    }
}

#[test]
fn plot_before_merge_says_what_to_do() {
    let run = directory_with(&[("logs/ocp_cpic_error.log", &steady(0..2))]);
    assert_contains(
        eip_monitor("plot").arg(run.path()).finish().with_code(3).stderr,
        "eip-monitor merge",
    );
}
