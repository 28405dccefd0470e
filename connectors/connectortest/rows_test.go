package connectortest

import "testing"

// The suite itself runs in the tests of each connector.

func TestApplyFoldsChanges(t *testing.T) {
	got := Apply([]Change{
		{"insert", Row{9, "gone"}}, {Op: "truncate"}, {"insert", Row{2, "old"}}, {"insert", Row{3, "c"}},
		{"upsert", Row{2, "b"}}, {"upsert", Row{1, "a"}}, {"upsert", Row{1, "a"}}, {"delete", Row{ID: 3}},
	})
	expectRows(t, "Apply", got, []Row{{1, "a"}, {2, "b"}})
}
