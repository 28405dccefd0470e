package integrity

import "testing"

// A change of polynomial would make every stored file unreadable.
func TestChecksumIsCRC32C(t *testing.T) {
	if got := Checksum(Checksum(0, []byte("1234")), []byte("56789")); got != 0xe3069283 {
		t.Fatalf("got %#x", got)
	}
}

func TestUnwrap(t *testing.T) {
	wrap := func(f Format, name string) []byte { return append(f.Header(name, []byte("body")), "body"...) }
	current := Format{"TESTTEST", 2}
	for want, envelope := range map[string][]byte{
		"body": wrap(Format{"TESTTEST", 1}, "name"),
		"f is damaged at offset 20: the contents fail their checksum":                                          wrap(current, "other"),
		`f is damaged at offset 0: it does not start with "TESTTEST"`:                                          wrap(Format{"ELSEELSE", 2}, "name"),
		"f was written by a newer release of Freshet: it has format version 3, and this release reads up to 2": wrap(Format{"TESTTEST", 3}, "name"),
	} {
		got, err := current.Unwrap("f", "name", envelope)
		if err != nil {
			got = []byte(err.Error())
		}
		if string(got) != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
