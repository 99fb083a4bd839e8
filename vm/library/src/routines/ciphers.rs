//! The modes of AES, GHASH and ChaCha20, through RustCrypto, which chooses instructions by the processor that it finds.
//!
//! The key is expanded at each call, so that no copy of it outlives the Java object's.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit, StreamCipher,
    StreamCipherSeek,
};
use aes::{Aes128, Aes192, Aes256, Block};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use peaberry_runtime::Obj;
use peaberry_runtime::class::Reference;
use peaberry_vm::known::{KnownClass, KnownField};

use crate::routine::{Array, Output};

type Bytes<'s> = Array<'s, u8>;

static AES: KnownClass = KnownClass::new("com/sun/crypto/provider/AESCrypt");
static KEY: KnownField<Reference> = AES.field("lastKey");
static MODE: KnownClass = KnownClass::new("com/sun/crypto/provider/FeedbackCipher");
static BLOCK_CIPHER: KnownField<Reference> = MODE.field("embeddedCipher");
static CBC: KnownClass = KnownClass::new("com/sun/crypto/provider/CipherBlockChaining");
static PREVIOUS_BLOCK: KnownField<Reference> = CBC.field("r");
static CTR: KnownClass = KnownClass::new("com/sun/crypto/provider/CounterMode");
static COUNTER: KnownField<Reference> = CTR.field("counter");
static KEY_STREAM: KnownField<Reference> = CTR.field("encryptedCounter");
static KEY_STREAM_USED: KnownField<i32> = CTR.field("used");

/// A routine that runs a mode with the AES of the key's length.
macro_rules! with_aes {
    ($mode:ident) => {
        |this: Obj, from: Bytes, start: i32, count: i32, to: Bytes, at: i32| {
            let job = Job::new(this, from, start, count, to, at)?;
            match job.key.len() {
                16 => $mode::<Aes128>(job),
                24 => $mode::<Aes192>(job),
                _ => $mode::<Aes256>(job),
            }
            .map(|()| count)
        }
    };
}

builtins! {
    "com/sun/crypto/provider/ElectronicCodeBook" {
        writes "implECBEncrypt([BII[BI)I" => with_aes!(encrypt_ecb),
        writes "implECBDecrypt([BII[BI)I" => with_aes!(decrypt_ecb),
    }
    "com/sun/crypto/provider/CipherBlockChaining" {
        writes "implEncrypt([BII[BI)I" => with_aes!(encrypt_cbc),
        writes "implDecrypt([BII[BI)I" => with_aes!(decrypt_cbc),
    }
    "com/sun/crypto/provider/CounterMode" {
        writes_fields "implCrypt([BII[BI)I" => with_aes!(apply_ctr),
    }
    "com/sun/crypto/provider/GHASH" {
        writes "processBlocks([BII[J[J)V" => ghash,
    }
    "com/sun/crypto/provider/ChaCha20Cipher" {
        writes "implChaCha20Block([I[B)I" => chacha20_key_stream,
    }
}

const BLOCK: usize = 16;

trait Aes: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit {}

impl<C: BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt + KeyInit> Aes for C {}

/// One call of a mode, with its ranges checked.
struct Job<'s> {
    mode: Obj<'s>,
    key: &'s [u8],
    from: Bytes<'s>,
    start: i32,
    left: usize,
    output: Output<'s>,
}

impl<'s> Job<'s> {
    fn new(mode: Obj<'s>, from: Bytes<'s>, start: i32, count: i32, to: Bytes<'s>, at: i32) -> Option<Self> {
        let cipher = BLOCK_CIPHER.get(mode).filter(|cipher| AES.is(cipher.class()) && KEY.exists())?;
        let left = from.range(start, count).and(to.range(at, count))?.len();
        // There the result depends on how much is read at a time.
        let overtakes_input = from.0 == to.0 && start < at && at < start + count;
        let key = Array::view(KEY.get(cipher)?).filter(|_| !overtakes_input)?;
        Some(Self { mode, key, from, start, left, output: Output::new(to, at) })
    }

    /// Passes the next bytes through a buffer, since input and output may be one array.
    fn transform(&mut self, count: usize, mut change: impl FnMut(&mut [u8])) -> Option<()> {
        if count == 0 {
            return Some(());
        }
        let (mut buffer, rest) = ([0; 128 * BLOCK], self.left - count);
        while self.left > rest {
            let piece = &mut buffer[..(self.left - rest).min(128 * BLOCK)];
            piece.copy_from_slice(self.from.range(self.start, piece.len() as i32)?);
            change(piece);
            self.output.push(piece)?;
            self.start += piece.len() as i32;
            self.left -= piece.len();
        }
        Some(())
    }

    fn transform_blocks(&mut self, mut change: impl FnMut(&mut [Block])) -> Option<()> {
        self.left.is_multiple_of(BLOCK).then_some(())?;
        self.transform(self.left, |piece| change(Block::slice_as_chunks_mut(piece).0))
    }
}

