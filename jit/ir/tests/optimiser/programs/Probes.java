// passes: probes
class Probes {
    interface Sampled {
        int probed();
    }

    public static int callThatStaysIsSampled(Sampled unknown) {
        return unknown.probed();
    }
}
