//! The loop that executes instructions.

use std::cmp::Ordering;
use std::hint::cold_path;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::sync::atomic::fence;

use peaberry_classfile::BasicType;
use peaberry_layout::ELEMENTS_OFFSET;
use peaberry_runtime::body::{LinkedCall, Op, Word};
use peaberry_runtime::call_site::{CallSite, Origin, Tier, TypeCheckSite};
use peaberry_runtime::counters::Counter;
use peaberry_runtime::handle::Slot;
use peaberry_runtime::object::Narrow;
use peaberry_runtime::{Class, Field, Method, MethodRef, Mutator, Obj, Root, Thrown, Throws};

use super::activation::{Activation, Registers, has_room};
use super::enter::{Entered, enter};
use super::unbalanced;
use super::unresolved::{
    HAS_RECEIVER, Step, {self},
};
use super::unwind::unwind;
use super::watch::{self, Next};
use crate::dispatch::{self};
use crate::value::Value;
use crate::{Exception, compiled, exception, objects, primitives, vm};

/// The addresses of the loop's machine code.
pub fn addresses() -> std::ops::Range<usize> {
    // The linker defines these for a section whose name is an identifier.
    unsafe extern "C" {
        static __start_peaberry_interpreter: u8;
        static __stop_peaberry_interpreter: u8;
    }
    (&raw const __start_peaberry_interpreter).addr()..(&raw const __stop_peaberry_interpreter).addr()
}

/// Runs from `pc` in the top frame until control reaches the marker below it.
///
/// # Safety
/// The frame must be in a state that its code can be in at `pc`.
#[inline]
pub(super) unsafe fn run(thread: &mut Mutator, frame: Activation, pc: *const Word) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    unsafe {
        if vm().debugger.get().is_some() {
            run_as::<true>(thread, frame, pc)
        } else {
            run_as::<false>(thread, frame, pc)
        }
    }
}

