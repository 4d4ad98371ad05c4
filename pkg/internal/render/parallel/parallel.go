// Package parallel spreads independent work over the processors, and reports it as if it had run in order.
package parallel

import (
	"cmp"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

// Each calls work with each index below count, and returns the error of the lowest index that failed.
// All lower indexes have run by then; higher ones may not have. A goroutine is started only for every grain of calls.
func Each(count, grain int, work func(i int) error) error {
	errs := make([]error, count)
	var (
		next    atomic.Int64
		failed  atomic.Bool
		helpers sync.WaitGroup
	)
	drain := func() {
		for !failed.Load() {
			i := int(next.Add(1)) - 1
			if i >= count {
				return
			}
			if errs[i] = Guard(func() error { return work(i) }); errs[i] != nil {
				failed.Store(true)
			}
		}
	}
	for range min(runtime.GOMAXPROCS(0), count/grain) - 1 {
		helpers.Go(drain)
	}
	drain()
	helpers.Wait()
	return cmp.Or(errs...)
}

// Guard turns a panic into an error. The kustomize library panics on some input.
func Guard(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize cannot handle this input: %v", cause)
		}
	}()
	return work()
}
