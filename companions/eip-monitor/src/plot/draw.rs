//! Turns a picture into PNG bytes, with an embedded font so that no system font is needed.

use std::error::Error;

use plotters::coord::Shift;
use plotters::prelude::*;

use super::axis::{Axis, seconds};
use super::line::Line;
use super::{Mark, Panel, Picture, extremes};
use crate::text::shorten;

type Area<'a> = DrawingArea<BitMapBackend<'a>, Shift>;
type Drawn<T = ()> = Result<T, Box<dyn Error>>;
type Pixel = (i32, i32);

const FONT: &str = "sans-serif";
const ROW: u32 = 22;
const TITLE_HEIGHT: u32 = 42;
const INDENT: i32 = 70;
const MOST_MARKS_LISTED: usize = 12;
const INK: RGBColor = RGBColor(40, 40, 40);
const GRID: RGBColor = RGBColor(228, 228, 228);
const UNNAMED: RGBColor = RGBColor(190, 190, 190);
/// Mostly Okabe and Ito's colours, which stay distinct under colour blindness.
const COLOURS: [RGBColor; 8] = [
    RGBColor(0, 114, 178),
    RGBColor(230, 159, 0),
    RGBColor(204, 51, 17),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(86, 180, 233),
    RGBColor(51, 34, 136),
    RGBColor(153, 153, 51),
];

pub fn render(picture: &Picture) -> Drawn<Vec<u8>> {
    plotters::style::register_font(FONT, FontStyle::Normal, dejavu::sans::regular())
        .map_err(|_| "the embedded font is damaged")?;
    let count = picture.panels.len();
    let (columns, width, panel_height) = if count == 1 {
        (1, 1200, 520)
    } else {
        (2, 1800, 420)
    };
    let rows = count.div_ceil(columns);
    let footer = footer(picture);
    let panels_height = panel_height * rows as u32;
    let height = panels_height + ROW * (footer.len() as u32 + 1);

    let mut pixels = vec![u8::MAX; (width * height * 3) as usize];
    {
        let canvas = BitMapBackend::with_buffer(&mut pixels, (width, height)).into_drawing_area();
        let (above, below) = canvas.split_vertically(panels_height);
        for (area, panel) in above.split_evenly((rows, columns)).iter().zip(&picture.panels) {
            draw_panel(&canvas, area, panel, picture)?;
        }
        for (row, text) in (0..).zip(&footer) {
            below.draw_text(text, &font(16), (INDENT, 10 + row * ROW as i32))?;
        }
        canvas.present()?;
    }

    let mut png = Vec::new();
    let mut encoder = png::Encoder::new(&mut png, width, height);
    encoder.set_color(png::ColorType::Rgb);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&pixels)?;
    writer.finish()?;
    Ok(png)
}

fn font(size: u32) -> TextStyle<'static> {
    (FONT, size).into_font().color(&INK)
}

fn footer(picture: &Picture) -> Vec<String> {
    let when = |time: jiff::Timestamp| time.strftime("%Y-%m-%d %H:%M:%S").to_string();
    let mut lines = vec![format!(
        "{} to {} UTC.",
        when(picture.span.0),
        when(picture.span.1)
    )];
    if picture.panels.iter().any(|panel| panel.lines.len() > 1) {
        lines[0] += " Lines are offset by a few pixels so that none hides another.";
    }
    if !picture.marks.is_empty() {
        lines[0] += " Dashes mark node state changes:";
    }
    let listed = (1..=MOST_MARKS_LISTED).zip(picture.marks);
    lines.extend(
        listed.map(|(number, mark)| format!("[{number}]  {}  {}", when(mark.time), shorten(&mark.text, 110))),
    );
    if picture.marks.len() > MOST_MARKS_LISTED {
        lines.push(format!(
            "and {} more, listed in status_event.dat",
            picture.marks.len() - MOST_MARKS_LISTED
        ));
    }
    lines
}