#[expect(unsafe_op_in_unsafe_fn, reason = "every arm relies on the one promise: the code is verified and linked")]
#[inline(never)]
#[unsafe(link_section = "peaberry_interpreter")]
unsafe fn run_as<const IS_DEBUGGED: bool>(
    thread: &mut Mutator,
    mut frame: Activation,
    mut pc: *const Word,
) -> Throws<u64> {
    let mut r = Registers::of(frame);
    let mut is_reported = false;
    'next: loop {
        if IS_DEBUGGED && !std::mem::take(&mut is_reported) && watch::is_followed(thread, frame) {
            cold_path();
            frame.stop_at(pc);
            (frame, pc, is_reported) = match watch::before(thread, frame) {
                Ok(Next::Run(pc)) => (frame, pc, true),
                Ok(Next::Caller(caller, pc)) => (caller, pc, false),
                Err(Thrown) => unwind(thread).map(|(frame, pc)| (frame, pc, false))?,
            };
            r = Registers::of(frame);
            continue;
        }
        let word = &*pc;
        let Thrown = 'thrown: {
            macro_rules! next {
                ($words:expr) => {{
                    pc = pc.offset($words as isize);
                    continue 'next;
                }};
            }
            // For anything that may walk the stack, which includes every safepoint.
            macro_rules! stopped {
                ($work:expr) => {{
                    cold_path();
                    frame.stop_at(pc);
                    $work
                }};
            }
            macro_rules! attempt {
                ($outcome:expr) => {
                    match $outcome {
                        Ok(value) => value,
                        Err(thrown) => break 'thrown thrown,
                    }
                };
            }
            macro_rules! require {
                ($condition:expr, $raise:expr) => {
                    if !$condition {
                        break 'thrown stopped!($raise);
                    }
                };
            }
            macro_rules! non_null {
                ($register:expr) => {
                    match r.object(thread, $register) {
                        Some(object) => object,
                        None => break 'thrown stopped!(exception::null_pointer(thread)),
                    }
                };
            }
            // What the second word points to.
            macro_rules! linked {
                ($type:ty) => {
                    &*(pc.add(1).cast::<*const $type>().read())
                };
            }
            macro_rules! produce {
                ($value:expr) => {
                    produce!($value, 1)
                };
                ($value:expr, $words:literal) => {{
                    let value = $value;
                    r.set(word.a(), value);
                    next!($words)
                }};
            }
            macro_rules! compute {
                (|$b:ident: $left:ty| $value:expr) => {{
                    let $b: $left = r.get(word.b());
                    produce!($value)
                }};
                (|$b:ident: $left:ty, $c:ident: $right:ty| $value:expr) => {{
                    let $c: $right = r.get(word.c());
                    compute!(|$b: $left| $value)
                }};
            }
            macro_rules! divide {
                ($type:ty, $operation:ident) => {{
                    require!(r.get::<$type>(word.c()) != 0, exception::division_by_zero(thread));
                    compute!(|b: $type, c: $type| b.$operation(c))
                }};
            }
            macro_rules! branch {
                ($condition:expr) => {{
                    let [taken, not_taken] = (*pc.add(1)).counters();
                    if $condition {
                        taken.increment();
                        next!(word.offset())
                    }
                    not_taken.increment();
                    next!(2)
                }};
            }
            macro_rules! take_case {
                ($case:expr) => {{
                    let case = &*pc.add(2 + $case);
                    case.counters()[1].increment();
                    next!(case.halves()[0])
                }};
            }
            // The array, and the offset of its element.
            macro_rules! element {
                ($type:ty) => {{
                    let (array, index) = (non_null!(word.b()), r.get::<u32>(word.c()) as usize);
                    require!(
                        index < array.length(),
                        exception::index_out_of_bounds(thread, index as i32, array.length())
                    );
                    (array, ELEMENTS_OFFSET + index * size_of::<$type>())
                }};
            }
            macro_rules! load {
                ($place:expr, $type:ty as $widened:ty) => {{
                    let (object, offset) = $place;
                    produce!(<$widened>::from(object.read::<$type>(offset)))
                }};
            }
            macro_rules! store {
                ($place:expr, $type:ty) => {{
                    let (object, offset) = $place;
                    object.write(offset, r.get::<u64>(word.a()) as $type);
                    next!(1)
                }};
            }
            macro_rules! field {
                () => {
                    (non_null!(word.b()), word.c())
                };
            }
            macro_rules! mirror {
                () => {
                    linked!(Slot).get(thread).unwrap_unchecked()
                };
            }
            macro_rules! return_to {
                ($caller:expr, $result:expr) => {{
                    let result: u64 = $result;
                    frame = $caller;
                    frame.make_top(thread);
                    (pc, r) = (frame.pc(), Registers::of(frame));
                    r.set((*pc).a(), result);
                    next!(2)
                }};
            }
            macro_rules! call {
                ($callee:expr) => {{
                    let (callee, arguments): (MethodRef, _) = ($callee, r.slot(word.b()));
                    frame.stop_at(pc);
                    if let Some(code) = callee.body()
                        && callee.compiled_entry().is_none()
                        && let left @ 1.. = code.profile.call_countdown.load(Relaxed)
                        && has_room(thread, arguments, code.frame_slots as usize)
                    {
                        code.profile.call_countdown.store(left - 1, Relaxed);
                        let place = arguments.add(code.local_slots as usize);
                        frame = Activation::push(thread, frame, place, Some(callee), Some(code), arguments);
                        (pc, r) = (code.start(), Registers::of(frame));
                        continue 'next;
                    } else if callee.body().is_some()
                        && callee.compiled_entry().is_some()
                        && !(IS_DEBUGGED && thread.attention.load(Relaxed) != 0)
                    {
                        produce!(attempt!(call_compiled(thread, callee, arguments)), 2)
                    }
                    match attempt!(enter(thread, callee, arguments)) {
                        Entered::Frame(entered) => {
                            (frame, pc, r) = (entered, entered.body().start(), Registers::of(entered))
                        }
                        Entered::Returned(result) => produce!(result, 2),
                    }
                    continue 'next;
                }};
            }
            macro_rules! resolve {
                () => {
                    match attempt!(stopped!(unresolved::resolve(thread, frame))) {
                        Step::Again => {
                            is_reported = IS_DEBUGGED;
                            continue 'next;
                        }
                        Step::Done(words) => next!(words),
                        Step::Call(callee) => call!(callee),
                    }
                };
            }
            let int = |register| r.get::<i32>(register);

            match word.op() {
                Op::Move => compute!(|b: u64| b),
                Op::Move2 => {
                    r.set(word.a(), r.get::<u64>(word.b()));
                    r.set(word.a() + 1, r.get::<u64>(word.c()));
                    next!(1)
                }
                Op::Const => produce!(i64::from(word.constant())),
                Op::ConstWide => produce!((*pc.add(1)).data().load(Relaxed), 2),
                Op::ConstRoot => {
                    produce!(Root::from_address((*pc.add(1)).data().load(Relaxed) as usize).get(thread), 2)
                }

                Op::IAdd => compute!(|b: i32, c: i32| b.wrapping_add(c)),
                Op::ISub => compute!(|b: i32, c: i32| b.wrapping_sub(c)),
                Op::IMul => compute!(|b: i32, c: i32| b.wrapping_mul(c)),
                Op::IDiv => divide!(i32, wrapping_div),
                Op::IRem => divide!(i32, wrapping_rem),
                Op::IShl => compute!(|b: i32, c: u32| b.wrapping_shl(c)),
                Op::IShr => compute!(|b: i32, c: u32| b.wrapping_shr(c)),
                Op::IUshr => compute!(|b: u32, c: u32| b.wrapping_shr(c)),
                Op::IAnd => compute!(|b: i32, c: i32| b & c),
                Op::IOr => compute!(|b: i32, c: i32| b | c),
                Op::IXor => compute!(|b: i32, c: i32| b ^ c),
                Op::INeg => compute!(|b: i32| b.wrapping_neg()),
                Op::IAddConst => compute!(|b: i32| b.wrapping_add(word.small_constant())),
                Op::IMulConst => compute!(|b: i32| b.wrapping_mul(word.small_constant())),
                Op::IShlConst => compute!(|b: i32| b.wrapping_shl(word.c() as u32)),
                Op::IShrConst => compute!(|b: i32| b.wrapping_shr(word.c() as u32)),
                Op::IUshrConst => compute!(|b: u32| b.wrapping_shr(word.c() as u32)),
                Op::IAndConst => compute!(|b: i32| b & word.small_constant()),

                Op::LAdd => compute!(|b: i64, c: i64| b.wrapping_add(c)),
                Op::LSub => compute!(|b: i64, c: i64| b.wrapping_sub(c)),
                Op::LMul => compute!(|b: i64, c: i64| b.wrapping_mul(c)),
                Op::LDiv => divide!(i64, wrapping_div),
                Op::LRem => divide!(i64, wrapping_rem),
                Op::LShl => compute!(|b: i64, c: u32| b.wrapping_shl(c)),
                Op::LShr => compute!(|b: i64, c: u32| b.wrapping_shr(c)),
                Op::LUshr => compute!(|b: u64, c: u32| b.wrapping_shr(c)),
                Op::LAnd => compute!(|b: i64, c: i64| b & c),
                Op::LOr => compute!(|b: i64, c: i64| b | c),
                Op::LXor => compute!(|b: i64, c: i64| b ^ c),
                Op::LNeg => compute!(|b: i64| b.wrapping_neg()),
                Op::LAddConst => compute!(|b: i64| b.wrapping_add(word.small_constant().into())),
                Op::LShlConst => compute!(|b: i64| b.wrapping_shl(word.c() as u32)),
                Op::LShrConst => compute!(|b: i64| b.wrapping_shr(word.c() as u32)),
                Op::LUshrConst => compute!(|b: u64| b.wrapping_shr(word.c() as u32)),

                Op::FAdd => compute!(|b: f32, c: f32| b + c),
                Op::FSub => compute!(|b: f32, c: f32| b - c),
                Op::FMul => compute!(|b: f32, c: f32| b * c),
                Op::FDiv => compute!(|b: f32, c: f32| b / c),
                Op::FRem => compute!(|b: f32, c: f32| b % c),
                Op::FNeg => compute!(|b: f32| -b),
                Op::DAdd => compute!(|b: f64, c: f64| b + c),
                Op::DSub => compute!(|b: f64, c: f64| b - c),
                Op::DMul => compute!(|b: f64, c: f64| b * c),
                Op::DDiv => compute!(|b: f64, c: f64| b / c),
                Op::DRem => compute!(|b: f64, c: f64| b % c),
                Op::DNeg => compute!(|b: f64| -b),

                Op::I2L => compute!(|b: i32| i64::from(b)),
                Op::I2F => compute!(|b: i32| b as f32),
                Op::I2D => compute!(|b: i32| f64::from(b)),
                Op::I2B => compute!(|b: i32| i32::from(b as i8)),
                Op::I2C => compute!(|b: i32| i32::from(b as u16)),
                Op::I2S => compute!(|b: i32| i32::from(b as i16)),
                Op::L2F => compute!(|b: i64| b as f32),
                Op::L2D => compute!(|b: i64| b as f64),
                Op::F2I => compute!(|b: f32| b as i32),
                Op::F2L => compute!(|b: f32| b as i64),
                Op::F2D => compute!(|b: f32| f64::from(b)),
                Op::D2I => compute!(|b: f64| b as i32),
                Op::D2L => compute!(|b: f64| b as i64),
                Op::D2F => compute!(|b: f64| b as f32),
                Op::LCmp => compute!(|b: i64, c: i64| b.cmp(&c) as i32),
                Op::FCmp => compute!(|b: f32, c: f32| comparison(b.partial_cmp(&c), word)),
                Op::DCmp => compute!(|b: f64, c: f64| comparison(b.partial_cmp(&c), word)),

                Op::IfEq => branch!(int(word.b()) == int(word.c())),
                Op::IfNe => branch!(int(word.b()) != int(word.c())),
                Op::IfLt => branch!(int(word.b()) < int(word.c())),
                Op::IfGe => branch!(int(word.b()) >= int(word.c())),
                Op::IfGt => branch!(int(word.b()) > int(word.c())),
                Op::IfLe => branch!(int(word.b()) <= int(word.c())),
                Op::IfEqConst => branch!(int(word.b()) == word.small_constant()),
                Op::IfNeConst => branch!(int(word.b()) != word.small_constant()),
                Op::IfLtConst => branch!(int(word.b()) < word.small_constant()),
                Op::IfGeConst => branch!(int(word.b()) >= word.small_constant()),
                Op::IfGtConst => branch!(int(word.b()) > word.small_constant()),
                Op::IfLeConst => branch!(int(word.b()) <= word.small_constant()),
                Op::IfSame => branch!(r.get::<u64>(word.b()) == r.get::<u64>(word.c())),
                Op::IfNotSame => branch!(r.get::<u64>(word.b()) != r.get::<u64>(word.c())),
                Op::IfNull => branch!(r.get::<u64>(word.b()) == 0),
                Op::IfNonNull => branch!(r.get::<u64>(word.b()) != 0),
                Op::Goto => next!(word.offset()),
                Op::Loop => {
                    let countdown = &frame.body().profile.loop_countdown;
                    let left = countdown.load(Relaxed);
                    if left > 0 && !thread.stop_requested() {
                        countdown.store(left - 1, Relaxed);
                    } else if let Some(outcome) = attempt!(stopped!(interrupt_loop(thread, frame, word.b() as u16))) {
                        return_to!(Activation::top(thread), attempt!(outcome))
                    }
                    next!(word.offset())
                }
                Op::TableSwitch => {
                    let [low, cases] = *(*pc.add(1)).halves();
                    take_case!((int(word.b()).wrapping_sub(low) as u32).min(cases as u32) as usize)
                }
                Op::LookupSwitch => {
                    let (key, cases) = (int(word.b()), (*pc.add(1)).halves()[1] as usize);
                    let keys = std::slice::from_raw_parts(pc.add(3 + cases), cases);
                    take_case!(keys.binary_search_by_key(&key, |each| each.halves()[0]).unwrap_or(cases))
                }

                Op::LoadByte => load!(element!(i8), i8 as i32),
                Op::LoadChar => load!(element!(u16), u16 as i32),
                Op::LoadShort => load!(element!(i16), i16 as i32),
                Op::Load32 => load!(element!(u32), u32 as u32),
                Op::Load64 => load!(element!(u64), u64 as u64),
                Op::LoadReference => {
                    let (array, offset) = element!(Narrow);
                    produce!(array.read_ref(offset))
                }
                Op::StoreByte => {
                    let (array, offset) = element!(u8);
                    let is_boolean = array.class() == primitives::array_of(BasicType::Boolean);
                    array.write(offset, int(word.a()) as u8 & if is_boolean { 1 } else { 0xFF });
                    next!(1)
                }
                Op::Store16 => store!(element!(u16), u16),
                Op::Store32 => store!(element!(u32), u32),
                Op::Store64 => store!(element!(u64), u64),
                Op::StoreReference => {
                    let ((array, offset), value) = (element!(Narrow), r.object(thread, word.a()));
                    match value.map(Obj::class) {
                        Some(class) => {
                            let component = array.class().component.unwrap_unchecked();
                            require!(class.is_subtype_of(component), exception::array_store(thread, class));
                        }
                        None => note_null(word),
                    }
                    array.write_ref(offset, value);
                    next!(1)
                }
                Op::ArrayLength => produce!(non_null!(word.b()).length() as u32),

                Op::GetByte => load!(field!(), i8 as i32),
                Op::GetChar => load!(field!(), u16 as i32),
                Op::GetShort => load!(field!(), i16 as i32),
                Op::Get32 => load!(field!(), u32 as u32),
                Op::Get64 => load!(field!(), u64 as u64),
                Op::GetReference => produce!(non_null!(word.b()).read_ref(word.c())),
                Op::GetVolatile => produce!(non_null!(word.b()).load(word.c(), volatile_type(word), true)),
                Op::PutBoolean => {
                    non_null!(word.b()).write(word.c(), int(word.a()) as u8 & 1);
                    next!(1)
                }
                Op::Put8 => store!(field!(), u8),
                Op::Put16 => store!(field!(), u16),
                Op::Put32 => store!(field!(), u32),
                Op::Put64 => store!(field!(), u64),
                Op::PutReference => {
                    non_null!(word.b()).write_ref(word.c(), r.object(thread, word.a()));
                    next!(1)
                }
                Op::PutVolatile => {
                    non_null!(word.b()).store(word.c(), volatile_type(word), true, r.get(word.a()));
                    next!(1)
                }
                Op::GetStatic32 => produce!(mirror!().read::<u32>(word.c()), 2),
                Op::GetStatic64 => produce!(mirror!().read::<u64>(word.c()), 2),
                Op::GetStaticReference => produce!(mirror!().read_ref(word.c()), 2),
                Op::GetStatic => produce!(linked!(Field).load(linked!(Field).holder().mirror(thread)), 2),
                Op::PutStatic => {
                    linked!(Field).store(linked!(Field).holder().mirror(thread), r.get(word.a()));
                    next!(2)
                }

                Op::New => match thread.try_allocate_instance(linked!(Class)) {
                    None => produce!(attempt!(stopped!(allocate(thread, linked!(Class)))), 2),
                    object => produce!(object, 2),
                },
                Op::NewArray => {
                    let (class, length) = (linked!(Class), int(word.b()));
                    // As an unsigned number, a negative length fits no buffer.
                    match thread.try_allocate_array(class, length as u32 as usize) {
                        None => produce!(attempt!(stopped!(allocate_array(thread, class, length))), 2),
                        array => produce!(array, 2),
                    }
                }
                Op::CheckCast => {
                    let site = linked!(TypeCheckSite);
                    if let Some(class) = observe(site, r.object(thread, word.b())) {
                        require!(class.is_subtype_of(site.class), exception::class_cast(thread, class, site.class));
                    }
                    next!(2)
                }
                Op::InstanceOf => {
                    let site = linked!(TypeCheckSite);
                    produce!(
                        i32::from(
                            observe(site, r.object(thread, word.b()))
                                .is_some_and(|class| class.is_subtype_of(site.class))
                        ),
                        2
                    )
                }
                // Null passes without the class being resolved.
                Op::UnresolvedCheckCast if r.get::<u64>(word.b()) == 0 => {
                    note_null(word);
                    next!(2)
                }
                Op::UnresolvedInstanceOf if r.get::<u64>(word.b()) == 0 => {
                    note_null(word);
                    produce!(0, 2)
                }
                Op::UnresolvedCheckCast
                | Op::UnresolvedInstanceOf
                | Op::UnresolvedInvoke
                | Op::Unresolved
                | Op::UnresolvedWide => resolve!(),

                Op::InvokeStatic => call!(linked!(Method)),
                Op::InvokeDirect => {
                    non_null!(word.b());
                    call!(linked!(Method))
                }
                Op::InvokeCached => {
                    let (site, class) = (linked!(CallSite), non_null!(word.b()).class());
                    site.profile.record(class);
                    let cached = site.hit(class).or_else(|| site.is_megamorphic().then(|| site.select(class))?);
                    call!(match cached {
                        Some(target) => target,
                        None => attempt!(stopped!(miss(thread, frame, site, class))),
                    })
                }
                Op::InvokeLinked => {
                    let linked = linked!(LinkedCall);
                    if word.x() == HAS_RECEIVER {
                        non_null!(word.b());
                    }
                    if let Some(appendix) = linked.appendix {
                        r.set(word.c(), appendix.get(thread));
                    }
                    call!(linked.method)
                }
                Op::Construct => {
                    if non_null!(word.b()).class().has_finalizer {
                        attempt!(stopped!(register_finalizer(thread, r.get(word.b()))));
                    }
                    next!(2)
                }
                Op::Observe => {
                    if let Some((counter, class)) = Counter::of_probe((*pc.add(1)).data().load(Relaxed))
                        && (word.c() != Op::OBSERVES_RECEIVER.into()
                            || r.object(thread, word.b()).is_some_and(|it| class == 0 || it.class().id == class))
                        && let Some(copies) = thread.counters.get()
                    {
                        copies.count(counter, Tier::Interpreter);
                        next!(2)
                    }
                    attempt!(stopped!(vm().probes.map_or(Ok(()), |probes| probes.reached(
                        thread,
                        frame.frame(),
                        &*pc.cast()
                    ))));
                    next!(2)
                }

                Op::Return => return_to!(frame.caller(), r.get(word.b())),
                Op::ReturnBoolean => return_to!(frame.caller(), r.get::<u64>(word.b()) & 1),
                Op::Leave => return Ok(r.get(0)),
                Op::Throw => {
                    let thrown = non_null!(word.b());
                    stopped!(exception::rethrow(thread, thrown))
                }
                Op::MonitorEnter => {
                    let object = non_null!(word.b()).address();
                    frame.stop_at(pc);
                    vm().monitors.enter_at(thread, object as u64);
                    next!(1)
                }
                Op::MethodEnter => {
                    let method = frame.method();
                    let object = if method.is_static() { method.holder().mirror(thread) } else { non_null!(0) };
                    r.set(word.a(), Some(object));
                    frame.stop_at(pc);
                    vm().monitors.enter_at(thread, r.get(word.a()));
                    next!(1)
                }
                Op::MonitorExit => {
                    require!(vm().monitors.exit(thread, non_null!(word.b())).is_ok(), exception::not_owner(thread));
                    next!(1)
                }
                Op::RecordedEnter => {
                    let object = non_null!(word.b()).address();
                    stopped!(unbalanced::enter(thread, frame, object as u64));
                    next!(1)
                }
                Op::RecordedExit => {
                    if let Err(message) = unbalanced::exit(thread, frame, non_null!(word.b())) {
                        break 'thrown stopped!(Exception::IllegalMonitorStateException.raise(thread, message));
                    }
                    next!(1)
                }
                Op::CheckMonitors => {
                    attempt!(stopped!(unbalanced::check(thread, frame)));
                    next!(1)
                }
                Op::MethodExit => {
                    require!(vm().monitors.exit(thread, non_null!(word.a())).is_ok(), exception::not_owner(thread));
                    next!(1)
                }
                Op::Freeze => {
                    fence(Release);
                    next!(1)
                }
            }
        };
        (frame, pc) = unwind(thread)?;
        r = Registers::of(frame);
    }
}

