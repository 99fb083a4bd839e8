//! The launcher's layer: from the arguments of `java` to a program and the options of the VM that runs it.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::{env, fs};

use peaberry_jdk::Jdk;

use crate::text::{Text, concat};
use crate::{Environment, Error, Result, class_path, words};

const OPTIONS_VARIABLE: &str = "JDK_JAVA_OPTIONS";

/// Options that the VM knows only as `--name=value`, and that the launcher also takes as two arguments.
const MODULE_OPTIONS: [&str; 9] = [
    "--module-path",
    "--upgrade-module-path",
    "--add-modules",
    "--limit-modules",
    "--add-exports",
    "--add-opens",
    "--add-reads",
    "--patch-module",
    "--enable-native-access",
];

/// How the main class is named. The numbers are those of `LauncherHelper.checkAndLoadMain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LaunchMode {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}

/// The program to run.
#[derive(Debug, PartialEq, Eq)]
pub struct Launch {
    pub mode: LaunchMode,
    /// A class name, a jar or `module[/class]`. In source mode it is the JDK's source launcher, and the source file is
    /// the first argument.
    pub what: OsString,
    pub arguments: Vec<OsString>,
}

/// Options with one dash answer on standard error, those with two on standard output.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Stdout,
    Stderr,
}

/// A question that is answered instead of running a program.
#[derive(Debug, PartialEq, Eq)]
pub enum Query {
    Help(Stream),
    ExtraHelp(Stream),
    Version(Stream),
    FullVersion(Stream),
    ListModules,
    DescribeModule(OsString),
    ValidateModules,
}

/// What a `java` command line asks for. With neither a query nor a launch, it is a usage error.
#[derive(Debug, Default)]
pub struct CommandLine {
    pub launch: Option<Launch>,
    pub query: Option<Query>,
    /// For [`crate::VmOptions::parse`].
    pub vm_options: Vec<OsString>,
    pub show_version: Option<Stream>,
    /// The whole `-XshowSettings` option.
    pub show_settings: Option<OsString>,
    pub show_module_resolution: bool,
    /// Load the main class, but do not run it.
    pub dry_run: bool,
    /// Lines for standard error.
    pub notices: Vec<String>,
}

impl CommandLine {
    /// Parses the arguments after the command's name, with `JDK_JAVA_OPTIONS` and `CLASSPATH` from the environment.
    pub fn parse(jdk: &Jdk, arguments: impl IntoIterator<Item = OsString>) -> Result<Self> {
        Self::parse_in(jdk, arguments.into_iter().collect(), &|name| env::var_os(name))
    }

    pub(crate) fn parse_in(jdk: &Jdk, arguments: Vec<OsString>, environment: Environment) -> Result<Self> {
        let mut parser = Parser::default();
        if let Some(class_path) = environment("CLASSPATH") {
            parser.set_class_path(&class_path);
        }
        if let Some(options) = environment(OPTIONS_VARIABLE) {
            parser.line.notices.push(format!("NOTE: Picked up {OPTIONS_VARIABLE}: {}", options.display()));
            let source = format!("environment variable {OPTIONS_VARIABLE}");
            parser.arguments.typed = words::split_options(options.as_bytes(), &source)?.into();
            if parser.options()?.is_some() {
                return Err(Error(format!("Cannot specify main class in {source}")));
            }
            if parser.line.query.is_some() || parser.mode.is_some_and(|mode| mode != LaunchMode::Source) {
                return Err(Error(format!("An option that says what to run is not allowed in {source}")));
            }
        }
        parser.arguments.typed = arguments.into();
        if let Some(what) = parser.options()? {
            parser.launch(jdk, what);
        }
        parser.line.vm_options.push("-Dsun.java.launcher=SUN_STANDARD".into());
        Ok(parser.line)
    }
}

/// The arguments still to read. A file is expanded only when it is reached, so `@` after the main class is left alone.
#[derive(Default)]
struct Arguments {
    from_file: VecDeque<OsString>,
    typed: VecDeque<OsString>,
    files_disabled: bool,
}

impl Arguments {
    fn next(&mut self) -> Result<Option<OsString>> {
        while self.from_file.is_empty() {
            let Some(argument) = self.typed.pop_front() else { break };
            match argument.after("@").filter(|name| !name.is_empty() && !self.files_disabled) {
                None => return Ok(Some(argument)),
                Some(escaped) if escaped.after("@").is_some() => return Ok(Some(escaped.into())),
                Some(name) => {
                    let unreadable = |error| Error(format!("could not open `{}': {error}", name.display()));
                    self.from_file = words::split_argument_file(&fs::read(name).map_err(unreadable)?).into();
                }
            }
        }
        Ok(self.from_file.pop_front())
    }
}

#[derive(Default)]
struct Parser {
    line: CommandLine,
    arguments: Arguments,
    mode: Option<LaunchMode>,
    has_class_path: bool,
}

