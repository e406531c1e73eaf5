//go:build !linux

package process

import "os"

// punchHole frees nothing here.
func punchHole(*os.File, int64, int64) error { return nil }
