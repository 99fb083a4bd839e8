//! The modes of AES, and ChaCha20, through RustCrypto, which chooses instructions by the processor that it finds.
//!
//! The key is expanded at each call, so that no copy of it outlives the Java object's.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, KeyInit, KeyIvInit, StreamCipher,
    StreamCipherSeek,
};
use aes::{Aes128, Aes192, Aes256, Block};
use peaberry_platform::copy::with_wide_vectors;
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

    /// Takes the next bytes of the input through a key stream, which it overwrites.
    fn mix(&mut self, stream: &mut [u8]) -> Option<()> {
        let input = self.from.range(self.start, stream.len() as i32)?;
        with_wide_vectors(
            #[inline(always)]
            || stream.iter_mut().zip(input).for_each(|(key, byte)| *key ^= byte),
        );
        (self.start, self.left) = (self.start + stream.len() as i32, self.left - stream.len());
        self.output.push(stream)
    }

    /// Copies the input to the output, which may be the same array, and changes it there.
    fn transform_blocks(&mut self, change: impl FnOnce(&mut [Block])) -> Option<()> {
        (self.left > 0 && self.left.is_multiple_of(BLOCK)).then_some(())?;
        self.output.push_copy(self.from, self.start, self.left, |bytes| change(Block::slice_as_chunks_mut(bytes).0))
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
    /// The widest back end does this many blocks at once, sooner than a quarter as many one by one.
    const BATCH: usize = 64;
    let (counter, kept) = (COUNTER.get(job.mode)?, KEY_STREAM.get(job.mode)?);
    let (mut next, mut last) = (u128::from_be_bytes(block_in(counter)?), block_in(kept)?);
    let mut used = usize::try_from(KEY_STREAM_USED.get(job.mode)).ok().filter(|&used| used <= BLOCK)?;
    let cipher = C::new_from_slice(job.key).ok()?;
    let head = job.left.min(BLOCK - used);
    let mut rest = last;
    job.mix(&mut rest[used..][..head])?;
    used += head;
    let mut stream = [[0; BLOCK]; 2 * BATCH];
    while job.left > 0 {
        let bytes = job.left.min(size_of_val(&stream));
        let blocks = bytes.div_ceil(BLOCK);
        let made = &mut stream[..if blocks % BATCH > BATCH / 4 { blocks.next_multiple_of(BATCH) } else { blocks }];
        made.iter_mut().zip(0..).for_each(|(block, nth)| *block = next.wrapping_add(nth).to_be_bytes());
        cipher.encrypt_blocks(Block::cast_slice_from_core_mut(made));
        (next, last, used) = (next.wrapping_add(blocks as u128), made[blocks - 1], (bytes - 1) % BLOCK + 1);
        job.mix(&mut made.as_flattened_mut()[..bytes])?;
    }
    kept.write_elements(0, &last);
    counter.write_elements(0, &next.to_be_bytes());
    KEY_STREAM_USED.set(job.mode, used as i32);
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
