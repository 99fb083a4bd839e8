import java.lang.module.Configuration;
import java.lang.module.ModuleDescriptor;
import java.nio.file.spi.FileSystemProvider;
import java.util.*;

/** Prints what a program can see of the boot layer and the JDK's loaders. */
public class Layer {
    public static void main(String[] args) throws Exception {
        Object early = new Object();
        int earlyHash = early.hashCode();
        ModuleLayer layer = ModuleLayer.boot();
        List<Module> modules = new ArrayList<>(layer.modules());
        modules.sort(Comparator.comparing(Module::getName));
        for (Module module : modules) {
            ModuleDescriptor descriptor = module.getDescriptor();
            TreeSet<String> parts = new TreeSet<>();
            for (Module other : modules) if (module.canRead(other)) parts.add(other.getName());
            for (String name : module.getPackages()) {
                parts.add(name + module.isExported(name) + module.isOpen(name, Layer.class.getModule()));
                for (Module other : modules) if (module.isExported(name, other)) parts.add(name + other);
            }
            descriptor.requires().forEach(it -> parts.add(it.name() + it.modifiers().contains(ModuleDescriptor.Requires.Modifier.TRANSITIVE)));
            ClassLoader loader = module.getClassLoader();
            System.out.println(descriptor.toNameAndVersion() + " " + (loader == null ? null : loader.getName()) + " " + parts.hashCode()
                    + " " + (module.getLayer() == layer) + (module.getName() == module.getName().intern())
                    + " " + layer.configuration().findModule(module.getName()).get().reference().location());
        }
        System.out.println((layer.parents().get(0) == ModuleLayer.empty()) + " " + (layer.configuration().parents().get(0) == Configuration.empty()));
        ClassLoader application = ClassLoader.getSystemClassLoader();
        System.out.println((application == Layer.class.getClassLoader()) + " " + (application.getParent() == ClassLoader.getPlatformClassLoader())
                + " " + (java.sql.Date.class.getClassLoader() == application.getParent()) + " " + application.isRegisteredAsParallelCapable()
                + " " + (Layer.class.getModule() == application.getUnnamedModule()) + " " + (int[].class.getModule() == Object.class.getModule()));
        System.out.println(application.getResource("java/sql/Date.class") + " " + (application.getResource("Layer.class") != null));
        System.out.println(FileSystemProvider.installedProviders().stream().map(FileSystemProvider::getScheme).sorted().toList());
        System.out.println(java.util.spi.ToolProvider.findFirst("javac").isPresent() + " " + ServiceLoader.load(layer, javax.tools.Tool.class).stream().count());
        System.out.println(new TreeSet<>(System.getProperties().stringPropertyNames()).subSet("jdk.module", "jdk.modulf"));
        try {
            Class.forName("jdk.internal.misc.VM").getMethod("isBooted").invoke(null);
        } catch (IllegalAccessException e) {
            System.out.println("refused");
        }
        if (args.length > 0) System.out.println("hashes " + earlyHash + " of the layer " + Object.class.getModule().hashCode() + " " + application.hashCode());
    }
}
