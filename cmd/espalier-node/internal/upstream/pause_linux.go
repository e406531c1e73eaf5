package upstream

import (
	"os"
	"os/signal"
	"syscall"
)

// A pod's sandbox has this binary's folder at pauseDir. There, it also has the name "pause".
const (
	pauseDir  = "/espalier"
	pausePath = pauseDir + "/pause"
)

// pause holds a pod's namespaces. Upstream's is a C program, which only a registry has.
func pause([]string) error {
	// Linux then reaps the orphans of a pod whose containers share one PID namespace.
	signal.Ignore(syscall.SIGCHLD)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGINT, syscall.SIGTERM)
	<-stop
	return nil
}
