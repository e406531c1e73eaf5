// Command standin is the program in the tests' stand-ins for upstream's images. It runs the server of its own name
// from /espalier, as the Kubernetes release that the image's environment names.
package main

import (
	"log"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

func main() {
	args := slices.Concat([]string{"/espalier", "child", filepath.Base(os.Args[0])}, os.Args[1:])
	args = append(args, strings.Fields(os.Getenv("STANDIN_FLAGS"))...)
	fatal, flag, isSet := strings.Cut(os.Getenv("STANDIN_FATAL"), " ")
	if isSet && strings.Contains(strings.Join(args, " "), fatal) {
		args = append(args, flag)
	}
	// The embedded servers end when their input does, so they get a pipe whose other end they hold themselves.
	pipe := make([]int, 2)
	if err := unix.Pipe(pipe); err != nil {
		log.Fatal(err)
	}
	if err := unix.Dup2(pipe[0], unix.Stdin); err != nil {
		log.Fatal(err)
	}
	log.Fatal(syscall.Exec(args[0], args, os.Environ()))
}
