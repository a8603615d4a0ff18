/** Calls a native function until the JIT has compiled the loop, with collections on the way. */
public class Native {
    static native int mix(int x);

    public static void main(String[] arguments) {
        System.load(arguments[0]);
        int sum = 0;
        for (int i = 0; i < 50021; i++) {
            sum = mix(sum + i);
            if (i % 10000 == 0)
                System.gc();
        }
        System.out.println(sum);
    }
}