#[inline(always)]
fn comparison(ordering: Option<Ordering>, word: &Word) -> i32 {
    ordering.map_or(word.x() as i8, |ordering| ordering as i8).into()
}

#[inline(always)]
fn volatile_type(word: &Word) -> BasicType {
    BasicType::PRIMITIVES.get(word.x() as usize).copied().unwrap_or(BasicType::Reference)
}

/// Writes only once, because other threads are reading the code.
#[inline(always)]
fn note_null(word: &Word) {
    if word.x() == 0 {
        word.set_x(1);
    }
}

#[inline(always)]
fn observe(site: &TypeCheckSite, object: Option<Obj>) -> Option<&'static Class> {
    match object {
        Some(object) => site.profile.record(object.class()),
        None => site.profile.null_seen.store(true, Relaxed),
    }
    object.map(Obj::class)
}

/// # Safety
/// As for [`compiled::call`].
#[inline(never)]
unsafe fn call_compiled(thread: &mut Mutator, method: MethodRef, arguments: *mut u64) -> Throws<u64> {
    // SAFETY: by the caller's promise.
    unsafe { compiled::call(thread, method, arguments) }
}

#[inline(never)]
fn allocate(thread: &mut Mutator, class: &'static Class) -> Throws<u64> {
    thread.scope(|thread| objects::allocate(thread, class).map(|object| Value::from(object).bits(thread)))
}

