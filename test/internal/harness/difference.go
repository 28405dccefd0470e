package harness

// maxListed is how many rows Difference lists of each kind.
const maxListed = 5

// Difference compares rows in any order, and returns the first few that are only in got and only in want.
func Difference(got, want []string) (extra, missing []string) {
	return surplus(got, want), surplus(want, got)
}

func surplus(rows, others []string) (list []string) {
	counts := map[string]int{}
	for _, row := range others {
		counts[row]++
	}
	for _, row := range rows {
		if counts[row]--; counts[row] < 0 && len(list) < maxListed {
			list = append(list, row)
		}
	}
	return list
}
