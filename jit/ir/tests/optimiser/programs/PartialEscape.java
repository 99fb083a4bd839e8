// passes: partial-escape
class PartialEscape {
    record Point(int x, int y) {}

    static Object kept;

    public static int escapesOnOnePath(int x, int y) {
        Point point = new Point(x, y);
        if (x > y) {
            kept = point;
            return 0;
        }
        return point.x() + point.y();
    }

    public static int staysWhereAHandlerIsInScope(int x, int y) {
        Point point = new Point(x, y);
        try {
            if (x > y) {
                kept = point;
                return 0;
            }
        } catch (OutOfMemoryError e) {
            return -1;
        }
        return point.x();
    }
}
