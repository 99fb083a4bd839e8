//! Where the VM's own messages go.

use std::fs::File;
use std::io::Write;

use peaberry_library::jni;
use peaberry_options::{
    VmOptions, {self as options},
};
use peaberry_platform::console::{
    Stream, {self},
};
use peaberry_platform::process::with_process_id;

fn stream(named: options::Stream) -> Stream {
    if named == options::Stream::Stdout { Stream::Stdout } else { Stream::Stderr }
}

pub(crate) fn direct(options: &VmOptions) -> Result<(), String> {
    let path = with_process_id(&options.log_file);
    let log = options.log_output.then(|| File::create(&path)).transpose();
    let log = log.map_err(|error| format!("cannot write the log {path}: {error}"))?;
    let (is_shown, only) = (options.display_output, options.output_stream.map(stream));
    options::offer_logs_to(|named, text| jni::hooks::print(stream(named), text));
    console::redirect(move |stream, text| {
        log.iter().for_each(|mut log| _ = log.write_all(text.as_bytes()));
        let stream = only.unwrap_or(stream);
        if is_shown && !jni::hooks::print(stream, text) {
            console::write(stream, text);
        }
    });
    Ok(())
}
