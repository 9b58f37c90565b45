package strictyaml

import (
	"encoding"
	"maps"
	"reflect"
	"slices"
)

// Schema is a JSON Schema, of draft 7, which is the latest that editors' YAML support shares.
type Schema struct {
	Dialect    string             `json:"$schema,omitempty"`
	Title      string             `json:"title,omitempty"`
	Types      []string           `json:"type,omitempty"`
	Pattern    string             `json:"pattern,omitempty"`
	Examples   []string           `json:"examples,omitempty"`
	Properties map[string]*Schema `json:"properties,omitempty"`
	// Closed is false for a struct, which has no other properties.
	Closed *bool `json:"additionalProperties,omitempty"`
	// Entries has the schema of a map's values, under a pattern that every key matches.
	Entries map[string]*Schema `json:"patternProperties,omitempty"`
	Items   *Schema            `json:"items,omitempty"`
}

// SchemaOf describes the shapes that Decode accepts for T. It does not know which values a field's own type refuses.
func SchemaOf[T any](title string) *Schema {
	schema := schemaOf(reflect.TypeFor[T](), nil)
	schema.Dialect, schema.Title = "http://json-schema.org/draft-07/schema#", title
	return schema
}

// schemaOf follows decode case by case. A type inside itself, being among the outer ones, is left open.
func schemaOf(t reflect.Type, outer []reflect.Type) *Schema {
	anyScalar := []string{"string", "number", "boolean"}
	t = pointee(t)
	within := append(slices.Clip(outer), t)
	switch {
	case t == reflect.TypeFor[Opaque]() || readsJSON(t) || slices.Contains(outer, t):
		return &Schema{}
	case kindOf(t) == list:
		schema := &Schema{Types: []string{"array"}, Items: schemaOf(t.Elem(), within)}
		if kindOf(t.Elem()) == scalar {
			schema.Types, schema.Pattern = append(schema.Types, schema.Items.Types...), schema.Items.Pattern
		}
		return schema
	case kindOf(t) == mapping && t.Kind() == reflect.Map:
		return &Schema{Types: []string{"object"}, Entries: map[string]*Schema{"": schemaOf(t.Elem(), within)}}
	case kindOf(t) == mapping:
		// Editors resolve merge keys before they check, so << needs no property.
		schema := &Schema{Types: []string{"object"}, Properties: map[string]*Schema{}, Closed: new(false)}
		for _, f := range fieldsOf(t) {
			property := schemaOf(f.typ, within)
			if property.Types != nil {
				property.Types = append(slices.Clip(property.Types), "null")
			}
			schema.Properties[f.name] = property
		}
		return schema
	case t.Kind() == reflect.String || reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return &Schema{Types: anyScalar}
	case t.Kind() == reflect.Bool:
		return &Schema{Types: []string{"boolean", "string"}, Pattern: anyCaseOf(slices.Sorted(maps.Keys(truths)))}
	}
	// A number may be quoted, or spelled as YAML 1.2 has no number: 1_000.
	const digits = `^[-+]?[0-9_.]+([eE][-+]?[0-9]+)?$`
	if reflect.Zero(t).CanFloat() {
		return &Schema{Types: []string{"number", "string"}, Pattern: digits}
	}
	return &Schema{Types: []string{"integer", "string"}, Pattern: digits}
}

// anyCaseOf returns a pattern for some lower-case words, since a schema's patterns have no flags.
func anyCaseOf(words []string) string {
	pattern := []byte("^(")
	for _, word := range words {
		for _, letter := range []byte(word) {
			pattern = append(pattern, '[', letter, letter-'a'+'A', ']')
		}
		pattern = append(pattern, '|')
	}
	return string(pattern[:len(pattern)-1]) + ")$"
}
