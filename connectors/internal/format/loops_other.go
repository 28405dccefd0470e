//go:build !amd64 || purego

package format

var matchLines matcher = matchPortable