fn draw_panel(canvas: &Area, area: &Area, panel: &Panel, picture: &Picture) -> Drawn {
    area.draw_text(&panel.title, &font(22), (INDENT, 18))?;
    let (named, unnamed) = by_interest(&panel.lines);
    let mut legend: Vec<_> = named
        .iter()
        .map(|line| shorten(&line.label, 63))
        .zip(COLOURS)
        .collect();
    legend.extend((!unnamed.is_empty()).then(|| (format!("{} more nodes", unnamed.len()), UNNAMED)));
    legend.retain(|(label, _)| *label != panel.title);
    let legend_height = draw_legend(&area.margin(TITLE_HEIGHT, 0, INDENT, 20), &legend)?;

    let time = Axis::time(picture.span);
    let values = panel.lines.iter().flat_map(|line| <[f64; 2]>::from(line.range()));
    let mut chart = ChartBuilder::on(area)
        .margin_top(TITLE_HEIGHT + legend_height)
        .margin_right(45)
        .x_label_area_size(34)
        .y_label_area_size(INDENT)
        .build_cartesian_2d(time.clone(), Axis::counts(extremes(values).unwrap_or_default()))?;
    chart
        .configure_mesh()
        .bold_line_style(GRID)
        .label_style(font(15))
        .x_label_formatter(&|&seconds| time.time_label(seconds))
        .y_label_formatter(&|&count| {
            if count.abs() < 1e6 {
                format!("{count}")
            } else {
                format!("{count:e}")
            }
        })
        .draw()?;

    let pixel = |&(time, value): &(jiff::Timestamp, f64)| chart.backend_coord(&(seconds(time), value));
    let heights = chart.plotting_area().get_pixel_range().1;
    draw_marks(canvas, picture.marks, |mark| pixel(&(mark.time, 0.0)).0, heights)?;

    let draw_line = |line: &Line, shift: i32, colour: RGBColor| {
        line.stretches.iter().try_for_each(|stretch| {
            let points: Vec<_> = stretch.iter().map(pixel).map(|(x, y)| (x, y + shift)).collect();
            draw_steps(canvas, &points, colour)
        })
    };
    unnamed.iter().try_for_each(|line| draw_line(line, 0, UNNAMED))?;
    for ((index, line), colour) in (0..).zip(&named).zip(COLOURS) {
        // Nodes often hold equal counts, so each line is moved by its own multiple of the width.
        draw_line(line, 2 * index + 1 - named.len() as i32, colour)?;
    }
    Ok(())
}

/// When colours run out, they go to the lines that moved most, and then to the highest.
fn by_interest<'a>(lines: &[&'a Line]) -> (Vec<&'a Line>, Vec<&'a Line>) {
    let mut named = lines.to_vec();
    if named.len() <= COLOURS.len() {
        return (named, Vec::new());
    }
    named.sort_by_cached_key(|line| {
        let (low, high) = line.range();
        std::cmp::Reverse(((high - low) as i64, high as i64))
    });
    let unnamed = named.split_off(COLOURS.len());
    named.sort_by_key(|line| &line.label);
    (named, unnamed)
}

/// Returns the height that it took.
fn draw_legend(area: &Area, entries: &[(String, RGBColor)]) -> Drawn<u32> {
    const SWATCH: i32 = 18;
    let mut x = 0;
    let mut y = 0;
    for (label, colour) in entries {
        let width = SWATCH + 6 + area.estimate_text_size(label, &font(15))?.0 as i32;
        if x > 0 && x + width > area.dim_in_pixel().0 as i32 {
            (x, y) = (0, y + ROW as i32);
        }
        area.draw(&Rectangle::new(
            [(x, y + 4), (x + SWATCH, y + 9)],
            colour.filled(),
        ))?;
        area.draw_text(label, &font(15), (x + SWATCH + 6, y + 4))?;
        x += width + 20;
    }
    Ok(y as u32 + ROW)
}

/// A count holds until the next sample, so the line runs level and then jumps.
fn draw_steps(canvas: &Area, points: &[Pixel], colour: RGBColor) -> Drawn {
    let bar = |(x0, y0): Pixel, (x1, y1): Pixel| {
        let corners = [(x0.min(x1) - 1, y0.min(y1) - 1), (x0.max(x1) + 1, y0.max(y1) + 1)];
        canvas.draw(&Rectangle::new(corners, colour.filled()))
    };
    if let [only] = points {
        canvas.draw(&Circle::new(*only, 3, colour.filled()))?;
    }
    for pair in points.windows(2) {
        let corner = (pair[1].0, pair[0].1);
        bar(pair[0], corner)?;
        bar(corner, pair[1])?;
    }
    Ok(())
}

fn draw_marks(
    canvas: &Area,
    marks: &[Mark],
    x_of: impl Fn(&Mark) -> i32,
    heights: std::ops::Range<i32>,
) -> Drawn {
    const LABEL_WIDTH: i32 = 48;
    const LABEL_HEIGHT: i32 = 16;
    let mut columns: Vec<i32> = marks.iter().map(x_of).collect();
    let mut labelled = 0;
    while labelled < columns.len().min(MOST_MARKS_LISTED) {
        // Marks too close for a label each share one.
        let x = columns[labelled];
        let shared = columns[labelled..].partition_point(|&next| next < x + LABEL_WIDTH);
        let first = labelled + 1;
        let last = labelled + shared;
        let label = if first == last {
            format!("[{first}]")
        } else {
            format!("[{first}-{last}]")
        };
        canvas.draw_text(&label, &font(14), (x - 8, heights.start + 4))?;
        labelled = last;
    }
    columns.dedup();
    for x in columns {
        for y in (heights.start + LABEL_HEIGHT..heights.end).step_by(9) {
            canvas.draw(&PathElement::new([(x, y), (x, (y + 4).min(heights.end))], INK))?;
        }
    }
    Ok(())
}
