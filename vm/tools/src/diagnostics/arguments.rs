//! The arguments of a diagnostic command, as `jcmd` passes them.

use std::str::FromStr;

#[derive(Debug, PartialEq, Default)]
pub struct Arguments {
    /// Those that are not options.
    pub operands: Vec<String>,
    options: Vec<(String, Option<String>)>,
}

/// Splits at spaces. Quotes count at the start of a word and after `=`, so an apostrophe in a name stays.
fn words(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quote) = (Vec::new(), String::new(), None);
    for character in line.chars() {
        match (quote, character) {
            (Some(open), _) if open == character => quote = None,
            (None, '"' | '\'') if word.is_empty() || word.ends_with('=') => quote = Some(character),
            (None, ' ' | '\t' | '\r' | '\n') => words.push(std::mem::take(&mut word)),
            _ => word.push(character),
        }
    }
    words.into_iter().chain([word]).filter(|word| !word.is_empty()).collect()
}

impl Arguments {
    /// The syntax of a command that takes the whole line as its operand.
    pub const UNPARSED: &str = "[options]";

    /// `syntax` is the command's options, and a word in angle brackets for each operand. The error is HotSpot's message.
    pub fn parse(line: &str, syntax: &str) -> Result<Self, String> {
        let (mut arguments, most) = (Self::default(), syntax.matches('<').count());
        if syntax == Self::UNPARSED {
            return Ok(Self { operands: vec![line.trim().into()], ..arguments });
        }
        for word in words(line) {
            let (name, value) = word.split_once('=').map_or((&*word, None), |(name, value)| (name, Some(value.into())));
            if syntax.split_ascii_whitespace().any(|known| known.split('=').next() == Some(name)) {
                arguments.options.push((name.into(), value));
            } else if !word.starts_with('-') && arguments.operands.len() < most {
                arguments.operands.push(word);
            } else {
                return Err(format!("Unknown argument '{name}' in diagnostic command."));
            }
        }
        Ok(arguments)
    }

    /// An option without a value has the value `true`.
    pub fn get<T: FromStr>(&self, name: &str) -> Result<Option<T>, String> {
        let Some((_, value)) = self.options.iter().rfind(|option| option.0 == name) else { return Ok(None) };
        let value = value.as_deref().unwrap_or("true");
        value.parse().map(Some).map_err(|_| format!("Invalid value '{value}' of {name} in diagnostic command."))
    }

    pub fn operand(&self, nth: usize, name: &str) -> Result<&str, String> {
        self.operands.get(nth).map(String::as_str).ok_or_else(|| format!("The argument '{name}' is mandatory."))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_operands_and_quotes() {
        let parse = |line| Arguments::parse(line, "-overwrite -gz=level <file>");
        let arguments = parse(" -gz=1  \"my heap's.hprof\" -overwrite\r\n").unwrap();
        assert_eq!((arguments.get("-gz"), arguments.get("-overwrite")), (Ok(Some(1)), Ok(Some(true))));
        assert_eq!(arguments.operand(0, "file"), Ok("my heap's.hprof"));
        assert_eq!(parse("o'clock=1").unwrap().operands, ["o'clock=1"]);
        assert!(parse("-gz=x").unwrap().get::<u32>("-gz").is_err() && parse("").unwrap().operand(0, "file").is_err());
        assert_eq!(parse("-live=true"), Err("Unknown argument '-live' in diagnostic command.".into()));
        assert_eq!(parse("one two"), Err("Unknown argument 'two' in diagnostic command.".into()));
    }
}
