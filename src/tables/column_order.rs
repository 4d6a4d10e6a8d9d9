//! Declares the order of doubles in a footer so that older readers understand it.
//!
//! The `parquet` crate declares `IEEE_754_TOTAL_ORDER`, whatever order it is given. Polars 1.30 and
//! DataFusion 50 know only `TYPE_DEFINED_ORDER`, and call such a file corrupt.

use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::{ParquetMetaData, ParquetMetaDataWriter, RowGroupMetaData};
use parquet::file::statistics::{Statistics, ValueStatistics};

/// The two orders in Thrift's compact encoding: a union whose field 1 or 2 is an empty struct.
const TYPE_DEFINED_ORDER: [u8; 3] = [0x1c, 0, 0];
const IEEE_754_TOTAL_ORDER: [u8; 3] = [0x2c, 0, 0];

/// The orders are the last field. The end of the struct, the footer's length and `PAR1` follow.
const BYTES_AFTER_ORDERS: usize = 1 + 4 + 4;

/// The bytes that end a file, with every column in the order that its type defines.
pub fn footer_in_type_defined_order(metadata: ParquetMetaData) -> Result<Vec<u8>> {
    let columns = metadata.file_metadata().schema_descr().num_columns();
    let mut builder = metadata.into_builder();
    for row_group in builder.take_row_groups() {
        builder = builder.add_row_group(with_type_defined_statistics(row_group)?);
    }
    let mut footer = Vec::new();
    ParquetMetaDataWriter::new(&mut footer, &builder.build()).finish()?;

    let end = footer.len() - BYTES_AFTER_ORDERS;
    for order in footer[..end]
        .rchunks_exact_mut(TYPE_DEFINED_ORDER.len())
        .take(columns)
    {
        if *order != TYPE_DEFINED_ORDER && *order != IEEE_754_TOTAL_ORDER {
            return Err(ParquetError::General(
                "the footer does not end with its column orders".to_owned(),
            ));
        }
        order.copy_from_slice(&TYPE_DEFINED_ORDER);
    }
    Ok(footer)
}

fn with_type_defined_statistics(mut row_group: RowGroupMetaData) -> Result<RowGroupMetaData> {
    for column in row_group.columns_mut() {
        if let Some(Statistics::Double(doubles)) = column.statistics() {
            let statistics = type_defined_statistics(doubles);
            *column = column.clone().into_builder().set_statistics(statistics).build()?;
        }
    }
    Ok(row_group)
}

/// In this order NaN is no bound, and a bound of zero covers both of its signs.
fn type_defined_statistics(doubles: &ValueStatistics<f64>) -> Statistics {
    let nulls = doubles.null_count_opt();
    match (doubles.min_opt(), doubles.max_opt()) {
        (Some(&min), Some(&max)) if !min.is_nan() && !max.is_nan() => {
            let min = if min == 0.0 { -0.0 } else { min };
            let max = if max == 0.0 { 0.0 } else { max };
            Statistics::double(Some(min), Some(max), None, nulls, false)
        }
        _ => Statistics::double(None, None, None, nulls, false),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bounds(min: f64, max: f64) -> String {
        let given = ValueStatistics::new(Some(min), Some(max), None, Some(0), false);
        let Statistics::Double(doubles) = type_defined_statistics(&given) else {
            panic!("not the statistics of doubles");
        };
        format!("{:?} {:?}", doubles.min_opt(), doubles.max_opt())
    }

    #[test]
    fn a_bound_of_zero_covers_both_signs_and_nan_is_no_bound() {
        assert_eq!(bounds(-1.5, 2.0), "Some(-1.5) Some(2.0)");
        assert_eq!(bounds(0.0, 0.0), "Some(-0.0) Some(0.0)");
        assert_eq!(bounds(-0.0, -0.0), "Some(-0.0) Some(0.0)");
        assert_eq!(bounds(1.0, f64::NAN), "None None");
    }
}
