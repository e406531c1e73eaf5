package sandbox

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	// No step of starting takes this long, even on a busy machine.
	stepTimeout = 3 * time.Minute
	// An existing garden goes on starting without a step that takes this long. It outlasts a webhook's longest timeout.
	obstaclePatience = 35 * time.Second
	retryPeriod      = 2 * time.Second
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
	timeout := obstaclePatience
	if s.empty {
		timeout = stepTimeout
	}
	err := withTimeout(ctx, timeout, run)
	if err == nil || s.empty || ctx.Err() != nil {
		close(done)
		return done, err
	}
	s.troubles.report(name, err)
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
			s.troubles.report(name, err)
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
