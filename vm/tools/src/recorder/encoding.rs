//! Numbers, strings and records as a recording has them.

/// Seven bits to a byte, the lowest first. The ninth byte has eight.
pub fn number(out: &mut Vec<u8>, number: u64) {
    let mut rest = number;
    for _ in 0..8 {
        if rest < 0x80 {
            break;
        }
        out.push(rest as u8 | 0x80);
        rest >>= 7;
    }
    out.push(rest as u8);
}

pub fn numbers<const N: usize>(out: &mut Vec<u8>, all: [u64; N]) {
    all.into_iter().for_each(|each| number(out, each));
}

pub fn text(out: &mut Vec<u8>, text: Option<&str>) {
    const NULL: u8 = 0;
    const UTF_8: u8 = 3;
    out.push(if text.is_some() { UTF_8 } else { NULL });
    if let Some(text) = text {
        number(out, text.len() as u64);
        out.extend(text.as_bytes());
    }
}

/// For a Java string, which may have lone surrogates.
pub fn units(out: &mut Vec<u8>, units: &[u16]) {
    const CHARACTERS: u8 = 4;
    out.push(CHARACTERS);
    number(out, units.len() as u64);
    units.iter().for_each(|&unit| number(out, unit.into()));
}

/// A record starts with its size, which counts itself.
pub fn record(out: &mut Vec<u8>, body: &[u8]) {
    let size = (1..9).map(|width| body.len() + width).zip(1..).find(|(size, width)| size >> (7 * width) == 0);
    number(out, size.expect("no record is that large").0 as u64);
    out.extend(body);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_sizes_at_their_edges() {
        let encoded = |value| {
            let mut out = Vec::new();
            number(&mut out, value);
            out
        };
        assert_eq!([encoded(127), encoded(128), encoded(u64::MAX)], [vec![127], vec![0x80, 1], vec![0xFF; 9]]);
        for length in [0, 126, 127, 128, 16381, 16382, 16383] {
            let mut out = Vec::new();
            record(&mut out, &vec![0; length]);
            assert!(out.starts_with(&encoded(out.len() as u64)), "{length}");
        }
    }
}
