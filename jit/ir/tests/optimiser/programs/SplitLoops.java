// passes: unswitch peel
// off: unroll vectorise
class SplitLoops {
    public static void invariantBranch(int[] values, boolean doubles) {
        for (int i = 0; i < values.length; i++) {
            if (doubles) {
                values[i] *= 2;
            } else {
                values[i] = i;
            }
        }
    }

    public static int firstIterationDiffers(int[] values) {
        int sum = 0, weight = 7;
        for (int value : values) {
            sum += value * weight;
            weight = 1;
        }
        return sum;
    }
}
