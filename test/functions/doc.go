// Package functions compares every function, operator and cast with a real
// PostgreSQL, over the wire: the value, its type, and the SQLSTATE of an error.
// The cases come from the table in sql/funcs, so a new row there is tested at once.
package functions
