// Eight goroutines whose stacks grow, that change threads, and that panic and recover.
package main

import (
	"bufio"
	"fmt"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

var leastNs, mostNs, total int64

//go:noinline
func deepen(n int) int {
	var frame [700]byte
	frame[n] = byte(n)
	if n == 0 {
		start := time.Now()
		time.Sleep(time.Millisecond)
		runtime.Gosched()
		atomic.AddInt64(&leastNs, int64(time.Since(start)))
		return 0
	}
	return deepen(n-1) + int(frame[n])
}

//go:noinline
func fail(i int) {
	if i%2 == 1 {
		panic("odd")
	}
}

//go:noinline
func survive(i int) {
	defer func() { _ = recover() }()
	fail(i)
}

//go:noinline
func job(i int) int {
	survive(i)
	return deepen(40)
}

func main() {
	fmt.Println("ready")
	_, _ = bufio.NewReader(os.Stdin).ReadString('\n')

	var group sync.WaitGroup
	for g := 0; g < 8; g++ {
		group.Add(1)
		go func() {
			defer group.Done()
			for i := 0; i < 13; i++ {
				start := time.Now()
				atomic.AddInt64(&total, int64(job(i)))
				atomic.AddInt64(&mostNs, int64(time.Since(start)))
				time.Sleep(2 * time.Millisecond)
				// A collection shrinks the stack, so that it grows again.
				runtime.GC()
			}
		}()
	}
	group.Wait()
	fmt.Println("total", total)
	fmt.Fprintf(os.Stderr, "measured least_ns %d\nmeasured most_ns %d\n", leastNs, mostNs)
}
