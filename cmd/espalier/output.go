package main

import (
	"fmt"
	"io"
	"log/slog"
	"strings"
	"unicode"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"
	controllerlog "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/espalier-project/espalier/app"
)

// oneLine keeps text from files and objects from steering the terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "; "))
}

// printer returns a function that prints one line for the user.
func printer(cmd *cobra.Command) func(string) {
	return func(line string) {
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), oneLine(line)) // A garden runs on without its terminal.
	}
}

// shellWord quotes text for a command that the user is to paste.
func shellWord(text string) string {
	plain := func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("/._-", r) }
	if strings.TrimFunc(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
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
