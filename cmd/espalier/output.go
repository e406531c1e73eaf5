package main

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/go-logr/logr"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/espalier-project/espalier/app"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
)

// printer returns a function that prints one line for the user.
func printer(out io.Writer) func(string) {
	return func(line string) {
		_, _ = fmt.Fprintln(out, screen.OneLine(line)) // A garden runs on without its terminal.
	}
}

// newLogger also collects what the Kubernetes libraries log through their globals.
func newLogger(to io.Writer, config app.Config) *slog.Logger {
	options := &slog.HandlerOptions{Level: config.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(to, options)
	if config.LogJSON {
		handler = slog.NewJSONHandler(to, options)
	}
	log := slog.New(handler)
	slog.SetDefault(log)
	klog.SetSlogLogger(log)
	controllerlog.SetLogger(logr.FromSlogHandler(handler))
	return log
}
