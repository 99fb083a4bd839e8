//! Every version of every format still reads, and any other file gets its own error.

use peaberry_formats::explanation::{Explanation, Origin};
use peaberry_formats::profile::{Profile, State};
use peaberry_formats::time::{Tier, TimeProfile};
use peaberry_formats::trace::{self, Event};
use peaberry_formats::{Fault, read};

const PROFILE: &str = include_str!("../samples/dispatch-profile-1.json");
const TIME: &str = include_str!("../samples/time-profile-1.json");
const TRACE: &str = include_str!("../samples/trace-1.jsonl");
const EXPLANATION: &str = include_str!("../samples/explanation-1.json");

fn fault(text: &str) -> Fault {
    read::<Profile>(text.as_bytes()).unwrap_err().fault
}

#[test]
fn version_1() {
    let site = &read::<Profile>(PROFILE.as_bytes()).unwrap().sites[0];
    assert_eq!((&*site.method, site.line, site.state), ("Shapes.total", Some(22), State::Megamorphic));
    assert_eq!((site.receivers[0].count, site.degraded_by.as_deref()), (900_000, Some("Shapes$Circle")));

    let class = &read::<Explanation>(EXPLANATION.as_bytes()).unwrap().classes[0];
    assert_eq!(class.itables[0].slots[0].origin, Origin::ErrorStub);

    let time = read::<TimeProfile>(TIME.as_bytes()).unwrap();
    let frame = &time.frames[time.nodes[time.leaves[0].node.unwrap() as usize].1 as usize];
    assert_eq!((&*time.methods[frame.method as usize].name, frame.tier), ("Shares.step", Tier::Optimised));

    let (header, events) = trace::read(TRACE.as_bytes()).unwrap();
    assert_eq!(header.methods, ["Shapes.fits"]);
    assert!(matches!(&events[1], Event::Step(step) if step.stack == ["Shapes$Square"]));
}

#[test]
fn a_profile_reads_as_editors_save_it_and_with_fields_from_the_future() {
    let edited = format!("\u{feff}{}", PROFILE.replace('\n', "\r\n").replace("\"bci\"", "\"novel\": [1], \"bci\""));
    assert_eq!(read::<Profile>(edited.as_bytes()).unwrap().sites[0].bci, 27);
}

#[test]
fn every_prefix_is_cut_off() {
    assert_eq!(fault(" \n"), Fault::Empty);
    for length in 1..PROFILE.trim_end().len() {
        assert_eq!(fault(&PROFILE[..length]), Fault::CutOff, "{length}");
    }
    for length in 1..TRACE.trim_end().len() {
        assert_eq!(trace::read(&TRACE.as_bytes()[..length]).unwrap_err().fault, Fault::CutOff, "{length}");
    }
}

#[test]
fn other_files_are_told_apart() {
    for foreign in ["<html>", "{}", "[1, 2]", "{\"format\": 3}", EXPLANATION, &"[".repeat(100_000)] {
        assert!(matches!(fault(foreign), Fault::Foreign(_)), "{foreign:.20}");
    }
    assert_eq!(fault(&PROFILE.replace("\"version\": 1", "\"version\": 2")), Fault::Newer { found: 2, known: 1 });
    assert!(matches!(fault(&PROFILE.replace("900000", "-1")), Fault::Damaged(_)));
}
