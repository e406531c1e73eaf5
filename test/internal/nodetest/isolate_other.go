//go:build !linux

package nodetest

import "github.com/espalier-project/espalier/test/internal/suite"

// Isolate has nothing to do where no node can run.
func Isolate(suite.Name) {}