fn block_in(array: Obj) -> Option<[u8; BLOCK]> {
    Array::view(array)?.try_into().ok()
}

fn encrypt_ecb<C: Aes>(mut job: Job) -> Option<()> {
    let cipher = C::new_from_slice(job.key).ok()?;
    job.transform_blocks(|blocks| cipher.encrypt_blocks(blocks))
}

fn decrypt_ecb<C: Aes>(mut job: Job) -> Option<()> {
    let cipher = C::new_from_slice(job.key).ok()?;
    job.transform_blocks(|blocks| cipher.decrypt_blocks(blocks))
}

fn encrypt_cbc<C: Aes>(mut job: Job) -> Option<()> {
    let previous = PREVIOUS_BLOCK.get(job.mode)?;
    let mut mode = cbc::Encryptor::<C>::new_from_slices(job.key, &block_in(previous)?).ok()?;
    job.transform_blocks(|blocks| {
        mode.encrypt_blocks(blocks);
        previous.write_elements(0, &blocks[blocks.len() - 1].0);
    })
}

fn decrypt_cbc<C: Aes>(mut job: Job) -> Option<()> {
    let previous = PREVIOUS_BLOCK.get(job.mode)?;
    let mut mode = cbc::Decryptor::<C>::new_from_slices(job.key, &block_in(previous)?).ok()?;
    job.transform_blocks(|blocks| {
        previous.write_elements(0, &blocks[blocks.len() - 1].0);
        mode.decrypt_blocks(blocks);
    })
}

/// The object keeps the last block of the key stream, of which a call may use only a part.
fn apply_ctr<C: Aes>(mut job: Job) -> Option<()> {
    let (counter, kept) = (COUNTER.get(job.mode)?, KEY_STREAM.get(job.mode)?);
    let (first, mut stream) = (block_in(counter)?, block_in(kept)?);
    let mut used = usize::try_from(KEY_STREAM_USED.get(job.mode)).ok().filter(|&used| used <= BLOCK)?;
    let mut mode = ctr::Ctr128BE::<C>::new_from_slices(job.key, &first).ok()?;
    let mix = |piece: &mut [u8], stream: &[u8]| piece.iter_mut().zip(stream).for_each(|(byte, key)| *byte ^= key);

    let head = job.left.min(BLOCK - used);
    job.transform(head, |piece| mix(piece, &stream[used..]))?;
    used += head;
    let blocks = job.left.div_ceil(BLOCK);
    job.transform(job.left / BLOCK * BLOCK, |piece| mode.apply_keystream(piece))?;
    if job.left > 0 {
        (stream, used) = ([0; BLOCK], job.left);
        mode.apply_keystream(&mut stream);
        job.transform(used, |piece| mix(piece, &stream))?;
        kept.write_elements(0, &stream);
    }
    counter.write_elements(0, &u128::from_be_bytes(first).wrapping_add(blocks as u128).to_be_bytes());
    KEY_STREAM_USED.set(job.mode, used as i32);
    Some(())
}

/// The library keeps the state and the key as two big-endian halves each.
fn ghash(data: Bytes, start: i32, blocks: i32, state: Array<u64>, key: Array<u64>) -> Option<()> {
    let whole = |halves: &[u64]| halves.first_chunk().map(|&[high, low]| u128::from(high) << 64 | u128::from(low));
    let (first, rest) = data.range(start, blocks.checked_mul(BLOCK as i32)?)?.split_first_chunk()?;
    let mut hash = GHash::new(&whole(key.all())?.to_be_bytes().into());
    // Each step begins by adding the block to the state, so this goes on from the library's state.
    hash.update(&[(u128::from_be_bytes(*first) ^ whole(state.all())?).to_be_bytes().into()]);
    hash.update(Block::slice_as_chunks(rest).0);
    let result = u128::from_be_bytes(hash.finalize().into());
    state.0.write_elements(0, &[(result >> 64) as u64, result as u64]);
    Some(())
}

/// The state is that of RFC 8439: four constants, the key, the counter and the nonce. Says how many bytes it has made.
fn chacha20_key_stream(state: Array<u32>, to: Bytes) -> Option<i32> {
    let state = state.all().first_chunk::<16>()?;
    let bytes = state.map(u32::to_le_bytes);
    let mut cipher =
        chacha20::ChaCha20::new_from_slices(bytes[4..12].as_flattened(), bytes[13..].as_flattened()).ok()?;
    let (mut stream, mut output) = ([0; 1024], Output::new(to, 0));
    cipher.try_seek(u64::from(state[12]) * 64).ok()?;
    cipher.try_apply_keystream(&mut stream).ok()?;
    output.push(&stream)?;
    Some(output.end)
}
