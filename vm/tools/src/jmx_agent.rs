//! The JDK's JMX server.

use peaberry_library::jni::find_method;
use peaberry_runtime::class::Signature;
use peaberry_runtime::{Mutator, Throws};
use peaberry_vm::known::{KnownClass, KnownMethod};
use peaberry_vm::{call, exception, strings, vm};

static AGENT: KnownClass = KnownClass::new("jdk/internal/agent/Agent");

static MODULES: KnownClass = KnownClass::new("jdk/internal/module/Modules");

static LOAD_MODULE: KnownMethod = MODULES.method("loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

/// Starts the JMX server, if the options ask for one.
pub(crate) fn start(thread: &mut Mutator) -> Result<(), String> {
    let outcome = if vm().options.management_server { call_agent(thread, "startAgent") } else { Ok(()) };
    outcome.map_err(|thrown| format!("the JMX agent failed to start: {}", exception::caught(thread, thrown)))
}

/// Calls a static method of the JDK's JMX agent, whose module is not among those that are resolved by default.
pub(crate) fn call_agent(thread: &mut Mutator, method: &str) -> Throws<()> {
    let module = strings::new(thread, "jdk.management.agent")?;
    LOAD_MODULE.call::<()>(thread, &[module.into()])?;
    let method = AGENT.load(thread).and_then(|agent| find_method(thread, agent, Signature::of(method, "()V"), true))?;
    call::directly(thread, method, &[])
}
