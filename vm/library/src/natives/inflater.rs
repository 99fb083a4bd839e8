//! `java.util.zip.Inflater`, on zlib-rs, which is about twice as fast as the JDK's zlib. Every class in a jar comes this way.
//!
//! `Deflater` stays the JDK's, because programs see the very bytes that it makes.

use std::ffi::CStr;

use libz_rs_sys as zlib;
use peaberry_runtime::{Handle, Mutator, Obj, Throws};
use peaberry_vm::Exception;
use peaberry_vm::known::{KnownClass, KnownField};

static INFLATER: KnownClass = KnownClass::new("java/util/zip/Inflater");
static CONSUMED: [KnownField<i32>; 2] = [INFLATER.field("inputConsumed"), INFLATER.field("outputConsumed")];
static FORMAT_EXCEPTION: KnownClass = KnownClass::new("java/util/zip/DataFormatException");

/// So much is read or written between safepoints.
const STEP: usize = 256 << 10;
const WINDOW_BITS: i32 = 15;

builtins! {
    "java/util/zip/Inflater" {
        "initIDs" => |_: &Mutator| (),
        "init" => init,
        "getAdler" => |_: &Mutator, stream: i64| Stream(stream).adler(),
        // SAFETY: the stream has been initialised.
        "reset" => |_: &Mutator, stream: i64| Stream(stream).with(|stream| _ = unsafe { zlib::inflateReset(stream) }),
        "end" => |_: &Mutator, stream: i64| Stream(stream).end(),
        "setDictionary" => |thread: &mut Mutator, stream: i64, array: Handle, start: i32, length: i32| {
            set_dictionary(thread, Stream(stream), Bytes::within(array, start, length))
        },
        "setDictionaryBuffer" => |thread: &mut Mutator, stream: i64, address: i64, length: i32| {
            set_dictionary(thread, Stream(stream), Bytes::at(address, length))
        },
        "inflateBytesBytes" => |thread: &mut Mutator, this: Handle, stream: i64, from: Handle, from_start: i32, from_length: i32,
                                to: Handle, to_start: i32, to_length: i32| {
            inflate(thread, this, Stream(stream), Bytes::within(from, from_start, from_length), Bytes::within(to, to_start, to_length))
        },
        "inflateBytesBuffer" => |thread: &mut Mutator, this: Handle, stream: i64, from: Handle, from_start: i32, from_length: i32,
                                 to: i64, to_length: i32| {
            inflate(thread, this, Stream(stream), Bytes::within(from, from_start, from_length), Bytes::at(to, to_length))
        },
        "inflateBufferBytes" => |thread: &mut Mutator, this: Handle, stream: i64, from: i64, from_length: i32,
                                 to: Handle, to_start: i32, to_length: i32| {
            inflate(thread, this, Stream(stream), Bytes::at(from, from_length), Bytes::within(to, to_start, to_length))
        },
        "inflateBufferBuffer" => |thread: &mut Mutator, this: Handle, stream: i64, from: i64, from_length: i32, to: i64, to_length: i32| {
            inflate(thread, this, Stream(stream), Bytes::at(from, from_length), Bytes::at(to, to_length))
        },
    }
}

struct State {
    stream: zlib::z_stream,
    /// Whether it has no header and no checksum.
    is_raw: bool,
}

/// The address that [`init`] has given. The class library uses it under a lock, and not after `end`.
#[derive(Clone, Copy)]
struct Stream(i64);

impl Stream {
    fn pointer(self) -> *mut State {
        std::ptr::with_exposed_provenance_mut(self.0 as usize)
    }

    fn with<R>(self, body: impl FnOnce(&mut zlib::z_stream) -> R) -> R {
        // SAFETY: see the type.
        body(unsafe { &mut (*self.pointer()).stream })
    }

    fn adler(self) -> i32 {
        // SAFETY: see the type.
        let state = unsafe { &*self.pointer() };
        if state.is_raw { 0 } else { state.stream.adler as i32 }
    }

    fn end(self) {
        // SAFETY: see the type.
        unsafe { zlib::inflateEnd(&mut Box::from_raw(self.pointer()).stream) };
    }

    fn message(self) -> Option<String> {
        // SAFETY: zlib's messages are static C strings.
        self.with(|it| (!it.msg.is_null()).then(|| unsafe { CStr::from_ptr(it.msg) }.to_string_lossy().into()))
    }
}

