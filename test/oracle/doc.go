// Package oracle holds Freshet to its one rule: after FLUSH, a sink holds what
// PostgreSQL answers for the same SELECT over the same rows.
//
// A seed gives a scenario: some generated queries, and a history of writes,
// flushes, restarts and crashes. Both servers get the writes. After each flush
// every sink, and its query run once, is compared with PostgreSQL, and the changes
// that led there are checked through SUBSCRIBE. A failure is shrunk to a short
// script before it is reported.
//
// "make soak" runs many more scenarios, and SEED=n repeats a run.
package oracle
