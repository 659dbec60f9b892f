package main

import (
	"math"
	"strings"
)

const (
	// anyExponent is how controller-gen's pattern for a quantity spells the exponent.
	anyExponent   = `[eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))`
	smallExponent = `[eE](\+|-)?[0-9]{1,2}`

	maxQuantityLength = 64
)

// keepDecodable refuses numbers that the API server would store but no client could decode: an integer that
// overflows its field, and a quantity such as 1e99999999999, which takes for ever to parse.
func keepDecodable(_ string, s *schema) {
	if s.Format == "int32" && s.Maximum == nil {
		s.Maximum = new(float64(math.MaxInt32))
	}
	if s.Format == "int32" && s.Minimum == nil {
		s.Minimum = new(float64(math.MinInt32))
	}
	if strings.Contains(s.Pattern, anyExponent) {
		s.Pattern, s.MaxLength = strings.Replace(s.Pattern, anyExponent, smallExponent, 1), new(int64(maxQuantityLength))
	}
	eachChild(s, keepDecodable)
}
