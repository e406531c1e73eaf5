package main

import (
	"net"
	"os"
)

// serviceManager is the socket on which systemd listens to a service of Type=notify. It is empty without one.
type serviceManager string

// takeServiceManager removes the socket from the environment. Kubernetes' API server library would otherwise report
// readiness there, long before the garden is ready.
func takeServiceManager() serviceManager {
	const variable = "NOTIFY_SOCKET"
	defer os.Unsetenv(variable) //nolint:errcheck // It fails only for a malformed name.
	return serviceManager(os.Getenv(variable))
}

func (m serviceManager) notifyReady() error {
	if m == "" {
		return nil
	}
	conn, err := net.Dial("unixgram", string(m))
	if err != nil {
		return err
	}
	defer conn.Close() //nolint:errcheck // Nothing is buffered.
	_, err = conn.Write([]byte("READY=1"))
	return err
}
