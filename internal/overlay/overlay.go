// Package overlay lays one struct of settings over another.
package overlay

import "reflect"

// Over returns a struct with each field of top that is not zero. All its fields must be exported.
func Over[T any](under, top T) T {
	own, given := reflect.ValueOf(&under).Elem(), reflect.ValueOf(top)
	for i := range given.NumField() {
		if !given.Field(i).IsZero() {
			own.Field(i).Set(given.Field(i))
		}
	}
	return under
}
