//! Checksums and the SHA family, through libraries that choose instructions by the processor that they find.

use peaberry_runtime::Obj;
use peaberry_runtime::class::Reference;
use peaberry_runtime::object::Primitive;
use peaberry_vm::known::{KnownClass, KnownField};

use crate::routine::Array;

static SHA1: KnownClass = KnownClass::new("sun/security/provider/SHA");
static SHA256: KnownClass = KnownClass::new("sun/security/provider/SHA2");
static SHA512: KnownClass = KnownClass::new("sun/security/provider/SHA5");
static SHA1_STATE: KnownField<Reference> = SHA1.field("state");
static SHA256_STATE: KnownField<Reference> = SHA256.field("state");
static SHA512_STATE: KnownField<Reference> = SHA512.field("state");

builtins! {
    "java/util/zip/CRC32" {
        reads "update(II)I" => |crc: i32, byte: i32| crc32(crc, &[byte as u8]),
        reads "updateBytes0(I[BII)I" => |crc: i32, bytes: Array<u8>, start: i32, count: i32| {
            crc32(crc, bytes.range(start, count)?)
        },
        reads "updateByteBuffer0(IJII)I" => |crc: i32, address: i64, start: i32, count: i32| {
            of_buffer(crc32, crc, address, start, count)
        },
    }
    "java/util/zip/CRC32C" {
        reads "updateBytes(I[BII)I" => |crc: i32, bytes: Array<u8>, start: i32, end: i32| {
            crc32c(crc, bytes.range(start, end.checked_sub(start)?)?)
        },
        reads "updateDirectByteBuffer(IJII)I" => |crc: i32, address: i64, start: i32, end: i32| {
            of_buffer(crc32c, crc, address, start, end.checked_sub(start)?)
        },
    }
    "java/util/zip/Adler32" {
        reads "updateBytes(I[BII)I" => |sum: i32, bytes: Array<u8>, start: i32, count: i32| {
            adler32(sum, bytes.range(start, count)?)
        },
        reads "updateByteBuffer(IJII)I" => |sum: i32, address: i64, start: i32, count: i32| {
            of_buffer(adler32, sum, address, start, count)
        },
    }
    "sun/security/provider/SHA" {
        writes "implCompress0([BI)V" => |this: Obj, bytes: Array<u8>, start: i32| {
            compress(SHA1_STATE.get(this)?, bytes, start, sha1::block_api::compress)
        },
    }
    "sun/security/provider/SHA2" {
        writes "implCompress0([BI)V" => |this: Obj, bytes: Array<u8>, start: i32| {
            compress(SHA256_STATE.get(this)?, bytes, start, sha2::block_api::compress256)
        },
    }
    "sun/security/provider/SHA5" {
        writes "implCompress0([BI)V" => |this: Obj, bytes: Array<u8>, start: i32| {
            compress(SHA512_STATE.get(this)?, bytes, start, sha2::block_api::compress512)
        },
    }
}

fn crc32(crc: i32, bytes: &[u8]) -> Option<i32> {
    let mut hasher = crc32fast::Hasher::new_with_initial(crc as u32);
    hasher.update(bytes);
    Some(hasher.finalize() as i32)
}

/// The library keeps the register, which is the complement of the checksum.
fn crc32c(register: i32, bytes: &[u8]) -> Option<i32> {
    Some(!crc32c::crc32c_append(!register as u32, bytes) as i32)
}

fn adler32(sum: i32, bytes: &[u8]) -> Option<i32> {
    let mut hasher = simd_adler32::Adler32::from_checksum(sum as u32);
    hasher.write(bytes);
    Some(hasher.finish() as i32)
}

/// Carries a checksum over a part of a direct buffer.
fn of_buffer(update: fn(i32, &[u8]) -> Option<i32>, sum: i32, address: i64, start: i32, count: i32) -> Option<i32> {
    let count = usize::try_from(count).ok().filter(|&count| count > 0)?;
    // SAFETY: the buffer has checked the range and is kept alive by its caller. A checksum holds nothing to drop.
    unsafe {
        let bytes = std::slice::from_raw_parts((address + i64::from(start)) as *const u8, count);
        peaberry_platform::signals::attempt(|| update(sum, bytes))?
    }
}

/// Mixes one block into the state.
fn compress<T: Primitive, const WORDS: usize, const BLOCK: usize>(
    state: Obj,
    bytes: Array<u8>,
    start: i32,
    function: fn(&mut [T; WORDS], &[[u8; BLOCK]]),
) -> Option<()> {
    let block = bytes.range(start, BLOCK as i32)?.as_chunks().0;
    let mut words = state.elements().first_chunk::<WORDS>()?.each_ref().map(std::cell::Cell::get);
    function(&mut words, block);
    state.write_elements(0, &words);
    Some(())
}
