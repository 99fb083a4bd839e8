//! Initialisation (JVMS 5.5).

use std::sync::atomic::Ordering::Relaxed;

use parking_lot::{Condvar, Mutex};
use peaberry_classfile::Constant;
use peaberry_runtime::class::{FailureKey, Signature, State};
use peaberry_runtime::{ClassRef, Handle, Mutator, Obj, Thrown, Throws, events};

use super::{link, pool_object};
use crate::exception::{self};
use crate::known::{KnownMethod, THROWABLE};
use crate::{Exception, call, java_thread, vm};

/// The initialisation lock of every class. It is held only to change a state.
static LOCK: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();
static PREPARED: Condvar = Condvar::new();

static GET_STACK_TRACE: KnownMethod = THROWABLE.method("getStackTrace", "()[Ljava/lang/StackTraceElement;");
static SET_STACK_TRACE: KnownMethod = THROWABLE.method("setStackTrace", "([Ljava/lang/StackTraceElement;)V");

/// Returns once the class is initialised, or at once if this thread is initialising it.
#[inline]
pub fn initialise(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    if class.is_initialised() || is_initialising(thread, class) {
        Ok(())
    } else {
        thread.scope(|thread| take_turn(thread, class))
    }
}

/// The classes of which listeners are hearing that they are prepared, each with the lock word of the thread that tells.
static ANNOUNCED: Mutex<Vec<(ClassRef, u32)>> = Mutex::new(Vec::new());

/// Marks the class as linked. No other thread initialises it before a debugger has had the chance to set breakpoints.
pub(super) fn prepare(thread: &mut Mutator, class: ClassRef) {
    let entry = (class, thread.lock_word.get());
    {
        let mut announced = ANNOUNCED.lock();
        if !class.mark_linked() {
            return;
        } else if vm().debugger.get().is_some() {
            announced.push(entry);
        }
    }
    events::announce(|listener| listener.class_prepared(thread, class));
    ANNOUNCED.lock().retain(|&other| other != entry);
    PREPARED.notify_all();
}

#[inline]
fn is_initialising(thread: &Mutator, class: ClassRef) -> bool {
    class.initialiser.load(Relaxed) == thread.lock_word.get()
}

#[inline(never)]
fn take_turn(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    link(thread, class)?;
    if thread.native_stack_exhausted() {
        return Err(exception::stack_overflow(thread));
    }
    // A thread that the debugger has stopped there must not hold up one that it has asked to call a method for ever.
    let me = thread.lock_word.get();
    let is_announced = |all: &mut Vec<(ClassRef, u32)>| all.iter().any(|entry| entry.0 == class && entry.1 != me);
    if is_announced(&mut ANNOUNCED.lock()) {
        thread.blocked(|| {
            PREPARED.wait_while_for(&mut ANNOUNCED.lock(), is_announced, std::time::Duration::from_secs(5))
        });
    }
    loop {
        let guard = LOCK.lock();
        match class.state() {
            State::Initialised => return Ok(()),
            State::Erroneous => {
                drop(guard);
                return Err(raise_erroneous(thread, class));
            }
            State::BeingInitialised => {
                drop(guard);
                thread.blocked(|| FINISHED.wait_while(&mut LOCK.lock(), |()| class.state() == State::BeingInitialised));
            }
            State::Loaded | State::Linked => {
                class.initialiser.store(thread.lock_word.get(), Relaxed);
                class.set_state(State::BeingInitialised);
                break;
            }
        }
    }
    let outcome = run(thread, class).map_err(|thrown| fail(thread, class, thrown.catch(thread)));
    let _guard = LOCK.lock();
    class.initialiser.store(0, Relaxed);
    class.set_state(if outcome.is_ok() { State::Initialised } else { State::Erroneous });
    FINISHED.notify_all();
    outcome
}

fn run(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    set_constant_values(thread, class)?;
    if let Some(superclass) = class.superclass.filter(|_| !class.is_interface()) {
        initialise(thread, superclass)?;
        // Those that the superclass has too are not done yet if this thread is still initialising its ancestors.
        for &interface in class.interfaces.iter().flat_map(|direct| direct.all_interfaces.iter().chain([direct])) {
            if !interface.is_initialised() && interface.declares_concrete_instance_method() {
                initialise(thread, interface)?;
            }
        }
    }
    events::listeners().try_for_each(|listener| listener.class_initialising(thread, class))?;
    let Some(initialiser) = class.declared_method(Signature::of("<clinit>", "()V")) else { return Ok(()) };
    call::directly::<()>(thread, initialiser, &[])?;
    events::listeners().try_for_each(|listener| listener.initialiser_run(thread, class))
}

fn set_constant_values(thread: &mut Mutator, class: ClassRef) -> Throws<()> {
    for field in class.fields.iter().filter(|field| field.is_static()) {
        let Some(index) = field.member.attributes.constant_value(class.constants()) else { continue };
        let bits = match class.constants().get(index) {
            Some(Constant::Integer(value)) => value as u64,
            Some(Constant::Long(value)) => value as u64,
            Some(Constant::Float(value)) => value.to_bits().into(),
            Some(Constant::Double(value)) => value.to_bits(),
            _ => Obj::to_bits(pool_object(thread, &class.pool, index)?.get(thread)),
        };
        // SAFETY: the format check has matched the constant with the field's type.
        unsafe { field.store(class.mirror(thread), bits) };
    }
    Ok(())
}

/// Keeps an account of `thrown` for later uses of the class, and raises what this one gets.
#[cold]
fn fail(thread: &mut Mutator, class: ClassRef, thrown: Handle) -> Thrown {
    match account_of(thread, thrown) {
        Ok(account) => {
            class.pool.fail(FailureKey::Initialisation, || false, || class.domain.root(Some(account.obj(thread))))
        }
        Err(Thrown) => thread.pending_exception.set(None),
    }
    if Exception::Error.is_instance(thrown.obj(thread)) {
        exception::rethrow(thread, thrown.obj(thread))
    } else {
        Exception::ExceptionInInitializerError.wrap(thread, thrown)
    }
}

/// It has the text and the stack trace of `thrown`, but keeps none of its objects alive.
fn account_of<'s>(thread: &mut Mutator<'s>, thrown: Handle) -> Throws<Handle<'s>> {
    let message =
        format!("Exception {} [in thread \"{}\"]", exception::summary(thrown.obj(thread)), java_thread::name(thread));
    let class = Exception::ExceptionInInitializerError.class(thread)?;
    let account = exception::new(thread, class, Some(&message))?;
    let trace: Option<Handle> = GET_STACK_TRACE.call(thread, &[thrown.into()])?;
    SET_STACK_TRACE.call::<()>(thread, &[account.into(), trace.into()]).map(|()| account)
}

#[cold]
fn raise_erroneous(thread: &mut Mutator, class: ClassRef) -> Thrown {
    let message = format!("Could not initialize class {class}");
    match class.pool.failure(FailureKey::Initialisation).and_then(|account| account.handle(thread)) {
        Some(cause) => Exception::NoClassDefFoundError.raise_with_cause(thread, Some(&message), cause),
        None => raise!(thread, NoClassDefFoundError, "{message}"),
    }
}
