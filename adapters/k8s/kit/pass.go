package kit

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime/debug"
	"time"
)

// Snapshot is a controller's load at one moment.
type Snapshot[K comparable] struct {
	// Active is true from the start of the workers until shutdown begins.
	Active bool
	// Queued is the number of keys that are due and wait for a worker.
	Queued int
	// Running is the number of workers that are in a pass.
	Running int
	// InFlight has the start time of each of those passes.
	InFlight map[K]time.Time
}

// Snapshot returns the controller's load. The caller may change the result.
func (c *Controller[K]) Snapshot() Snapshot[K] {
	select {
	case <-c.started:
	default:
		return Snapshot[K]{}
	}
	c.mu.Lock()
	inFlight := maps.Clone(c.inFlight)
	c.mu.Unlock()
	return Snapshot[K]{
		Active:   c.running.Err() == nil,
		Queued:   c.queue.Len(),
		Running:  len(inFlight),
		InFlight: inFlight,
	}
}

func (c *Controller[K]) pass(ctx context.Context, key K) (Result, error) {
	began := time.Now()
	defer c.track(key, began)()
	var result Result
	err := c.recoverPanic(func() (err error) {
		result, err = c.reconcile(ctx, key)
		return err
	})
	if c.options.After != nil {
		panicked := c.recoverPanic(func() error {
			c.options.After(ctx, Pass[K]{Key: key, Took: time.Since(began), Err: err})
			return nil
		})
		if panicked != nil {
			err = panicked
		}
	}
	if err != nil {
		c.log.Log(ctx, c.levelOf(err), "Pass failed and will be retried", "key", key, "error", err)
	}
	return result, err
}

func (c *Controller[K]) reconcile(ctx context.Context, key K) (Result, error) {
	if c.options.PassTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, c.options.PassTimeout)
		defer cancel()
	}
	if c.options.Before != nil {
		if err := c.options.Before(ctx, key); err != nil {
			return Result{}, err
		}
	}
	return c.options.Reconcile(ctx, key)
}

// track shows a pass in Snapshot until done is called.
func (c *Controller[K]) track(key K, began time.Time) (done func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.inFlight[key] = began
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.inFlight, key)
	}
}

// recoverPanic turns a panic into an error.
func (c *Controller[K]) recoverPanic(call func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("panic: %v", value)
			c.log.Error("Recovered from a panic", "error", err, "stack", string(debug.Stack()))
		}
	}()
	return call()
}

func (c *Controller[K]) levelOf(err error) slog.Level {
	if c.options.Routine(err) {
		return slog.LevelDebug
	}
	return slog.LevelError
}

func (c *Controller[K]) logKey(ctx context.Context, key K) (Result, error) {
	c.log.InfoContext(ctx, "Reconciling", "key", key)
	return Result{}, nil
}