impl Parser {
    /// Reads options up to the argument that names the program, and returns that.
    fn options(&mut self) -> Result<Option<OsString>> {
        while let Some(argument) = self.arguments.next()? {
            if argument.after("-").is_none() {
                return Ok(Some(argument));
            }
            if let Some(module) = self.option(&argument)? {
                return Ok(Some(module));
            }
            if matches!(self.line.query, Some(Query::Help(_) | Query::ExtraHelp(_) | Query::Version(_))) {
                return Ok(None);
            }
        }
        if self.mode == Some(LaunchMode::Jar) {
            return Err(Error("-jar requires jar file specification".into()));
        }
        Ok(None)
    }

    /// Returns the module to launch, if that is what the option gives.
    fn option(&mut self, argument: &OsStr) -> Result<Option<OsString>> {
        let long = argument.after("--").is_some();
        let stream = if long { Stream::Stdout } else { Stream::Stderr };
        let (name, attached) = if long { argument.cut(b'=') } else { (argument, None) };
        let name = name.to_str().unwrap_or_default();
        let mut value = |what: &str| {
            let value = match attached {
                Some(value) => Some(value.into()),
                None => self.arguments.next()?.filter(|value| value.after("-").is_none()),
            };
            let empty_is_fine = what.starts_with("class path");
            value.filter(|value| empty_is_fine || !value.is_empty()).ok_or(Error(format!("{name} requires {what}")))
        };
        match name {
            "-cp" | "-classpath" | "--class-path" => {
                let class_path = value("class path specification")?;
                self.set_class_path(&class_path);
            }
            "-m" | "--module" => {
                let module = value("module id")?;
                self.set_mode(LaunchMode::Module, name)?;
                self.line.vm_options.push(concat("-Djdk.module.main=", module.cut(b'/').0));
                return Ok(Some(module));
            }
            "--source" => {
                self.line.vm_options.push(concat("-Djdk.internal.javac.source=", value("source version")?));
                self.set_mode(LaunchMode::Source, name)?;
            }
            "-p" => self.line.vm_options.push(concat("--module-path=", value("module path specification")?)),
            _ if MODULE_OPTIONS.contains(&name) => {
                let what = if name.ends_with("path") { "module path specification" } else { "modules to be specified" };
                self.line.vm_options.push(concat(&format!("{name}="), value(what)?));
            }
            "-d" | "--describe-module" => self.line.query = Some(Query::DescribeModule(value("module id")?)),
            _ if attached.is_some() => self.line.vm_options.push(argument.into()),
            "-jar" => self.set_mode(LaunchMode::Jar, name)?,
            "-help" | "-h" | "-?" | "--help" => self.line.query = Some(Query::Help(stream)),
            "-X" | "--help-extra" => self.line.query = Some(Query::ExtraHelp(stream)),
            "-version" | "--version" => self.line.query = Some(Query::Version(stream)),
            "-fullversion" | "--full-version" => self.line.query = Some(Query::FullVersion(stream)),
            "-Xinternalversion" => self.line.query = Some(Query::FullVersion(Stream::Stdout)),
            "-showversion" | "--show-version" => self.line.show_version = Some(stream),
            "--list-modules" => self.line.query = Some(Query::ListModules),
            "--validate-modules" => {
                self.line.query = Some(Query::ValidateModules);
                self.line.vm_options.push("-Djdk.module.validation=true".into());
            }
            "--show-module-resolution" => {
                self.line.show_module_resolution = true;
                self.line.vm_options.push("-Djdk.module.showModuleResolution=true".into());
            }
            "--dry-run" => self.line.dry_run = true,
            "--disable-@files" => self.arguments.files_disabled = true,
            "-Xdiag" => self.line.vm_options.push("-Dsun.java.launcher.diag=true".into()),
            _ if name == "-XshowSettings" || name.starts_with("-XshowSettings:") => {
                self.line.show_settings = Some(argument.into());
            }
            _ => {
                self.has_class_path |= argument.after("-Djava.class.path=").is_some();
                self.line.vm_options.push(argument.into());
            }
        }
        Ok(None)
    }

    fn set_mode(&mut self, mode: LaunchMode, option: &str) -> Result<()> {
        match self.mode.replace(mode) {
            Some(old) if old != mode && (old == LaunchMode::Source || mode == LaunchMode::Source) => {
                Err(Error(format!("option {option} is not allowed with --source or after -jar")))
            }
            _ => Ok(()),
        }
    }

    fn set_class_path(&mut self, class_path: &OsStr) {
        self.has_class_path = true;
        self.line.vm_options.push(concat("-Djava.class.path=", class_path::expand_wildcards(class_path)));
    }