/// Part of an array or of a direct buffer, whose bounds the class library has checked.
#[derive(Clone, Copy)]
struct Bytes<'s> {
    array: Option<Handle<'s>>,
    start: usize,
    length: usize,
}

impl<'s> Bytes<'s> {
    fn within(array: Handle<'s>, start: i32, length: i32) -> Self {
        Self { array: Some(array), start: start as usize, length: length as usize }
    }

    fn at(address: i64, length: i32) -> Self {
        Self { array: None, start: address as usize, length: length as usize }
    }

    /// It holds until the next safepoint.
    fn pointer(self, thread: &Mutator, offset: usize) -> *mut u8 {
        let in_array = |array: Obj| array.elements::<u8>()[self.start + offset..].as_ptr().cast_mut().cast();
        // zlib refuses null even for no bytes.
        let in_memory = || std::ptr::with_exposed_provenance_mut((self.start + offset).max(1));
        self.array.map_or_else(in_memory, |array| in_array(array.obj(thread)))
    }
}

fn init(thread: &mut Mutator, is_raw: bool) -> Throws<i64> {
    let mut state = Box::new(State { stream: zlib::z_stream::default(), is_raw });
    let bits = if is_raw { -WINDOW_BITS } else { WINDOW_BITS };
    // SAFETY: the stream is new, and never moves.
    match unsafe {
        zlib::inflateInit2_(&mut state.stream, bits, zlib::zlibVersion(), size_of::<zlib::z_stream>() as i32)
    } {
        zlib::Z_OK => Ok(Box::into_raw(state).expose_provenance() as i64),
        _ => Err(Exception::OutOfMemoryError.raise(thread, None)),
    }
}

fn set_dictionary(thread: &mut Mutator, stream: Stream, bytes: Bytes) -> Throws<()> {
    // SAFETY: the bytes are there, and this is no safepoint.
    match stream.with(|it| unsafe { zlib::inflateSetDictionary(it, bytes.pointer(thread, 0), bytes.length as u32) }) {
        zlib::Z_OK => Ok(()),
        _ => Err(Exception::IllegalArgumentException.raise(thread, stream.message().as_deref())),
    }
}

/// The bytes read and written, in 31 bits each, then whether it has finished and whether it needs a dictionary.
fn inflate(thread: &mut Mutator, inflater: Handle, stream: Stream, input: Bytes, output: Bytes) -> Throws<i64> {
    let (mut read, mut written) = (0, 0);
    let status = loop {
        let offered = [input.length - read, output.length - written].map(|left| left.min(STEP));
        let (status, [unread, unwritten]) = stream.with(|it| {
            (it.next_in, it.avail_in) = (input.pointer(thread, read), offered[0] as u32);
            (it.next_out, it.avail_out) = (output.pointer(thread, written), offered[1] as u32);
            // SAFETY: both ranges are there, and this is no safepoint.
            (unsafe { zlib::inflate(it, zlib::Z_SYNC_FLUSH) }, [it.avail_in as usize, it.avail_out as usize])
        });
        (read, written) = (read + offered[0] - unread, written + offered[1] - unwritten);
        let was_held_back = (unread == 0 && read < input.length) || (unwritten == 0 && written < output.length);
        if status != zlib::Z_OK || !was_held_back {
            break status;
        }
        thread.poll();
    };
    match status {
        zlib::Z_OK | zlib::Z_BUF_ERROR | zlib::Z_STREAM_END | zlib::Z_NEED_DICT => {
            let flags = i64::from(status == zlib::Z_STREAM_END) | i64::from(status == zlib::Z_NEED_DICT) << 1;
            Ok(read as i64 | (written as i64) << 31 | flags << 62)
        }
        zlib::Z_DATA_ERROR => {
            CONSUMED.iter().zip([read, written]).for_each(|(field, count)| field.set(inflater, count as i32));
            let class = FORMAT_EXCEPTION.load(thread)?;
            let made = peaberry_vm::exception::new(thread, class, stream.message().as_deref());
            Err(peaberry_vm::exception::pend(thread, made))
        }
        zlib::Z_MEM_ERROR => Err(Exception::OutOfMemoryError.raise(thread, None)),
        _ => Err(Exception::InternalError.raise(thread, stream.message().as_deref())),
    }
}
