package services

import "testing"

// ending notes how a test would have been ended.
type ending struct {
	testing.TB
	how string
}

func (e *ending) Skipf(string, ...any)  { e.how = "skipped" }
func (e *ending) Fatalf(string, ...any) { e.how = "failed" }

func TestAMissingProgramFailsOnlyInCI(t *testing.T) {
	for ci, want := range map[string]string{"": "skipped", "true": "failed"} {
		t.Setenv("CI", ci)
		test := &ending{TB: t}
		if Program(test, "no-such-program"); test.how != want {
			t.Errorf("with CI=%s the test was %q, want %s", ci, test.how, want)
		}
	}
}
