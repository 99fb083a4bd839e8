//! The order in which the parts of a VM start.

use peaberry_jdk::Jdk;
use peaberry_options::VmOptions;
use peaberry_tools::diagnostics::crash;
use peaberry_vm::tables::Library;
use peaberry_vm::threads::Attached;

use crate::{class_library, output};

/// Starts the process's VM with all its services. The calling thread becomes the main thread, and is left running.
pub fn create_vm(jdk: Jdk, options: VmOptions) -> Result<Attached, String> {
    peaberry_platform::signals::catch_faults(peaberry_platform::signals::Faults {
        recover: peaberry_vm::compiled::recover,
        crash: crash::report_fault,
        chains: options.signal_chaining,
        leaves_handlers: options.user_signal_handlers,
    });
    crash::catch_panics();
    options.notices.iter().for_each(|notice| complain!("{notice}"));
    output::direct(&options)?;
    options.announcements.iter().for_each(|line| say!("{line}"));
    if options.print_default_flags {
        say!("{}", VmOptions::default().flag_table());
        std::process::exit(0);
    }
    adapt_to_limits(&options);
    let tables = peaberry_library::tables().chain(peaberry_tools::TABLES);
    let (library, probes) =
        (Library::new(tables, peaberry_library::NATIVE_INTERFACE), peaberry_tools::probes(&options));
    peaberry_vm::start::engine(jdk, options, library, probes)?;
    peaberry_tools::initialise()?;
    peaberry_library::initialise()?;
    peaberry_jvmti::load_agents()?;
    let mut main = class_library::start()?;
    peaberry_library::signals::start()?;
    main.scope(peaberry_jvmti::announce_initialised);
    main.scope(peaberry_tools::start)?;
    Ok(main)
}

fn adapt_to_limits(options: &VmOptions) {
    if options.max_fd_limit {
        peaberry_platform::process::raise_file_limit();
    }
    if options.machine.address_space.is_some() {
        peaberry_platform::process::spare_address_space();
    }
}
