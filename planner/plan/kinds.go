package plan

// Kind implements Op.
func (*Scan) Kind() string { return "Scan" }

// Kind implements Op.
func (*Values) Kind() string { return "Values" }

// Kind implements Op.
func (*Filter) Kind() string { return "Filter" }

// Kind implements Op.
func (*Project) Kind() string { return "Project" }

// Kind implements Op.
func (*Expand) Kind() string { return "Expand" }

// Kind implements Op.
func (*Union) Kind() string { return "Union" }

// Kind implements Op.
func (*Window) Kind() string { return "Window" }

// Kind implements Op.
func (*Session) Kind() string { return "Session" }

// Kind implements Op.
func (*Aggregate) Kind() string { return "Aggregate" }

// Kind implements Op.
func (*Join) Kind() string { return "Join" }

// Kind implements Op.
func (*Apply) Kind() string { return "Apply" }

// Kind implements Op.
func (*Dedup) Kind() string { return "Dedup" }

// Kind implements Op.
func (*Latest) Kind() string { return "Latest" }

// Kind implements Op.
func (*TopN) Kind() string { return "TopN" }

// Kind implements Op.
func (*Sort) Kind() string { return "Sort" }

// Kind implements Op.
func (*Over) Kind() string { return "Over" }

// Kind implements Op.
func (*Ageing) Kind() string { return "Ageing" }
