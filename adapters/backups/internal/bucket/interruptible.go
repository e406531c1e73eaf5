package bucket

import (
	"context"
	"errors"
	"fmt"
	"io"
)

// maxCalls bounds the threads that a file system which hangs can hold on to.
const maxCalls = 64

func noAnswer(ctx context.Context) error {
	return fmt.Errorf("its file system does not answer: %w", ctx.Err())
}

// interruptible returns from each call when the context ends. A call to a file system cannot be cancelled, and one to
// a network's may hang for ever, so it is left to finish on its own.
type interruptible struct {
	inner Bucket
	calls chan struct{}
}

func newInterruptible(inner Bucket) Bucket {
	return interruptible{inner: inner, calls: make(chan struct{}, maxCalls)}
}

// start runs a call in the background.
func (b interruptible) start(ctx context.Context, call func()) error {
	select {
	case b.calls <- struct{}{}:
	case <-ctx.Done():
		return noAnswer(ctx)
	}
	go func() {
		defer func() { <-b.calls }()
		call()
	}()
	return nil
}

func await(ctx context.Context, result <-chan error) error {
	select {
	case err := <-result:
		return err
	case <-ctx.Done():
		return noAnswer(ctx)
	}
}

func (b interruptible) do(ctx context.Context, call func() error) error {
	result := make(chan error, 1)
	if err := b.start(ctx, func() { result <- call() }); err != nil {
		return err
	}
	return await(ctx, result)
}

func (b interruptible) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	return b.do(ctx, func() error { return b.inner.Put(ctx, name, content, size) })
}

func (b interruptible) Delete(ctx context.Context, name string) error {
	return b.do(ctx, func() error { return b.inner.Delete(ctx, name) })
}

func (b interruptible) List(ctx context.Context, folder, prefix string) ([]string, error) {
	var names []string
	err := b.do(ctx, func() (err error) {
		names, err = b.inner.List(ctx, folder, prefix)
		return err
	})
	if err != nil {
		return nil, err
	}
	return names, nil
}

func (b interruptible) Get(ctx context.Context, name string) (io.ReadCloser, error) {
	reader, writer := io.Pipe()
	stop := context.AfterFunc(ctx, func() { writer.CloseWithError(noAnswer(ctx)) })
	opened := make(chan error, 1)
	err := b.start(ctx, func() {
		defer stop()
		content, err := b.inner.Get(ctx, name)
		opened <- err
		if err == nil {
			_, err = io.Copy(writer, content)
			writer.CloseWithError(errors.Join(err, content.Close()))
		}
	})
	if err == nil {
		err = await(ctx, opened)
	}
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	return reader, nil
}
