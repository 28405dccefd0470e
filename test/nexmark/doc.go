// Package nexmark runs the queries of the Nexmark benchmark, which models an
// online auction, on the nexmark source, and compares their results with
// PostgreSQL's. The queries are in testdata/queries.sql.
package nexmark
