//go:build !amd64 || purego

package format

var chosenLoops = portableLoops
