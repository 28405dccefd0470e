package registry

import "testing"

func TestFind(t *testing.T) {
	r := New("log", "local")
	r.Register("tape", "remote")
	for address, want := range map[string]string{
		"data/log":         "local data/log",
		"file:///my%20log": "local /my log",
		"TAPE://a/b?c=d":   "remote TAPE://a/b?c=d",
		"file://data/log":  "a file URL for the log must have the form file:///path",
		"disk://u:pw@a":    `unknown URL scheme "disk" for the log (known: file, tape)`,
	} {
		backend, location, err := r.Find(address)
		got := backend + " " + location
		if err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", address, got, want)
		}
	}
}

func TestSchemeCannotBeTakenOver(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("a second back end for one scheme was accepted")
		}
	}()
	New("log", 1).Register("file", 2)
}
