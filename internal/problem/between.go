package problem

// Between adds a problem if a value is given and is outside a closed range.
func Between[T ~int | ~int64 | ~float64](problems *List, field string, value *T, least, most T) {
	if within := value == nil || *value >= least && *value <= most; !within {
		problems.Addf(field, "%v is out of range; valid: %v to %v", *value, least, most)
	}
}
