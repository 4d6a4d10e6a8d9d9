//! Parquet's hybrid encoding of small numbers, as runs or as packed bits.

/// Writes the values as all runs or all packed bits, whichever is smaller.
pub fn write_hybrid(values: &[u32], width: u32, out: &mut Vec<u8>) {
    let runs = 1 + values
        .iter()
        .zip(&values[1..])
        .filter(|(value, next)| value != next)
        .count();
    let bits_as_runs = runs * (1 + width.div_ceil(8) as usize) * 8;
    let bits_packed = values.len() * width as usize;
    if bits_as_runs <= bits_packed {
        for run in values.chunk_by(|value, next| value == next) {
            write_run(run[0], run.len(), width, out);
        }
        return;
    }
    // Some readers unpack a whole run at once, and expect no more than 63 groups of 8 in it.
    for values in values.chunks(63 * 8) {
        let groups = values.len().div_ceil(8);
        write_varint(groups << 1 | 1, out);
        let end = out.len() + groups * width as usize;
        let mut bits = 0u64;
        let mut filled = 0;
        for &value in values {
            bits |= u64::from(value) << filled;
            filled += width;
            if filled >= 32 {
                out.extend_from_slice(&(bits as u32).to_le_bytes());
                bits >>= 32;
                filled -= 32;
            }
        }
        out.extend_from_slice(&bits.to_le_bytes());
        out.resize(end, 0);
    }
}

pub fn write_run(value: u32, length: usize, width: u32, out: &mut Vec<u8>) {
    write_varint(length << 1, out);
    out.extend_from_slice(&value.to_le_bytes());
    out.truncate(out.len() - 4 + width.div_ceil(8) as usize);
}

fn write_varint(mut value: usize, out: &mut Vec<u8>) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}
