//! The JDK's commands other than `java`. Each is `java -m module/class` with its own way to pass options to the VM.

use std::env;
use std::ffi::OsString;

use peaberry_jdk::Jdk;

use crate::class_path::expand_wildcards;
use crate::text::{Text, concat};
use crate::{CommandLine, Environment, Error, Result};

/// A command such as `javac`.
pub struct Tool {
    pub name: &'static str,
    main: &'static str,
    options: &'static [&'static str],
}

const fn tool(name: &'static str, main: &'static str) -> Tool {
    Tool { name, main, options: &[] }
}

const JCONSOLE_OPTIONS: &[&str] =
    &["--add-opens=java.base/java.io=jdk.jconsole", "-Djconsole.showOutputViewer", "-Djdk.attach.allowAttachSelf=true"];

/// A tool that runs the user's code, such as annotation processors, which may need any module.
const fn host(name: &'static str, main: &'static str) -> Tool {
    Tool { name, main, options: &["--add-modules=ALL-DEFAULT"] }
}

/// Some, such as `jps` and `jhsdb`, can only look at processes that run on HotSpot.
pub const TOOLS: &[Tool] = &[
    tool("jar", "jdk.jartool/sun.tools.jar.Main"),
    tool("jarsigner", "jdk.jartool/sun.security.tools.jarsigner.Main"),
    host("javac", "jdk.compiler/com.sun.tools.javac.Main"),
    host("javadoc", "jdk.javadoc/jdk.javadoc.internal.tool.Main"),
    tool("javap", "jdk.jdeps/com.sun.tools.javap.Main"),
    tool("jcmd", "jdk.jcmd/sun.tools.jcmd.JCmd"),
    Tool { name: "jconsole", main: "jdk.jconsole/sun.tools.jconsole.JConsole", options: JCONSOLE_OPTIONS },
    tool("jdb", "jdk.jdi/com.sun.tools.example.debug.tty.TTY"),
    tool("jdeprscan", "jdk.jdeps/com.sun.tools.jdeprscan.Main"),
    tool("jdeps", "jdk.jdeps/com.sun.tools.jdeps.Main"),
    tool("jfr", "jdk.jfr/jdk.jfr.internal.tool.Main"),
    tool("jhsdb", "jdk.hotspot.agent/sun.jvm.hotspot.SALauncher"),
    tool("jimage", "jdk.jlink/jdk.tools.jimage.Main"),
    tool("jinfo", "jdk.jcmd/sun.tools.jinfo.JInfo"),
    host("jlink", "jdk.jlink/jdk.tools.jlink.internal.Main"),
    tool("jmap", "jdk.jcmd/sun.tools.jmap.JMap"),
    tool("jmod", "jdk.jlink/jdk.tools.jmod.Main"),
    tool("jnativescan", "jdk.jdeps/com.sun.tools.jnativescan.Main"),
    tool("jpackage", "jdk.jpackage/jdk.jpackage.main.Main"),
    tool("jps", "jdk.jcmd/sun.tools.jps.Jps"),
    host("jrunscript", "java.scripting/com.sun.tools.script.shell.Main"),
    tool("jshell", "jdk.jshell/jdk.internal.jshell.tool.JShellToolProvider"),
    tool("jstack", "jdk.jcmd/sun.tools.jstack.JStack"),
    tool("jstat", "jdk.jcmd/sun.tools.jstat.Jstat"),
    tool("jstatd", "jdk.jstatd/sun.tools.jstatd.Jstatd"),
    tool("jwebserver", "jdk.httpserver/sun.net.httpserver.simpleserver.JWebServer"),
    tool("keytool", "java.base/sun.security.tools.keytool.Main"),
    tool("rmiregistry", "java.rmi/sun.rmi.registry.RegistryImpl"),
    tool("serialver", "jdk.compiler/sun.tools.serialver.SerialVer"),
];

impl Tool {
    /// Parses the arguments after the tool's name. Those that start with `-J` are options for the VM.
    pub fn parse(&self, jdk: &Jdk, arguments: impl IntoIterator<Item = OsString>) -> Result<CommandLine> {
        self.parse_in(jdk, arguments.into_iter().collect(), &|name| env::var_os(name))
    }

    fn parse_in(&self, jdk: &Jdk, arguments: Vec<OsString>, environment: Environment) -> Result<CommandLine> {
        let mut java = vec![concat("-Dapplication.home=", &jdk.home)];
        java.extend(environment("CLASSPATH").map(|path| concat("-Denv.class.path=", expand_wildcards(&path))));
        java.extend(self.options.iter().map(OsString::from));
        let mut own: Vec<OsString> = Vec::new();
        for argument in arguments {
            let is_class_path =
                |option: &OsString| ["-cp", "-classpath", "--class-path"].iter().any(|name| option == name);
            match (argument.after("-J"), argument.after("--class-path=")) {
                (Some(option), _) if option.is_empty() => return Err(Error("-J must be followed by an option".into())),
                (Some(option), _) => java.push(option.into()),
                (_, Some(path)) => own.push(concat("--class-path=", expand_wildcards(path))),
                _ if own.last().is_some_and(is_class_path) => own.push(expand_wildcards(&argument)),
                _ => own.push(argument),
            }
        }
        java.extend(["-m".into(), self.main.into()].into_iter().chain(own));
        // The variables that `java` reads are not meant for tools.
        CommandLine::parse_in(jdk, java, &|_| None)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_are_divided_between_the_vm_and_the_tool() {
        let javac = TOOLS.iter().find(|tool| tool.name == "javac").unwrap();
        let arguments = ["-g", "-J-Xmx1g", "@sources", "--version"].map(OsString::from).to_vec();
        let line = javac.parse_in(&crate::test_jdk(21), arguments, &|_| Some("lib".into())).unwrap();
        let expected = ["-Dapplication.home=/jdk", "-Denv.class.path=lib", "--add-modules=ALL-DEFAULT", "-Xmx1g"];
        assert_eq!(line.vm_options[..4], expected);
        assert_eq!(line.launch.unwrap().arguments, ["-g", "@sources", "--version"]);
    }
}
