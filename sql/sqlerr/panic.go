package sqlerr

import (
	"fmt"
	"log/slog"
	"runtime/debug"
)

// Recover turns a panic into an internal error in *err and logs its stack, so
// that a bug ends one statement or query and not the server. Defer it directly.
func Recover(err *error) {
	cause := recover()
	if cause == nil {
		return
	}
	slog.Error("recovered from a panic", "cause", fmt.Sprint(cause), "stack", string(debug.Stack()))
	*err = New(InternalError, "internal error: %v", cause).
		WithHint("This is a bug in Freshet. The server's log has the stack trace.")
}
