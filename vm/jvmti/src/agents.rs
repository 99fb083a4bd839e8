//! The life of agents: loading them at start-up or later, telling them of each phase, and unloading them.

use std::ffi::{CStr, CString, OsString, c_char, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::Once;

use peaberry_library::jni::invocation::{JAVA_VM, JavaVm, TOOL_INTERFACE};
use peaberry_library::jni::{self, AGENT_LIBRARIES};
use peaberry_options::Agent;
use peaberry_runtime::events::{self, Listener};
use peaberry_runtime::{Mutator, Throws};
use peaberry_vm::known::KnownMethod;
use peaberry_vm::{linking, loading, strings, vm};

use crate::event::Event;
use crate::post::{self, Argument};
use crate::{capability, environment, listener, modules, phase, table, tags};

static LOAD_MODULE: KnownMethod = modules::MODULES.method("loadModule", "(Ljava/lang/String;)Ljava/lang/Module;");

const USUAL_EXCEPTIONS: [&str; 9] = [
    "java/lang/ArithmeticException",
    "java/lang/ArrayStoreException",
    "java/lang/ClassCastException",
    "java/lang/ClassNotFoundException",
    "java/lang/IllegalArgumentException",
    "java/lang/IllegalMonitorStateException",
    "java/lang/NoClassDefFoundError",
    "java/lang/NullPointerException",
    "java/lang/RuntimeException",
];

/// A name is looked for among the JDK's libraries, and then where the system looks.
fn open(agent: &Agent) -> Result<usize, String> {
    let file = OsString::from_iter(["lib".as_ref(), &*agent.library, ".so".as_ref()]);
    let in_jdk = vm().jdk.library_directory().join(&file);
    let (path, place) = match () {
        () if agent.is_path => (agent.library.clone(), "in absolute path"),
        () => (if in_jdk.exists() { in_jdk.into() } else { file }, "on the library path"),
    };
    let opened = CString::new(path.as_bytes()).map_err(|error| error.to_string()).and_then(|path| jni::open(&path));
    let name = agent.library.display();
    Ok(opened.map_err(|reason| format!("Could not find agent library {name} {place}, with error: {reason}"))?.addr())
}

fn find(library: usize, name: &CStr) -> Option<usize> {
    // SAFETY: the library is never closed.
    Some(unsafe { libc::dlsym(library as *mut c_void, name.as_ptr()) }.addr()).filter(|&address| address != 0)
}

/// The agent may keep and change them.
fn options_of(agent: &Agent) -> *mut c_char {
    let options = agent.options.as_ref().and_then(|options| CString::new(options.as_bytes()).ok());
    options.map_or(std::ptr::null_mut(), CString::into_raw)
}

/// Runs each agent's `Agent_OnLoad`, once the engine exists and before any thread does.
pub fn load_agents() -> Result<(), String> {
    TOOL_INTERFACE.get_or_init(|| table::new_environment);
    events::listen(&Ending);
    for agent in &vm().options.agents {
        let (library, name) = (open(agent)?, agent.library.display());
        let on_load = find(library, c"Agent_OnLoad")
            .ok_or_else(|| format!("Could not find Agent_OnLoad function in the agent library: {name}"))?;
        AGENT_LIBRARIES.lock().push(library);
        // SAFETY: this is the function's type in the specification.
        let on_load =
            unsafe { std::mem::transmute::<usize, extern "C" fn(JavaVm, *mut c_char, usize) -> i32>(on_load) };
        if on_load(&JAVA_VM, options_of(agent), 0) != 0 {
            return Err(format!("agent library failed Agent_OnLoad: {name}"));
        }
    }
    phase::enter(phase::PRIMORDIAL);
    Ok(())
}

/// Java code can run: early, that of `java.base`, and then that of any module.
pub fn announce_start(thread: &mut Mutator, is_early: bool) {
    phase::enter(if is_early { phase::EARLY_START } else { phase::START });
    for env in environment::all().filter(|env| env.has(capability::EARLY_VM_START) == is_early) {
        post::to(thread, env, Event::VmStart, &[Argument::Jni]);
    }
}

/// Java agents and the debugger's transport start here.
pub fn announce_initialised(thread: &mut Mutator) {
    // A debugger expects to find these at once, as it does on HotSpot.
    for name in USUAL_EXCEPTIONS.iter().filter(|_| vm().debugger.get().is_some()) {
        loading::boot_class(thread, name)
            .and_then(|class| linking::link(thread, class))
            .unwrap_or_else(|_| thread.pending_exception.set(None));
    }
    phase::enter(phase::LIVE);
    listener::catch_up(thread);
    post::to_all(thread, Event::VmInit, &[Argument::Thread]);
    post::to_all(thread, Event::ThreadStart, &[Argument::Thread]);
}

/// Loads an agent into the running VM, and gives what its `Agent_OnAttach` does.
pub fn attach(thread: &mut Mutator, agent: &Agent) -> Throws<i32> {
    let (permission, name) = (vm().options.dynamic_agent_loading, agent.library.display());
    if permission == Some(false) {
        throw!(
            thread,
            IllegalStateException,
            "Dynamic agent loading is not enabled. Use -XX:+EnableDynamicAgentLoading to launch target VM."
        );
    }
    let library = thread
        .blocked(|| open(agent))
        .map_err(|reason| raise!(thread, IOException, "{name} was not loaded. {reason}"))?;
    let on_attach = find(library, c"Agent_OnAttach")
        .ok_or_else(|| raise!(thread, IOException, "Agent_OnAttach is not available in {name}"))?;
    let is_new = !AGENT_LIBRARIES.lock().contains(&library);
    if agent.library == "instrument" {
        let module = strings::new(thread, "java.instrument")?;
        LOAD_MODULE.call::<()>(thread, &[module.into()])?;
    } else if is_new && permission.is_none() && vm().jdk.release.warns_of_dynamic_agents {
        complain!("WARNING: A JVM TI agent has been loaded dynamically ({name})");
        complain!(
            "WARNING: If a serviceability tool is in use, please run with -XX:+EnableDynamicAgentLoading to hide this warning"
        );
        complain!("WARNING: Dynamic loading of agents will be disallowed by default in a future release");
    }
    AGENT_LIBRARIES.lock().extend(is_new.then_some(library));
    let java_vm = std::ptr::from_ref::<&_>(&JAVA_VM).expose_provenance();
    Ok(post::call(thread, on_attach, java_vm, &[Argument::pointer(options_of(agent)), Argument::Word(0)]) as i32)
}

/// Has a `jdwp` agent that was started with `onjcmd=y` listen. Says where it does.
pub fn start_debugging(thread: &mut Mutator) -> Throws<String> {
    let libraries = AGENT_LIBRARIES.lock().clone();
    let start = libraries.into_iter().find_map(|library| find(library, c"debugInit_startDebuggingViaCommand"));
    let start = start.ok_or_else(|| raise!(thread, IllegalStateException, "No jdwp agent with onjcmd=y is loaded"))?;
    let (mut texts, mut is_first) = ([std::ptr::null::<c_char>(); 2], false);
    let places = [(&raw mut texts[0]).cast(), (&raw mut texts[1]).cast(), &raw mut is_first]
        .map(|place| Argument::pointer(place));
    let jni = thread.jni_env::<()>().expose_provenance();
    let arguments = [&[Argument::object(thread.carrier.handle(thread))], &places[..]].concat();
    let error = post::call(thread, start, jni, &arguments) as *const c_char;
    // SAFETY: the agent gives null, or texts of its own.
    let text = |text: *const c_char| unsafe { text.as_ref().map(|start| CStr::from_ptr(start).to_string_lossy()) };
    Ok(match (text(error), texts.map(|it| text(it).unwrap_or_default())) {
        (Some(error), _) => format!("Debugging has not been enabled: {error}\n"),
        (None, [transport, address]) => {
            let state = if is_first { "has been started" } else { "is already active" };
            format!("Debugging {state}.\nTransport : {transport}\nAddress : {address}\n")
        }
    })
}

struct Ending;

impl Listener for Ending {
    fn vm_ending(&self, thread: Option<&mut Mutator>) {
        static ENDED: Once = Once::new();
        let mut is_first = false;
        ENDED.call_once(|| is_first = true);
        // Without a thread the VM is failing, and an agent could not use it.
        let Some(thread) = thread.filter(|_| is_first) else { return };
        tags::sweep(thread);
        post::to_all(thread, Event::VmDeath, &[Argument::Jni]);
        phase::enter(phase::DEAD);
        let libraries = AGENT_LIBRARIES.lock().clone();
        for on_unload in libraries.into_iter().filter_map(|library| find(library, c"Agent_OnUnload")) {
            post::call(thread, on_unload, std::ptr::from_ref::<&_>(&JAVA_VM).expose_provenance(), &[]);
        }
    }
}
