//go:build !linux

package watch

import "errors"

// Add always fails on this system, so folders have to be polled.
func (w *Watcher) Add(_, _ string) error { return errors.ErrUnsupported }

// Close stops the watcher.
func (w *Watcher) Close() {}

func catchUp() {}
