// `outer` is called 41 times; 20 of them panic, and drop a guard on the way out.
use std::panic;
use std::thread::sleep;
use std::time::{Duration, Instant};

const WORK: Duration = Duration::from_micros(200);

struct Guard;

impl Drop for Guard {
    fn drop(&mut self) {
        tidy();
    }
}

#[inline(never)]
fn tidy() {
    sleep(WORK);
    sleep(WORK);
}

#[inline(never)]
fn raise_if(failing: bool) {
    sleep(WORK);
    if failing {
        panic!("failing");
    }
}

#[inline(never)]
fn outer(failing: bool) {
    let _guard = Guard;
    raise_if(failing);
}

fn main() {
    let mut most = Duration::ZERO;
    let mut caught = 0;

    panic::set_hook(Box::new(|_| {}));
    for i in 0..41 {
        let before = Instant::now();
        caught += panic::catch_unwind(|| outer(i % 2 == 1)).is_err() as u32;
        most += before.elapsed();
        sleep(10 * WORK);
    }
    println!("caught {caught}");
    eprintln!("measured least_ns {}", (41 * 3 * WORK).as_nanos());
    eprintln!("measured most_ns {}", most.as_nanos());
}
