//! Reads bytes as each of the files that the VM writes for the lab. A profile that reads must read again once written.

#![no_main]

use peaberry_formats::explanation::Explanation;
use peaberry_formats::profile::Profile;
use peaberry_formats::{read, trace, write};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _ = read::<Explanation>(bytes).map_err(|error| error.to_string());
    let _ = read::<peaberry_formats::time::TimeProfile>(bytes).map_err(|error| error.to_string());
    let _ = trace::read(bytes).map_err(|error| error.to_string());
    let Ok(profile) = read::<Profile>(bytes) else { return };
    let mut written = Vec::new();
    write(&mut written, &profile).unwrap();
    assert_eq!(read::<Profile>(&written).unwrap().sites.len(), profile.sites.len());
});
