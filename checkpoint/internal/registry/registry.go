// Package registry finds a back end by the scheme of a URL.
package registry

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
)

const localScheme = "file"

// Registry holds back ends of type B. It is safe for concurrent use.
type Registry[B any] struct {
	what     string
	mu       sync.Mutex
	backends map[string]B
}

// New returns a registry in which local serves folders. what names the thing
// that the back ends store, for errors.
func New[B any](what string, local B) *Registry[B] {
	return &Registry[B]{what: what, backends: map[string]B{localScheme: local}}
}

// Register adds a back end. It panics if the scheme is taken.
func (r *Registry[B]) Register(scheme string, backend B) {
	scheme = strings.ToLower(scheme)
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, taken := r.backends[scheme]; taken {
		panic(fmt.Sprintf("%s scheme %q is registered twice", r.what, scheme))
	}
	r.backends[scheme] = backend
}

// Find returns the back end for address and the location to give it: a path for
// the local one, the whole URL for any other. Errors leave out the URL, which
// may hold a password.
func (r *Registry[B]) Find(address string) (backend B, location string, err error) {
	if address == "" {
		return backend, "", fmt.Errorf("the %s needs a folder or a URL", r.what)
	}
	scheme, _, isURL := strings.Cut(address, "://")
	scheme = strings.ToLower(scheme)
	switch {
	case !isURL:
		scheme = localScheme
	case scheme == localScheme:
		u, err := url.Parse(address)
		if err != nil || u.Host != "" || u.Path == "" || u.RawQuery != "" || u.Fragment != "" {
			return backend, "", fmt.Errorf("a file URL for the %s must have the form file:///path", r.what)
		}
		address = u.Path
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	backend, known := r.backends[scheme]
	if !known {
		return backend, "", fmt.Errorf("unknown URL scheme %q for the %s (known: %s)",
			scheme, r.what, strings.Join(slices.Sorted(maps.Keys(r.backends)), ", "))
	}
	return backend, address, nil
}
