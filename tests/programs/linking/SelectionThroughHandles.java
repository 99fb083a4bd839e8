// A method handle selects the method that the instruction of its kind would.
// HotSpot 25's C2 refuses the methods that are not public, though its interpreter and C1 call them.
// hotspot-options: -Xint
// libraries: org.ow2.asm:asm:9.8
public class SelectionThroughHandles {
    public static void main(String[] args) {
        Forge f = new Forge();
        f.type("public interface p/Face", "public byDefault", "public abstract unimplemented");
        f.type("public class p/Inherits implements p/Face");
        f.type("public class p/Narrows extends p/Inherits", "protected byDefault", "protected unimplemented");
        f.type("public class p/Widens extends p/Narrows", "public byDefault", "public unimplemented");
        f.type("public class p/Also extends p/Narrows");
        for (String name : new String[] {"byDefault", "unimplemented"}) {
            f.site("p/Inherits", "virtual p/Inherits." + name + " handle", "p/Narrows", "p/Widens", "p/Also");
        }
        f.run("an interface's method, named through a class, may select one that is not public");

        f = new Forge();
        f.type("public class p/Top", "public m");
        f.type("public class p/Middle extends p/Top", "public m");
        f.type("public class p/Bottom extends p/Middle", "public m");
        for (String route : new String[] {"instruction", "handle", "found", "unreflected"}) {
            f.site("p/Bottom", "special p/Top.m " + route, "p/Bottom");
        }
        f.run("the search for a superclass's method starts at the direct superclass");
    }
}