    fn launch(&mut self, jdk: &Jdk, mut what: OsString) {
        if self.mode.is_none() && !self.has_class_path {
            self.set_class_path(".".as_ref());
        }
        let is_source = || what.before(".java").is_some() && Path::new(&what).exists();
        let mode = self.mode.unwrap_or_else(|| if is_source() { LaunchMode::Source } else { LaunchMode::Class });
        let mut arguments: Vec<_> = self.arguments.from_file.drain(..).chain(self.arguments.typed.drain(..)).collect();
        let options = &mut self.line.vm_options;
        if mode == LaunchMode::Jar {
            options.push(concat("-Djava.class.path=", &what));
        } else if mode == LaunchMode::Source {
            if jdk.release.announces_source_mode {
                options.push("-Dsun.java.launcher.mode=source".into());
            }
            options.push("--add-modules=ALL-DEFAULT".into());
            arguments.insert(0, what);
            what = concat("jdk.compiler/com.sun.tools.javac.launcher.", jdk.release.source_launcher);
        }
        let mut command = concat("-Dsun.java.command=", &what);
        command.extend(arguments.iter().flat_map(|argument| [OsStr::new(" "), argument]));
        options.push(command);
        self.line.launch = Some(Launch { mode, what, arguments });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(line: &str, variables: &[(&str, &str)]) -> Result<CommandLine> {
        let environment = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        CommandLine::parse_in(&crate::test_jdk(17), words::split_options(line.as_bytes(), "")?, &environment)
    }

    /// The mode, the program and its arguments, then the VM's options without the two that are always there.
    fn summary(line: &str, variables: &[(&str, &str)]) -> String {
        let line = parse(line, variables).unwrap();
        let Launch { mode, what, arguments } = line.launch.unwrap();
        let options = line.vm_options[..line.vm_options.len() - 2].join(OsStr::new(" "));
        format!("{mode:?} {} {arguments:?} {}", what.display(), options.display())
    }

    #[test]
    fn each_way_to_name_the_program() {
        assert_eq!(summary("-ea Main -cp '' @x", &[]), r#"Class Main ["-cp", "", "@x"] -ea -Djava.class.path=."#);
        assert_eq!(summary("Main", &[("CLASSPATH", "a:b")]), "Class Main [] -Djava.class.path=a:b");
        assert_eq!(summary("-jar -Xint a.jar -jar", &[]), r#"Jar a.jar ["-jar"] -Xint -Djava.class.path=a.jar"#);
        assert_eq!(
            summary("-p mods --add-opens a/b=c --module=m/p.Main -p", &[]),
            r#"Module m/p.Main ["-p"] --module-path=mods --add-opens=a/b=c -Djdk.module.main=m"#
        );
        assert_eq!(
            summary("--source 17 script x", &[]),
            "Source jdk.compiler/com.sun.tools.javac.launcher.Main [\"script\", \"x\"] \
             -Djdk.internal.javac.source=17 --add-modules=ALL-DEFAULT"
        );
    }

    #[test]
    fn argument_files_expand_up_to_the_main_class() {
        let directory = tempfile::tempdir().unwrap();
        let file = directory.path().join("arguments");
        fs::write(&file, "-cp 'a b' Main @inner").unwrap();
        let line = format!("-Da=1 @{} @later", file.display());
        assert_eq!(summary(&line, &[]), r#"Class Main ["@inner", "@later"] -Da=1 -Djava.class.path=a b"#);
        assert_eq!(summary("-cp @@x --disable-@files @Main", &[]), "Class @Main [] -Djava.class.path=@x");
    }

    #[test]
    fn the_options_variable_comes_first() {
        let variables = [(OPTIONS_VARIABLE, "-Da='x y' --class-path c")];
        assert_eq!(summary("-Da=z Main", &variables), "Class Main [] -Da=x y -Djava.class.path=c -Da=z");
        for forbidden in ["Main", "-jar a.jar", "-version", "-m m"] {
            assert!(parse("Main", &[(OPTIONS_VARIABLE, forbidden)]).unwrap_err().0.contains(OPTIONS_VARIABLE));
        }
    }

    #[test]
    fn queries_answer_on_the_stream_that_their_dashes_choose() {
        assert_eq!(parse("-version Main", &[]).unwrap().query, Some(Query::Version(Stream::Stderr)));
        assert_eq!(parse("--help", &[]).unwrap().query, Some(Query::Help(Stream::Stdout)));
        assert_eq!(parse("-d java.sql", &[]).unwrap().query, Some(Query::DescribeModule("java.sql".into())));
    }

    #[test]
    fn mistakes_name_their_cause() {
        for cause in ["-cp", "-jar", "-m", "--add-opens", "--source"] {
            assert!(parse(cause, &[]).unwrap_err().0.starts_with(&format!("{cause} requires")));
        }
        assert!(parse("@absent.txt", &[]).unwrap_err().0.contains("absent.txt"));
    }

    #[test]
    fn bytes_that_are_not_utf8_pass_through() {
        let arguments = [b"-Da=\xFF".as_slice(), b"Main", b"\xFE"].map(|bytes| OsStr::from_bytes(bytes).to_owned());
        let line = CommandLine::parse_in(&crate::test_jdk(25), arguments.to_vec(), &|_| None).unwrap();
        assert_eq!(line.vm_options[0], arguments[0]);
        assert_eq!(line.launch.unwrap().arguments, arguments[2..]);
    }
}
