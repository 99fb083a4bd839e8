//! The JDK's JMX server.

use peaberry_library::jni::find_method;
use peaberry_runtime::class::Signature;
use peaberry_runtime::{Thread, Thrown, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{call, exception, strings, vm};

static AGENT: KnownClass = KnownClass::new("jdk/internal/agent/Agent");

static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");

static LOAD_MODULE: KnownMethod = MODULES.method("loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

/// Starts the JMX server, if the options ask for one.
pub(crate) fn start(thread: &Thread) -> Result<(), String> {
    let failure =
        |thrown: Thrown| format!("the JMX agent failed to start: {}", exception::summary(thrown.catch(thread).obj()));
    if vm().options.management_server { call_agent(thread, "startAgent").map_err(failure) } else { Ok(()) }
}

/// Calls a static method of the JDK's JMX agent, whose module is not among those that are resolved by default.
pub(crate) fn call_agent(thread: &Thread, method: &str) -> Throws<()> {
    LOAD_MODULE.call::<()>(thread, &[strings::new(thread, "jdk.management.agent")?.into()])?;
    call::directly(thread, find_method(thread, AGENT.load(thread)?, Signature::of(method, "()V"), true)?, &[])
}
