// A plain function, a generic one and a trait's method.
fn black_box<T>(value: T) -> T {
    let copy = unsafe { std::ptr::read_volatile(&value) };
    std::mem::forget(value);
    copy
}

struct Pot(u64);

impl Drop for Pot {
    #[inline(never)]
    fn drop(&mut self) {
        black_box(self.0);
    }
}

#[inline(never)]
fn plain(number: u64) -> u64 {
    black_box(number) + 1
}

#[inline(never)]
fn generic<T>(value: T) -> T {
    black_box(value)
}

fn main() {
    for number in 0..7 {
        let _pot = Pot(plain(generic(number)) + generic(1.5) as u64);
    }
}
