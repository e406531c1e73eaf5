package sandbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// No step of starting takes this long, even on a busy machine.
	stepTimeout = 3 * time.Minute
	// If a step takes this long in an existing garden, the start goes on without it.
	// This is longer than the longest timeout that a webhook can have.
	obstacleTimeout = 35 * time.Second
	retryPeriod     = 2 * time.Second
)

// step is a part of starting. It can be repeated.
type step func(context.Context) error

func withTimeout(ctx context.Context, timeout time.Duration, run step) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return run(ctx)
}

// keepTrying runs a step that something stored in the garden can obstruct, such as a webhook whose server is down.
// That can be removed only while the garden runs, so a failure is reported, and the step is repeated in the
// background. An empty garden holds no obstacle, so there a failure is returned.
//
// The channel is closed once the step has succeeded or the context has ended.
func (s *Sandbox) keepTrying(ctx context.Context, name string, run step) (<-chan struct{}, error) {
	done := make(chan struct{})
	timeout := obstacleTimeout
	if s.empty {
		timeout = stepTimeout
	}
	err := withTimeout(ctx, timeout, run)
	if err == nil || s.empty || ctx.Err() != nil {
		close(done)
		return done, err
	}
	s.troubles.reportStep(name, err)
	go func() {
		defer close(done)
		s.repeat(ctx, name, run)
	}()
	return done, nil
}

func (s *Sandbox) repeat(ctx context.Context, name string, run step) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(retryPeriod):
		}
		err := withTimeout(ctx, stepTimeout, run)
		if err == nil {
			s.troubles.clear(name)
			return
		}
		if ctx.Err() == nil {
			s.troubles.reportStep(name, err)
		}
	}
}

// Troubles returns a line for each thing that is not installed or applied, with the cause.
func (s *Sandbox) Troubles() []string { return s.troubles.lines() }

// troubles tells the user and the log of each cause once.
type troubles struct {
	say func(string)
	log *slog.Logger

	mu sync.Mutex
	// causes are keyed by what is in trouble.
	causes map[string]string
	// steps are those among them that are being repeated. follower is told whenever they change.
	steps    map[string]error
	follower func(error)
}

func newTroubles(say func(string), log *slog.Logger) *troubles {
	return &troubles{
		say:      say,
		log:      log,
		causes:   map[string]string{},
		steps:    map[string]error{},
		follower: func(error) {},
	}
}

func (t *troubles) follow(follower func(error)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.follower = follower
	t.tellFollower()
}

func (t *troubles) tellFollower() {
	var causes []error
	for _, name := range slices.Sorted(maps.Keys(t.steps)) {
		causes = append(causes, fmt.Errorf("%s: %w", name, t.steps[name]))
	}
	t.follower(errors.Join(causes...))
}

func (t *troubles) reportStep(name string, cause error) {
	t.report(name, cause)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.steps[name] = cause
	t.tellFollower()
}

func (t *troubles) report(what string, cause error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.causes[what] == cause.Error() {
		return
	}
	t.causes[what] = cause.Error()
	t.say("Trouble: " + what + ": " + cause.Error())
	t.log.Error("Trouble in starting the garden", "what", what, "error", cause)
}

func (t *troubles) clear(what string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.causes, what)
	delete(t.steps, what)
	t.tellFollower()
	t.say("Ready again: " + what)
	t.log.Info("The trouble in starting the garden is over", "what", what)
}

func (t *troubles) has(what string) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.causes[what] != ""
}

func (t *troubles) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(t.causes)) {
		lines = append(lines, what+": "+t.causes[what])
	}
	return lines
}
