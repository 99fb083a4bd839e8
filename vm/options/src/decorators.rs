//! What `-Xlog` puts in brackets before each line.

use std::fmt::Write;
use std::time::{Duration, SystemTime};

use chrono::{Local, Utc};
use rustix::time::{ClockId, clock_gettime};

use crate::{Error, Result};

const ISO_8601: &str = "%Y-%m-%dT%H:%M:%S%.3f%z";

pub(crate) struct Line {
    pub uptime: Duration,
    pub tags: &'static str,
}

type Decorator = ([&'static str; 2], fn(&Line) -> String);

/// In the order in which they are printed, however they were asked for.
const ALL: [Decorator; 12] = [
    (["time", "t"], |_| Local::now().format(ISO_8601).to_string()),
    (["utctime", "utc"], |_| Utc::now().format(ISO_8601).to_string()),
    (["uptime", "u"], |line| format!("{:.3}s", line.uptime.as_secs_f64())),
    (["timemillis", "tm"], |_| format!("{}ms", SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_millis())),
    (["uptimemillis", "um"], |line| format!("{}ms", line.uptime.as_millis())),
    (["timenanos", "tn"], |_| {
        format!("{}ns", Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default().as_nanos())
    }),
    (["uptimenanos", "un"], |line| format!("{}ns", line.uptime.as_nanos())),
    (["hostname", "hn"], |_| rustix::system::uname().nodename().to_string_lossy().into()),
    (["pid", "p"], |_| std::process::id().to_string()),
    (["tid", "ti"], |_| rustix::thread::gettid().as_raw_nonzero().to_string()),
    (["level", "l"], |_| "info".into()),
    (["tags", "tg"], |line| line.tags.into()),
];

/// For each that is chosen, the width of its longest text so far.
#[derive(Debug)]
pub(crate) struct Decorators([Option<usize>; ALL.len()]);

impl Default for Decorators {
    fn default() -> Self {
        Self(ALL.map(|([name, _], _)| matches!(name, "uptime" | "level" | "tags").then_some(0)))
    }
}

impl Decorators {
    pub fn parse(list: &str) -> Result<Self> {
        if list.is_empty() {
            return Ok(Self::default());
        }
        let mut widths = [None; ALL.len()];
        for word in list.split(',').filter(|_| !list.eq_ignore_ascii_case("none")) {
            let index = ALL.iter().position(|(names, _)| names.iter().any(|name| name.eq_ignore_ascii_case(word)));
            widths[index.ok_or_else(|| Error(format!("Invalid decorator '{word}' in -Xlog")))?] = Some(0);
        }
        Ok(Self(widths))
    }

    /// All that comes before the message.
    pub fn prefix(&mut self, line: &Line) -> String {
        let mut prefix = String::new();
        for ((_, text), width) in ALL.iter().zip(&mut self.0) {
            if let Some(width) = width {
                let text = text(line);
                *width = text.len().max(*width);
                let _ = write!(prefix, "[{text:width$}]", width = *width);
            }
        }
        if prefix.is_empty() { prefix } else { prefix + " " }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn they_keep_their_order_and_their_width() {
        let line = |millis, tags| Line { uptime: Duration::from_millis(millis), tags };
        let mut chosen = Decorators::parse("tags,UM,l").unwrap();
        assert_eq!(chosen.prefix(&line(5, "class,load")), "[5ms][info][class,load] ");
        assert_eq!(chosen.prefix(&line(12, "gc")), "[12ms][info][gc        ] ");
        assert_eq!(Decorators::parse("none").unwrap().prefix(&line(5, "gc")), "");
        assert!(Decorators::parse("uptime,date").unwrap_err().0.contains("'date'"));
    }
}
