package funcs

// These functions are answered by the engine, from its catalog and the session.
// They are stable and strict unless a row says otherwise.

const hostScalars = `
current_setting(text, bool?) text
`

const hostSetReturning = `
pg_partition_ancestors(regclass) (relid regclass)
`
