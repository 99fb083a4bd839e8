// Locks on objects that have, or get, an identity hash: nested, contended, waited on, and moved by the collector.
// gc-stress: 512
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadInfo;
import java.util.ArrayList;
import java.util.List;

public class HashedLocks {
    static class Account {
        int balance, hash;
    }

    static int nest(Account[] accounts, int depth) {
        if (depth == 600) return Thread.holdsLock(accounts[0]) ? 1 : 0;
        Account account = accounts[depth % accounts.length];
        synchronized (account) {
            if (depth % 7 == 3) account.hash = account.hashCode();
            int held = nest(accounts, depth + 1);
            return account.hash == 0 || account.hash == account.hashCode() ? held : -1;
        }
    }

    static Account[] accounts(int count) {
        Account[] accounts = new Account[count];
        for (int i = 0; i < count; i++) accounts[i] = new Account();
        return accounts;
    }

    public static void main(String[] args) throws Exception {
        for (int count : new int[] {1, 2, 50}) {
            int held = 0;
            for (int round = 0; round < 100; round++) {
                Account[] accounts = accounts(count);
                held += nest(accounts, 0);
                for (Account account : accounts) held -= Thread.holdsLock(account) ? 1000 : 0;
            }
            System.out.println("nested over " + count + ": " + held);
        }

        Account[] shared = accounts(64);
        List<Thread> threads = new ArrayList<>();
        for (int t = 0; t < 4; t++) {
            threads.add(new Thread(() -> {
                for (int i = 0; i < 50_000; i++) {
                    Account account = shared[i / 100 % shared.length];
                    if (i % 1000 == 0) account.hashCode();
                    synchronized (account) {
                        synchronized (account) {
                            account.balance += new int[i % 50].length >= 0 ? 1 : 0;
                            if (account.hash == 0) account.hash = account.hashCode();
                            if (account.hash != System.identityHashCode(account)) throw new AssertionError("the hash changed");
                        }
                        if (i % 5000 == 0) Thread.yield();
                        account.notify();
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        System.out.println("deposits: " + java.util.Arrays.stream(shared).mapToInt(account -> account.balance).sum());

        Account gate = new Account();
        int hash = gate.hashCode();
        Probe.once("notify without the lock", () -> { gate.notify(); return null; });
        Thread other = new Thread(() -> { synchronized (gate) { gate.balance = 1; gate.notifyAll(); } });
        synchronized (gate) {
            synchronized (gate) {
                other.start();
                while (other.getState() != Thread.State.BLOCKED) Thread.sleep(1);
                ThreadInfo info = ManagementFactory.getThreadMXBean().getThreadInfo(other.getId());
                System.out.println("the owner is " + info.getLockOwnerName());
                System.gc();
                while (gate.balance == 0) gate.wait();
            }
            System.out.println("held after the wait: " + Thread.holdsLock(gate));
        }
        System.out.println("held at the end: " + Thread.holdsLock(gate) + ", same hash: " + (hash == gate.hashCode()));
    }
}
