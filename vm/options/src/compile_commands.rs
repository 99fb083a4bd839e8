//! `-XX:CompileCommand`: which methods are compiled and inlined.

use crate::settings::matches_whole;
use crate::{Error, Intrinsics, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CompileCommand {
    Exclude,
    CompileOnly,
    DontInline,
    Inline,
}

/// Besides those whose names start with a capital, which set a flag of HotSpot's compilers for some methods.
const WITHOUT_EFFECT: [&str; 7] = ["help", "log", "print", "break", "option", "memlimit", "memstat"];

/// `*` stands for anything in the class, which is in internal form, and in the name.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Pattern {
    class: String,
    name: String,
    /// The start of the descriptor.
    descriptor: String,
}

impl Pattern {
    /// From `p/C.name`, `p.C::name`, `p/C name` or `p/C,name`, each perhaps with a descriptor. Also gives what follows.
    fn parse(text: &str) -> Option<(Self, &str)> {
        let is_separator = |c: char| c == ',' || c.is_whitespace();
        let (class, rest) = text.split_once("::").or_else(|| text.split_once(|c| c == '.' || is_separator(c)))?;
        let (name, rest) = rest.split_at(rest.find(|c| c == '(' || is_separator(c)).unwrap_or(rest.len()));
        let rest = rest.trim_start_matches(is_separator);
        let length = if rest.starts_with('(') { rest.find(is_separator).unwrap_or(rest.len()) } else { 0 };
        let (descriptor, rest) = rest.split_at(length);
        let pattern =
            Self { class: class.replace('.', "/"), name: name.into(), descriptor: descriptor.replace('.', "/") };
        (!class.is_empty() && !name.is_empty() && !name.contains('.'))
            .then_some((pattern, rest.trim_matches(is_separator)))
    }
}

#[derive(Clone, Debug, Default)]
pub struct CompileCommands {
    commands: Vec<(CompileCommand, Pattern)>,
    is_quiet: bool,
}

impl CompileCommands {
    /// Gives what HotSpot prints for the command.
    pub(crate) fn add(&mut self, line: &str, intrinsics: &mut Intrinsics) -> Result<Option<String>> {
        let line = line.trim_start_matches('\u{feff}').trim();
        let (word, rest) = line.split_once([',', ' ', '\t']).unwrap_or((line, ""));
        let invalid = |reason| Error(format!("Invalid compile command '{line}': {reason}"));
        let parse =
            || Pattern::parse(rest.trim_start()).ok_or_else(|| invalid("expected a pattern such as p.Class::name"));
        let name = word.to_ascii_lowercase();
        let command = match &*name {
            "exclude" => CompileCommand::Exclude,
            "compileonly" => CompileCommand::CompileOnly,
            "dontinline" | "blackhole" => CompileCommand::DontInline,
            "inline" => CompileCommand::Inline,
            other => {
                match other {
                    "quiet" => self.is_quiet = true,
                    "disableintrinsic" => parse()?.1.split([',', ' ']).for_each(|name| intrinsics.switch(name, false)),
                    "controlintrinsic" => intrinsics.control(parse()?.1),
                    _ if WITHOUT_EFFECT.contains(&other) || !word.starts_with(|c: char| c.is_ascii_lowercase()) => {}
                    _ => return Err(invalid("there is no such command")),
                }
                return Ok(None);
            }
        };
        let (pattern, value) = parse()?;
        let (Pattern { class, name: method, descriptor }, is_on) = (&pattern, value != "false");
        let echo = format!("CompileCommand: {name} {class}.{method}{descriptor} bool {name} = {is_on}");
        self.commands.extend(is_on.then_some((command, pattern)));
        Ok((!self.is_quiet).then_some(echo))
    }

    /// `-XX:CompileOnly`, where a class alone stands for its methods.
    pub(crate) fn add_compile_only(&mut self, patterns: &str) {
        for text in patterns.split_terminator(',') {
            let text = if text.starts_with(['.', ':']) { format!("*{text}") } else { text.into() };
            let class = text.trim_end_matches([':', '.']).replace('.', "/");
            let whole_class = || Pattern { class, name: "*".into(), descriptor: String::new() };
            self.commands
                .push((CompileCommand::CompileOnly, Pattern::parse(&text).map_or_else(whole_class, |it| it.0)));
        }
    }

    pub fn is_empty(&self) -> bool {
        self.commands.is_empty()
    }

    /// The method is its class in internal form, its name and its descriptor.
    pub fn has(&self, command: CompileCommand, [class, name, descriptor]: [&str; 3]) -> bool {
        self.commands.iter().filter(|each| each.0 == command).any(|(_, pattern)| {
            matches_whole(&pattern.class, class)
                && matches_whole(&pattern.name, name)
                && descriptor.starts_with(pattern.descriptor.trim_end_matches('*'))
        })
    }

    pub fn allows_compiling(&self, method: [&str; 3]) -> bool {
        let is_restricted = self.commands.iter().any(|each| each.0 == CompileCommand::CompileOnly);
        !self.has(CompileCommand::Exclude, method) && (!is_restricted || self.has(CompileCommand::CompileOnly, method))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INDEX_OF: [&str; 3] = ["java/lang/String", "indexOf", "(II)I"];

    fn after(line: &str) -> Result<CompileCommands> {
        let mut commands = CompileCommands::default();
        commands.add(line, &mut Intrinsics::default()).map(|_| commands)
    }

    #[test]
    fn every_spelling_of_a_pattern() {
        for (pattern, matches) in [
            ("java/lang/String.indexOf", true),
            ("java.lang.String::indexOf", true),
            ("java/lang/String indexOf", true),
            ("java/lang/String,indexOf,(II)I", true),
            ("*String::index*", true),
            ("*.*", true),
            ("java.lang.String::indexOf(I)I", false),
            ("String::indexOf", false),
            ("*::indexOf,false", false),
        ] {
            assert_eq!(
                after(&format!("exclude,{pattern}\r")).unwrap().allows_compiling(INDEX_OF),
                !matches,
                "{pattern}"
            );
        }
        assert!(!after("compileonly Main::*").unwrap().allows_compiling(INDEX_OF));
    }

    #[test]
    fn mistakes_are_refused_and_tuning_is_not() {
        assert!(["exlude,A::b", "exclude", "exclude,java.lang.String.indexOf"].iter().all(|line| after(line).is_err()));
        assert!(["# note", "", "print,A::b", "PrintInlining,A::b"].iter().all(|line| after(line).unwrap().is_empty()));
    }
}
