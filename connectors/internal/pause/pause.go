// Package pause waits in a way that a context can end.
package pause

import (
	"context"
	"time"
)

// For returns nil once the time has passed, or the cause if ctx ends first.
func For(ctx context.Context, wait time.Duration) error {
	if wait <= 0 {
		return context.Cause(ctx)
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
