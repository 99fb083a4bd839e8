//! What `-XX:CompileCommand` and the VM's own needs say about compiling a method.

use peaberry_options::CompileCommand;
use peaberry_runtime::Method;

use crate::conventions::is_privileged_entry;
use crate::vm;

fn with_names<R>(method: &Method, body: impl FnOnce([&str; 3]) -> R) -> R {
    let [class, name, descriptor] =
        [method.holder().name, method.name(), method.member.descriptor].map(|it| it.to_str_lossy());
    body([&class, &name, &descriptor])
}

pub(super) fn has(command: CompileCommand, method: &Method) -> bool {
    let commands = &vm().options.compile_commands;
    !commands.is_empty() && with_names(method, |names| commands.has(command, names))
}

/// Why only the interpreter can run the method.
fn need_of_interpreter(method: &Method) -> Option<&'static str> {
    match () {
        () if is_privileged_entry(method) => Some("access control reads its frame"),
        () if method.is_object_constructor() => Some("it is only called to register finalizers"),
        () if method.body()?.records_monitors => Some("its monitors may be unbalanced"),
        () => None,
    }
}

pub(super) fn refusal(method: &Method) -> Option<&'static str> {
    let commands = &vm().options.compile_commands;
    let is_allowed = commands.is_empty() || with_names(method, |names| commands.allows_compiling(names));
    need_of_interpreter(method).or((!is_allowed).then_some("a CompileCommand excludes it"))
}

pub(super) fn forbids_inlining(method: &Method) -> bool {
    need_of_interpreter(method).is_some()
        || method.is_watched()
        || has(CompileCommand::DontInline, method)
        || has(CompileCommand::Exclude, method)
}
