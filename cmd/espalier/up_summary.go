package main

import (
	"context"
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
	// Unready are the objects that have not become ready, each with its state, and what could not be installed.
	Unready []string `json:"unready"`
}

func (u up) summarise(
	ctx context.Context,
	garden *sandbox.Sandbox,
	metricsURL string,
	standings []sandbox.Standing,
) error {
	inForce, err := garden.StandInsOf(ctx, u.config.Seed)
	notes := describeStandIns(inForce)
	if err != nil { // The garden works all the same.
		notes = []string{fmt.Sprintf("Cannot tell what Seed %s simulates: %v", u.config.Seed, err)}
	}
	if u.sharing.listener != nil {
		notes = append(notes, "Shared at: "+u.sharing.options.Address.URL())
	}
	if u.program == nil {
		u.printSummary(garden, metricsURL, standings, notes)
		return nil
	}
	for _, note := range notes {
		u.say(note)
	}
	line := readyLine{
		Kubeconfig: garden.Kubeconfig(),
		Server:     garden.RESTConfig().Host,
		Metrics:    metricsURL,
		Dir:        u.dir.Path(),
		Unready:    []string{},
	}
	for _, s := range standings {
		if !s.Ready {
			line.Unready = append(line.Unready, s.String())
		}
	}
	line.Unready = append(line.Unready, garden.Troubles()...)
	return json.NewEncoder(u.program).Encode(line)
}

func describeStandIns(in sandbox.StandIns) []string {
	var lines []string
	if len(in.Simulated) > 0 {
		lines = append(lines, "Simulated: "+strings.Join(in.Simulated, ",")+" (until you start with --simulate='')")
	}
	if len(in.External) > 0 {
		names := strings.Join(in.External, ",")
		lines = append(lines, "Run by hand: "+names+" (until you start with --external-extension='')")
	}
	return lines
}

func (u up) printSummary(garden *sandbox.Sandbox, metricsURL string, standings []sandbox.Standing, notes []string) {
	lines := []string{"", "The garden is ready."}
	commands := []string{
		"",
		"  export KUBECONFIG=" + screen.ShellWord(garden.Kubeconfig()),
		"  kubectl get projects,shoots -A",
	}
	const mostSleepers = 10
	sleeps := func(s sandbox.Standing) bool { return s.State == sandbox.Hibernated }
	awake := slices.DeleteFunc(slices.Clone(standings), sleeps)
	if sleepers := len(standings) - len(awake); sleepers > mostSleepers {
		standings, lines = awake, append(lines, fmt.Sprintf("  %d Shoots are hibernated.", sleepers))
	}
	for _, s := range standings {
		lines = append(lines, "  "+s.String())
		if s.Ref.Kind == object.Shoot && s.Ready {
			key := s.Ref.Key
			commands = append(commands, fmt.Sprintf("  %s kubeconfig %s > %s.yaml", ownName(), key, key.Name))
		}
	}
	for _, trouble := range garden.Troubles() {
		lines = append(lines, "  Trouble: "+trouble)
	}
	closing := []string{
		"Metrics: " + metricsURL,
		"Data and logs: " + u.dir.Path(),
		"Press Ctrl-C to stop; the data stays.",
	}
	for _, line := range slices.Concat(lines, commands, []string{""}, notes, closing) {
		u.say(line)
	}
}

// ownName is how the user can call this program again.
func ownName() string {
	if startedByGoRun() {
		return "go run ./cmd/espalier"
	}
	return screen.ShellWord(os.Args[0])
}

// startedByGoRun is true if the program's file is a temporary one.
func startedByGoRun() bool { return strings.Contains(os.Args[0], "go-build") }
