package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/espalier-project/espalier/cmd/espalier/internal/sandbox"
	"github.com/espalier-project/espalier/cmd/espalier/internal/screen"
	"github.com/espalier-project/espalier/domain/object"
)

// readyLine is what `up --port 0` prints. Programs read it, so keys may only be added.
type readyLine struct {
	Kubeconfig string `json:"kubeconfig"`
	Server     string `json:"server"`
	Metrics    string `json:"metrics"`
	Dir        string `json:"dir"`
	// Unready are the objects that have not become ready, each with its state.
	Unready []string `json:"unready"`
}

func (u up) summarise(garden *sandbox.Sandbox, metricsURL string, standings []sandbox.Standing) error {
	if u.program == nil {
		u.greet(garden.Kubeconfig(), metricsURL, standings)
		return nil
	}
	line := readyLine{Kubeconfig: garden.Kubeconfig(), Server: garden.RESTConfig().Host, Metrics: metricsURL, Dir: u.dir.Path(), Unready: []string{}}
	for _, s := range standings {
		if !s.Ready {
			line.Unready = append(line.Unready, s.String())
		}
	}
	return json.NewEncoder(u.program).Encode(line)
}

func (u up) greet(kubeconfig, metricsURL string, standings []sandbox.Standing) {
	lines := []string{"", "The garden is ready."}
	commands := []string{"", "  export KUBECONFIG=" + screen.ShellWord(kubeconfig), "  kubectl get projects,shoots -A"}
	for _, s := range standings {
		lines = append(lines, "  "+s.String())
		if s.Ref.Kind == object.Shoot && s.Ready {
			commands = append(commands, fmt.Sprintf("  %s kubeconfig %s > %s.yaml", ownName(), s.Ref.Key, s.Ref.Key.Name))
		}
	}
	for _, line := range slices.Concat(lines, commands, []string{
		"", "Metrics: " + metricsURL, "Data and logs: " + u.dir.Path(), "Press Ctrl-C to stop; the data stays.",
	}) {
		u.say(line)
	}
}

// ownName is how the user can call this program again.
func ownName() string {
	if strings.Contains(os.Args[0], "go-build") { // Started by `go run`, from a temporary file.
		return "go run ./cmd/espalier"
	}
	return screen.ShellWord(os.Args[0])
}
