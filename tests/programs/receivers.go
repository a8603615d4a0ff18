// Methods, and a generic function.
package main

import "fmt"

type Pot struct{ total int }
type BigPot struct{ total int }

//go:noinline
func (pot *Pot) Add(amount int) { pot.total += amount }

//go:noinline
func (pot *BigPot) Add(amount int) { pot.total += 2 * amount }

//go:noinline
func Twice[T int | float64](value T) T { return value + value }

func main() {
	var pot Pot
	var big BigPot
	for i := 0; i < 7; i++ {
		pot.Add(Twice(i))
		big.Add(int(Twice(1.5)))
	}
	fmt.Println(pot.total, big.total)
}
