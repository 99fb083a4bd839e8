//! `java.util.Base64`. Text that is not in canonical form is left to the library, which knows what to forgive.

use base64_simd::{Base64, Out};
use peaberry_runtime::Obj;
use peaberry_runtime::class::Reference;
use peaberry_vm::known::{KnownClass, KnownField};

use crate::routine::{Array, Output};

static ENCODER: KnownClass = KnownClass::new("java/util/Base64$Encoder");
static ENCODES_URL: KnownField<u8> = ENCODER.field("isURL");
static PADS: KnownField<u8> = ENCODER.field("doPadding");
static LINE_LENGTH: KnownField<i32> = ENCODER.field("linemax");
static SEPARATOR: KnownField<Reference> = ENCODER.field("newline");
static DECODER: KnownClass = KnownClass::new("java/util/Base64$Decoder");
static DECODES_URL: KnownField<u8> = DECODER.field("isURL");
static DECODES_MIME: KnownField<u8> = DECODER.field("isMIME");

builtins! {
    "java/util/Base64$Encoder" {
        writes "encode0([BII[B)I" => encode,
    }
    "java/util/Base64$Decoder" {
        writes "decode0([BII[B)I" => decode,
    }
}

fn coding(is_url: bool, pads: bool) -> &'static Base64 {
    match (is_url, pads) {
        (false, true) => &base64_simd::STANDARD,
        (false, false) => &base64_simd::STANDARD_NO_PAD,
        (true, true) => &base64_simd::URL_SAFE,
        (true, false) => &base64_simd::URL_SAFE_NO_PAD,
    }
}

fn encode(this: Obj, from: Array<u8>, start: i32, end: i32, to: Array<u8>) -> Option<i32> {
    let bytes = from.range(start, end.checked_sub(start)?).filter(|_| from.0 != to.0)?;
    let coding = coding(ENCODES_URL.get(this) != 0, PADS.get(this) != 0);
    let line = usize::try_from(LINE_LENGTH.get(this) / 4 * 3).ok().filter(|&line| line > 0).unwrap_or(usize::MAX);
    let mut output = Output::new(to, 0);
    for (nth, line) in bytes.chunks(line).enumerate() {
        if nth > 0 {
            output.push(Array::view(SEPARATOR.get(this)?)?)?;
        }
        output.push_with(coding.encoded_length(line.len()), |text| _ = coding.encode(line, Out::from_slice(text)))?;
    }
    Some(output.end)
}

/// What it has written when it declines, the library writes again.
fn decode(this: Obj, from: Array<u8>, start: i32, end: i32, to: Array<u8>) -> Option<i32> {
    let mut text = from.range(start, end.checked_sub(start)?).filter(|_| from.0 != to.0)?;
    let (is_url, has_lines) = (DECODES_URL.get(this) != 0, DECODES_MIME.get(this) != 0);
    let mut output = Output::new(to, 0);
    while !text.is_empty() {
        let mut piece = text;
        if has_lines && let Some(line_end) = memchr::memchr2(b'\r', b'\n', piece) {
            piece = &piece[..line_end];
        }
        text = &text[piece.len()..];
        if has_lines {
            text = text.trim_ascii_start();
        }
        let is_whole = piece.len().is_multiple_of(4);
        (is_whole || text.is_empty()).then_some(())?;
        let coding = coding(is_url, is_whole && text.is_empty());
        let decode = |bytes: &mut [u8]| coding.decode(piece, Out::from_slice(bytes)).ok().map(drop);
        output.push_with(coding.decoded_length(piece).ok()?, decode)??;
    }
    Some(output.end)
}
