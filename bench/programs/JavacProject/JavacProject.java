// javac started as a module's main class: annotation processing, generics, lambdas, records, 50 generated files.
// command: -m jdk.compiler/com.sun.tools.javac.Main -processorpath classes -processor JavacProject
// arguments: -Xlint:all,-processing -g -d out Seed.java
// modes: default
import com.sun.source.util.*;
import java.io.*;
import java.nio.file.*;
import java.util.*;
import java.util.zip.CRC32;
import javax.annotation.processing.*;
import javax.lang.model.SourceVersion;
import javax.lang.model.element.TypeElement;

/** Generates the project inside javac, then prints checksums of the class files javac wrote. */
@SupportedAnnotationTypes("*")
public class JavacProject extends AbstractProcessor implements TaskListener {
    private boolean generated;

    @Override
    public SourceVersion getSupportedSourceVersion() {
        return SourceVersion.latestSupported();
    }

    @Override
    public boolean process(Set<? extends TypeElement> annotations, RoundEnvironment round) {
        if (generated) return false;
        generated = true;
        JavacTask.instance(processingEnv).addTaskListener(this);
        try {
            String template = Files.readString(Path.of("Unit.template"));
            for (int n = 0; n < 50; n++) {
                try (Writer out = processingEnv.getFiler().createSourceFile("shop.Unit" + n).openWriter()) {
                    out.write(template.replace("@N@", "" + n).replace("@PARENT@", "" + n / 2));
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return false;
    }

    @Override
    public void finished(TaskEvent event) {
        if (event.getKind() != TaskEvent.Kind.COMPILATION) return;
        try (var files = Files.walk(Path.of("out"))) {
            for (Path file : files.filter(f -> f.toString().endsWith(".class")).sorted().toList()) {
                var crc = new CRC32();
                crc.update(Files.readAllBytes(file));
                System.out.println(file + " " + Long.toHexString(crc.getValue()));
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