/// # Safety
/// `bits` must be the current address of an object.
#[cold]
#[inline(never)]
unsafe fn register_finalizer(thread: &mut Mutator, bits: u64) -> Throws<()> {
    thread.scope(|thread| {
        // SAFETY: by the caller's promise.
        unsafe { thread.handle_of_bits(bits) }.map_or(Ok(()), |it| objects::register_finalizer(thread, it))
    })
}

#[inline(never)]
fn allocate_array(thread: &mut Mutator, class: &'static Class, length: i32) -> Throws<u64> {
    thread.scope(|thread| objects::allocate_array(thread, class, length).map(|array| Value::from(array).bits(thread)))
}

#[inline(never)]
fn miss(thread: &mut Mutator, frame: Activation, site: &CallSite, receiver: &'static Class) -> Throws<MethodRef> {
    if let Some(target) = site.polymorphic_hit(receiver) {
        return Ok(target);
    }
    let origin = Origin { body: frame.body(), bci: frame.body().bci_at(frame.pc()), tier: Tier::Interpreter };
    dispatch::on_miss(thread, site, receiver, origin)
}

/// Gives the method's outcome if compiled code has taken the frame over.
#[inline(never)]
fn interrupt_loop(thread: &mut Mutator, frame: Activation, bci: u16) -> Throws<Option<Throws<u64>>> {
    thread.poll();
    thread.throw_asynchronous()?;
    let is_hot = frame.body().profile.loop_countdown.load(Relaxed) <= 0;
    Ok(is_hot.then(|| compiled::on_loop(thread, frame, bci)).flatten())
}
