package file

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestFileThatIsOpenForWritingWaits(t *testing.T) {
	for _, watched := range []bool{true, false} {
		s := newStream(t, "in", "csv")
		if watched {
			s.open().flush()
		}
		file, err := os.Create(s.path("in/a.csv"))
		require.NoError(t, err)
		_, err = file.WriteString("id,name\n1,fi")
		require.NoError(t, err)
		if !watched {
			s.open()
		}
		expect(t, s.flush())
		_, err = file.WriteString("g\n")
		require.NoError(t, err)
		require.NoError(t, file.Close())
		expect(t, s.flush(), "1|fig")
	}
}

func TestWatchedFolderIsNotListedAgain(t *testing.T) {
	s := newStream(t, "in", "json").open()
	s.flush()
	due := s.Source.(*source).nextScan
	for i := range 20 {
		s.write(fmt.Sprint("in/", i), fmt.Sprintf(`{"id":%d}`, i))
		expect(t, s.flush(), fmt.Sprint(i, "|NULL"))
	}
	if s.Source.(*source).nextScan != due {
		t.Fatal("the folder was listed again")
	}
}
