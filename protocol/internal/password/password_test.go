package password

import "testing"

func TestMatches(t *testing.T) {
	const ofIX = "SCRAM-SHA-256$4096:MDEyMzQ1Njc4OWFiY2RlZg==$w8BKFJL+iPDCA6QJz7ppAW4jPKiyJ62aIffAhgWQ2KU=:2iwiFsNsJUOcxyRv8AAXWij6Fkx6Dme2WsTE+/SN7BQ="
	for _, c := range []struct {
		verifier, password string
		want               bool
	}{
		{ofIX, "IX", true},
		{ofIX, "\u2168", true}, // SASLprep spells the Roman numeral out
		{ofIX, "ix", false},
		{ofIX, "", false},
		{ofIX, "\x07", false},
		{ofIX, ofIX, false},
		{"", "", false},
		{"IX", "IX", false},
	} {
		if got := Matches("ann", c.verifier, c.password); got != c.want {
			t.Errorf("Matches(%q, %q) = %t", c.verifier, c.password, got)
		}
	}
}

func TestUnknownUsersHaveSteadySalts(t *testing.T) {
	first, again, other := Credentials("ann", ""), Credentials("ann", ""), Credentials("bob", "")
	if first.Salt != again.Salt || first.Salt == other.Salt {
		t.Errorf("ann has salts %x and %x, and bob %x", first.Salt, again.Salt, other.Salt)
	}
}
