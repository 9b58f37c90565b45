package strictyaml

import (
	"encoding"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/rackcast/rackcast/internal/problem"
)

// Opaque accepts any value and keeps nothing of it.
type Opaque struct{}

// field is a struct's field that has a yaml tag or, if none of them does, a json tag. Its index leads through inline structs.
type field struct {
	name  string
	index []int
	typ   reflect.Type
}

// knownFields has the result of fieldsOf by type, since a study decodes its scenario for every run.
var knownFields sync.Map

// fieldsOf returns a slice that callers share.
func fieldsOf(t reflect.Type) []field {
	if known, met := knownFields.Load(t); met {
		return known.([]field)
	}
	tag := "json"
	for f := range t.Fields() {
		if f.Tag.Get("yaml") != "" {
			tag = "yaml"
		}
	}
	var fields []field
	for f := range t.Fields() {
		switch name, options, _ := strings.Cut(f.Tag.Get(tag), ","); {
		case options == "inline" || tag == "json" && f.Anonymous && name == "":
			for _, inner := range fieldsOf(f.Type) {
				inner.index = slices.Concat(f.Index, inner.index)
				fields = append(fields, inner)
			}
		case name != "" && name != "-":
			fields = append(fields, field{name, f.Index, f.Type})
		}
	}
	knownFields.Store(t, fields)
	return fields
}

func namesOf(fields []field) []string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return names
}

func pointee(t reflect.Type) reflect.Type {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return t
}

// kindOf returns the kind of node that decodes into t.
func kindOf(t reflect.Type) kind {
	switch t = pointee(t); {
	case reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return scalar
	case t.Kind() == reflect.Slice:
		return list
	case t.Kind() == reflect.Struct || t.Kind() == reflect.Map:
		return mapping
	}
	return scalar
}

// fit reports whether n has the kind that t needs. A scalar becomes a list of one if that helps.
func (n *node) fit(t reflect.Type) bool {
	if n.kind == scalar && kindOf(t) == list && kindOf(t.Elem()) == scalar {
		n.add(&node{kind: scalar, text: n.text, line: n.line, override: n.override})
		n.kind, n.text = list, ""
	}
	return n.kind == kindOf(t)
}

// mismatch says what t needs in place of n.
func (n *node) mismatch(t reflect.Type) string {
	found := map[kind]string{scalar: strconv.Quote(shorten(n.text)), list: "a list", mapping: "a mapping"}[n.kind]
	switch {
	case kindOf(t) == scalar:
		return "needs a single value, not " + found
	case kindOf(t) == list:
		return "needs a list, with \"- \" before each entry, not " + found
	case t.Kind() == reflect.Map:
		return "needs a mapping such as {key: value}, not " + found
	}
	return fmt.Sprintf("needs a mapping of fields, not %s; valid: %s", found, strings.Join(namesOf(fieldsOf(t)), ", "))
}

func (d *Document) decode(n *node, v reflect.Value) {
	switch t := v.Type(); {
	case n.kind == null || n.failed || t == reflect.TypeFor[Opaque]():
	case t.Kind() == reflect.Pointer:
		target := v
		if v.IsNil() {
			target = reflect.New(t.Elem())
		}
		if d.decode(n, target.Elem()); !n.failed {
			v.Set(target)
		}
	case readsJSON(t):
		d.decodeJSON(n, v)
	case !n.fit(t):
		d.fail(n, "%s", n.mismatch(t))
	case n.kind == scalar:
		if err := decodeScalar(n.text, v); err != nil {
			d.fail(n, "%s", strings.ReplaceAll(err.Error(), n.text, shorten(n.text)))
		}
	case n.kind == list:
		v.Set(reflect.MakeSlice(t, len(n.children), len(n.children)))
		for i, child := range n.children {
			d.decodeEntry(child, v.Index(i))
		}
	case t.Kind() == reflect.Map:
		d.decodeMap(n, v)
	default:
		d.decodeStruct(n, v)
	}
}

