package test

import (
	"flag"
	"fmt"
	"go/types"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/freshet-sql/freshet/test/internal/harness"
)

const apiListing = "testdata/api.txt"

var rewrite = flag.Bool("rewrite", false, "record what other modules can import in "+apiListing)

// TestExportedAPI holds all that another module can use to a listing, a line for each feature.
func TestExportedAPI(t *testing.T) {
	features := exportedFeatures(t)
	if *rewrite {
		harness.Check(t, os.WriteFile(apiListing, []byte(strings.Join(slices.Sorted(maps.Keys(features)), "\n")+"\n"), 0o644))
	}
	for line := range strings.Lines(string(harness.Must(os.ReadFile(apiListing))(t))) {
		if line = strings.TrimSuffix(line, "\n"); !features[line] {
			t.Errorf("removed or changed, which breaks other modules: %s", line)
		}
		delete(features, line)
	}
	for _, line := range slices.Sorted(maps.Keys(features)) {
		t.Errorf("new; unexport it, or promise to keep it with `go test ./test -rewrite`: %s", line)
	}
}

func exportedFeatures(t *testing.T) map[string]bool {
	config := &packages.Config{Dir: harness.Root(t), Mode: packages.NeedName | packages.NeedFiles | packages.NeedTypes}
	s := surface{features: map[string]bool{}, listed: map[*types.TypeName]bool{}}
	for _, p := range harness.Must(packages.Load(config, "./..."))(t) {
		if len(p.Errors) > 0 {
			t.Fatal(p.Errors)
		}
		if p.Name == "main" || isInternal(p.Types) {
			continue
		}
		for _, file := range p.GoFiles {
			// The cache of test results knows only of files that this process has looked at.
			harness.Must(os.Stat(file))(t)
		}
		if len(p.GoFiles) > 0 && !within(strings.TrimPrefix(p.PkgPath, module), "test") {
			s.add(p.Types, "package %s", p.Name)
		}
		for _, name := range p.Types.Scope().Names() {
			if object := p.Types.Scope().Lookup(name); object.Exported() {
				s.addObject(object)
			}
		}
	}
	return s.features
}

func isInternal(p *types.Package) bool { return strings.Contains(p.Path()+"/", "/internal/") }

// surface collects features. A type that is hidden counts too, if an exported name leads to it.
type surface struct {
	features map[string]bool
	listed   map[*types.TypeName]bool
}

// add records a feature. It spells out the types among args, and lists those of ours that they lead to.
func (s surface) add(p *types.Package, format string, args ...any) {
	for i, arg := range args {
		if t, ok := arg.(types.Type); ok {
			args[i] = types.TypeString(s.follow(t), func(other *types.Package) string {
				if other == p {
					return ""
				}
				return strings.TrimPrefix(other.Path(), module)
			})
		}
	}
	s.features[strings.TrimPrefix(p.Path(), module)+": "+fmt.Sprintf(format, args...)] = true
}

func (s surface) addObject(object types.Object) {
	switch o := object.(type) {
	case *types.Const:
		s.add(o.Pkg(), "const %s %s = %s", o.Name(), o.Type(), o.Val().ExactString())
	case *types.Var:
		s.add(o.Pkg(), "var %s %s", o.Name(), o.Type())
	case *types.Func:
		s.add(o.Pkg(), "func %s %s", o.Name(), o.Type())
	case *types.TypeName:
		s.addType(o)
	}
}

func (s surface) addType(name *types.TypeName) {
	p := name.Pkg()
	if s.listed[name] || p == nil || !strings.HasPrefix(p.Path(), module) {
		return
	}
	s.listed[name] = true
	if name.IsAlias() {
		s.add(p, "type %s = %s", name.Name(), types.Unalias(name.Type()))
		return
	}

	switch t := name.Type().Underlying().(type) {
	case *types.Struct:
		s.add(p, "type %s struct", name.Name())
		for field := range t.Fields() {
			if field.Exported() || field.Embedded() {
				s.add(p, "type %s field %s %s", name.Name(), field.Name(), field.Type())
			}
		}
	case *types.Interface:
		s.add(p, "type %s interface %s", name.Name(), toImplement(t))
	default:
		s.add(p, "type %s %s", name.Name(), t)
	}
	s.addMethods(name)
}

// toImplement names what an implementation needs, so that a new method is a change and not an addition.
func toImplement(t *types.Interface) string {
	var names []string
	for method := range t.Methods() {
		if !method.Exported() {
			return "that only its package implements"
		}
		names = append(names, method.Name())
	}
	return "of " + strings.Join(names, ", ")
}

func (s surface) addMethods(name *types.TypeName) {
	ofValue := types.NewMethodSet(name.Type())
	for kind, set := range map[string]*types.MethodSet{"method": ofValue, "pointer method": types.NewMethodSet(types.NewPointer(name.Type()))} {
		for selection := range set.Methods() {
			if method := selection.Obj(); method.Exported() && (set == ofValue || ofValue.Lookup(nil, method.Name()) == nil) {
				s.add(name.Pkg(), "type %s %s %s %s", name.Name(), kind, method.Name(), method.Type())
			}
		}
	}
}

// follow lists the named types in t, and returns t without the names of its parameters, which may change.
func (s surface) follow(t types.Type) types.Type {
	switch t := t.(type) {
	case *types.Alias:
		s.addType(t.Obj())
	case *types.Named:
		s.addType(t.Obj())
		for arg := range t.TypeArgs().Types() {
			s.follow(arg)
		}
	case *types.Map:
		return types.NewMap(s.follow(t.Key()), s.follow(t.Elem()))
	case interface{ Elem() types.Type }:
		s.follow(t.Elem())
	case *types.Signature:
		params, results := s.unnamed(t.Params()), s.unnamed(t.Results())
		if t.TypeParams() == nil {
			return types.NewSignatureType(nil, nil, nil, params, results, t.Variadic())
		}
	}
	return t
}

func (s surface) unnamed(list *types.Tuple) *types.Tuple {
	var vars []*types.Var
	for v := range list.Variables() {
		vars = append(vars, types.NewParam(0, nil, "", s.follow(v.Type())))
	}
	return types.NewTuple(vars...)
}
