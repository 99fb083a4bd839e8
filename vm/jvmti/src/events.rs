//! What an environment asks for: events, and the capabilities that they and the functions need.

use std::sync::atomic::Ordering::SeqCst;

use peaberry_library::jni::Reference;
use peaberry_runtime::Mutator;
use peaberry_vm::debug;

use crate::capability::{self, Capabilities};
use crate::error::{Error, Result, require};
use crate::event::{self, Event};
use crate::function::{Agent, in_vm, subject_of};
use crate::memory::Out;
use crate::{environment, phase, redefinition, subject, tags, watches};

functions! {
    122 SetEventCallbacks, LOADING_OR_LIVE, NONE => |env: Agent, callbacks: usize, size: i32| {
        let given = usize::try_from(size).map_err(|_| Error::ILLEGAL_ARGUMENT)? / size_of::<usize>();
        for place in 0..event::PLACES {
            // SAFETY: the agent lends so many bytes.
            let read = || unsafe { *(callbacks as *const usize).add(place) };
            env.callbacks[place].store(if callbacks != 0 && place < given { read() } else { 0 }, SeqCst);
        }
        Ok(())
    };
    2 SetEventNotificationMode, LOADING_OR_LIVE, NONE => set_mode;
    156 SetHeapSamplingInterval, LOADING_OR_LIVE, SAMPLED_OBJECT_ALLOC_EVENTS => |_| Err(Error::NOT_AVAILABLE);
    89 GetCapabilities, ANY, NONE => |env: Agent, out: Out<[u64; 2]>| out.give([env.capabilities.load(SeqCst), 0]);
    140 GetPotentialCapabilities, LOADING_OR_LIVE, NONE => |env, out: Out<[u64; 2]>| out.give([potential(env), 0]);
    143 RelinquishCapabilities, LOADING_OR_LIVE, NONE => |env: Agent, given: usize| Ok(_ = env.capabilities.fetch_and(!read(given)?, SeqCst));
    127 DisposeEnvironment, ANY, NONE => dispose;
}

/// The `jvmtiCapabilities` at an address.
pub fn read(address: usize) -> Result<Capabilities> {
    require(address != 0, Error::NULL_POINTER)?;
    // SAFETY: the agent lends the structure.
    Ok(unsafe { (address as *const Capabilities).read_unaligned() })
}

pub fn potential(env: Agent) -> Capabilities {
    // Two agents would resume each other's threads.
    let is_taken = environment::all().any(|other| other != env && other.has(capability::SUSPEND));
    let offered = capability::offered(env.phase() == phase::ON_LOAD) & !if is_taken { capability::SUSPEND } else { 0 };
    offered | env.capabilities.load(SeqCst)
}

fn set_mode(env: Agent, mode: i32, number: i32, object: Reference) -> Result {
    let event = Event::numbered(number).ok_or(Error::INVALID_EVENT_TYPE)?;
    let ((_, needs, is_filtered), is_on) = (event.rules(), mode == 1);
    require(matches!(mode, 0 | 1) && (is_filtered || object.bits() == 0), Error::ILLEGAL_ARGUMENT)?;
    require(!is_on || env.has(needs), Error::MUST_POSSESS_CAPABILITY)?;
    let needs_exceptions = is_on && matches!(event, Event::Exception | Event::ExceptionCatch);
    let is_interpreted = event.bit() & Event::OF_EVERY_METHOD != 0;
    let set_for_all = || match is_on {
        true => env.enabled.fetch_or(event.bit(), SeqCst),
        false => env.enabled.fetch_and(!event.bit(), SeqCst),
    };
    if object.bits() == 0 && (env.phase() == phase::ON_LOAD || !(needs_exceptions || is_interpreted)) {
        set_for_all();
        needs_exceptions.then(|| debug::report_exceptions(None));
        return Ok(());
    }
    in_vm(|thread: &mut Mutator| {
        needs_exceptions.then(|| debug::report_exceptions(Some(thread)));
        if object.bits() == 0 {
            set_for_all();
            is_interpreted.then(|| subject::apply_to_all(thread));
            return Ok(());
        }
        let subject = subject_of(thread, object)?.alive(thread)?;
        env.enabled_somewhere.fetch_or(event.bit(), SeqCst);
        subject.change_own(thread, env, |own| {
            own.enabled = own.enabled & !event.bit() | if is_on { event.bit() } else { 0 }
        });
        is_interpreted.then(|| subject.stopped(thread, |thread, part| subject.apply(thread, part)));
        Ok(())
    })
}

fn dispose(env: Agent) -> Result {
    redefinition::set_prefixes(env, [])?;
    let release = |thread: &mut Mutator| {
        tags::sweep(thread);
        env.is_disposed.store(true, SeqCst);
        env.tags.lock().clear();
        watches::clear_breakpoints(|_, breakpoint| breakpoint.0 == env);
        watches::clear_watches(|watch| watch.0 == env);
        for record in subject::records().threads.values_mut() {
            let own = record.environments.extract_if(.., |own| own.0 == env);
            own.flat_map(|own| own.1.frame_pops).for_each(|pop| debug::unwatch(pop.1));
        }
        subject::apply_to_all(thread);
        Ok(())
    };
    // Before the VM is live an environment has none of these, and afterwards they do not matter.
    if env.phase() == phase::LIVE {
        in_vm(release)?;
    }
    env.is_disposed.store(true, SeqCst);
    Ok(())
}