// decodeEntry decodes an entry of a list or a map, which unlike a field has no default.
func (d *Document) decodeEntry(n *node, v reflect.Value) {
	if n.kind == null && v.Type() != reflect.TypeFor[Opaque]() {
		d.fail(n, "has no value; give it one or remove it")
	}
	d.decode(n, v)
}

func (d *Document) failRepeated(n, first *node) {
	if first.override != "" {
		d.fail(n, "is given twice")
		return
	}
	d.fail(n, "is given twice; the first is on line %d", first.line)
}

func (d *Document) decodeMap(n *node, v reflect.Value) {
	v.Set(reflect.MakeMapWithSize(v.Type(), len(n.children)))
	seen := map[any]*node{} // By decoded key, since 1 and 1.0 may be the same.
	for _, child := range n.children {
		key, value := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		if err := decodeScalar(child.key, key); err != nil {
			d.fail(child, "%v", err)
			continue
		}
		if first := seen[key.Interface()]; first != nil {
			d.failRepeated(child, first)
			continue
		}
		seen[key.Interface()] = child
		if d.decodeEntry(child, value); !child.failed {
			v.SetMapIndex(key, value)
		}
	}
}

func (d *Document) decodeStruct(n *node, v reflect.Value) {
	fields := fieldsOf(v.Type())
	names := namesOf(fields)
	seen := make([]*node, len(fields))
	var unknown []*node
	for _, child := range n.children {
		switch i := slices.Index(names, child.key); {
		case i < 0 && child.kind == null && d.release != "":
		case i < 0:
			unknown = append(unknown, child)
		case seen[i] != nil:
			d.failRepeated(child, seen[i])
		default:
			seen[i] = child
			d.decode(child, v.FieldByIndex(fields[i].index))
		}
	}
	for _, child := range unknown {
		if child.failed = true; d.truncated {
			continue
		}
		d.fail(child, "%s", d.unknownField(child.key, names))
		// The field that was meant fails too, or it would be reported again as missing.
		if meant := slices.Index(names, problem.Nearest(child.key, names)); meant >= 0 && seen[meant] == nil {
			seen[meant] = n.add(&node{kind: scalar, key: names[meant], failed: true})
		}
	}
}

var truths = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func decodeScalar(text string, v reflect.Value) error {
	if leaf, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return leaf.UnmarshalText([]byte(text))
	}
	switch {
	case v.Kind() == reflect.String:
		v.SetString(text)
	case v.Kind() == reflect.Bool:
		truth, known := truths[strings.ToLower(text)]
		if !known {
			return fmt.Errorf("%q is not true or false", text)
		}
		v.SetBool(truth)
	case v.CanFloat():
		number, err := parseNumber(text)
		if err != nil {
			return err
		}
		v.SetFloat(number)
	case v.CanInt() || v.CanUint():
		return decodeWhole(text, v)
	default:
		panic("strictyaml: cannot decode into " + v.Type().String())
	}
	return nil
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, fmt.Errorf("%q is not a number such as 12 or 0.5", text)
	}
	return number, nil
}

// decodeWhole reads a count in any decimal spelling, such as 4.0, 1e6 or 1_000.
func decodeWhole(text string, v reflect.Value) error {
	number, err := parseNumber(text)
	if err != nil || number != math.Trunc(number) {
		return fmt.Errorf("%q is not a whole number", text)
	}
	// Plain digits are read again, because a float rounds those past 2^53.
	whole, exact := new(big.Int).SetString(strings.ReplaceAll(text, "_", ""), 10)
	if !exact {
		whole, _ = big.NewFloat(number).Int(nil)
	}
	switch {
	case v.CanInt() && whole.IsInt64() && !v.OverflowInt(whole.Int64()):
		v.SetInt(whole.Int64())
	case v.CanUint() && whole.IsUint64() && !v.OverflowUint(whole.Uint64()):
		v.SetUint(whole.Uint64())
	case v.CanUint() && number < 0:
		return fmt.Errorf("%s is negative; write zero or more", text)
	default:
		return fmt.Errorf("%s does not fit in %d bits", text, v.Type().Bits())
	}
	return nil
}
