//go:build !linux

package nodetest

// Isolate has nothing to do where no node can run.
func Isolate() {}
